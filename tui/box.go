package tui

import (
	"slices"
	"strings"
)

// A box is a frame with words in its edges.
type box struct {
	title, status string
	// foot sits at the right of the bottom edge.
	foot string
	// alarm, if set, makes the frame heavy and gives it that ink.
	alarm ink
	// scroll places the thumb on the right edge.
	scroll struct{ top, total int }
}

// inside is the width for text, with a cell of margin on each side.
func (a area) inside() int { return a.width - 4 }

func (a area) rows() int { return max(a.height-2, 0) }

// draw frames rows, which bring their own left margin.
func (b box) draw(a area, rows []string) []string {
	edge, parts := pick(a.focused, accent, faint), strings.Split("╭╮╰╯─│", "")
	title := pick(a.focused, bold+accent, bold).on(b.title)
	if b.alarm != plain {
		edge, parts, title = b.alarm, strings.Split("┏┓┗┛━┃", ""), (bold + b.alarm).on(b.title)
	}
	lines := append(make([]string, 0, a.height), rule(edge, parts[0], parts[4], parts[1], title, b.status, a.width))
	side, height := edge.on(parts[5]), a.rows()
	thumb, length := 0, 0
	if total := b.scroll.total; total > height {
		length = max(height*height/total, 1)
		thumb = (height - length) * b.scroll.top / (total - height)
	}
	for i := range height {
		row := ""
		if i < len(rows) {
			row = rows[i]
		}
		lines = append(lines, side+fit(row, a.width-2)+pick(i >= thumb && i < thumb+length, edge.on("▐"), side))
	}
	return append(lines, rule(edge, parts[2], parts[4], parts[3], "", b.foot, a.width))[:a.height]
}

// rule is a horizontal edge with words at its left and right.
func rule(edge ink, first, line, last, left, right string, width int) string {
	pad := func(s string, room int) string { return only(s != "" && room > 3, " "+clip(s, room-2)+reset+" ") }
	room := width - 4
	right = pad(right, max(room-cells(left)-3, room/2))
	left = pad(left, room-cells(right))
	return edge.on(first+line) + left + edge.on(strings.Repeat(line, max(room-cells(left)-cells(right), 0))) + right + edge.on(line+last)
}

// margin gives plain lines the left margin that rows have.
func margin(lines []string) []string { return indent(" ", slices.Clone(lines)) }

func indent(by string, lines []string) []string {
	for i := range lines {
		lines[i] = by + lines[i]
	}
	return lines
}

// placeholder is what an empty pane says.
func placeholder(words string, a area) []string { return margin(prose(words, faint, a.inside())) }

func beside(left, right []string) []string {
	for i := range left {
		left[i] += right[i]
	}
	return left
}

// A column of a table is as wide as its widest cell, up to most.
type column struct {
	title string
	most  int
	// from is the least width of a table that has room for it.
	from  int
	right bool
}

// serverWidth is the most that a table gives to a server's name.
const serverWidth = 12

// table lays out a heading and then the rows. The last column takes what is left, and a row of one cell spans them all.
func table(columns []column, rows [][]string, width int) []string {
	last := len(columns) - 1
	widths, spare := make([]int, last), width
	for c, col := range columns[:last] {
		if width >= col.from {
			widths[c] = len(col.title)
			for _, row := range rows {
				if len(row) > 1 {
					widths[c] = max(widths[c], min(cells(row[c]), col.most))
				}
			}
			spare -= widths[c] + 2
		}
	}
	gutter := spaces(pick(spare >= min(width/4, 24), 2, 1))
	heading := make([]string, len(columns))
	for c, col := range columns {
		heading[c] = faint.on(col.title)
	}
	var lines []string
	for _, row := range append([][]string{heading}, rows...) {
		var line strings.Builder
		for c, wide := range widths[:len(row)-1] {
			if wide > 0 {
				line.WriteString(fit(only(columns[c].right, spaces(wide-cells(row[c])))+row[c], wide) + gutter)
			}
		}
		lines = append(lines, clip(line.String()+row[len(row)-1], width))
	}
	return lines
}
