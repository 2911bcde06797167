package tui

import (
	"fmt"
	"slices"
)

// A row is a line of a document.
type row struct {
	text string
	// fold is the JSON value that Enter folds on this line, if there is one.
	fold *node
}

func plainRows(lines ...string) []row {
	rows := make([]row, len(lines))
	for i, line := range lines {
		rows[i].text = line
	}
	return rows
}

// A document is scrollable text. It is laid out again only when its width or its content changes.
// Bubbles' viewport has no cursor, and measures every line, so a long reply would stall the console at each fold.
type document struct {
	build func(width int) []row
	// trees are the JSON values that can be folded. A document has a cursor only if it has any.
	trees []*node

	rows                       []row
	width, height, top, cursor int
}

// invalidate makes the next update build the rows again.
func (d *document) invalidate() { d.width = 0 }

func (d *document) hasCursor() bool { return len(d.trees) > 0 }

func (d *document) update(a area) {
	if d.width != a.inside() {
		d.width = a.inside()
		d.rows = d.build(d.width)
	}
	d.height = a.rows()
	d.cursor = clamp(d.cursor, 0, len(d.rows)-1)
	if d.hasCursor() {
		d.top = clamp(d.top, d.cursor-d.height+1, d.cursor)
	}
	d.top = clamp(d.top, 0, len(d.rows)-d.height)
}

// drawIn draws the visible rows in a box.
func (d *document) drawIn(b box, a area) []string {
	end := min(d.top+d.height, len(d.rows))
	var lines []string
	for at := d.top; at < end; at++ {
		lines = append(lines, a.row(d.rows[at].text, d.hasCursor() && at == d.cursor))
	}
	b.scroll = scrollbar{top: d.top, total: len(d.rows)}
	b.foot = onlyIf(len(d.rows) > d.height, faint.render(fmt.Sprintf("%d–%d of %d", d.top+1, end, len(d.rows))))
	return b.draw(a, lines)
}

func (d *document) keys() []handler {
	foldAll := func(by int) {
		for _, tree := range d.trees {
			tree.foldAll(by < 0)
		}
		d.invalidate()
	}
	move := func(by int) {
		d.cursor += by
		// A move of one row scrolls only when the cursor leaves the screen, which update sees to.
		if !d.hasCursor() || max(by, -by) > 1 {
			d.top += by
		}
	}
	return append(when(d.hasCursor(), on(keyFold, d.toggleFold), onPair(keyFoldAll, foldAll)), moveKeys(d.height-1, move)...)
}

func (d *document) toggleFold() {
	if d.cursor >= len(d.rows) || d.rows[d.cursor].fold == nil {
		return
	}
	fold := d.rows[d.cursor].fold
	fold.folded = !fold.folded
	d.cursor = slices.IndexFunc(d.rows, func(r row) bool { return r.fold == fold })
	d.invalidate()
}

// A page is a document that fills the screen, and can be copied and saved.
type page struct {
	document
	box    box
	export *exporter
	// content is what the operator copies or saves, and fileName is the name to save it under.
	content, fileName string
	// ownKeys returns the keys that are particular to this page.
	ownKeys func() []handler
}

func (p *page) draw(a area) []string { return p.drawIn(p.box, a) }

func (p *page) keys() []handler {
	return slices.Concat(p.ownKeys(), p.document.keys(), p.export.keys(p.fileName, func() string { return p.content }))
}

// heading returns a blank line and then a title.
func heading(title, note string) []string {
	return []string{"", bold.render(title) + onlyIf(note != "", "  "+faint.render(note))}
}
