package tui

import "strings"

// A column of a table is as wide as its widest cell, up to maxWidth. It is left out if all of its cells are empty.
type column struct {
	title    string
	maxWidth int
	// A table that is narrower than minTableWidth leaves the column out.
	minTableWidth int
	alignRight    bool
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

// tableLines lays out a heading and then the rows. The last column takes the remaining width, and a row of one cell spans all columns.
// The tables of Lip Gloss and Bubbles take ten times as long, which every frame would pay, and cannot drop or span columns.
func tableLines(columns []column, rows [][]string, width int) []string {
	last := len(columns) - 1
	widths := make([]int, last)
	spare := width
	for c, col := range columns[:last] {
		if width < col.minTableWidth {
			continue
		}
		for _, row := range rows {
			if len(row) > 1 {
				widths[c] = max(widths[c], min(cells(row[c]), col.maxWidth))
			}
		}
		if widths[c] > 0 {
			widths[c] = max(widths[c], len(col.title))
			spare -= widths[c] + 2
		}
	}
	gutter := spaces(ifElse(spare >= min(width/4, 24), 2, 1))
	titles := make([]string, len(columns))
	for c, col := range columns {
		titles[c] = faint.render(col.title)
	}
	var lines []string
	for _, row := range append([][]string{titles}, rows...) {
		var line strings.Builder
		for c, columnWidth := range widths[:len(row)-1] {
			if columnWidth > 0 {
				line.WriteString(fit(onlyIf(columns[c].alignRight, spaces(columnWidth-cells(row[c])))+row[c], columnWidth) + gutter)
			}
		}
		lines = append(lines, clip(line.String()+row[len(row)-1], width))
	}
	return lines
}
