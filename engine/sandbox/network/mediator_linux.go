package network

import (
	"bytes"
	"context"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// TrapMediated is Trap for a program whose owner has a Mediator. Running a file waits for the host too, so the listener must be given to
// Supervise before the program can start.
func TrapMediated() (*os.File, error) {
	const firstArgument = 16 // This is its offset in the kernel's struct seccomp_data.
	// Package confine refuses clone3, whose flags a filter cannot see, and the calls of other architectures.
	return trap([]unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_EXECVE, Jt: 1},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_EXECVEAT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLONE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: firstArgument},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.CLONE_PARENT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	})
}

// exec handles a call of execve or execveat.
func (p *program) exec(call trappedCall) {
	var path string
	if call.number == unix.SYS_EXECVE {
		path = call.readPath(call.arguments[0])
	}
	if call.waiting() {
		p.Mediator.Exec(int(call.thread), path)
	}
	call.proceed()
}

// readPath copies a path from the program's memory, or returns "". It reads page by page, since the next page may not exist.
func (c trappedCall) readPath(address uint64) string {
	var path []byte
	for page := uint64(os.Getpagesize()); len(path) < unix.PathMax; {
		piece := make([]byte, page-address%page)
		if c.read(address, piece) != nil {
			break
		}
		before, _, ends := bytes.Cut(piece, []byte{0})
		path = append(path, before...)
		if ends {
			return string(path)
		}
		address += uint64(len(piece))
	}
	return ""
}

// divert returns the route on which a program's mediator wants a connection.
func (n *Network) divert(p *program, call trappedCall, r route) route {
	if p.Mediator == nil || r.hostPort == "" {
		return r
	}
	instead := p.Mediator.Divert(int(call.thread), r.hostPort, func(ctx context.Context, hostPort string) (net.Conn, error) {
		switch {
		case hostPort == r.hostPort:
			return r.dial(ctx)
		case strings.HasPrefix(hostPort, "localhost:"):
			return new(net.Dialer).DialContext(ctx, "tcp", hostPort)
		}
		return n.dialer.dial(ctx, hostPort)
	})
	switch {
	case instead == nil:
		return r
	case r.hostPort == MediatorAddress:
		return route{dial: instead}
	}
	return route{r.hostPort, instead}
}
