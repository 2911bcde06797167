package tui

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// A box is a frame with text in its borders.
type box struct {
	// title and status are at the left and the right of the top border, and foot is at the right of the bottom one.
	title, status, foot string
	// highlight, if it is set, makes the frame heavy and gives it that style.
	highlight style
	scroll    scrollbar
}

// A scrollbar says which of a total of rows is the first one shown.
type scrollbar struct{ top, total int }

// rightEdge returns the right border of a box with so many rows, one character for each, with the scrollbar's thumb in it.
func (s scrollbar) rightEdge(line string, rows int) string {
	if s.total <= rows || rows == 0 {
		return line
	}
	length := max(rows*rows/s.total, 1)
	above := clamp((rows-length)*s.top/(s.total-rows), 0, rows-length)
	return strings.Repeat(line, above) + strings.Repeat("▐", length) + strings.Repeat(line, rows-above-length)
}

// inside returns the width for text in a box, which has a border and a cell of margin on each side.
func (a area) inside() int { return a.width - 4 }

// rows returns the height for text in a box.
func (a area) rows() int { return max(a.height-2, 0) }

// draw frames the rows, which must already have their left margin.
func (b box) draw(a area, rows []string) []string {
	frame := lipgloss.RoundedBorder()
	edge := ifElse(a.focused, accent, grey)
	titleStyle := ifElse(a.focused, accent.bold(), plain)
	if b.highlight.start != nil {
		frame = lipgloss.ThickBorder()
		edge = b.highlight
		titleStyle = edge.bold()
	}
	frame.Right = b.scroll.rightEdge(frame.Right, a.rows())
	// The rows are cut to size here. Given a width, Lip Gloss would wrap them, and move lines that the prompt counts as seen.
	content := make([]string, a.rows())
	copy(content, rows)
	for i, row := range content {
		content[i] = fit(row, a.width-2)
	}
	sides := plain.Border(frame, false, true).BorderForeground(edge.GetForeground())
	return slices.Concat(
		[]string{border(edge, frame.TopLeft, frame.Top, frame.TopRight, titleStyle.render(b.title), b.status, a.width)},
		splitLines(sides.Render(strings.Join(content, "\n")))[:a.rows()],
		[]string{border(edge, frame.BottomLeft, frame.Bottom, frame.BottomRight, "", b.foot, a.width)},
	)[:a.height]
}

// border returns a horizontal line between the characters first and last, with text at its left and its right.
// Lip Gloss's own borders cannot hold text.
func border(edge style, first, line, last, left, right string, width int) string {
	pad := func(s string, room int) string { return onlyIf(s != "" && room > 3, " "+clip(s, room-2)+reset+" ") }
	room := width - 4
	right = pad(right, max(room-cells(left)-3, room/2))
	left = pad(left, room-cells(right))
	middle := strings.Repeat(line, max(room-cells(left)-cells(right), 0))
	return edge.render(first+line) + left + edge.render(middle) + right + edge.render(line+last)
}

// margin returns a copy of lines with the left margin that the rows of a box have.
func margin(lines []string) []string { return indent(" ", slices.Clone(lines)) }

// indent puts a prefix before each line, in place.
func indent(prefix string, lines []string) []string {
	for i := range lines {
		lines[i] = prefix + lines[i]
	}
	return lines
}

// placeholder returns the rows of a box that has only a message to show.
func placeholder(message string, a area) []string {
	return margin(wrapText(message, faint, a.inside()))
}

// errorRows returns the rows of a box whose content could not be fetched.
func errorRows(err error, a area) []string { return margin(wrapText(err.Error(), red, a.inside())) }

// beside puts two blocks of lines side by side.
func beside(left, right []string) []string {
	return splitLines(lipgloss.JoinHorizontal(lipgloss.Top, strings.Join(left, "\n"), strings.Join(right, "\n")))
}
