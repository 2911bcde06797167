package wire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// widePipe is four times the usual capacity. More would gain little, and all of a user's pipes share one quota.
const widePipe = 256 << 10

// widen enlarges a stream that is a pipe, so that its two ends wake each other less often during a long line.
func widen(stream any) {
	conn, ok := stream.(syscall.Conn)
	if !ok {
		return
	}
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // It fails only if the stream is closed.
			if size, err := unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0); err == nil && size < widePipe {
				_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipe) // Past the quota, it stays as it is.
			}
		})
	}
}
