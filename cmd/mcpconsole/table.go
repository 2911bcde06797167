package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
)

// A table has one main column, such as a call's command, and lists its other columns by how much they matter. On a terminal
// it leaves out its last columns until the main one has room. Into a pipe or a file it prints them all.
type table struct {
	titles []string
	main   int
	// kept is how many of the first columns are never left out.
	kept int
	// wraps continues a long main cell on further lines. Otherwise its middle is left out.
	wraps bool
	// grows is true if rows will come later, for whose main cells there must be room too.
	grows bool

	// widths are those of the columns in use. They are nil until the heading is printed.
	widths []int
}

const (
	gutter = "  "
	// maxPipedWidth bounds what one long main cell makes the other rows be padded to, where there is no terminal to cut it for.
	maxPipedWidth = 100
)

// printRows prints rows in a table, or as JSON lines.
func printRows[T any](o output, t *table, rows []T, cells func(T) []any) error {
	if o.json {
		return printTable(o, rows, nil, cells)
	}
	texts := make([][]string, len(rows))
	for at, row := range rows {
		texts[at] = cellTexts(cells(row))
	}
	return t.print(texts)
}

func cellTexts(values []any) []string {
	texts := make([]string, len(values))
	for at, value := range values {
		texts[at] = cell(value)
	}
	return texts
}

// print prints rows of safe text. A row of one cell is a title between the others.
func (t *table) print(rows [][]string) error {
	screen, _, err := term.GetSize(os.Stdout.Fd())
	if err != nil {
		screen = 0
	}
	_, err = fmt.Print(t.format(rows, screen))
	return err
}

// format lays rows out for a screen of some width, or for none if that is 0. The first rows get the heading, and settle the columns.
func (t *table) format(rows [][]string, screen int) string {
	if t.widths == nil {
		rows = append([][]string{t.titles}, rows...)
		t.widths = t.measure(rows, screen)
	}
	var out strings.Builder
	for _, row := range rows {
		if len(row) == 1 {
			out.WriteString(row[0] + "\n")
			continue
		}
		for n, mainLine := range t.mainLines(row[t.main], screen) {
			var line strings.Builder
			for c, width := range t.widths {
				words := row[c]
				if c == t.main {
					words = mainLine
				} else if n > 0 {
					words = ""
				}
				line.WriteString(words + strings.Repeat(" ", max(width-ansi.StringWidth(words), 0)) + gutter)
			}
			out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
		}
	}
	return out.String()
}

func (t *table) mainLines(words string, screen int) []string {
	switch {
	case screen == 0:
		return []string{words}
	case t.wraps:
		return strings.Split(ansi.Wrap(words, t.widths[t.main], ""), "\n")
	}
	return []string{shortenMiddle(words, t.widths[t.main])}
}

func (t *table) measure(rows [][]string, screen int) []int {
	widths := make([]int, len(t.titles))
	for _, row := range rows {
		for c := 0; len(row) > 1 && c < len(row); c++ {
			widths[c] = max(widths[c], ansi.StringWidth(row[c]))
		}
	}
	if screen == 0 {
		widths[t.main] = min(widths[t.main], maxPipedWidth)
		return widths
	}
	wanted := widths[t.main]
	if t.grows {
		const slack = 8 // for later cells that are wider than the first ones
		screen -= slack
		wanted = screen
	}
	const narrowest, comfortable = 20, 32
	for {
		room := screen - len(gutter)*(len(widths)-1) + widths[t.main]
		for _, width := range widths {
			room -= width
		}
		if room >= min(wanted, max(screen/3, comfortable)) || len(widths) <= t.kept {
			widths[t.main] = min(wanted, max(room, narrowest))
			return widths
		}
		widths = widths[:len(widths)-1]
	}
}

// shortenMiddle fits s into width cells by leaving out its middle.
func shortenMiddle(s string, width int) string {
	length := ansi.StringWidth(s)
	if length <= width {
		return s
	}
	return ansi.Truncate(s, width-width/2, "…") + ansi.TruncateLeft(s, length-width/2, "")
}
