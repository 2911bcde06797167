//go:build unix

package tui

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"mcpconsole/engine/operator"
)

// onTerminal runs the console on a pty and the real clock, so that other programs can take the terminal.
func onTerminal(t *testing.T, host *fakeHost, options Options) (press func(keys, until string)) {
	t.Helper()
	outside, inside, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	if err := pty.Setsize(outside, &pty.Winsize{Cols: 80, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	terminal := vt.NewEmulator(80, 24)
	go func() {
		for buffer := make([]byte, 4096); ; {
			if _, err := terminal.Read(buffer); err != nil {
				return
			}
		}
	}()
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := outside.Read(buffer)
			if err != nil {
				return
			}
			mu.Lock()
			_, _ = terminal.Write(buffer[:n])
			mu.Unlock()
		}
	}()
	ended := make(chan error)
	go func() {
		ended <- run(t.Context(), host, options, tea.WithInput(inside), tea.WithOutput(inside), tea.WithoutSignalHandler())
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
		inside.Close()
		outside.Close()
	})
	return func(keys, until string) {
		t.Helper()
		_, _ = outside.WriteString(keys)
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			mu.Lock()
			screen := terminal.String()
			mu.Unlock()
			if strings.Contains(screen, until) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%q did not appear:\n%s", until, screen)
			}
		}
	}
}

func TestEditedReplayKeepsABrokenDraft(t *testing.T) {
	dir := t.TempDir()
	// The first edit breaks the JSON. The second can mend it only if the draft was kept.
	const script = `
		if grep -q oops "$1"; then
			new=$(sed 's/oops/"\/srv\/b"/' "$1")
		else
			new=$(sed 's/"\/srv\/a"/oops/' "$1")
		fi
		echo "$new" >"$1"`
	if err := os.WriteFile(filepath.Join(dir, "my editor"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("VISUAL", "sh '"+filepath.Join(dir, "my editor")+"'")
	host := newFakeHost()
	host.populate("")
	host.answer = func(operator.Command) (string, error) { return "1", nil }
	press := onTerminal(t, host, Options{SaveDir: filepath.Join(dir, "saved")})
	press("", "/srv/a")
	press("e", "Line 2 is not JSON")
	press(enter, `{"path":"/srv/b"}`)
	press("y", "same result")

	host.change(func() {
		if want := []operator.Command{{Action: operator.Replay, Call: 1, Arguments: `{"path":"/srv/b"}`}}; !slices.Equal(host.commands, want) {
			t.Errorf("the host was sent %+v", host.commands)
		}
	})
	if drafts, _ := os.ReadDir(filepath.Join(dir, "saved")); len(drafts) > 0 {
		t.Errorf("drafts were left: %v", drafts)
	}
}

func TestImportAndInstallGetTheTerminal(t *testing.T) {
	const script = `printf 'ran %s? ' "$*"; read -r answer; echo "got $answer"; [ "$answer" = yes ]`
	press := onTerminal(t, newFakeHost(), Options{Self: []string{"sh", "-c", script, "self"}})
	press("", "No client is connected")
	press("i", "ran import?")
	press("yes\r", "Press Enter")
	press(enter, "No client is connected")
	press("I", "Which client")
	press(enter, "ran install claude-desktop?")
	press("no\r", "got no\n\nPress Enter")
	press(enter, "? help") // The footer is back, with no error in its place.
}
