package tui

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"mcpconsole/engine/text"
)

// safe makes text from a client or a server safe to draw, as one line. It escapes what text.Visible does.
// It also makes sure that the text takes the same number of cells whether a terminal measures each
// code point or each glyph, so that it cannot push a border out of place or draw over other lines.
func safe(s string) string {
	s = text.Visible(s)
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= firstMark }) {
		return s
	}
	var out strings.Builder
	for s != "" {
		glyph := s[:1]
		if s[0] >= utf8.RuneSelf || len(s) > 1 && s[1] >= utf8.RuneSelf {
			glyph = firstGlyph(s)
		}
		s = s[len(glyph):]
		out.WriteString(fixedWidthGlyph(glyph))
	}
	return out.String()
}

const (
	// firstMark is the first combining character. Every character before it is a glyph of its own.
	firstMark = '\u0300'
	// zeroWidthSpace keeps a vowel sign or a skin tone in a cell of its own.
	zeroWidthSpace = "\u200b"
	// maxMarks limits the combining marks on one glyph, because a tall stack of them draws over other lines.
	maxMarks = 3
)

func firstGlyph(s string) string {
	glyph, _ := ansi.FirstGraphemeCluster(s, ansi.WcWidth)
	return glyph
}

// fixedWidthGlyph returns a glyph in a form that all terminals give the same width. If there is none, it escapes the glyph.
func fixedWidthGlyph(glyph string) string {
	if len(glyph) == 1 {
		return glyph
	}
	_, firstSize := utf8.DecodeRuneInString(glyph)
	width := cells(glyph)
	// A glyph must not combine with what is drawn beside it, such as a border.
	standsAlone := firstGlyph("|"+glyph) == "|" && firstGlyph(glyph[:firstSize]+"|") == glyph[:firstSize]
	if standsAlone && utf8.RuneCountInString(glyph) <= min(width, 4)+maxMarks {
		if width > 0 && width == ansi.StringWidth(glyph) {
			return glyph
		}
		var runes []string
		for at, r := range glyph {
			runes = append(runes, onlyIf(at > 0 && cells(string(r)) > 0, zeroWidthSpace)+string(r))
		}
		if parts := strings.Join(runes, ""); width > 0 && cells(parts) == ansi.StringWidth(parts) {
			return parts
		}
	}
	var out strings.Builder
	for _, r := range glyph {
		if r < firstMark {
			out.WriteRune(r)
		} else {
			out.WriteString(text.Escape(r))
		}
	}
	return out.String()
}

// label is like safe, for a place that shows at most one row. It reads only the start of s, so its cost is bounded.
func label[S ~string](s S) string { return safe(head(string(s), 512)) }

// oneLine returns the start of a description, made safe, with each run of white space as one space.
func oneLine(s string) string { return safe(strings.Join(strings.Fields(head(s, 500)), " ")) }

// head returns s if it has at most n bytes, and otherwise about the first n bytes and an ellipsis.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return s[:runeStart(s, n)] + "…"
}

// runeStart returns the last offset, up to n, at which s can be cut between characters.
func runeStart(s string, n int) int {
	if len(s) <= n {
		return len(s)
	}
	for limit := n - utf8.UTFMax; n > limit && !utf8.RuneStart(s[n]); {
		n--
	}
	return n
}
