// Package text reads and writes text files, compares texts, and makes untrusted text safe to draw in a terminal.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible spells out every control, bidirectional and invisible character, and
// every byte that is not UTF-8. All text from clients and servers passes through
// it before it is drawn or printed. The result is one line: to keep line breaks,
// split first.
func Visible(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return Hidden(r) || r == utf8.RuneError }) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "‹%02X›", s[0])
		case r < ' ':
			out.WriteRune('␀' + r)
		case Hidden(r):
			out.WriteString(Escape(r))
		default:
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

// Escape spells out one character by its code point, as Visible does.
func Escape(r rune) string { return fmt.Sprintf("‹U+%04X›", r) }

// Hidden reports whether r draws nothing, passes for a space, or changes how its neighbours are drawn.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	const brailleBlank = '\u2800'
	return !unicode.IsPrint(r) || r == brailleBlank ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}
