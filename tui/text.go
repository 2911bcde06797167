package tui

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// cells returns the width of s on screen.
func cells(s string) int { return ansi.StringWidthWc(s) }

// clip cuts s to at most width cells, and ends it with an ellipsis if it was longer.
func clip(s string, width int) string { return ansi.TruncateWc(s, max(width, 0), "…") }

// shorten fits a name into width cells by leaving out its middle, because similar names mostly differ at their ends.
func shorten(name string, width int) string {
	if cells(name) <= width {
		return name
	}
	return clip(name, width-width/2) + dropLeft(name, cells(name)-width/2)
}

// dropLeft removes the first n cells of s. It keeps a vowel sign at the cut from combining with what is put before it.
func dropLeft(s string, n int) string {
	rest := ansi.TruncateLeftWc(s, n, "")
	return onlyIf(firstGlyph("|"+rest) != "|", zeroWidthSpace) + rest
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// fit cuts or pads s to exactly width cells.
func fit(s string, width int) string {
	used := cells(s)
	if used > width {
		s = clip(s, width)
		used = cells(s)
	}
	return s + spaces(width-used)
}

// spread puts left and right at the two ends of a line. If both do not fit, it cuts left.
func spread(left, right string, width int) string {
	if right == "" || cells(right) >= width {
		return fit(left, width)
	}
	return fit(left, width-cells(right)-1) + " " + right
}

// wrap breaks a styled line into lines of at most width cells, after a space where it can.
// It keeps every character, spaces included, and continues a style across a break.
func wrap(s string, width int) (lines []string) {
	width = max(width, 2)
	// A position is a byte offset in s, with the cells before it and the style that is in force there.
	type position struct {
		at, used int
		style    string
	}
	// start is the start of the current line, and space is just after the latest space.
	var start, here, space position
	for here.at < len(s) {
		length := 1     // The next glyph or escape sequence has this many bytes,
		glyphWidth := 1 // and takes this many cells.
		if c := s[here.at]; c == ansi.ESC || c >= utf8.RuneSelf || here.at+1 < len(s) && s[here.at+1] >= utf8.RuneSelf {
			var sequence string
			// A zero-width space stays on the same line as the character that it separates from the one before.
			rest := strings.TrimPrefix(s[here.at:], zeroWidthSpace)
			sequence, glyphWidth, length, _ = ansi.DecodeSequenceWc(rest, ansi.NormalState, nil)
			length += len(s) - here.at - len(rest)
			if sequence == reset {
				here.style = ""
			} else if c == ansi.ESC {
				here.style += sequence
			}
		}
		if here.used+glyphWidth-start.used > width && here.used > start.used {
			end := here
			// A long word, such as a path, is split only where that saves a line.
			if before := space.used - start.used; before > width/2 || before > 0 && len(s)-space.at < width {
				end = space
			}
			line := start.style + s[start.at:end.at]
			if end.style != "" {
				line += reset
			}
			lines = append(lines, line)
			start = end
		}
		here.at += length
		here.used += glyphWidth
		if s[here.at-1] == ' ' {
			space = here
		}
	}
	return append(lines, start.style+s[start.at:])
}

// wrapHanging wraps s, and starts its first line with first and the other lines with rest.
func wrapHanging(first, rest, s string, width int) []string {
	return prefixLines(first, rest, wrap(s, width-max(cells(first), cells(rest))))
}

// prefixLines puts first before the first line and rest before the others, in place.
func prefixLines(first, rest string, lines []string) []string {
	for i := range lines {
		lines[i] = ifElse(i == 0, first, rest) + lines[i]
	}
	return lines
}

// wrapText makes a message of several lines safe, styles it and wraps it.
func wrapText(s string, st style, width int) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimRight(s, "\n"), "\n") {
		lines = append(lines, wrap(st.render(safe(line)), width)...)
	}
	return lines
}

// titleWidth is the width of the column that holds the titles of titled lines.
const titleWidth = 11

// titled puts a title beside some lines.
func titled(title string, lines ...string) []string {
	return prefixLines(fit(faint.render(title), titleWidth), spaces(titleWidth), lines)
}

// fact returns a title with a styled value beside it, or nil if the value is empty.
func fact(title, value string, width int) []string {
	if value == "" {
		return nil
	}
	return titled(title, wrap(value, width-titleWidth)...)
}

// dotted joins the parts that are not empty, with a dot between them.
func dotted(parts ...string) (line string) {
	for _, part := range parts {
		if line != "" && part != "" {
			line += faint.render(" · ")
		}
		line += part
	}
	return line
}

func splitLines(s string) []string { return strings.Split(strings.TrimRight(s, "\n"), "\n") }

// diffStyle returns the sign that a line of a diff starts with, and the line's style.
func diffStyle(line string) (sign string, st style) {
	switch {
	case strings.HasPrefix(line, "+"):
		return "+ ", green
	case strings.HasPrefix(line, "-"):
		return "- ", red
	}
	return "  ", plain
}

func diffLines(diff []string, width int) (lines []string) {
	for _, line := range diff {
		sign, st := diffStyle(line)
		lines = append(lines, wrapHanging(st.render(sign), faint.render("↪ "), st.render(safe(strings.TrimPrefix(line, sign))), width)...)
	}
	return lines
}
