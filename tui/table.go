package tui

import (
	"slices"
	"strings"
)

// A column of a table is as wide as its widest cell, up to maxWidth. It is left out if all of its cells are empty.
type column struct {
	title    string
	maxWidth int
	// A table that is narrower than minTableWidth leaves the column out.
	minTableWidth int
	alignRight    bool
	// shrink, if it is set, makes this the column that gets the room which the others leave, in place of the last.
	// It returns a row's cell for a width that the whole cell does not fit in.
	shrink func(row, width int) string
}

// maxServerWidth is the most cells that a table gives to a server's name.
const maxServerWidth = 12

// hasHeading reports whether a table in this area has enough rows to spend one on its heading.
func hasHeading(a area) bool { return a.rows() > 3 }

// tableRows returns how many rows of data a table shows in an area.
func tableRows(a area) int { return a.rows() - ifElse(hasHeading(a), 1, 0) }

// drawTable returns a table as the rows of a box, with the row at index selected marked.
func drawTable(a area, columns []column, rows [][]string, selected int) []string {
	lines := tableLines(columns, rows, a.inside())
	for i := range lines {
		lines[i] = a.row(lines[i], i-1 == selected)
	}
	return ifElse(hasHeading(a), lines, lines[1:])
}

// drawChoices is like drawTable, but has no heading, and marks the selected row even without the focus.
func drawChoices(a area, columns []column, rows [][]string, selected int) []string {
	lines := tableLines(columns, rows, a.inside())[1:]
	for i := range lines {
		lines[i] = a.choice(lines[i], i == selected)
	}
	return lines
}

// tableLines lays out a heading and then the rows. A row of one cell spans all columns.
// The tables of Lip Gloss and Bubbles take ten times as long, which every frame would pay, and cannot drop or span columns.
func tableLines(columns []column, rows [][]string, width int) []string {
	widths, gutter := columnWidths(columns, rows, width)
	titles := make([]string, len(columns))
	for c, col := range columns {
		titles[c] = faint.render(col.title)
	}
	var lines []string
	for at, row := range append([][]string{titles}, rows...) {
		if len(row) == 1 {
			lines = append(lines, clip(row[0], width))
			continue
		}
		var line []string
		for c, cell := range row {
			if shrink := columns[c].shrink; shrink != nil && at > 0 && cells(cell) > widths[c] {
				cell = shrink(at-1, widths[c])
			}
			if widths[c] > 0 {
				line = append(line, fit(onlyIf(columns[c].alignRight, spaces(widths[c]-cells(cell)))+cell, widths[c]))
			}
		}
		lines = append(lines, clip(strings.TrimRight(strings.Join(line, gutter), " "), width))
	}
	return lines
}

// columnWidths returns the width of each column, which is 0 for one that is left out, and the space between them.
func columnWidths(columns []column, rows [][]string, width int) (widths []int, gutter string) {
	flexible := slices.IndexFunc(columns, func(col column) bool { return col.shrink != nil })
	if flexible < 0 {
		flexible = len(columns) - 1
	}
	widths = make([]int, len(columns))
	room, gutters := width, 0
	for c, col := range columns {
		if c == flexible || width < col.minTableWidth {
			continue
		}
		for _, row := range rows {
			if len(row) > 1 {
				widths[c] = max(widths[c], min(cells(row[c]), col.maxWidth))
			}
		}
		if widths[c] > 0 {
			widths[c] = max(widths[c], len(col.title))
			room -= widths[c]
			gutters++
		}
	}
	gutter = spaces(ifElse(room-2*gutters >= min(width/4, 24), 2, 1))
	// The flexible column takes all of its room, so that the others stay where they are as rows come and go.
	widths[flexible] = max(room-len(gutter)*gutters, 1)
	if limit := columns[flexible].maxWidth; limit > 0 {
		widths[flexible] = min(widths[flexible], limit)
	}
	return widths, gutter
}
