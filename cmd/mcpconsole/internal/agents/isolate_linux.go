// Package agents runs real AI clients against a scripted model, in namespaces that have no network but loopback.
// Start at Each, which isolates a test, and New, which sets a client up in a scratch home.
package agents

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const (
	// firstProcess is the name under which the test binary acts as the first process of the namespaces.
	firstProcess = "isolated-test-init"
	// isolatedVariable is set for the test process inside the namespaces.
	isolatedVariable = "MCPCONSOLE_TEST_ISOLATED"
	// nobody is the user inside. Claude Code refuses some modes to root, and this user's passwd entry leads to no real home.
	nobody = 65534
	// codexSockets is where Codex's daemon listens, whatever TMPDIR says. Each test gets an empty one of its own.
	codexSockets = "/tmp/codex-daemon-65534"
)

// Each runs test once for each client, as parallel subtests that are each isolated.
func Each(t *testing.T, clients []*Client, test func(t *testing.T, client *Client)) {
	for _, client := range clients {
		t.Run(client.Name, func(t *testing.T) {
			t.Parallel()
			Isolate(t, func() { test(t, client) })
		})
	}
}

// Isolate runs the test binary again for t alone, in new user, mount, process and network namespaces, and calls test there.
// Every process that test starts ends with it. No compiler runs inside, so a program other than mcpconsole and the puppet
// server must be built before the call.
func Isolate(t *testing.T, test func()) {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		test()
		return
	}
	rig.Binary(t)
	rig.Puppet(t, "built")
	binary, err := os.Executable()
	must(t, err)
	// The name is short because the clients make sockets under it, whose paths are limited to 108 bytes.
	temporary, err := os.MkdirTemp("", "a")
	must(t, err)
	defer os.RemoveAll(temporary)

	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command(binary, "-test.v", "-test.run="+pattern, "-test.timeout="+(5*rig.Timeout).String())
	cmd.Args[0] = firstProcess
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + temporary, isolatedVariable + "=1", rig.BuiltEnv(), "GORACE=atexit_sleep_ms=0"}
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
		Pdeathsig:   unix.SIGKILL,
	}
	// The signal above is sent when the starting thread ends, so the thread is kept.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the isolated test did not pass (%v):\n%s", err, output)
	}
	t.Logf("%s", output)
}

func init() {
	if os.Args[0] != firstProcess {
		return
	}
	code, err := superviseTest()
	if err != nil {
		fmt.Fprintln(os.Stderr, "isolating the test:", err)
	}
	os.Exit(code)
}

// superviseTest prepares the namespaces, starts the test without privileges, and collects orphans until the test ends.
func superviseTest() (exitCode int, err error) {
	binary, err := os.Executable()
	if err != nil {
		return 1, err
	}
	// Capabilities belong to a thread. Go keeps init on the main one, which is also the one that starts the test.
	err = errors.Join(
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		os.MkdirAll(codexSockets, 0o700),
		unix.Mount("tmpfs", codexSockets, "tmpfs", 0, "mode=700"),
		raiseLoopback(),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]),
	)
	if err != nil {
		return 1, err
	}
	test := exec.Command(binary, os.Args[1:]...)
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	if err := test.Start(); err != nil {
		return 1, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 1, err
		}
		if pid == test.Process.Pid {
			return status.ExitStatus(), nil
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// checkIsolation says why a client must not start in this process, which has these network interfaces.
func checkIsolation(interfaces []net.Interface) error {
	for _, device := range interfaces {
		if device.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("a real client may only start where loopback is the one network interface, and here is %s", device.Name)
		}
	}
	if os.Getenv(isolatedVariable) == "" {
		return errors.New("a real client may only start inside Each or Isolate")
	}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
