package run

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
	"unicode/utf8"
)

// A capture keeps the beginning of a stream, and counts the rest.
type capture struct {
	reader     *pipeReader
	writer     *os.File
	limit      int
	overflowed func()
	drained    chan struct{}
	drainTimer *time.Timer

	mu      sync.Mutex
	kept    []byte
	dropped int64
	// show, if set, gets each line. partial is the start of the next.
	show    func(line string)
	partial []byte
}

// drainDelay is how long a capture waits before it starts a goroutine to read. Most lines end sooner, with their output still
// in the pipe.
const drainDelay = 3 * time.Millisecond

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func newCapture(limit, pipeSize int, overflowed func()) (*capture, error) {
	reader, writer, err := newPipe(pipeSize)
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer, limit: limit, overflowed: overflowed, drained: make(chan struct{})}
	c.drainTimer = time.AfterFunc(drainDelay, c.drain)
	return c, nil
}

func (c *capture) drain() {
	copyStream(c, c.reader)
	c.mu.Lock()
	if len(c.partial) > 0 {
		c.showLines([]byte{'\n'})
	}
	c.mu.Unlock()
	close(c.drained)
}

func copyStream(to io.Writer, from io.Reader) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	// The wrapper hides File.WriteTo, which would bring a buffer of its own.
	_, _ = io.CopyBuffer(to, struct{ io.Reader }{from}, buffer[:]) // Either end going away ends the stream.
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.showLines(data)
	room := min(len(data), c.limit-len(c.kept))
	c.kept = append(c.kept, data[:room]...)
	c.dropped += int64(len(data) - room)
	if c.dropped > maxDiscarded {
		c.overflowed()
	}
	return len(data), nil
}

func (c *capture) follow(show func(line string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.show = show
	c.showLines(c.kept)
}

func (c *capture) showLines(data []byte) {
	const maxLine = 4 << 10
	if c.show == nil {
		return
	}
	for piece := range bytes.Lines(data) {
		text, whole := bytes.CutSuffix(piece, []byte{'\n'})
		c.partial = append(c.partial, text[:min(len(text), maxLine-len(c.partial))]...)
		if whole {
			c.show(string(c.partial))
			c.partial = c.partial[:0]
		}
	}
}

// catchUp waits until what has been written is kept. It gives up on a stream that never pauses.
func (c *capture) catchUp() {
	const catchUpTimeout = 250 * time.Millisecond
	for began := time.Now(); !isDrained(c.reader) && time.Since(began) < catchUpTimeout; {
		time.Sleep(time.Millisecond)
	}
}

// finish reads what is still in the pipe. The deadline covers a process that escaped and keeps the pipe open.
func (c *capture) finish() {
	if c == nil {
		return
	}
	c.writer.Close()
	_ = c.reader.SetReadDeadline(time.Now().Add(5 * time.Second))
	if c.drainTimer.Stop() {
		c.drain()
	}
	<-c.drained
	c.reader.Close()
}

// take returns the output since the last call, cut at a whole character and marked if some was dropped.
func (c *capture) take() (text string, cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, dropped := c.kept, c.dropped
	c.kept, c.dropped = nil, 0
	if dropped == 0 {
		return string(kept), false
	}
	for back := 1; back < utf8.UTFMax && back <= len(kept); back++ {
		if tail := kept[len(kept)-back:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			kept, dropped = kept[:len(kept)-back], dropped+int64(back)
			break
		}
	}
	return fmt.Sprintf("%s\n[output cut: %d more bytes. Narrow it with head, tail or grep.]\n", kept, dropped), true
}
