package tui

import (
	"slices"

	"mcpconsole/engine/record"
)

// A changeLevel is one of the boxes of the Changes view. Each shows what is selected in the one before it.
type changeLevel int

const (
	sessionsLevel changeLevel = iota
	callsLevel
	filesLevel
	diffLevel
)

// A changeBox is a view that knows how many rows it could fill.
type changeBox interface {
	view
	size() int
}

// A changesPage is the Changes view: sessions, the calls of one, the files of one call, and the diff of one file.
type changesPage struct {
	actions *changeActions
	// level has the keys. Going back from the level called first closes the page.
	level, first changeLevel
	// query is the filter of the sessions and the calls, and filter is the same, parsed.
	query  string
	filter record.Filter

	sessions changedSessionList
	calls    changeSetList
	files    changedFileList
	diff     diffBox
	// rows are the boxes as the last update placed them, from top to bottom. Those of one row are side by side.
	rows [][]placement
}

func newChangesPage(actions *changeActions, first changeLevel) *changesPage {
	p := &changesPage{actions: actions, level: first, first: first}
	p.sessions.actions = actions
	p.calls.actions = actions
	p.files.actions = actions
	p.diff.actions = actions
	return p
}

func (p *changesPage) box(level changeLevel) changeBox {
	return [...]changeBox{&p.sessions, &p.calls, &p.files, &p.diff}[level]
}

// showsOneCall reports whether the page was opened on one call, in which case it lists no sessions.
func (p *changesPage) showsOneCall() bool { return p.first != sessionsLevel }

func (p *changesPage) update(a area) {
	p.load()
	// The view opens among the calls, and must stay there while the sessions are on their way.
	if p.sessions.loaded || p.sessions.fetcher.err != nil {
		p.level = min(p.level, p.deepest())
	}
	switch {
	case !p.showsOneCall() && len(p.sessions.items) == 0:
		p.rows = [][]placement{{p.place(sessionsLevel, a, a.width, a.height)}}
	case a.width >= wideWidth && a.height >= 4*minBoxHeight:
		p.rows = p.grid(a)
	default:
		p.rows = p.stack(a)
	}
	for _, placed := range slices.Concat(p.rows...) {
		placed.view.update(placed.area)
	}
}

// load gives each box the selection of the one before it, and starts their queries.
func (p *changesPage) load() {
	if !p.showsOneCall() {
		p.sessions.load(p.query, p.filter)
		session, ok := p.sessions.selected()
		if !ok {
			return
		}
		p.calls.showSession(session, p.query, p.filter)
	}
	// The newest call stays selected only while the operator is among the sessions.
	p.calls.pinned = p.level > sessionsLevel || p.calls.cursor > 0
	p.calls.load()
	call, _ := p.calls.selected()
	p.files.load(call, pathWord(p.filter, call))
	p.diff.load(call, p.files.selected())
}

// deepest returns the last level that the operator can be in.
func (p *changesPage) deepest() changeLevel {
	if !p.showsOneCall() && len(p.sessions.items) == 0 {
		return sessionsLevel
	}
	return diffLevel
}

func (p *changesPage) place(level changeLevel, a area, width, height int) placement {
	part := a.part(width, height)
	part.focused = a.focused && level == p.level
	return placement{p.box(level), part}
}

// heightOf returns the height at which a box shows all of its rows, up to a limit.
func (p *changesPage) heightOf(level changeLevel, limit int) int {
	return clamp(p.box(level).size()+2, minBoxHeight, limit)
}

// grid puts the sessions beside the calls, and under them the files beside the diff.
func (p *changesPage) grid(a area) [][]placement {
	left := min(a.width*44/100, 72)
	right := a.width - left
	height := minBoxHeight
	top := []placement{p.place(callsLevel, a, a.width, height)}
	if !p.showsOneCall() {
		height = max(a.height/3, minBoxHeight)
		top = []placement{p.place(sessionsLevel, a, left, height), p.place(callsLevel, a, right, height)}
	}
	return [][]placement{top, {p.place(filesLevel, a, left, a.height-height), p.place(diffLevel, a, right, a.height-height)}}
}

// stack puts one row of the previous level above the level that has the keys, and under it as many later levels as fit.
func (p *changesPage) stack(a area) (rows [][]placement) {
	const previewHeight = 5
	spare := a.height
	add := func(level changeLevel, height int) {
		rows = append(rows, []placement{p.place(level, a, a.width, height)})
		spare -= height
	}
	if p.level > sessionsLevel && p.level < diffLevel && spare >= 5*minBoxHeight {
		add(p.level-1, minBoxHeight)
	}
	for level := p.level; spare > 0; level++ {
		height := p.heightOf(level, ifElse(level == p.level, spare*45/100, previewHeight))
		needed := ifElse(level+1 == diffLevel, minBoxHeight+1, minBoxHeight)
		add(level, ifElse(level == diffLevel || spare-height < needed, spare, height))
	}
	return rows
}

func (p *changesPage) draw(area) (lines []string) {
	for _, row := range p.rows {
		drawn := row[0].view.draw(row[0].area)
		for _, placed := range row[1:] {
			drawn = beside(drawn, placed.view.draw(placed.area))
		}
		lines = append(lines, drawn...)
	}
	return lines
}

func (p *changesPage) keys() []handler {
	var filter []handler
	if p.level <= callsLevel {
		filter = p.actions.nav.filterKeys(p.query, "project:webapp since:2d cart.js", p.setFilter)
	}
	goIn := when(p.level < p.deepest(), on(keyOpen, func() { p.level++ }))
	if goIn != nil {
		goIn[0].hint = [...]string{"calls", "files", "diff"}[p.level]
	}
	goBack := when(p.level > p.first, on(keyBack, func() { p.level-- }))
	// Tab stays among the boxes of this view. Esc and the digits leave it.
	cycle := func(by changeLevel) func() {
		count := p.deepest() - p.first + 1
		return func() { p.level = p.first + (p.level-p.first+by+count)%count }
	}
	tabs := when(p.deepest() > p.first, on(keyNextPane, cycle(1)), on(keyPreviousPane, cycle(-1)))
	// Esc leaves the calls with the filter in force, because that filter chose the sessions too.
	if p.level == callsLevel {
		return slices.Concat(goBack, goIn, p.calls.keys(), filter, tabs)
	}
	otherFile := when(p.level == diffLevel && p.files.size() > 1, onPair(keyOtherFile, p.files.move))
	return slices.Concat(goIn, otherFile, p.box(p.level).keys(), filter, goBack, tabs)
}

func (p *changesPage) setFilter(query string) error {
	filter, err := record.ParseFilter(query, p.actions.host.loop.now)
	if err == nil {
		p.query = query
		p.filter = filter
	}
	return err
}
