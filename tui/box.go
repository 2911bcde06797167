package tui

import (
	"slices"
	"strings"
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

// borderChars are the characters that a frame is drawn with.
type borderChars struct{ topLeft, topRight, bottomLeft, bottomRight, horizontal, vertical string }

var (
	lightBorder = borderChars{"╭", "╮", "╰", "╯", "─", "│"}
	heavyBorder = borderChars{"┏", "┓", "┗", "┛", "━", "┃"}
)

// inside returns the width for text in a box, which has a border and a cell of margin on each side.
func (a area) inside() int { return a.width - 4 }

// rows returns the height for text in a box.
func (a area) rows() int { return max(a.height-2, 0) }

// draw frames the rows, which must already have their left margin.
func (b box) draw(a area, rows []string) []string {
	chars := lightBorder
	edge := ifElse(a.focused, accent, faint)
	titleStyle := ifElse(a.focused, bold+accent, bold)
	if b.highlight != plain {
		chars = heavyBorder
		edge = b.highlight
		titleStyle = bold + b.highlight
	}
	height := a.rows()
	var thumbTop, thumbLength int
	if total := b.scroll.total; total > height {
		thumbLength = max(height*height/total, 1)
		thumbTop = (height - thumbLength) * b.scroll.top / (total - height)
	}
	lines := make([]string, 0, height+2)
	lines = append(lines, border(edge, chars.topLeft, chars.horizontal, chars.topRight, titleStyle.render(b.title), b.status, a.width))
	side := edge.render(chars.vertical)
	for i := range height {
		row := ""
		if i < len(rows) {
			row = rows[i]
		}
		lines = append(lines, side+fit(row, a.width-2)+ifElse(i >= thumbTop && i < thumbTop+thumbLength, edge.render("▐"), side))
	}
	lines = append(lines, border(edge, chars.bottomLeft, chars.horizontal, chars.bottomRight, "", b.foot, a.width))
	return lines[:a.height]
}

// border returns a horizontal line between the characters first and last, with text at its left and its right.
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

// beside appends each line of right to the same line of left, in place.
func beside(left, right []string) []string {
	for i := range left {
		left[i] += right[i]
	}
	return left
}
