//go:build unix

package wire

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// nonblockingWriter returns a function that writes as much of a line as sink takes at once, or nil unless
// sink is a descriptor in non-blocking mode. The function ignores errors: a failed write is a short
// one, and the blocking write that follows reports the cause.
//
// Any process that shares a descriptor can put it back in blocking mode. So a socket is told with each
// write not to wait, and a pipe must not be shared.
func nonblockingWriter(sink io.Writer) func([]byte) int {
	conn, ok := sink.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil
	}
	var nonblocking, isSocket bool
	err = raw.Control(func(fd uintptr) {
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		nonblocking = err == nil && flags&unix.O_NONBLOCK != 0
		_, err = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TYPE)
		isSocket = err == nil
	})
	if err != nil || !nonblocking {
		return nil
	}
	return func(line []byte) (written int) {
		_ = raw.Write(func(fd uintptr) (done bool) {
			if isSocket {
				written, _ = unix.SendmsgN(int(fd), line, nil, nil, unix.MSG_DONTWAIT)
			} else {
				written, _ = unix.Write(int(fd), line)
			}
			return true
		})
		return max(written, 0)
	}
}
