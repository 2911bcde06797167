//go:build unix

package control

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/socket"
)

// TestMain lets this binary play a host or a peer, since the checks are on real processes.
func TestMain(m *testing.M) {
	home := config.Home{State: os.Getenv("CONTROL_TEST_STATE")}
	switch part := os.Getenv("CONTROL_TEST_PART"); part {
	case "":
		os.Exit(m.Run())
	case "host":
		claimed, err := socket.Claim(home)
		if err != nil {
			panic(err)
		}
		go func() { _ = NewHub(&fake{}, Options{}).Serve(context.Background(), claimed.Operator) }()
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		claimed.Close()
	case "guest":
		Join(context.Background(), home, &fake{state: operator.State{Pending: prompts("child's")}})
	default:
		_, err := Dial(home, Role(part))
		fmt.Println("error:", err)
	}
}

func helperProcess(t *testing.T, home config.Home, part string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "CONTROL_TEST_STATE="+home.State, "CONTROL_TEST_PART="+part)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func onTerminal(t *testing.T, cmd *exec.Cmd) string {
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	said, _ := bufio.NewReader(terminal).ReadString('\n')
	_ = cmd.Wait()
	return said
}

func startHost(t *testing.T, home config.Home) {
	host := helperProcess(t, home, "host")
	input, _ := host.StdinPipe()
	output, _ := host.StdoutPipe()
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = host.Wait()
	})
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "ready\n" {
		t.Fatal(said)
	}
}

func TestAConsoleNeedsATerminalAndAScriptDoesNot(t *testing.T) {
	home := newHome(t)
	startHost(t, home)
	for part, want := range map[string]string{"console": "must run on a terminal", "script": "error: <nil>"} {
		if said, _ := helperProcess(t, home, part).Output(); !strings.Contains(string(said), want) {
			t.Errorf("a %s with no terminal: %s", part, said)
		}
	}
	if said := onTerminal(t, helperProcess(t, home, "console")); !strings.Contains(said, "error: <nil>") {
		t.Errorf("a console on a terminal: %s", said)
	}
}

func TestAGuestsChildrenCannotAnswerForIt(t *testing.T) {
	home, guest := newHome(t), &fake{}
	startHost(t, home)
	join(t, home, guest)
	guest.eventually(t, "it is a guest", func() bool { return guest.watchers == 1 })
	child := helperProcess(t, home, "console")
	child.Args = []string{"sh", "-c", `"$0"; true`, child.Path}
	child.Path = "/bin/sh"
	if said := onTerminal(t, child); !strings.Contains(said, "that `mcpconsole stdio` started") {
		t.Errorf("its grandchild, on a terminal: %s", said)
	}
}

func TestTheHostsOwnChildrenCanOnlyBeGuests(t *testing.T) {
	home := newHome(t)
	claimed, err := socket.Claim(home)
	if err != nil {
		t.Fatal(err)
	}
	defer claimed.Close()
	hub := NewHub(&fake{}, Options{})
	go func() { _ = hub.Serve(t.Context(), claimed.Operator) }()
	for _, part := range []string{"console", "script"} {
		if said := onTerminal(t, helperProcess(t, home, part)); !strings.Contains(said, "that the host started") {
			t.Errorf("a child as a %s: %s", part, said)
		}
	}
	guest := helperProcess(t, home, "guest")
	if err := guest.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, hub, "child's")
	_ = guest.Process.Kill()
	_ = guest.Wait()
	await(t, hub, "")
}
