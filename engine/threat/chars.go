package threat

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions here read text by characters, where an escape is one character.
// JSON inside a JSON string only has more backslashes, so a run of them counts
// as one, and plain text and JSON at any depth all read alike.

const (
	edge       = -1 // what lies beyond either end
	longestRun = 32 // backslashes; the bound keeps a text made of them linear
)

// charAt returns the character that starts at i, and where it ends.
func charAt(text string, i int) (r rune, end int) {
	switch {
	case i >= len(text):
		return edge, i
	case text[i] >= utf8.RuneSelf:
		r, size := utf8.DecodeRuneInString(text[i:])
		return r, i + size
	case text[i] != '\\':
		return rune(text[i]), i + 1
	}
	for limit := min(len(text), i+longestRun); i < limit && text[i] == '\\'; {
		i++
	}
	r, size := escaped(text[i:])
	if utf16.IsSurrogate(r) && r < 0xDC00 {
		rest := strings.TrimLeft(text[i+size:min(len(text), i+size+longestRun)], `\`)
		if low, _ := escaped(rest); utf16.IsSurrogate(low) && low >= 0xDC00 {
			_, end = charAt(text, i+size)
			return utf16.DecodeRune(r, low), end
		}
	}
	return r, i + size
}

// escaped reads what follows a backslash. If that is no escape, the backslash stands for itself.
func escaped(rest string) (r rune, size int) {
	if rest == "" {
		return '\\', 0
	}
	switch rest[0] {
	case 'n':
		return '\n', 1
	case 't':
		return '\t', 1
	case 'r':
		return '\r', 1
	case '"', '/':
		return rune(rest[0]), 1
	case 'u':
		if len(rest) >= 5 && hexDigits.has(rune(rest[1])) && hexDigits.has(rune(rest[2])) &&
			hexDigits.has(rune(rest[3])) && hexDigits.has(rune(rest[4])) {
			code, _ := strconv.ParseUint(rest[1:5], 16, 16)
			return rune(code), 5
		}
	}
	return '\\', 0
}

// charBefore returns the character that ends at i, and where it starts.
func charBefore(text string, i int) (r rune, start int) {
	if i <= 0 {
		return edge, 0
	}
	for _, size := range [...]int{0, 1, 5} {
		if start = i - size - 1; start < 0 || text[start] != '\\' {
			continue
		}
		if r, n := escaped(text[start+1 : i]); n == size {
			for limit := max(0, start-longestRun+1); start > limit && text[start-1] == '\\'; {
				start--
			}
			if utf16.IsSurrogate(r) && r >= 0xDC00 && start >= 6 {
				if high, _ := escaped(text[start-5 : start]); utf16.IsSurrogate(high) && high < 0xDC00 {
					_, start = charBefore(text, start)
					r = utf16.DecodeRune(high, r)
				}
			}
			return r, start
		}
	}
	r, size := utf8.DecodeLastRuneInString(text[:i])
	return r, i - size
}

// A class is a set of ASCII characters.
type class [2]uint64

func classOf(members string) (c class) {
	for _, b := range []byte(members) {
		c[b>>6] |= 1 << (b & 63)
	}
	return c
}

func (c class) has(r rune) bool { return uint32(r) < utf8.RuneSelf && c[r>>6]>>(r&63)&1 != 0 }

const (
	digitChars = "0123456789"
	lowerChars = "abcdefghijklmnopqrstuvwxyz"
	upperChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnumChars = digitChars + lowerChars + upperChars
)

var (
	digits     = classOf(digitChars)
	hexDigits  = classOf(digitChars + "abcdefABCDEF")
	uppers     = classOf(upperChars)
	letters    = classOf(lowerChars + upperChars)
	alnums     = classOf(alnumChars)
	wordChars  = classOf(alnumChars + "_")
	tokenChars = classOf(alnumChars + "_-")
	blanks     = classOf(" \t")
	spaces     = classOf(" \t\r\n")
	quotes     = classOf(`"'`)
)

func lower(r rune) rune {
	if uppers.has(r) {
		return r + 'a' - 'A'
	}
	return r
}

// A cursor is a position in a text. Its methods return another, and move nothing.
type cursor struct {
	text string
	at   int
}

func (c cursor) next() rune      { r, _ := charAt(c.text, c.at); return r }
func (c cursor) previous() rune  { r, _ := charBefore(c.text, c.at); return r }
func (c cursor) forward() cursor { _, c.at = charAt(c.text, c.at); return c }
func (c cursor) back() cursor    { _, c.at = charBefore(c.text, c.at); return c }

// unlimited is the limit for a run that no other match will read again.
const unlimited = 1 << 30

// skip passes at most limit characters of a class, and counts them.
func (c cursor) skip(set class, limit int) (cursor, int) {
	n := 0
	for ; n < limit; n++ {
		r, end := charAt(c.text, c.at)
		if !set.has(r) {
			break
		}
		c.at = end
	}
	return c, n
}

// past passes all characters of a class.
func (c cursor) past(set class) cursor {
	c, _ = c.skip(set, unlimited)
	return c
}

// backPast passes at most limit characters of a class, backwards.
func (c cursor) backPast(set class, limit int) cursor {
	for ; limit > 0; limit-- {
		r, start := charBefore(c.text, c.at)
		if !set.has(r) {
			break
		}
		c.at = start
	}
	return c
}

// take passes a lower-case ASCII word, if it comes next in any case.
func (c cursor) take(word string) (cursor, bool) {
	at := c.at
	for i := range len(word) {
		var r rune
		if r, at = charAt(c.text, at); lower(r) != rune(word[i]) {
			return c, false
		}
	}
	return cursor{c.text, at}, true
}

// takeBack passes the first of the words that ends here, backwards.
func (c cursor) takeBack(words ...string) (cursor, bool) {
	for _, word := range words {
		at, i := c.at, len(word)
		for ; i > 0; i-- {
			var r rune
			if r, at = charBefore(c.text, at); lower(r) != rune(word[i-1]) {
				break
			}
		}
		if i == 0 {
			return cursor{c.text, at}, true
		}
	}
	return c, false
}

// holds reports whether a character of the class lies between c and end.
func (c cursor) holds(set class, end cursor) bool {
	for ; c.at < end.at; c = c.forward() {
		if set.has(c.next()) {
			return true
		}
	}
	return false
}

// startsWord is true unless a letter or digit comes before. Those that end a
// colour code or a percent escape do not count.
func (c cursor) startsWord() bool {
	if !alnums.has(c.previous()) {
		return true
	}
	if c.at >= 3 && c.text[c.at-3] == '%' {
		return true
	}
	code := c.back().backPast(classOf(digitChars+";"), 16)
	return c.previous() == 'm' && code.previous() == '[' && code.back().previous() == '\x1b'
}

// unescape appends text with one level of JSON escapes undone.
func unescape(out []byte, text string) []byte {
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			return append(out, text...)
		}
		r, end := rune('\\'), i+2
		if !strings.HasPrefix(text[i:], `\\`) {
			r, end = charAt(text, i)
		}
		out, text = utf8.AppendRune(append(out, text[:i]...), r), text[end:]
	}
}
