package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const readerSize = 32 << 10

// TooLargeError reports a line past MaxSize. The Reader goes on with the next one.
type TooLargeError struct {
	ID []byte // of the frame, if it could be found
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than the limit of %d MiB", MaxSize>>20)
}

// Unwrap gives the error its JSON-RPC code.
func (e *TooLargeError) Unwrap() error { return &Error{Code: CodeInvalidRequest, Message: e.Error()} }

// A Reader cuts a stream into lines.
type Reader struct {
	source io.Reader
	limit  int
	buffer []byte // reused for lines that fit in it
	unread []byte // read from the source, and not yet returned
	// lastLong is the size of the last long line, which the next is likely to resemble.
	lastLong int
	err      error
}

// NewReader returns a Reader whose lines may be up to MaxSize long.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, limit: MaxSize, buffer: make([]byte, readerSize)}
}

// Next returns the next line that is not blank, with its line break. The caller owns it.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		if err != nil || len(bytes.TrimSpace(line)) > 0 {
			return line, err
		}
	}
}

// line returns the next line, blank or not. The last one may lack a line break.
func (r *Reader) line() ([]byte, error) {
	for searched := 0; ; {
		if at := bytes.IndexByte(r.unread[searched:], '\n'); at >= 0 {
			return r.take(searched + at + 1), nil
		}
		searched = len(r.unread)
		switch {
		case errors.Is(r.err, io.EOF) && searched > 0:
			return r.take(searched), nil
		case r.err != nil:
			return nil, r.err
		case searched >= len(r.buffer):
			return r.longLine()
		}
		r.unread = r.fill(append(r.buffer[:0], r.unread...))
	}
}

// take returns a copy of the next n unread bytes.
func (r *Reader) take(n int) []byte {
	line := bytes.Clone(r.unread[:n])
	r.unread = r.unread[n:]
	return line
}

// fill reads once into the spare room of data.
func (r *Reader) fill(data []byte) []byte {
	var n int
	n, r.err = r.source.Read(data[len(data):cap(data)])
	return data[:len(data)+n]
}

// longLine reads a line that does not fit in the buffer, straight into the memory that the caller will own.
func (r *Reader) longLine() ([]byte, error) {
	const largestGuess = 2 << 20
	if r.lastLong == 0 {
		widen(r.source)
	}
	line := r.unread
	for size := max(2*len(line), min(r.lastLong+r.lastLong/16, largestGuess)); ; size *= 4 {
		// Go straight to the limit once it is near. A last small step would leave a copy of almost that size as garbage.
		if size > r.limit/2 {
			size = r.limit + len("\r\n")
		}
		if size <= len(line) {
			return nil, r.discard(line)
		}
		line = append(make([]byte, 0, size), line...)
		for len(line) < size {
			searched := len(line)
			line = r.fill(line)
			at := bytes.IndexByte(line[searched:], '\n')
			if at < 0 && r.err == nil {
				continue
			}
			end := len(line)
			if at >= 0 {
				end = searched + at + 1
			} else if !errors.Is(r.err, io.EOF) {
				r.unread = nil
				return nil, r.err
			}
			r.unread = bytes.Clone(line[end:])
			r.lastLong = end
			return line[:end], nil
		}
	}
}

// discard skips the rest of an oversize line. It keeps the line's two ends, in which to look for its id.
func (r *Reader) discard(start []byte) error {
	const kept = 256
	head := bytes.Clone(start[:min(len(start), readerSize)])
	window := start
	r.unread = nil
	for r.err == nil {
		window = r.fill(append(r.buffer[:0], window[max(0, len(window)-kept):]...))
		if at := bytes.IndexByte(window, '\n'); at >= 0 {
			window, r.unread = window[:at], window[at+1:]
			break
		}
	}
	return &TooLargeError{ID: bytes.Clone(SalvageID(head, window))}
}

// NewRelayReader is like NewReader with a higher limit, for lines that were within MaxSize before a host added to them.
func NewRelayReader(source io.Reader) *Reader {
	r := NewReader(source)
	r.limit = maxBacklog
	return r
}
