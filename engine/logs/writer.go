package logs

import (
	"bytes"
	"io"
	"sync"
	"time"
	"unicode/utf8"

	"mcpconsole/engine/record"
)

const (
	// A longer line is recorded in pieces of this size.
	pieceSize = 8 << 10
	// lookahead is what must be known beyond a piece to see a secret that its end would cut.
	lookahead = 4 << 10
	// patience is how long an unfinished line waits for its end.
	patience = 300 * time.Millisecond
)

// A writer turns a stream of bytes into masked lines.
type writer struct {
	store  *Store
	log    *serverLog
	stream record.Stream
	guard  *keyGuard

	mu      sync.Mutex
	pending []byte // of the unfinished line, and not yet recorded
	// shown is the end of what has been recorded of the unfinished line. The
	// rest is masked together with it.
	shown   string
	afterCR bool // a CR ended the last line, so an LF makes no other
	timer   *time.Timer
	due     bool
	lines   []string // ready to be recorded
}

// Writer returns a sink for one stream of one process. LF, CRLF and CR each end
// a line. Closing it records an unfinished line at once.
func (s *Store) Writer(server string, stream record.Stream) io.WriteCloser {
	return &writer{store: s, log: s.server(server), stream: stream, guard: new(keyGuard)}
}

func (w *writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.split(data)
	if len(w.pending) > 0 && !w.due {
		w.due = true
		w.timer = time.AfterFunc(patience, w.showUnfinished)
	}
	return len(data), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancelTimer()
	w.showRest()
	return nil
}

func (w *writer) cancelTimer() {
	if w.due {
		w.due = false
		w.timer.Stop()
	}
}

func (w *writer) showUnfinished() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = false
	w.showRest()
}

func (w *writer) showRest() {
	if n := wholeRunes(w.pending); n > 0 {
		w.show(n, w.store.options.MaskUnfinished, false)
		w.record()
	}
}

func (w *writer) split(data []byte) {
	// Recording now and then bounds both the memory and the time that the Store is locked.
	const batch = 256
	for len(data) > 0 {
		window := data[:min(len(data), pieceSize+lookahead-len(w.pending))]
		end := lineEnd(window)
		w.pending = append(w.pending, window[:end]...)
		if end < len(window) {
			w.endLine(window[end] == '\r')
			end++
		} else if len(w.pending) == pieceSize+lookahead {
			w.show(wholeRunes(w.pending[:pieceSize]), w.store.options.Mask, false)
		}
		if data = data[end:]; len(w.lines) >= batch {
			w.record()
		}
	}
	w.record()
	if len(w.pending) == 0 && cap(w.pending) > 1<<10 {
		w.pending = nil
	}
}

func lineEnd(data []byte) int {
	// Short steps keep a text with only one of the two line ends linear.
	const step = 256
	for at := 0; at < len(data); at += step {
		part := data[at:min(len(data), at+step)]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		} else if end >= 0 {
			return at + end
		}
	}
	return len(data)
}

// endLine records the pending text. A CR only goes back over the line, so it makes no blank one.
func (w *writer) endLine(cr bool) {
	w.cancelTimer()
	blank := len(w.pending) == 0 && w.shown == ""
	if len(w.pending) > 0 || blank && !cr && !w.afterCR {
		w.show(len(w.pending), w.store.options.Mask, true)
	}
	w.shown, w.afterCR = "", cr && (!blank || w.afterCR)
}

// show makes a line of the first n pending bytes, masked in view of all that is known around them.
func (w *writer) show(n int, mask func(string) string, ended bool) {
	known := w.shown + string(w.pending)
	upTo := known[:len(w.shown)+n]
	text := mask(known)
	if n < len(w.pending) {
		text = text[:sharedPrefix(text, mask(upTo))]
	}
	if w.shown != "" {
		text = string([]byte(text[sharedPrefix(text, w.store.options.Mask(w.shown)):]))
	}
	w.lines = append(w.lines, w.guard.mask(text, upTo, ended))
	w.shown = upTo[max(0, len(upTo)-pieceSize):]
	w.pending = w.pending[:copy(w.pending, w.pending[n:])]
}

func (w *writer) record() {
	w.store.record(w.log, w.stream, w.lines)
	clear(w.lines)
	w.lines = w.lines[:0]
}

func sharedPrefix(a, b string) int {
	n := min(len(a), len(b))
	if a[:n] == b[:n] {
		return n
	}
	for n = 0; a[n] == b[n]; {
		n++
	}
	return n
}

// wholeRunes returns the length of data without a last character that is incomplete.
func wholeRunes(data []byte) int {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return len(data)
}
