package logs

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"mcpconsole/engine/crash"
	"mcpconsole/engine/record"
)

const (
	// pieceSize is the size of the pieces in which a longer line is recorded.
	pieceSize = 8 << 10
	// lookahead is how many bytes beyond a piece are read first, so that a secret which spans two pieces is still masked.
	lookahead = 4 << 10
	// unfinishedLineTimeout is how long an unfinished line waits for its end before it is shown.
	unfinishedLineTimeout = 300 * time.Millisecond
)

// A writer turns a stream of bytes into masked lines.
type writer struct {
	store  *Store
	log    *serverLog
	stream record.Stream
	keys   *keyMasker
	values *openValue

	mu      sync.Mutex
	pending []byte // the part of the unfinished line that has not been recorded
	// shown is the last recorded part of the unfinished line, unmasked. It is masked again
	// together with what follows, because a secret may begin in it.
	shown    string
	afterCR  bool // a CR ended the last line, so an LF that follows ends no further line
	timer    *time.Timer
	timerSet bool
	lines    []string // ready to be recorded
	tail     crash.Tail
}

// An Output takes one stream of one process.
type Output interface {
	io.WriteCloser
	// Tail returns the last lines that are not blank, masked and oldest first. They are enough for [crash.Find].
	Tail() []string
}

// Writer returns a sink for one stream of one process. LF, CRLF and CR each end
// a line. Closing it records an unfinished line at once.
func (s *Store) Writer(server string, stream record.Stream) Output {
	return &writer{store: s, log: s.server(server), stream: stream, keys: new(keyMasker), values: new(openValue)}
}

func (w *writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.split(data)
	if len(w.pending) > 0 && !w.timerSet {
		w.timerSet = true
		w.timer = time.AfterFunc(unfinishedLineTimeout, w.showUnfinished)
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

func (w *writer) Tail() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tail.Lines()
}

func (w *writer) cancelTimer() {
	if w.timerSet {
		w.timerSet = false
		w.timer.Stop()
	}
}

func (w *writer) showUnfinished() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timerSet = false
	w.showRest()
}

// showRest records the unfinished line as far as it has come.
func (w *writer) showRest() {
	if n := wholeRunes(w.pending); n > 0 {
		w.show(n, w.store.options.MaskUnfinished, false)
		w.flush()
	}
}

// split records the lines that data completes, and keeps the rest as pending.
func (w *writer) split(data []byte) {
	// Flushing now and then bounds both the memory and the time that the Store is locked.
	const maxLinesPerFlush = 256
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
		data = data[end:]
		if len(w.lines) >= maxLinesPerFlush {
			w.flush()
		}
	}
	w.flush()
	if len(w.pending) == 0 && cap(w.pending) > 1<<10 {
		w.pending = nil
	}
}

// lineEnd returns the index of the first CR or LF, or len(data) if there is none.
func lineEnd(data []byte) int {
	// Searching in short steps keeps the time linear for a text that has only CRs.
	const step = 256
	for at := 0; at < len(data); at += step {
		part := data[at:min(len(data), at+step)]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		}
		if end >= 0 {
			return at + end
		}
	}
	return len(data)
}

// endLine records the pending text. A CR only returns to the start of a line, so it never makes a blank line.
func (w *writer) endLine(cr bool) {
	w.cancelTimer()
	blank := len(w.pending) == 0 && w.shown == ""
	if len(w.pending) > 0 || blank && !cr && !w.afterCR {
		w.show(len(w.pending), w.store.options.Mask, true)
	}
	w.shown = ""
	w.afterCR = cr && (!blank || w.afterCR)
}

// show makes a line of the first n pending bytes. It masks them together with the text before and after them,
// and then cuts that text off again.
func (w *writer) show(n int, mask func(string) string, ended bool) {
	opener := w.values.opener()
	before := opener + w.shown
	known := before + string(w.pending)
	upTo := known[:len(before)+n]
	text := mask(known)
	if n < len(w.pending) {
		text = text[:sharedPrefix(text, mask(upTo))]
	}
	if before != "" {
		// The copy keeps the stored line from holding on to the memory of the whole text.
		text = strings.Clone(text[sharedPrefix(text, w.store.options.Mask(before)):])
	}
	upTo = upTo[len(opener):]
	if ended {
		w.values.follow(upTo, text, w.store.options.Mask)
	}
	w.lines = append(w.lines, w.keys.mask(text, upTo, ended))
	w.shown = upTo[max(0, len(upTo)-pieceSize):]
	w.pending = w.pending[:copy(w.pending, w.pending[n:])]
}

// flush hands the finished lines to the Store.
func (w *writer) flush() {
	w.store.addLines(w.log, w.stream, w.lines)
	for _, line := range w.lines {
		w.tail.Add(line)
	}
	clear(w.lines)
	w.lines = w.lines[:0]
}

// sharedPrefix returns the length of the longest common prefix.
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
