package run

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"

	"mcpconsole/engine/chans"
	"mcpconsole/engine/text"
)

// maxSavedOutput bounds the file in which a stream is saved.
const maxSavedOutput = 16 << 20

// An Output is what a line has written to one stream since the last look.
type Output struct {
	text.Excerpt
	// File, if set, is the path of a file that holds the stream from its start. FileIsWhole is false if that ends early.
	File        string
	FileIsWhole bool
}

// A capture keeps the start and the end of a stream. Once there is too much to keep, it also saves the stream in a file.
type capture struct {
	captureOptions
	reader     *pipeReader
	writer     *os.File
	drained    chan struct{}
	drainTimer *time.Timer

	mu   sync.Mutex
	kept text.ExcerptWriter
	// file is nil until the stream passes the limit. saved counts the bytes in it.
	file  *os.File
	saved int64
	// recent is the end of the stream, and lastWrite is when that came.
	recent    []byte
	lastWrite time.Time
	// show, if set, gets each line. partial is the start of the next.
	show    func(line string)
	partial []byte
}

type captureOptions struct {
	limit int
	// overflowed is called when the stream is [maxDiscarded] past the limit.
	overflowed func()
	// createFile, if set, makes the file for a stream that passes the limit.
	createFile func() (*os.File, error)
	// copyTo, if set, is also given the stream as it comes.
	copyTo io.Writer
}

// drainDelay is how long a capture waits before it starts a goroutine to read. Most lines end sooner, with their output still
// in the pipe.
const drainDelay = 3 * time.Millisecond

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func newCapture(options captureOptions, pipeSize int) (*capture, error) {
	reader, writer, err := newPipe(pipeSize)
	if err != nil {
		return nil, err
	}
	c := &capture{captureOptions: options, reader: reader, writer: writer, drained: make(chan struct{})}
	c.kept.Limit = options.limit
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
	if c.copyTo != nil {
		_, _ = c.copyTo.Write(data) // The line is stopped once its reader has gone.
	}
	c.showLines(data)
	const maxRecent = 8 << 10
	c.recent = append(c.recent, data[max(0, len(data)-maxRecent):]...)
	c.recent = c.recent[max(0, len(c.recent)-maxRecent):]
	c.lastWrite = time.Now()
	c.save(data)
	_, _ = c.kept.Write(data)
	if c.kept.Written() > int64(c.limit)+maxDiscarded {
		c.overflowed()
	}
	return len(data), nil
}

// save adds data to the file, which it starts if data takes the stream past the limit. The result says if the file is incomplete.
func (c *capture) save(data []byte) {
	before, limit := c.kept.Written(), int64(c.limit)
	if c.createFile != nil && before <= limit && before+int64(len(data)) > limit {
		if c.file, _ = c.createFile(); c.file != nil {
			written, _ := c.file.WriteString(c.kept.Excerpt().Head)
			c.saved = int64(written)
		}
	}
	if c.file != nil && c.saved == before && before < maxSavedOutput {
		written, _ := c.file.Write(data)
		c.saved += int64(written)
	}
}

func (c *capture) stopCopying() {
	c.catchUp()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copyTo = nil
}

// latest returns the end of the stream, and when that was written.
func (c *capture) latest() (recent string, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.recent), c.lastWrite
}

func (c *capture) follow(show func(line string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.show = show
	c.showLines([]byte(c.kept.Excerpt().String()))
}

func (c *capture) showLines(data []byte) {
	const maxLine = 4 << 10
	if c.show == nil {
		return
	}
	for piece := range bytes.Lines(data) {
		line, whole := bytes.CutSuffix(piece, []byte{'\n'})
		c.partial = append(c.partial, line[:min(len(line), maxLine-len(c.partial))]...)
		if whole {
			c.show(string(c.partial))
			c.partial = c.partial[:0]
		}
	}
}

// catchUp waits until what has been written is kept. It gives up on a stream that never pauses.
func (c *capture) catchUp() {
	const catchUpTimeout = 250 * time.Millisecond
	for began := time.Now(); !c.hasEnded() && !isDrained(c.reader) && time.Since(began) < catchUpTimeout; {
		time.Sleep(time.Millisecond)
	}
}

// hasEnded reports whether the stream has been read to its end.
func (c *capture) hasEnded() bool { return chans.IsClosed(c.drained) }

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
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		c.file.Close()
	}
}

// take returns the output since the last call. While the stream goes on, half a character at its end waits for the next call.
func (c *capture) take() Output {
	c.mu.Lock()
	defer c.mu.Unlock()
	output := Output{Excerpt: c.kept.Excerpt()}
	if c.file != nil {
		output.File = c.file.Name()
		output.FileIsWhole = c.saved == c.kept.Written()
		c.file.Close()
		c.file = nil
	}
	c.kept = text.ExcerptWriter{Limit: c.limit}
	if !c.hasEnded() {
		end := &output.Head
		if output.IsCut() {
			end = &output.Tail
		}
		whole := text.WholeCharacters(*end)
		_, _ = c.kept.Write([]byte((*end)[len(whole):]))
		*end = whole
	}
	return output
}
