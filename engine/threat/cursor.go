package threat

import "strings"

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

// equal reports whether value comes next, in its own case, and how far the two agree.
// Backslashes do not count, as there is no telling which of them belong to escapes.
func (c cursor) equal(value string) (bool, cursor) {
	for at := 0; at < len(value); {
		want, after := charAt(value, at)
		have, end := charAt(c.text, c.at)
		switch {
		case want == '\\':
			at = after
		case have == want:
			at, c.at = after, end
		case have == '\\' && at > 0:
			c.at = end
		default:
			return false, c
		}
	}
	return true, c
}

// backOver goes back to where prefix would start, if it ended here.
func (c cursor) backOver(prefix string) cursor {
	if c.at >= len(prefix) && strings.EqualFold(c.text[c.at-len(prefix):c.at], prefix) {
		return cursor{c.text, c.at - len(prefix)}
	}
	for rest := (cursor{prefix, 0}); rest.at < len(prefix); rest = rest.forward() {
		if rest.next() != '\\' {
			c = c.backPast(classOf(`\`), len(prefix)).back()
		}
	}
	return c
}

// holds reports whether a character of the class lies between c and end.
func (c cursor) holds(set class, end cursor) bool {
	for c.at < end.at {
		var r rune
		if r, c.at = charAt(c.text, c.at); set.has(r) {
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
	if c.previous() != 'm' {
		return c.back().back().previous() == '%'
	}
	_, coloured := c.back().backPast(digits.with(";"), 16).takeBack("\x1b[")
	return coloured
}
