//go:build unix

package wire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// quickWriter writes as much as a descriptor takes without waiting.
type quickWriter struct {
	conn    syscall.RawConn
	attempt func(fd uintptr) bool // made once, since a closure for each write would allocate
	line    []byte
	written int
}

func newQuickWriter(conn syscall.Conn) *quickWriter {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil
	}
	var flags int
	if raw.Control(func(fd uintptr) { flags, err = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || err != nil || flags&unix.O_NONBLOCK == 0 {
		return nil
	}
	w := &quickWriter{conn: raw}
	w.attempt = func(fd uintptr) bool {
		w.written, _ = unix.Write(int(fd), w.line)
		return true
	}
	return w
}

// write leaves errors for the blocking write that follows a short one.
func (w *quickWriter) write(line []byte) int {
	w.line, w.written = line, 0
	_ = w.conn.Write(w.attempt)
	w.line = nil
	return max(w.written, 0)
}
