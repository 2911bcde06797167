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

// NewReader reads from source.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: QuickReader(source), limit: MaxSize, buffer: make([]byte, readerSize)}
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

func (r *Reader) line() ([]byte, error) {
	for searched := 0; ; {
		end := searched + bytes.IndexByte(r.unread[searched:], '\n') + 1
		if end == searched && r.err != nil {
			if end = len(r.unread); end == 0 || !errors.Is(r.err, io.EOF) {
				return nil, r.err
			}
		} else if end == searched {
			if searched = len(r.unread); searched >= len(r.buffer) {
				return r.longLine()
			}
			r.unread = r.fill(append(r.buffer[:0], r.unread...))
			continue
		}
		line := bytes.Clone(r.unread[:end])
		r.unread = r.unread[end:]
		return line, nil
	}
}

// fill reads once into the spare room of data.
func (r *Reader) fill(data []byte) []byte {
	var n int
	n, r.err = r.source.Read(data[len(data):cap(data)])
	return data[:len(data)+n]
}

// longLine reads straight into the memory that the caller will own.
func (r *Reader) longLine() ([]byte, error) {
	const largestGuess = 2 << 20
	line := r.unread
	for size := max(2*len(line), min(r.lastLong+r.lastLong/16, largestGuess)); ; size *= 4 {
		// Growing by copy would leave the limit again in garbage on the last step.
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
			r.unread, r.lastLong = bytes.Clone(line[end:]), end
			return line[:end], nil
		}
	}
}

func (r *Reader) discard(start []byte) error {
	const kept = 256
	head := bytes.Clone(start[:min(len(start), readerSize)])
	window := start
	for r.unread = nil; r.err == nil; {
		window = r.fill(append(r.buffer[:0], window[max(0, len(window)-kept):]...))
		if at := bytes.IndexByte(window, '\n'); at >= 0 {
			window, r.unread = window[:at], window[at+1:]
			break
		}
	}
	return &TooLargeError{ID: bytes.Clone(SalvageID(head, window))}
}

// NewRelayReader reads lines that were within the limit before a host added its few bytes to them.
func NewRelayReader(source io.Reader) *Reader {
	r := NewReader(source)
	r.limit = overflowing
	return r
}
