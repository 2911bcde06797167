package tui

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"mcpconsole/engine/text"
)

// safe makes outside text fit to draw, as one line. Beyond text.Visible, it sees
// to it that the text takes the same cells in terminals that measure each code
// point and in those that measure each glyph, and stays inside them.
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
		out.WriteString(steady(glyph))
	}
	return out.String()
}

const (
	firstMark = '\u0300'
	// apart keeps a vowel sign or a skin tone in a cell of its own.
	apart = "\u200b"
	// mostMarks bounds a stack of marks, which would draw over other lines.
	mostMarks = 3
)

func firstGlyph(s string) string {
	glyph, _ := ansi.FirstGraphemeCluster(s, ansi.WcWidth)
	return glyph
}

// steady draws one glyph in a form of certain width, or else spells it out.
func steady(glyph string) string {
	if len(glyph) == 1 {
		return glyph
	}
	// A glyph must not join what is drawn beside it, such as a border.
	_, size := utf8.DecodeRuneInString(glyph)
	width := cells(glyph)
	if firstGlyph("|"+glyph) == "|" && firstGlyph(glyph[:size]+"|") == glyph[:size] && utf8.RuneCountInString(glyph) <= min(width, 4)+mostMarks {
		if width > 0 && width == ansi.StringWidth(glyph) {
			return glyph
		}
		var runes []string
		for at, r := range glyph {
			runes = append(runes, only(at > 0 && cells(string(r)) > 0, apart)+string(r))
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
			fmt.Fprintf(&out, "‹U+%04X›", r)
		}
	}
	return out.String()
}

// label is safe for a place that shows one row at most, at a cost that does not grow with s.
func label(s string) string { return safe(head(s, 512)) }

// oneLine is the start of a description, without its own layout.
func oneLine(s string) string { return safe(strings.Join(strings.Fields(head(s, 500)), " ")) }

// head is about the first n bytes of s.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return s[:runeStart(s, n)] + "…"
}

// runeStart is the last place, up to n, where s can be cut between characters.
func runeStart(s string, n int) int {
	if len(s) <= n {
		return len(s)
	}
	for limit := n - utf8.UTFMax; n > limit && !utf8.RuneStart(s[n]); {
		n--
	}
	return n
}
