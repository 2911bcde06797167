//go:build unix

package protect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/approvals"
)

func newSet(t testing.TB) (set *Set, home string) {
	home = Resolve(t.TempDir())
	for _, dir := range []string{".ssh", "project/deep", "vault"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"project/keys": "../.ssh", "project/dangling": "../.ssh/new", "project/loop": "loop", "project/out": "../vault", ".aws": "vault/aws",
	} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	write(t, home+"/.ssh/id", "")
	write(t, home+"/.config/gh/hosts.yml", "")
	console := []string{home + "/state", home + "/project/config.toml"}
	return New(Options{UserHome: home, Console: console, Scripts: []string{home + "/server.js"}}), home
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestNamed(t *testing.T) {
	set, home := newSet(t)
	const never, writing, always = 0, 1, 2
	for arguments, asks := range map[string]int{
		`{"message":"hello","n":1.5}`:                      never,
		`{"path":"HOME/project/a.txt"}`:                    never,
		`{"path":"HOME/.sshx/a"}`:                          never,
		`{"path":"~"}`:                                     never,
		`{"path":"loop"}`:                                  never,
		`{"pattern":"~/*.txt"}`:                            never,
		`{"url":"https://example.invalid/.ssh/id"}`:        never,
		`{"content":"Add this to ~/.bashrc:\nand/or ./x"}`: never,
		`{"path":".git/HEAD"}`:                             never,
		`{"path":"HOME/.ssh/id_rsa"}`:                      always,
		`{"path":"~/.ssh"}`:                                always,
		`{"x":"\u007e\/.\u0073sh"}`:                        always,
		`{"a":"\\","b":["ok",{"c":"$HOME/.gnupg/x"}]}`:     always,
		`{"HOME/.ssh/id":true}`:                            always,
		`{"uri":"file://HOME/%2Essh/id"}`:                  always,
		`{"path":"deep/../../.ssh/id"}`:                    always,
		`{"path":"out/../.ssh/id"}`:                        always,
		`{"path":"keys"}`:                                  always,
		`{"filePaths":["a","dangling"]}`:                   always,
		`{"x":"keys/id"}`:                                  always,
		`{"path":"HOME/vault/aws/credentials"}`:            always,
		`{"path":"~/.ss*/id"}`:                             always,
		`{"command":"cat -- ~/.ssh/id | wc"}`:              always,
		`{"name":"config.toml"}`:                           always,
		`{"path":"../state/tokens"}`:                       always,
		`{"path":"/proc/self/environ"}`:                    always,
		`{"path":"/proc/1/root/etc/hosts"}`:                always,
		`{"path":"~/.bashrc"}`:                             writing,
		`{"path":".git/hooks/pre-commit"}`:                 writing,
		`{"path":"a/.git/modules/b/config"}`:               writing,
		`{"path":".mcp.json"}`:                             writing,
		`{"path":"../server.js"}`:                          writing,
		`{"source":"~/.config"}`:                           writing,
	} {
		spelled := []byte(strings.ReplaceAll(strings.ReplaceAll(arguments, "HOME", home), "$"+home, "$HOME"))
		read, _ := set.Named(Call{Arguments: spelled, Bases: []string{home + "/project"}})
		written, _ := set.Named(Call{Arguments: spelled, Bases: []string{home + "/project"}, Writes: true})
		if (read != nil) != (asks == always) || (written != nil) != (asks != never) {
			t.Errorf("%s: a read needs %v, and a write %v", arguments, read, written)
		}
	}
}

// A bind mount or a firmlink is a second way to a directory that reads as no link. A link that is left unresolved stands in for one.
func TestAnotherWayToTheSameDirectory(t *testing.T) {
	set, home := newSet(t)
	other := Resolve(t.TempDir())
	write(t, other+"/plain/.config/gh/hosts.yml", "")
	if err := os.Symlink(home, other+"/mount"); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]bool{other + "/mount": true, other + "/plain": false} {
		_, found := set.Find(dir + "/.config/gh/hosts.yml")
		_, ungated := set.RunsUngated(dir + "/.config/autostart/new")
		holds := len(set.Under(dir+"/.config")) > 0
		if found != want || ungated != want || holds != want || set.Within(home+"/project", dir+"/project/a") != want {
			t.Errorf("%s: found %v, ungated %v, holds %v", dir, found, ungated, holds)
		}
	}
}

func TestGrantsCannotCoverWhatWasLeftUnchecked(t *testing.T) {
	set, home := newSet(t)
	for i := range 2 * maxNeeds {
		write(t, fmt.Sprint(home, "/project/.env.", i), "")
	}
	needs, _ := set.Named(Call{Arguments: []byte(`{"paths":[".env.*","~/.ssh/id"]}`), Bases: []string{home + "/project"}})
	if len(needs) == 0 || needs[len(needs)-1].Kind != approvals.EachTime {
		t.Errorf("got %v", needs)
	}
}

func TestNamedLooksToTheEnd(t *testing.T) {
	set, home := newSet(t)
	arguments := []byte(`{"text":"` + strings.Repeat(`a/b \"/c\" `, 200_000) + `~/.ssh/id"}`)
	if needs, _ := set.Named(Call{Arguments: arguments, Bases: []string{home}}); needs == nil {
		t.Error("a path at the end of long text was missed")
	}
}

func TestPlainArgumentsCostNoAllocation(t *testing.T) {
	set, home := newSet(t)
	arguments := []byte(`{"message":"hello there","count":3}`)
	bases := []string{home}
	if count := testing.AllocsPerRun(10, func() { set.Named(Call{Arguments: arguments, Bases: bases, Writes: true}) }); count > 0 {
		t.Errorf("got %v allocations", count)
	}
}

func BenchmarkNamed(b *testing.B) {
	set, home := newSet(b)
	var source strings.Builder
	for n := range 25_000 { // A path that repeats is checked only once.
		fmt.Fprintf(&source, `// See net/http and /usr/lib%d.\n\tx := a / b\n`, n)
	}
	for name, arguments := range map[string]string{
		"plain":  `{"message":"hello there","count":3}`,
		"path":   `{"path":"` + home + `/project/a.txt"}`,
		"source": `{"content":"` + source.String() + `"}`,
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(arguments)
			bases := []string{home}
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				set.Named(Call{Arguments: data, Bases: bases, Writes: true})
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	_, home := newSet(b)
	for b.Loop() {
		New(Options{UserHome: home})
	}
}
