package tui

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func cells(s string) int { return ansi.StringWidthWc(s) }

func clip(s string, width int) string { return ansi.TruncateWc(s, max(width, 0), "…") }

// shorten leaves out the middle of a name, as similar names mostly differ at their ends.
func shorten(name string, width int) string {
	if cells(name) <= width {
		return name
	}
	return clip(name, width-width/2) + ansi.TruncateLeftWc(name, cells(name)-width/2, "")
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

// spread puts left and right at the two ends of a line. The left gives way.
func spread(left, right string, width int) string {
	if right == "" || cells(right) >= width {
		return fit(left, width)
	}
	return fit(left, width-cells(right)-1) + " " + right
}

// wrap breaks a styled line, after a space where it can. Every character is
// kept, spaces too, and a style goes on across a break.
func wrap(s string, width int) (lines []string) {
	width = max(width, 2)
	type place struct {
		at, used int
		style    string
	}
	var start, here, space place
	for here.at < len(s) {
		size, wide := 1, 1
		if c := s[here.at]; c == ansi.ESC || c >= utf8.RuneSelf || here.at+1 < len(s) && s[here.at+1] >= utf8.RuneSelf {
			var sequence string
			// What is kept apart must not begin a line without that.
			rest := strings.TrimPrefix(s[here.at:], apart)
			sequence, wide, size, _ = ansi.DecodeSequenceWc(rest, ansi.NormalState, nil)
			size += len(s) - here.at - len(rest)
			if sequence == reset {
				here.style = ""
			} else if c == ansi.ESC {
				here.style += sequence
			}
		}
		if here.used+wide-start.used > width && here.used > start.used {
			end := here
			// A long word, such as a path, is split only where that saves a line.
			if before := space.used - start.used; before > width/2 || before > 0 && len(s)-space.at < width {
				end = space
			}
			line := start.style + s[start.at:end.at]
			if end.style != "" {
				line += reset
			}
			lines, start = append(lines, line), end
		}
		here.at, here.used = here.at+size, here.used+wide
		if s[here.at-1] == ' ' {
			space = here
		}
	}
	return append(lines, start.style+s[start.at:])
}

// hang wraps s after first, and starts each further line with rest.
func hang(first, rest, s string, width int) []string {
	lines := wrap(s, width-max(cells(first), cells(rest)))
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}

// prose wraps a message that may quote outside text.
func prose(s string, style ink, width int) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimRight(s, "\n"), "\n") {
		lines = append(lines, wrap(style.on(safe(line)), width)...)
	}
	return lines
}

// termWidth is the column in which titled lines keep their title.
const termWidth = 11

// titled puts a title beside some lines.
func titled(title string, lines ...string) []string {
	first, rest := fit(faint.on(title), termWidth), spaces(termWidth)
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}

// fact is a title with a styled value, or nothing if there is no value.
func fact(title, value string, width int) []string {
	if value == "" {
		return nil
	}
	return titled(title, wrap(value, width-termWidth)...)
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) (line string) {
	for _, part := range parts {
		if line != "" && part != "" {
			line += faint.on(" · ")
		}
		line += part
	}
	return line
}

func diffLines(diff []string, width int) (lines []string) {
	for _, line := range diff {
		sign, style := "  ", plain
		switch {
		case strings.HasPrefix(line, "+"):
			sign, style = "+ ", green
		case strings.HasPrefix(line, "-"):
			sign, style = "- ", red
		}
		lines = append(lines, hang(style.on(sign), faint.on("↪ "), style.on(safe(strings.TrimPrefix(line, sign))), width)...)
	}
	return lines
}
