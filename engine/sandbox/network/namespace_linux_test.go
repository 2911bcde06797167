package network

// This file is a small sandbox for the tests: the test binary in new namespaces, which makes sockets and starts programs on request.

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// An order asks the namespace's first process for a socket or, if it has a command, to start that.
type order struct {
	Domain, Type, Protocol int
	Command                []string
	Untrapped              bool
}

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "namespace":
		serveOrders(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "client":
		goClient(os.Args[2])
	default:
		os.Exit(m.Run())
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func send(conn *net.UnixConn, message []byte, files ...*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
		defer file.Close()
	}
	_, _, err := conn.WriteMsgUnix(message, unix.UnixRights(fds...), nil)
	return err
}

func receive(conn *net.UnixConn) (message []byte, files []*os.File, err error) {
	message, control := make([]byte, 16<<10), make([]byte, 64)
	size, controlSize, _, _, err := conn.ReadMsgUnix(message, control)
	if err != nil {
		return nil, nil, err
	}
	for _, part := range must(unix.ParseSocketControlMessage(control[:controlSize])) {
		for _, fd := range must(unix.ParseUnixRights(&part)) {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return message[:size], files, nil
}

func serveOrders(scratch string) {
	runtime.LockOSThread() // so that no program is started from the main thread, which cannot end
	check(SetUp())
	for path, content := range Files() {
		own := filepath.Join(scratch, filepath.Base(path))
		check(os.WriteFile(own, []byte(content), 0o600))
		check(unix.Mount(own, path, "", unix.MS_BIND, ""))
	}
	conn := must(net.FileConn(os.Stdin)).(*net.UnixConn)
	for {
		message, files, err := receive(conn)
		var o order
		if err != nil || json.Unmarshal(message, &o) != nil {
			return
		}
		if o.Command == nil {
			socket, err := ownNamespace{}.Socket(o.Domain, o.Type, o.Protocol)
			if err != nil {
				check(send(conn, []byte(err.Error())))
			} else {
				check(send(conn, []byte("ok"), socket))
			}
			continue
		}
		go func() {
			runtime.LockOSThread()
			listener := must(os.Open(os.DevNull))
			if !o.Untrapped {
				listener = must(Trap())
			}
			cmd := exec.Command(o.Command[0], o.Command[1:]...)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[0], files[0]
			check(cmd.Start())
			files[0].Close()
			go func() { _ = cmd.Wait() }()
			check(send(conn, []byte("ok"), listener))
		}()
	}
}

type testNamespace struct {
	mu   sync.Mutex
	conn *net.UnixConn
}

func socketPair(typ int) (ours *net.UnixConn, theirs *os.File) {
	pair := must(unix.Socketpair(unix.AF_UNIX, typ|unix.SOCK_CLOEXEC, 0))
	file := os.NewFile(uintptr(pair[0]), "ours")
	defer file.Close()
	return must(net.FileConn(file)).(*net.UnixConn), os.NewFile(uintptr(pair[1]), "theirs")
}

func newNamespace(t testing.TB) *testNamespace {
	ours, theirs := socketPair(unix.SOCK_SEQPACKET)
	defer theirs.Close()
	cmd := exec.Command(must(os.Executable()), "namespace", t.TempDir())
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	cmd.Stdin = theirs
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		t.Fatal("these tests need user namespaces:", err)
	}
	t.Cleanup(func() {
		ours.Close()
		_ = cmd.Wait()
	})
	return &testNamespace{conn: ours}
}

func (n *testNamespace) order(o order, files ...*os.File) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	sendErr := send(n.conn, must(json.Marshal(o)), files...)
	message, files, err := receive(n.conn)
	if len(files) == 0 {
		return nil, errors.Join(fmt.Errorf("the namespace said %q", message), sendErr, err)
	}
	return files[0], nil
}

func (n *testNamespace) Socket(domain, typ, protocol int) (*os.File, error) {
	return n.order(order{Domain: domain, Type: typ, Protocol: protocol})
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	skipIfShort(t)
	dir := must(os.MkdirTemp("", "network"))
	defer os.RemoveAll(dir)
	copied := filepath.Join(dir, "test")
	check(errors.Join(os.Chmod(dir, 0o755), os.WriteFile(copied, must(os.ReadFile(must(os.Executable()))), 0o755)))
	cmd := exec.Command(copied)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
