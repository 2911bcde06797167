package remote

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/wire"
)

// isolated reports whether the test runs with loopback as its only interface.
// If it does not, it is run again in a network namespace where it does.
func isolated(t *testing.T) bool {
	if os.Getenv("REMOTE_TEST_ISOLATED") == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=3m")
		again.Env = append(os.Environ(), "REMOTE_TEST_ISOLATED=1", "HOME="+t.TempDir())
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("in a network namespace: %v\n%s", err, output)
		}
		return false
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback); err != nil {
		t.Fatal(err)
	}
	return true
}

func startEverything(t *testing.T, mode string) (stop func()) {
	server := exec.Command("mcp-server-everything", mode)
	server.Env = append(os.Environ(), "PORT=3001")
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:3001"); err == nil {
			conn.Close()
			return func() {
				_ = server.Process.Kill()
				_ = server.Wait()
			}
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestServerEverything(t *testing.T) {
	if testing.Short() {
		t.Skip("needs node")
	}
	t.Parallel()
	if !isolated(t) {
		return
	}
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		stop := startEverything(t, mode)
		p := connectTo(t, "http://127.0.0.1:3001"+path)
		p.revision = wire.Modern
		if _, err := p.send(t.Context(), "server/discover", "{}"); err == nil && !p.frames[0].Get("error").Exists() {
			t.Errorf("%s: discovered %v", mode, p.frames)
		}
		p.revision = ""
		p.frames = nil
		if got := p.initialize().tool("echo", `{"message":"héllo"}`); got != "Echo: héllo" {
			t.Errorf("%s: %q", mode, got)
		}
		slow := p.call("tools/call",
			`{"name":"trigger-long-running-operation","arguments":{"duration":0.1,"steps":2},"_meta":{"progressToken":1}}`)
		if progress := p.awaitMethod("notifications/progress"); progress.cause != slow.cause {
			t.Errorf("%s: progress has the cause %d, and its call %d", mode, progress.cause, slow.cause)
		}
		stop()
		stop = startEverything(t, mode)
		err := p.ping()
		stop()
		if !errors.Is(err, ErrNotRun) || !strings.HasPrefix(err.Error(), fmt.Sprint(<-p.lost)) {
			t.Errorf("%s, after a restart: %v", mode, err)
		}
	}
}

// The suite runs this test binary as its client: see conformance_client_test.go.
func TestTheConformanceSuitesLogins(t *testing.T) {
	if testing.Short() {
		t.Skip("needs node")
	}
	t.Parallel()
	if !isolated(t) {
		return
	}
	for _, selection := range [][]string{
		{"--suite", "auth"}, {"--suite", "draft"}, {"--suite", "backcompat"},
		{"--scenario", "auth/client-credentials-basic"}, {"--scenario", "sse-retry"},
	} {
		suite := exec.Command("conformance", append([]string{"client", "--command", os.Args[0], "--timeout", "90000"}, selection...)...)
		suite.Dir = t.TempDir()
		output, err := suite.CombinedOutput()
		failed := err != nil
		if selection[1] == "draft" { // Its other scenarios need a client that does more than call one tool.
			failed = strings.Contains(string(output), "✗ auth/") || !strings.Contains(string(output), "✓ auth/")
		}
		if failed || !strings.Contains(string(output), " 0 failed") {
			t.Errorf("%s: %v\n%s", selection, err, output[max(0, len(output)-4000):])
		}
	}
}
