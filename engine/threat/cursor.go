package threat

import "strings"

// A cursor is a position in a text. Its methods return a new cursor and leave the receiver as it is.
type cursor struct {
	text string
	at   int
}

func (c cursor) next() rune {
	r, _ := charAt(c.text, c.at)
	return r
}

func (c cursor) previous() rune {
	r, _ := charBefore(c.text, c.at)
	return r
}

func (c cursor) forward() cursor {
	_, c.at = charAt(c.text, c.at)
	return c
}

func (c cursor) back() cursor {
	_, c.at = charBefore(c.text, c.at)
	return c
}

// upTo returns c in a text that stops at end.
func (c cursor) upTo(end cursor) cursor { return cursor{c.text[:end.at], c.at} }

// unlimited is a limit that is never reached. It keeps a search linear only where no later match reads the same characters again.
const unlimited = 1 << 30

// skip moves past at most limit characters of a class, and returns how many there were.
func (c cursor) skip(set class, limit int) (cursor, int) {
	n := 0
	for ; n < limit; n++ {
		if c.at < len(c.text) && c.text[c.at] != '\\' {
			if !set.has(rune(c.text[c.at])) {
				break
			}
			c.at++
			continue
		}
		r, end := charAt(c.text, c.at)
		if !set.has(r) {
			break
		}
		c.at = end
	}
	return c, n
}

// skipUntil moves past at most limit characters that are not in a class, and returns how many there were.
func (c cursor) skipUntil(stops class, limit int) (cursor, int) {
	n := 0
	for ; n < limit; n++ {
		r, end := charAt(c.text, c.at)
		if r == noChar || stops.has(r) {
			break
		}
		c.at = end
	}
	return c, n
}

// backslashes returns how many backslashes the next character starts with.
func (c cursor) backslashes() int {
	run := c.text[c.at:min(len(c.text), c.at+maxBackslashes)]
	return len(run) - len(strings.TrimLeft(run, `\`))
}

// skipAll moves past all characters of a class.
func (c cursor) skipAll(set class) cursor {
	c, _ = c.skip(set, unlimited)
	return c
}

// skipBack moves backwards past at most limit characters of a class.
func (c cursor) skipBack(set class, limit int) cursor {
	for ; limit > 0; limit-- {
		r, start := charBefore(c.text, c.at)
		if !set.has(r) {
			break
		}
		c.at = start
	}
	return c
}

// take moves past word if it comes next, ignoring case. The word must be lower-case ASCII.
func (c cursor) take(word string) (cursor, bool) {
	at := c.at
	for i := range len(word) {
		if at < len(c.text) && c.text[at] != '\\' {
			if lower(rune(c.text[at])) != rune(word[i]) {
				return c, false
			}
			at++
			continue
		}
		var r rune
		if r, at = charAt(c.text, at); lower(r) != rune(word[i]) {
			return c, false
		}
	}
	return cursor{c.text, at}, true
}

// takeBack moves backwards past the first of the words that ends at c, ignoring case.
func (c cursor) takeBack(words ...string) (cursor, bool) {
	for _, word := range words {
		at := c.at
		i := len(word)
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

// equal reports whether value comes next in its exact case, and returns the position up to which the two agree.
// It ignores backslashes, because a literal one cannot be told from one that belongs to an escape.
func (c cursor) equal(value string) (bool, cursor) {
	for at := 0; at < len(value); {
		want, after := charAt(value, at)
		have, end := charAt(c.text, c.at)
		switch {
		case want == '\\':
			at = after
		case have == want:
			at = after
			c.at = end
		case have == '\\' && at > 0:
			c.at = end
		default:
			return false, c
		}
	}
	return true, c
}

// backOver returns the position where prefix would start if it ended at c.
func (c cursor) backOver(prefix string) cursor {
	if c.at >= len(prefix) && strings.EqualFold(c.text[c.at-len(prefix):c.at], prefix) {
		return cursor{c.text, c.at - len(prefix)}
	}
	for rest := (cursor{prefix, 0}); rest.at < len(prefix); rest = rest.forward() {
		if rest.next() != '\\' {
			c = c.skipBack(classOf(`\`), len(prefix)).back()
		}
	}
	return c
}

// contains reports whether a character of the class lies between c and end.
func (c cursor) contains(set class, end cursor) bool {
	for c.at < end.at {
		var r rune
		if r, c.at = charAt(c.text, c.at); set.has(r) {
			return true
		}
	}
	return false
}

// startsWord reports whether no letter or digit comes just before c. The last character of
// a colour code or of a percent escape does not count as one.
func (c cursor) startsWord() bool {
	if !alnums.has(c.previous()) {
		return true
	}
	if c.previous() != 'm' {
		return c.back().back().previous() == '%'
	}
	_, coloured := c.back().skipBack(digits.with(";"), 16).takeBack("\x1b[")
	return coloured
}
