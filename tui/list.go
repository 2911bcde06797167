package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/record"
)

// A list is a cursor over items that are all in memory, with a filter of plain words.
type list[T any] struct {
	items  []T
	cursor int
	// shown items are on screen, starting with the one at top.
	top, shown int
	// pinned is true once the operator has moved the cursor. It then stays with its item when the items change.
	pinned bool
	query  string
}

// set replaces the items with those that match the filter. fields returns the
// texts that the filter searches, and the first of them must identify the item.
func (l *list[T]) set(items []T, fields func(T) []string) {
	if l.query != "" {
		items = slices.DeleteFunc(slices.Clone(items), func(item T) bool {
			text := strings.Join(fields(item), " ")
			return slices.ContainsFunc(strings.Fields(l.query), func(word string) bool { return !record.ContainsFold(text, word) })
		})
	}
	if old, ok := l.selected(); ok && l.pinned {
		id := fields(old)[0]
		if at := slices.IndexFunc(items, func(item T) bool { return fields(item)[0] == id }); at >= 0 {
			l.cursor = at
		}
	}
	l.items = items
	l.cursor = clamp(l.cursor, 0, len(items)-1)
}

func (l *list[T]) selected() (item T, ok bool) {
	if l.cursor >= len(l.items) {
		return item, false
	}
	return l.items[l.cursor], true
}

func (l *list[T]) visible() []T { return l.items[l.top : l.top+l.shown] }

func (l *list[T]) keys(nav *navigator) []handler {
	setFilter := func(query string) error {
		l.query = query
		return nil
	}
	return append(nav.filterKeys(l.query, "words", setFilter), moveKeys(l.shown, l.move)...)
}

func (l *list[T]) move(by int) {
	l.cursor = clamp(l.cursor+by, 0, len(l.items)-1)
	l.pinned = by != -unbounded // After a jump to the start, the cursor stays at the start.
}

// scroll brings the cursor into view, for items of one line each.
func (l *list[T]) scroll(height int) {
	l.top = scrollTo(l.cursor, l.top, height, len(l.items))
	l.shown = clamp(height, 0, len(l.items)-l.top)
}

// scrollTo returns the first visible row that is nearest to top, shows the cursor and leaves no row of the screen unused.
func scrollTo(cursor, top, height, total int) int {
	return clamp(clamp(top, cursor-height+1, cursor), 0, total-height)
}

// scrollMultiline brings the cursor into view, for items that may take several lines each.
func (l *list[T]) scrollMultiline(height int, lines func(T) []string) {
	l.scroll(height)
	used := 0
	for at := l.cursor; at >= l.top && at < len(l.items); at-- {
		used += len(lines(l.items[at]))
		if used > height {
			l.top = min(at+1, l.cursor)
			break
		}
	}
	used = 0
	for l.shown = 0; l.top+l.shown < len(l.items) && used < height; l.shown++ {
		used += len(lines(l.items[l.top+l.shown]))
	}
}

// drawMultiline returns the rows of the visible items, after scrollMultiline.
func (l *list[T]) drawMultiline(a area, lines func(T) []string) (rows []string) {
	for n, item := range l.visible() {
		for i, line := range lines(item) {
			rows = append(rows, a.row(line, i == 0 && l.top+n == l.cursor))
		}
	}
	return rows
}

// drawTable returns the visible items as a table, after scroll with tableRows.
func (l *list[T]) drawTable(a area, columns []column, cells func(T) []string) []string {
	var rows [][]string
	for _, item := range l.visible() {
		rows = append(rows, cells(item))
	}
	return drawTable(a, columns, rows, l.cursor-l.top)
}

// drawBox puts the rows in a box. If there are no items, it says why instead.
func (l *list[T]) drawBox(a area, b box, rows []string, emptyMessage string) []string {
	if len(l.items) == 0 {
		rows = placeholder(ifElse(l.query == "", emptyMessage, "Nothing matches the filter."), a)
	}
	b.status = dotted(filterStatus(l.query), b.status)
	b.foot = dotted(b.foot, position(l.cursor, l.shown, len(l.items)))
	return b.draw(a, rows)
}

// position says where a cursor is among a total of rows, unless all of them are shown.
func position(cursor, shown, total int) string {
	return onlyIf(shown < total, faint.render(fmt.Sprintf("%d of %d", cursor+1, total)))
}
