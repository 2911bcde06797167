package run

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A pipeReader reads a pipe, and involves the runtime's poller only once it has to wait. Most lines have ended before their output
// is read, and the poller would add a twentieth to their time. Only SetReadDeadline may be called during a Read.
type pipeReader struct {
	fd int

	mu       sync.Mutex
	polled   *os.File
	deadline time.Time
	// waiting is true while a Read waits, so that all which was read earlier has been passed on.
	waiting bool
}

// newPipe returns a pipe that holds size bytes, or the usual amount if size is 0.
func newPipe(size int) (*pipeReader, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK) // This cannot fail on a new pipe.
	if size > 0 {
		_, _ = unix.FcntlInt(uintptr(ends[1]), unix.F_SETPIPE_SZ, size) // Past the user's quota, it merely stays as it is.
	}
	return &pipeReader{fd: ends[0]}, os.NewFile(uintptr(ends[1]), "|1"), nil
}

func (p *pipeReader) Read(buffer []byte) (int, error) {
	if p.polled == nil {
		length, err := unix.Read(p.fd, buffer)
		switch {
		case length == 0:
			return 0, io.EOF
		case !errors.Is(err, unix.EAGAIN):
			return max(length, 0), err
		}
		p.mu.Lock()
		p.polled = os.NewFile(uintptr(p.fd), "|0")
		_ = p.polled.SetReadDeadline(p.deadline)
		p.mu.Unlock()
	}
	raw, err := p.polled.SyscallConn()
	if err != nil {
		return 0, err
	}
	var length int
	waitErr := raw.Read(func(uintptr) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		length, err = unix.Read(p.fd, buffer)
		p.waiting = errors.Is(err, unix.EAGAIN)
		return !p.waiting
	})
	if length == 0 && waitErr == nil {
		return 0, io.EOF
	}
	return max(length, 0), cmp.Or(waitErr, err)
}

// isDrained reports whether a pipe is empty, and its reader has asked for more.
func isDrained(p *pipeReader) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	unread, _ := unix.IoctlGetInt(p.fd, unix.TIOCINQ)
	return p.waiting && unread == 0
}

func (p *pipeReader) SetReadDeadline(deadline time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deadline = deadline
	if p.polled == nil {
		return nil
	}
	return p.polled.SetReadDeadline(deadline)
}

func (p *pipeReader) Close() error {
	if p.polled != nil {
		return p.polled.Close()
	}
	return unix.Close(p.fd)
}
