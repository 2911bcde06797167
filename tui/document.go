package tui

import (
	"fmt"
	"slices"
)

// A row is a line of a document, with the JSON that Enter folds there.
type row struct {
	text string
	fold *node
}

func plainRows(lines ...string) []row {
	rows := make([]row, len(lines))
	for i, line := range lines {
		rows[i].text = line
	}
	return rows
}

// A document is scrollable text. It is laid out again only when its width or content changes.
type document struct {
	build func(width int) []row
	// trees are the JSON values in it. With any, it has a cursor.
	trees []*node

	rows                       []row
	width, height, top, cursor int
}

func (d *document) changed() { d.width = 0 }

func (d *document) draw(m *model, a area, b box) []string {
	if d.width != a.inside() {
		d.width, d.rows = a.inside(), d.build(a.inside())
	}
	d.height, d.cursor = a.rows(), clamp(d.cursor, 0, len(d.rows)-1)
	if len(d.trees) > 0 {
		d.top = clamp(d.top, d.cursor-d.height+1, d.cursor)
	}
	d.top = clamp(d.top, 0, len(d.rows)-d.height)
	end := min(d.top+d.height, len(d.rows))
	var lines []string
	for at := d.top; at < end; at++ {
		lines = append(lines, m.palette.row(d.rows[at].text, a, len(d.trees) > 0 && at == d.cursor))
	}
	b.scroll.top, b.scroll.total = d.top, len(d.rows)
	b.foot = only(len(d.rows) > d.height, faint.on(fmt.Sprintf("%d–%d of %d", d.top+1, end, len(d.rows))))
	return b.draw(a, lines)
}

func (d *document) keys() []handler {
	return slices.Concat(
		when(len(d.trees) > 0, on(keyFold, d.toggle), either(keyFoldAll, func(by int) {
			for _, tree := range d.trees {
				tree.foldAll(by < 0)
			}
			d.changed()
		})),
		moving(d.height-1, func(by int) {
			if d.cursor += by; len(d.trees) == 0 || max(by, -by) > 1 {
				d.top += by
			}
		}),
	)
}

func (d *document) toggle() {
	if d.cursor >= len(d.rows) || d.rows[d.cursor].fold == nil {
		return
	}
	fold := d.rows[d.cursor].fold
	fold.folded = !fold.folded
	d.cursor = slices.IndexFunc(d.rows, func(r row) bool { return r.fold == fold })
	d.changed()
}

// A page is a document that fills the screen, and can be copied and saved.
type page struct {
	document
	m   *model
	box box
	// source is what copy and save take, and file the name to save it under.
	source, file string
	more         func() []handler
}

func (p *page) draw(a area) []string { return p.document.draw(p.m, a, p.box) }

func (p *page) keys() (handlers []handler) {
	if p.more != nil {
		handlers = p.more()
	}
	return slices.Concat(handlers, p.document.keys(), p.m.exporting(p.file, func() string { return p.source }))
}

func heading(title, note string) []string {
	return []string{"", bold.on(title) + only(note != "", "  "+faint.on(note))}
}
