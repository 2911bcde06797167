package mcphttp

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strconv"
	"time"

	"mcpconsole/engine/wire"
)

// fieldRoom is the space allowed, beyond the limit on data, for a field's name and for the short fields of an event.
const fieldRoom = 1 << 10

// An Event is a server-sent event. The caller owns its Data.
type Event struct {
	Type string // "message" unless the server names another
	Data []byte
}

// An EventReader cuts a text/event-stream into events.
type EventReader struct {
	// LastID and Retry say from where, and after how long, to resume the stream.
	LastID string
	Retry  time.Duration

	source  *bufio.Reader
	limit   int
	started bool
	afterCR bool
	tail    []byte // the end of the last line that was cut, where some SDKs put the id
}

// NewEventReader returns an EventReader that reads from source.
func NewEventReader(source io.Reader) *EventReader {
	return &EventReader{source: bufio.NewReaderSize(source, 8<<10), limit: wire.MaxSize}
}

// Next returns the next event that has data. An event past wire.MaxSize gives a
// *wire.TooLargeError, after which reading may go on. An event that the stream
// does not finish is dropped.
func (r *EventReader) Next() (Event, error) {
	var event Event
	var tooLarge *wire.TooLargeError
	for id := r.LastID; ; {
		line, cut, err := r.line(r.limit - len(event.Data) + fieldRoom)
		if err != nil {
			return Event{}, err
		}
		if len(line) == 0 {
			r.LastID = id
			if tooLarge != nil {
				return Event{}, tooLarge
			} else if len(event.Data) == 0 {
				event = Event{}
				continue
			} else if event.Type == "" {
				event.Type = "message"
			}
			return event, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if tooLarge != nil {
				break
			} else if event.Data != nil {
				value = append(append(event.Data, '\n'), value...)
			}
			event.Data = value
			if cut || len(value) > r.limit {
				if !cut {
					r.tail = value[max(0, len(value)-fieldRoom):]
				}
				id := wire.SalvageID(value[:min(len(value), fieldRoom)], r.tail)
				tooLarge = &wire.TooLargeError{ID: bytes.Clone(id)}
				event.Data, r.tail = nil, nil
			}
		case "event":
			event.Type = string(value)
		case "id":
			if !cut && bytes.IndexByte(value, 0) < 0 {
				id = string(value)
			}
		case "retry":
			if milliseconds, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.Retry = time.Duration(milliseconds) * time.Millisecond
			}
		}
	}
}

// line returns at most room bytes of the next line, and whether it cut off more. CR, LF or both may end a line.
func (r *EventReader) line(room int) (line []byte, cut bool, err error) {
	for {
		if _, err := r.source.Peek(1); err != nil {
			return nil, false, err
		}
		chunk, _ := r.source.Peek(r.source.Buffered())
		if endsCRLF := r.afterCR && chunk[0] == '\n'; endsCRLF {
			r.afterCR = false
			_, _ = r.source.Discard(1) // This cannot fail, since the byte is buffered.
			continue
		}
		text, _, ended := bytes.Cut(chunk, []byte("\n"))
		text, _, r.afterCR = bytes.Cut(text, []byte("\r"))
		kept := text[:min(len(text), room-len(line))]
		if len(kept) < len(text) {
			if !cut {
				cut = true
				r.tail = bytes.Clone(line[max(0, len(line)-fieldRoom):])
			}
			r.tail = append(slices.Delete(r.tail, 0, max(0, len(r.tail)-fieldRoom)), text...)
		}
		if len(kept) > cap(line)-len(line) {
			line = slices.Grow(line, min(2*len(line)+len(kept), room-len(line))) // Left to append, a long line grows too slowly.
		}
		line = append(line, kept...)
		_, _ = r.source.Discard(min(len(text)+1, len(chunk)))
		if ended || r.afterCR {
			if !r.started {
				r.started = true
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			return line, cut, nil
		}
	}
}
