package run

import (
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
	return p.polled.Read(buffer)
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
