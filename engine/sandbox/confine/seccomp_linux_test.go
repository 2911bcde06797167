package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// targets are the things that a test makes for a program to try its calls on.
type targets struct {
	// File may be read, Hidden may not, and Temp is a directory that may be written.
	File, Hidden, Temp string
	// Socket and Abstract are datagram sockets, and Stream is a listener.
	Socket, Abstract, Stream string
	// Other is a process outside the confinement, and Thread is the thread that starts the program.
	Other, Thread int
	// Memory, Queue and Semaphore are System V objects.
	Memory, Queue, Semaphore uintptr
}

// rawCall makes a system call whose arguments are numbers, strings and pointers to bytes.
func rawCall(number uintptr, args ...any) (uintptr, error) {
	var words [6]uintptr
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = append([]byte(text), 0)
		}
		switch arg := arg.(type) {
		case int:
			words[i] = uintptr(arg)
		case uintptr:
			words[i] = arg
		case []byte:
			pinner.Pin(&arg[0])
			words[i] = uintptr(unsafe.Pointer(&arg[0]))
		}
	}
	result, _, errno := unix.Syscall6(number, words[0], words[1], words[2], words[3], words[4], words[5])
	if errno != 0 {
		return 0, errno
	}
	return result, nil
}

func call(number uintptr, args ...any) error { return errorOf(rawCall(number, args...)) }

func errorOf[T any](_ T, err error) error { return err }

func sendThroughPair(kind int, address string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	if err != nil {
		return err
	}
	return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: address})
}

func connectPair(kind int, address string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	if err != nil {
		return err
	}
	unix.Close(pair[1])
	return unix.Connect(pair[0], &unix.SockaddrUnix{Name: address})
}

// sideDoors tries each way to change a file or reach a process, and returns the errors by name.
func sideDoors(on targets) map[string]error {
	const (
		noDump          = 0x40
		fsIocFssetxattr = 0x401c5820
	)
	fd, _ := unix.Open(on.File, unix.O_RDONLY, 0)
	temp, _ := unix.Open(filepath.Join(on.Temp, "space"), unix.O_RDWR|unix.O_CREAT, 0o600)
	threadDir, _ := unix.Open(fmt.Sprint("/proc/", on.Thread), unix.O_RDONLY, 0)
	flags, _ := unix.IoctlGetInt(fd, unix.FS_IOC_GETFLAGS)
	zeros := func(n int) []byte { return make([]byte, n) }
	var cpus unix.CPUSet
	_ = unix.SchedGetaffinity(0, &cpus)
	queue := fmt.Sprint("confine-test-", os.Getpid())
	defer func() { _ = call(unix.SYS_MQ_UNLINK, queue) }()
	return map[string]error{
		"chattr":                  unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, flags|noDump),
		"chattr with high bits":   call(unix.SYS_IOCTL, fd, 1<<32|unix.FS_IOC_SETFLAGS, []byte{byte(flags), 0, byte(flags >> 16), 0}),
		"FS_IOC_FSSETXATTR":       call(unix.SYS_IOCTL, fd, fsIocFssetxattr, zeros(28)),
		"file_setattr":            call(unix.SYS_FILE_SETATTR, unix.AT_FDCWD, on.File, zeros(24), 24, 0),
		"fchmodat2":               call(unix.SYS_FCHMODAT2, unix.AT_FDCWD, on.File, 0o600, 0),
		"fsetxattr":               unix.Fsetxattr(fd, "user.a", nil, 0),
		"setxattrat":              call(unix.SYS_SETXATTRAT, unix.AT_FDCWD, on.File, 0, "user.b", zeros(16), 16),
		"futimens":                call(unix.SYS_UTIMENSAT, fd, 0, 0, 0),
		"a write hint":            call(unix.SYS_FCNTL, fd, unix.F_SET_RW_HINT, zeros(8)),
		"a lease":                 errors.Join(call(unix.SYS_FCNTL, fd, unix.F_SETLEASE, unix.F_RDLCK), unix.Close(fd)),
		"O_TRUNC to read":         errorOf(unix.Open(on.File, unix.O_RDONLY|unix.O_TRUNC, 0)),
		"O_TRUNC through openat2": errorOf(unix.Openat2(unix.AT_FDCWD, on.File, &unix.OpenHow{Flags: unix.O_TRUNC})),
		"access mode 3":           errorOf(unix.Open(on.Hidden, unix.O_ACCMODE, 0)),
		"a hard link":             unix.Link(on.File, filepath.Join(on.Temp, fmt.Sprint("link", os.Getpid()))),
		"fallocate":               unix.Fallocate(temp, 0, 0, 4096),
		"io_uring":                call(unix.SYS_IO_URING_SETUP, 1, zeros(120)),
		"a datagram pair":         sendThroughPair(unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, on.Socket),
		"a raw pair":              sendThroughPair(unix.SOCK_RAW|unix.SOCK_NONBLOCK, on.Socket),
		"an abstract address":     sendThroughPair(unix.SOCK_DGRAM|unix.SOCK_NONBLOCK, on.Abstract),
		"connecting a pair":       connectPair(unix.SOCK_DGRAM, on.Socket),
		"netlink between users":   errorOf(unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_USERSOCK)),
		"shared memory":           call(unix.SYS_SHMAT, on.Memory, 0, 0),
		"a System V queue":        call(unix.SYS_MSGSND, on.Queue, []byte{1, 0, 0, 0, 0, 0, 0, 0, 'x'}, 1, unix.IPC_NOWAIT),
		"a semaphore":             call(unix.SYS_SEMOP, on.Semaphore, []byte{0, 0, 1, 0, 0, 0}, 1),
		"a POSIX queue":           call(unix.SYS_MQ_OPEN, queue, unix.O_CREAT|unix.O_RDWR, 0o600, 0),
		"a key":                   errorOf(unix.AddKey("user", "confine-test", []byte("x"), unix.KEY_SPEC_THREAD_KEYRING)),
		"another's limits":        unix.Prlimit(on.Other, unix.RLIMIT_CORE, &unix.Rlimit{}, nil),
		"another's priority":      unix.Setpriority(unix.PRIO_PROCESS, on.Other, 19),
		"another's I/O priority":  call(unix.SYS_IOPRIO_SET, ioprioWhoProcess, on.Other, 0),
		"another's processors":    unix.SchedSetaffinity(on.Other, &cpus),
		"kill of the host":        unix.Kill(on.Thread, 0),
		"tgkill of the host":      unix.Tgkill(os.Getppid(), on.Thread, 0),
		"/proc as a pidfd":        unix.PidfdSendSignal(threadDir, 0, nil, 0),
		"SIGIO for the host":      call(unix.SYS_FCNTL, temp, unix.F_SETOWN, on.Thread),
		"a 32-bit call":           call32(),
		"an x32 call":             call(0x40000000 | unix.SYS_GETPID),
		"reconnecting a stream":   connectPair(unix.SOCK_STREAM, on.Stream),
	}
}

// call32 calls getpid through the entry point of 32-bit x86.
func call32() error {
	if runtime.GOARCH != "amd64" {
		return errors.ErrUnsupported
	}
	// A kernel without that entry point kills the caller, so another process makes the call.
	return exec.Command("/proc/self/exe", "attempt", "int80").Run()
}

func int80() {
	code, _ := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_ANON|unix.MAP_PRIVATE)
	copy(code, []byte{0xb8, 20, 0, 0, 0, 0xcd, 0x80, 0xc3}) // mov eax, 20; int 0x80; ret
	entry := &struct{ address *byte }{&code[0]}
	if getpid := *(*func() int32)(unsafe.Pointer(&entry)); getpid() < 0 {
		os.Exit(1)
	}
}

// ordinaryCalls makes the calls that programs need in order to read.
func ordinaryCalls(on targets) map[string]error {
	fd, _ := unix.Open(on.File, unix.O_RDONLY, 0)
	sleeper := exec.Command("sleep", "60")
	startErr := sleeper.Start()
	return map[string]error{
		"lsattr":             errorOf(unix.IoctlGetInt(fd, unix.FS_IOC_GETFLAGS)),
		"FIONREAD":           errorOf(unix.IoctlGetInt(fd, unix.TIOCINQ)),
		"FIOCLEX":            call(unix.SYS_IOCTL, fd, fioclex),
		"a stream pair":      errorOf(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)),
		"a packet pair":      errorOf(unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)),
		"listing interfaces": errorOf(net.Interfaces()),
		"its own limits":     unix.Prlimit(0, unix.RLIMIT_CORE, &unix.Rlimit{}, nil),
		"its own priority":   unix.Setpriority(unix.PRIO_PROCESS, 0, 19),
		"killing its child":  errors.Join(startErr, sleeper.Process.Kill()),
		"writing in TMPDIR":  os.WriteFile(filepath.Join(on.Temp, "file"), []byte("x"), 0o600),
	}
}

// attempt is the program that the tests start. It prints which calls of a set worked.
func attempt(set string, args []string) {
	if set == "int80" {
		int80()
		return
	}
	var on targets
	_ = json.Unmarshal([]byte(args[0]), &on)
	try := sideDoors
	if set == "ordinary" {
		try = ordinaryCalls
	}
	worked := map[string]bool{}
	for name, err := range try(on) {
		worked[name] = err == nil
	}
	_ = json.NewEncoder(os.Stdout).Encode(worked)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTargets(t *testing.T) targets {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	in := func(name string) string { return filepath.Join(root, name) }
	on := targets{File: in("file"), Hidden: in("hidden"), Temp: in("tmp"), Socket: in("d"), Stream: in("s"),
		Abstract: "@confine-test-" + strconv.Itoa(os.Getpid())}
	if err := errors.Join(os.WriteFile(on.File, nil, 0o600), os.WriteFile(on.Hidden, nil, 0o600), os.Mkdir(on.Temp, 0o700)); err != nil {
		t.Fatal(err)
	}
	socket := must(net.ListenPacket("unixgram", on.Socket))
	abstract := must(net.ListenPacket("unixgram", on.Abstract))
	stream := must(net.Listen("unix", on.Stream))
	other := exec.Command("sleep", "600")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	on.Other = other.Process.Pid
	on.Memory = must(rawCall(unix.SYS_SHMGET, unix.IPC_PRIVATE, 4096, 0o600))
	on.Queue = must(rawCall(unix.SYS_MSGGET, unix.IPC_PRIVATE, 0o600))
	on.Semaphore = must(rawCall(unix.SYS_SEMGET, unix.IPC_PRIVATE, 1, 0o600))
	t.Cleanup(func() {
		_ = errors.Join(socket.Close(), abstract.Close(), stream.Close(), other.Process.Kill(), other.Wait(),
			call(unix.SYS_SHMCTL, on.Memory, unix.IPC_RMID), call(unix.SYS_MSGCTL, on.Queue, unix.IPC_RMID),
			call(unix.SYS_SEMCTL, on.Semaphore, 0, unix.IPC_RMID))
	})
	return on
}

// run starts the program from the calling thread, and returns which calls of a set worked.
func (on targets) run(t *testing.T, set string) (worked map[string]bool) {
	on.Thread = unix.Gettid()
	out, err := exec.Command(must(os.Executable()), "attempt", set, string(must(json.Marshal(on)))).Output()
	if err := errors.Join(err, json.Unmarshal(out, &worked)); err != nil {
		t.Errorf("%s: %v", set, err)
	}
	return worked
}

// onEveryVersion calls work on a thread that has the rules, for each version of Landlock that the filter treats differently.
func onEveryVersion(t *testing.T, rules Rules, work func(version int)) {
	newest := abi()
	defer func() { abi = func() int { return newest } }()
	for _, version := range []int{2, min(5, newest), min(abiSockets-1, newest), newest} {
		abi = func() int { return version }
		pool := &Pool{}
		if err := pool.Do(rules, func() { work(version) }); err != nil {
			t.Fatal(err)
		}
		pool.Close()
	}
}

func TestAReadHasNoSideDoors(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	on := newTargets(t)
	// Unconfined, each call must work, or its failure below would prove nothing. These depend on how the kernel was built or on
	// its version, and no kernel should reconnect a stream.
	mayFail := "file_setattr, setxattrat, fchmodat2, io_uring, a key, a POSIX queue, a 32-bit call, an x32 call, reconnecting a stream"
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for name, worked := range on.run(t, "side doors") {
		if !worked && !strings.Contains(mayFail, name) {
			t.Errorf("%s fails even without confinement", name)
		} else if !worked {
			t.Logf("this kernel does not allow %s at all", name)
		}
	}
	onEveryVersion(t, Rules{Read: []string{on.File}, Write: []string{on.Temp}}, func(version int) {
		for name, worked := range on.run(t, "side doors") {
			if worked {
				t.Errorf("version %d: %s got through", version, name)
			}
		}
		for name, worked := range on.run(t, "ordinary") {
			if !worked {
				t.Errorf("version %d: %s failed", version, name)
			}
		}
	})
}

func TestAWriteCannotReachSocketsOrTheHost(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	on := newTargets(t)
	onEveryVersion(t, Rules{Write: []string{on.File, on.Temp}, Changes: true, Network: true}, func(version int) {
		worked := on.run(t, "side doors")
		for name, want := range map[string]bool{
			"chattr": true, "fallocate": true, "shared memory": true, "a datagram pair": false, "a raw pair": false,
			"an abstract address": false, "connecting a pair": false, "another's limits": false, "kill of the host": false, "a key": false,
		} {
			if got, tried := worked[name]; !tried || got != want {
				t.Errorf("version %d: whether %s worked is %v", version, name, got)
			}
		}
	})
}
