package wire

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
)

const (
	// crowded is the backlog at which a peer counts as not reading.
	crowded = 8 << 20
	// overflowing leaves room for two of the largest messages.
	overflowing = 2*MaxSize + crowded
)

// ErrNotReading reports that a peer has let too much pile up.
var ErrNotReading = errors.New("it has stopped reading its input")

// An Outbox writes lines in order, and never blocks its callers. While the peer
// keeps up, a line is written by the caller itself, which saves waking a
// goroutine; otherwise it queues. It is safe for concurrent use.
type Outbox struct {
	// Witness, if set before the first Send, is told of each line.
	Witness Witness

	sink  io.Writer
	quick func(line []byte) (written int) // nil when the sink could block

	mu      sync.Mutex
	drained sync.Cond
	queue   [][]byte
	backlog int // bytes queued or being written
	err     error
}

// A Witness hears when a line begins to go out, and when all of it has.
type Witness interface {
	Writing()
	Written(line []byte)
}

// NewOutbox writes to sink.
func NewOutbox(sink io.Writer) *Outbox {
	o := &Outbox{sink: sink, quick: quickWriter(sink)}
	o.drained.L = &o.mu
	return o
}

// Send takes over a line. An error means that it will not be written.
func (o *Outbox) Send(line []byte) error { return o.send(line, o.quick) }

// SendSoon is for a peer that has work already. It lets lines gather, so that one write wakes it for several.
func (o *Outbox) SendSoon(line []byte) error { return o.send(line, nil) }

func (o *Outbox) send(line []byte, quick func([]byte) int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return o.err
	}
	if o.backlog+len(line) > overflowing {
		return ErrNotReading
	}
	if o.backlog == 0 {
		written := 0
		if o.writing(); quick != nil {
			written = quick(line)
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
	if o.Witness != nil {
		o.Witness.Writing()
	}
}

func (o *Outbox) written(line []byte) {
	if o.Witness != nil {
		o.Witness.Written(line)
	}
}

// drain writes the queue, of which some bytes are written already.
func (o *Outbox) drain(written int) {
	if written == 0 {
		runtime.Gosched()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for ; o.backlog > 0; written = 0 {
		lines, data := o.queue[:1], o.queue[0]
		if o.backlog <= readerSize && o.Witness == nil {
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
		if o.backlog -= len(data); err != nil {
			o.err, o.queue, o.backlog = err, nil, 0
		}
		o.drained.Broadcast()
	}
}

// Crowded reports whether the peer is far behind.
func (o *Outbox) Crowded() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog > crowded
}

// WaitForRoom blocks while the outbox is crowded.
func (o *Outbox) WaitForRoom() { o.waitUntil(crowded) }

// Flush blocks until all is written, or the sink fails.
func (o *Outbox) Flush() { o.waitUntil(0) }

func (o *Outbox) waitUntil(backlog int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.backlog > backlog {
		o.drained.Wait()
	}
}
