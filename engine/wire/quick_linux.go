package wire

import (
	"io"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// quick reads or writes a descriptor that never blocks, without telling the Go scheduler. An ordinary
// system call wakes the runtime's monitor thread, which costs more than all else that a small call needs.
type quick struct {
	conn    syscall.RawConn
	attempt func(fd uintptr) (done bool) // made once, since a closure for each use would allocate
	data    []byte
	count   int
	errno   syscall.Errno
}

// newQuick returns nil unless stream is such a descriptor. No other process may share a pipe's
// open file, since it could make that block. A socket is told with each call not to.
func newQuick(stream any, writes bool) *quick {
	conn, ok := stream.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := conn.SyscallConn()
	var flags int
	var info unix.Stat_t
	if err != nil || raw.Control(func(fd uintptr) {
		flags, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) // Fstat fails too
		err = unix.Fstat(int(fd), &info)
	}) != nil || err != nil || flags&unix.O_NONBLOCK == 0 {
		return nil
	}
	traps := map[bool]uintptr{false: unix.SYS_READ, true: unix.SYS_WRITE}
	if info.Mode&unix.S_IFMT == unix.S_IFSOCK {
		traps = map[bool]uintptr{false: unix.SYS_RECVFROM, true: unix.SYS_SENDTO}
	}
	q, trap := &quick{conn: raw}, traps[writes]
	q.attempt = func(fd uintptr) bool {
		count, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(q.data))), uintptr(len(q.data)), unix.MSG_DONTWAIT, 0, 0)
		q.count, q.errno = max(int(count), 0), errno
		return errno != unix.EAGAIN || writes
	}
	return q
}

// quickWriter returns a function that writes what sink takes at once, or nil if sink could block.
// It leaves errors for the blocking write that follows a short one.
func quickWriter(sink io.Writer) func([]byte) int {
	q := newQuick(sink, true)
	if q == nil {
		return nil
	}
	return func(line []byte) int {
		q.data, q.count = line, 0
		_ = q.conn.Write(q.attempt)
		q.data = nil
		return q.count
	}
}

// QuickReader reads source in the cheapest way that is safe.
func QuickReader(source io.Reader) io.Reader {
	if q := newQuick(source, false); q != nil {
		return q
	}
	return source
}

func (q *quick) Read(data []byte) (int, error) {
	q.data = data
	err := q.conn.Read(q.attempt)
	switch q.data = nil; {
	case err != nil:
		return 0, err
	case q.errno != 0:
		return 0, q.errno
	case q.count == 0:
		return 0, io.EOF
	}
	return q.count, nil
}
