//go:build unix

package rig

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// A Terminal is a pty with an emulator behind it.
type Terminal struct {
	*Process
	// Output is every byte that the program has written.
	Output Buffer

	master, slave *os.File
	modes         *term.State
	mu            sync.Mutex
	emulator      *vt.Emulator
	stopped       bool
	drawn         chan struct{}
}

// Console opens the console, and waits until it is drawn.
func (h *Home) Console(width, height int, args ...string) *Terminal {
	h.T.Helper()
	terminal := h.Terminal(h.Command(args...), width, height)
	terminal.Shows("shell")
	return terminal
}

// Terminal runs a program in a new terminal.
func (h *Home) Terminal(cmd *exec.Cmd, width, height int) *Terminal {
	h.T.Helper()
	t := &Terminal{emulator: vt.NewEmulator(width, height), drawn: make(chan struct{}, 1)}
	var err error
	t.master, t.slave, err = pty.Open()
	h.must(err)
	h.T.Cleanup(func() {
		t.slave.Close()
		t.master.Close()
	})
	h.must(pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	t.modes, err = term.GetState(t.slave.Fd())
	h.must(err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.slave, t.slave, t.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	t.Process = h.Start(cmd)
	// Both copies end with the test. The second carries the emulator's answers to queries.
	go func() { _, _ = io.Copy(io.MultiWriter(&t.Output, drawer{t}), t.master) }()
	go func() { _, _ = io.Copy(t.master, t.emulator) }()
	return t
}

type drawer struct{ *Terminal }

func (d drawer) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped {
		return len(data), nil
	}
	select {
	case d.drawn <- struct{}{}:
	default:
	}
	return d.emulator.Write(data)
}

// StopEmulating goes on reading the output but draws none, so that a benchmark does not time the emulator.
func (t *Terminal) StopEmulating() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
}

// Screen is the text that is on the screen now.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Type sends keys.
func (t *Terminal) Type(keys string) {
	t.t.Helper()
	if _, err := t.master.WriteString(keys); err != nil {
		t.t.Fatal(err)
	}
}

// Close does what closing a terminal's window does.
func (t *Terminal) Close() {
	t.slave.Close()
	t.master.Close()
	// A read that is under way keeps the terminal open until it returns, so the hangup is sent as well.
	_ = syscall.Kill(-t.Pid, syscall.SIGHUP) // The program may have ended already.
}

// Until waits until the screen satisfies a condition.
func (t *Terminal) Until(what string, holds func(screen string) bool) {
	t.t.Helper()
	for deadline := time.After(Timeout); !holds(t.Screen()); {
		select {
		case <-t.drawn:
		case <-deadline:
			t.t.Fatalf("gave up waiting for %s:\n%s", what, t.Screen())
		}
	}
}

// Shows waits until all the texts are on the screen at once.
func (t *Terminal) Shows(texts ...string) {
	t.t.Helper()
	t.Until(strings.Join(texts, " and "), func(screen string) bool {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

// Hides waits until the text is off the screen.
func (t *Terminal) Hides(text string) {
	t.t.Helper()
	t.Until(text+" to go", func(screen string) bool { return !strings.Contains(screen, text) })
}

// Restored reports whether the terminal is back on its main screen, in the modes that it began with.
func (t *Terminal) Restored() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	modes, err := term.GetState(t.slave.Fd())
	return err == nil && *modes == *t.modes && !t.emulator.IsAltScreen()
}
