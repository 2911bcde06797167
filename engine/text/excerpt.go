package text

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// An Excerpt is the start and the end of a text. If nothing is left out, the whole text is in Head.
type Excerpt struct {
	Head, Tail string
	// OmittedBytes and OmittedLines count the bytes, and the line breaks among them, that stood between Head and Tail.
	OmittedBytes, OmittedLines int64
	// TailStartsLine is true if the last byte that is left out is a line break.
	TailStartsLine bool
}

// IsCut reports whether anything is left out.
func (e Excerpt) IsCut() bool { return e.OmittedBytes > 0 }

// Len is the number of bytes that are kept.
func (e Excerpt) Len() int { return len(e.Head) + len(e.Tail) }

// String returns what is kept, with an ellipsis in place of the rest.
func (e Excerpt) String() string { return e.Join("…") }

// Join returns what is kept, with a line of the caller's in place of the rest.
func (e Excerpt) Join(line string) string {
	if !e.IsCut() {
		return e.Head
	}
	return EndLine(e.Head) + line + "\n" + e.Tail
}

// EndLine adds a line break to a text whose last line has none.
func EndLine(s string) string {
	if s == "" || strings.HasSuffix(s, "\n") {
		return s
	}
	return s + "\n"
}

// OmittedRange returns the numbers of the first and the last line that are missing or incomplete.
func (e Excerpt) OmittedRange() (first, last int64) {
	first = int64(strings.Count(e.Head, "\n")) + 1
	if e.TailStartsLine {
		return first, first + e.OmittedLines - 1
	}
	return first, first + e.OmittedLines
}

// Within returns an excerpt that keeps at most limit bytes, about half at each end. It cuts between lines, unless that
// would lose more than half of an end, and then it cuts between characters.
func (e Excerpt) Within(limit int) Excerpt {
	if e.Len() <= limit {
		return e
	}
	if !e.IsCut() {
		middle := limit / 2
		e.Head, e.Tail = e.Head[:middle], e.Head[middle:]
	}
	headEnd := endOfHead(e.Head[:min(len(e.Head), limit/2)])
	tailStart := 0
	if excess := len(e.Tail) - (limit - limit/2); excess > 0 {
		tailStart = startOfTail(e.Tail, excess)
	}
	for _, dropped := range []string{e.Head[headEnd:], e.Tail[:tailStart]} {
		e.OmittedBytes += int64(len(dropped))
		e.OmittedLines += int64(strings.Count(dropped, "\n"))
	}
	if tailStart > 0 {
		e.TailStartsLine = e.Tail[tailStart-1] == '\n'
	}
	e.Head, e.Tail = e.Head[:headEnd], e.Tail[tailStart:]
	return e
}

func endOfHead(head string) int {
	if at := strings.LastIndexByte(head, '\n'); at >= len(head)/2 {
		return at + 1
	}
	return len(WholeCharacters(head))
}

// WholeCharacters takes an unfinished character off the end of s.
func WholeCharacters(s string) string {
	for at := len(s) - 1; at >= 0 && at > len(s)-utf8.UTFMax; at-- {
		if utf8.RuneStart(s[at]) && !utf8.FullRuneInString(s[at:]) {
			return s[:at]
		}
	}
	return s
}

// startOfTail returns the first good place to start at, from earliest on.
func startOfTail(tail string, earliest int) int {
	from := earliest - 1
	if at := strings.IndexByte(tail[from:], '\n'); at >= 0 && at < (len(tail)-from)/2 {
		return from + at + 1
	}
	at := earliest
	for at < len(tail) && at < earliest+utf8.UTFMax-1 && !utf8.RuneStart(tail[at]) {
		at++
	}
	return at
}

// An ExcerptWriter makes an [Excerpt] of a stream of any length, in memory of about twice its Limit.
type ExcerptWriter struct {
	Limit int
	// kept is the first Limit/2 bytes, followed by the latest ones.
	kept                       []byte
	omittedBytes, omittedLines int64
}

// Write never fails.
func (w *ExcerptWriter) Write(data []byte) (int, error) {
	w.kept = append(w.kept, data...)
	// It keeps a little more than the limit, so that Within always chooses where to cut.
	if excess := len(w.kept) - w.Limit - 1; excess > w.Limit {
		start := w.Limit / 2
		w.omittedBytes += int64(excess)
		w.omittedLines += int64(bytes.Count(w.kept[start:start+excess], []byte{'\n'}))
		w.kept = append(w.kept[:start], w.kept[start+excess:]...)
	}
	return len(data), nil
}

// Written is the length of the stream so far.
func (w *ExcerptWriter) Written() int64 { return int64(len(w.kept)) + w.omittedBytes }

// Excerpt returns the stream so far, cut to the limit.
func (w *ExcerptWriter) Excerpt() Excerpt {
	kept := string(w.kept)
	if w.omittedBytes == 0 {
		return Excerpt{Head: kept}.Within(w.Limit)
	}
	middle := w.Limit / 2
	return Excerpt{Head: kept[:middle], Tail: kept[middle:], OmittedBytes: w.omittedBytes, OmittedLines: w.omittedLines}.Within(w.Limit)
}
