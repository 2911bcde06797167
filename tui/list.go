package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/record"
)

// A list is a cursor over items that are all in memory, with a filter of plain words.
type list[T any] struct {
	items       []T
	cursor, top int
	// shown is how many items were last on screen.
	shown int
	// pinned is true once the operator has moved, and the cursor stays with its item.
	pinned bool
	query  string
}

// set replaces the items. words gives the text that the filter searches, and the first of them identifies the item.
func (l *list[T]) set(items []T, words func(T) []string) {
	if l.query != "" {
		items = slices.DeleteFunc(slices.Clone(items), func(item T) bool {
			text := strings.Join(words(item), " ")
			return slices.ContainsFunc(strings.Fields(l.query), func(word string) bool { return !record.ContainsFold(text, word) })
		})
	}
	if old, ok := l.selected(); ok && l.pinned {
		id := words(old)[0]
		if at := slices.IndexFunc(items, func(item T) bool { return words(item)[0] == id }); at >= 0 {
			l.cursor = at
		}
	}
	l.items, l.cursor = items, clamp(l.cursor, 0, len(items)-1)
}

func (l *list[T]) selected() (item T, ok bool) {
	if l.cursor >= len(l.items) {
		return item, false
	}
	return l.items[l.cursor], true
}

func (l *list[T]) keys(m *model) []handler {
	return append(m.filtering(l.query, "words", func(query string) error { l.query = query; return nil }),
		moving(l.shown, func(by int) { l.cursor, l.pinned = clamp(l.cursor+by, 0, len(l.items)-1), by != -far })...)
}

// visible scrolls to the cursor, for items of one row each.
func (l *list[T]) visible(height int) []T {
	l.top = clamp(clamp(l.top, l.cursor-height+1, l.cursor), 0, len(l.items)-height)
	l.shown = clamp(height, 0, len(l.items)-l.top)
	return l.items[l.top : l.top+l.shown]
}

// rows draws the items in view, each of which may take several lines.
func (l *list[T]) rows(m *model, a area, draw func(T) []string) (rows []string) {
	l.visible(a.rows())
	for at, used := l.cursor, 0; at >= l.top && at < len(l.items); at-- {
		if used += len(draw(l.items[at])); used > a.rows() {
			l.top = min(at+1, l.cursor)
			break
		}
	}
	for l.shown = 0; l.top+l.shown < len(l.items) && len(rows) < a.rows(); l.shown++ {
		for i, line := range draw(l.items[l.top+l.shown]) {
			rows = append(rows, m.palette.row(line, a, i == 0 && l.top+l.shown == l.cursor))
		}
	}
	return rows
}

// table draws the items in view under a heading.
func (l *list[T]) table(m *model, a area, columns []column, draw func(T) []string) []string {
	var rows [][]string
	for _, item := range l.visible(tableRows(a)) {
		rows = append(rows, draw(item))
	}
	return m.selectRow(a, table(columns, rows, a.inside()), l.cursor-l.top)
}

// tableRows leaves out the heading where rows are scarce.
func tableRows(a area) int { return a.rows() - pick(a.rows() > 3, 1, 0) }

func (m *model) selectRow(a area, table []string, selected int) []string {
	for i := range table {
		table[i] = m.palette.row(table[i], a, i-1 == selected)
	}
	return table[1-(a.rows()-tableRows(a)):]
}

// frame boxes the rows, or says why there are none.
func (l *list[T]) frame(a area, b box, rows []string, empty string) []string {
	if len(l.items) == 0 {
		rows = placeholder(pick(l.query == "", empty, "Nothing matches the filter."), a)
	}
	b.status = dotted(filterStatus(l.query), b.status)
	b.foot = only(l.shown < len(l.items), faint.on(fmt.Sprintf("%d of %d", l.cursor+1, len(l.items))))
	return b.draw(a, rows)
}
