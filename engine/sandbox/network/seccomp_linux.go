package network

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Trap makes connect and listen wait for the host, on the calling thread and in every program that the thread starts. It returns
// the listener to give to Supervise. The thread must be locked, and must end once it has started the program: a thread can be
// trapped only once, and the program counts as running while the thread lives.
func Trap() (*os.File, error) { return trap(nil) }

// trap installs the filter, with further instructions that come first.
func trap(first []unix.SockFilter) (*os.File, error) {
	// The filter does not check the architecture. A call that it misses reaches only the namespace.
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CONNECT, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LISTEN, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	program = slices.Concat(first, program)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	compiled := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&compiled)))
		return fd, errno
	}
	// From Linux 5.19, a signal need not interrupt a call that the host has begun to carry out.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	if errno != 0 {
		return nil, os.NewSyscallError("seccomp", errno)
	}
	return os.NewFile(fd, "seccomp listener"), nil
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id        uint64
	thread    uint32
	_         uint32
	number    int32
	_         uint32
	_         uint64
	arguments [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// A trappedCall is a system call of a program, which waits for its answer.
type trappedCall struct {
	notification
	listener syscall.RawConn
}

func ioctl[T any](fd uintptr, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// nextCall waits for a call. It reports false when the listener is closed, or no program is left under its filter.
func nextCall(listener syscall.RawConn) (call trappedCall, ok bool) {
	call.listener = listener
	err := listener.Read(func(fd uintptr) (finished bool) {
		// Receiving blocks whatever the descriptor's mode is, so it is tried only when a call waits.
		for {
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(state, 0); err != nil || state[0].Revents == unix.POLLERR {
				continue // a signal interrupted it
			}
			if state[0].Revents&unix.POLLIN == 0 {
				return state[0].Revents != 0
			}
			err := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, &call.notification)
			if !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
				ok = err == nil
				return true
			}
		}
	})
	return call, ok && err == nil
}

// proceed lets the kernel carry the call out, inside the namespace.
func (c trappedCall) proceed() {
	c.respond(response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// finish makes the call return an error, or succeed if that is nil. An error that has no number becomes ECONNREFUSED.
func (c trappedCall) finish(err error) {
	var errno unix.Errno
	if err != nil && !errors.As(err, &errno) {
		errno = unix.ECONNREFUSED
	}
	c.respond(response{id: c.id, errno: -int32(errno)})
}

// respond fails only if the program no longer waits.
func (c trappedCall) respond(r response) {
	_ = c.listener.Control(func(fd uintptr) {
		for errors.Is(ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, &r), unix.EINTR) {
		}
	})
}

// waiting reports whether the thread still waits in the call. If so, its number has not passed to another thread.
func (c trappedCall) waiting() bool {
	err := error(unix.EINTR)
	_ = c.listener.Control(func(fd uintptr) {
		for errors.Is(err, unix.EINTR) {
			err = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id)
		}
	})
	return err == nil
}

// read copies from the program's memory. The program can change that at any time, so the host acts on the copy alone.
func (c trappedCall) read(address uint64, into []byte) error {
	local := unix.Iovec{Base: unsafe.SliceData(into)}
	local.SetLen(len(into))
	size, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err == nil && size < len(into) {
		return unix.EFAULT
	}
	return err
}

// descriptor duplicates the descriptor in the call's first argument.
func (c trappedCall) descriptor() (int, error) {
	process, err := unix.PidfdOpen(int(c.thread), 0)
	if err != nil {
		process, err = openProcessOf(c.thread)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	if !c.waiting() {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(process, int(int32(c.arguments[0])), 0)
}

// openProcessOf returns a pidfd of the process to which a thread belongs.
func openProcessOf(thread uint32) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return -1, err
	}
	_, rest, _ := bytes.Cut(status, []byte("\nTgid:"))
	var process int
	if _, err := fmt.Sscan(string(rest), &process); err != nil {
		return -1, err
	}
	return unix.PidfdOpen(process, 0)
}
