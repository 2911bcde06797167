package wire

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
)

const (
	// crowdedBacklog is the number of unwritten bytes at which a peer counts as far behind.
	crowdedBacklog = 8 << 20
	// maxBacklog is the number at which Send fails. It leaves room for two of the largest messages.
	maxBacklog = 2*MaxSize + crowdedBacklog
)

// ErrNotReading reports that a peer has let too much pile up.
var ErrNotReading = errors.New("it has stopped reading its input")

// An Outbox writes lines in order, and never blocks its callers. While the peer
// keeps up, a line is written by the caller itself, which saves waking a
// goroutine; otherwise it queues. It is safe for concurrent use.
type Outbox struct {
	// Observer, if set before the first Send, is told of each line.
	Observer WriteObserver

	sink     io.Writer
	tryWrite func(line []byte) (written int) // nil if the sink could block

	mu      sync.Mutex
	drained sync.Cond
	queue   [][]byte
	backlog int // bytes queued or being written
	widened bool
	err     error
}

// A WriteObserver is told when an Outbox begins to write a line, and when it has written all of it.
type WriteObserver interface {
	Writing()
	Written(line []byte)
}

// NewOutbox returns an Outbox that writes to sink.
func NewOutbox(sink io.Writer) *Outbox {
	o := &Outbox{sink: sink, tryWrite: nonblockingWriter(sink)}
	o.drained.L = &o.mu
	return o
}

// Send writes or queues a line, which the caller must not change afterwards. An error means that it will not be written.
func (o *Outbox) Send(line []byte) error { return o.send(line, o.tryWrite) }

// SendSoon is like Send, but always queues the line. Use it for a peer that is busy already,
// so that lines gather and one write carries several.
func (o *Outbox) SendSoon(line []byte) error { return o.send(line, nil) }

func (o *Outbox) send(line []byte, tryWrite func([]byte) int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return o.err
	}
	if o.backlog+len(line) > maxBacklog {
		return ErrNotReading
	}
	if len(line) > readerSize && !o.widened {
		o.widened = true
		widen(o.sink)
	}
	if o.backlog == 0 {
		written := 0
		o.writing()
		if tryWrite != nil {
			written = tryWrite(line)
		}
		if written == len(line) {
			o.written(line)
			return nil
		}
		go o.drain(written)
	}
	o.queue = append(o.queue, line)
	o.backlog += len(line)
	return nil
}

func (o *Outbox) writing() {
	if o.Observer != nil {
		o.Observer.Writing()
	}
}

func (o *Outbox) written(line []byte) {
	if o.Observer != nil {
		o.Observer.Written(line)
	}
}

// drain writes the queue until it is empty. The first written bytes of its first line have gone out already.
func (o *Outbox) drain(written int) {
	if written == 0 {
		runtime.Gosched() // Other senders get a turn to add their lines to this write.
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for ; o.backlog > 0; written = 0 {
		lines, data := o.queue[:1], o.queue[0]
		if o.backlog <= readerSize && o.Observer == nil {
			lines, data = o.queue, bytes.Join(o.queue, nil)
		}
		o.queue = o.queue[len(lines):]
		o.mu.Unlock()
		o.writing()
		_, err := o.sink.Write(data[written:])
		for at := 0; err == nil && at < len(lines); at++ {
			o.written(lines[at])
			lines[at] = nil
		}
		o.mu.Lock()
		o.backlog -= len(data)
		if err != nil {
			o.err = err
			o.queue, o.backlog = nil, 0
		}
		o.drained.Broadcast()
	}
}

// Crowded reports whether the peer is far behind.
func (o *Outbox) Crowded() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog > crowdedBacklog
}

// WaitForRoom blocks while the outbox is crowded.
func (o *Outbox) WaitForRoom() { o.waitUntil(crowdedBacklog) }

// Flush blocks until all is written, or the sink fails.
func (o *Outbox) Flush() { o.waitUntil(0) }

func (o *Outbox) waitUntil(backlog int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.backlog > backlog {
		o.drained.Wait()
	}
}
