package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A fileRow is a row in a list of changed files: one change, or all the changes to git's own files. It is nil while it loads.
type fileRow []record.Change

func (r fileRow) isGit() bool { return len(r) > 0 && r[0].Git != "" }

// name returns the path, made safe, or the parts of git's state.
func (r fileRow) name() string {
	if !r.isGit() {
		return pathName(r[0].Path, r[0].Type)
	}
	var parts []string
	for _, change := range r {
		parts = append(parts, change.Git)
	}
	return gitName(parts)
}

// line returns the row in at most width cells. A long path loses its middle, so that the marks after it stay.
func (r fileRow) line(width int) string {
	if r == nil {
		return faint.render("…")
	}
	kind := ifElse(r.isGit(), record.Modified, r[0].Kind)
	st := yellow
	if kind != record.Modified {
		st = ifElse(kind == record.Created, green, red)
	}
	start := fit(st.render(label(kind)), len(record.Modified)+2)
	marks := onlyIf(slices.ContainsFunc(r, func(c record.Change) bool { return c.Unsure != "" }), yellow.render(" [unsure]")) +
		onlyIf(slices.ContainsFunc(r, func(c record.Change) bool { return c.NotHeld != "" }), red.render(" [cannot be undone]"))
	return clip(start+shorten(r.name(), max(width-cells(start+marks), 12))+marks, width)
}

func pathName(path string, kind record.FileType) string {
	return safe(path) + onlyIf(kind == record.Directory, "/") + onlyIf(kind == record.Link, faint.render(" (link)"))
}

// gitName names parts of git's state, each once, as in "git: branch main, index".
func gitName(parts []string) string {
	parts = slices.Compact(slices.Sorted(slices.Values(parts)))
	return blue.render("git: ") + label(strings.Join(parts, ", "))
}

// A fileWindow is a part of the rows for one call's changes.
type fileWindow struct {
	// paths are the changes outside git, from the one at offset. There are total of those.
	paths         []record.Change
	offset, total int
	// git is the last row, if there is one.
	git fileRow
}

// fetchFiles fetches up to limit of a call's changes from offset, and all of git's. It may block.
func fetchFiles(api operator.ChangeLog, call record.ID, count record.ChangeCount, offset, limit int) (w fileWindow, err error) {
	w = fileWindow{offset: offset, total: count.Files + count.Directories}
	if w.total > offset {
		w.paths, err = api.Changes(call, offset, min(limit, w.total-offset))
	}
	if count.Git && err == nil {
		w.git, err = api.Changes(call, w.total, 0)
		// By name, HEAD and the branches come before git's logs, which say less.
		slices.SortStableFunc(w.git, func(a, b record.Change) int { return strings.Compare(a.Git, b.Git) })
	}
	return w, err
}

// matching returns the rows of a whole list that have all the words in their names.
func (w fileWindow) matching(words []string) fileWindow {
	lacks := func(name string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !record.ContainsFold(name, word) })
	}
	w.paths = slices.DeleteFunc(w.paths, func(c record.Change) bool { return lacks(c.Path) })
	w.total = len(w.paths)
	if !slices.ContainsFunc(w.git, func(c record.Change) bool { return !lacks("git " + c.Git + " " + c.Path) }) {
		w.git = nil
	}
	return w
}

func (w fileWindow) size() int { return w.total + min(len(w.git), 1) }

func (w fileWindow) row(at int) fileRow {
	switch i := at - w.offset; {
	case at == w.total && len(w.git) > 0:
		return w.git
	case i >= 0 && i < len(w.paths):
		return w.paths[i : i+1]
	}
	return nil
}

// summary returns lines for the window's rows, and a count of the rest.
func (w fileWindow) summary(width int) (lines []string) {
	for at := range w.paths {
		lines = append(lines, w.row(at).line(width))
	}
	if rest := w.total - len(w.paths); rest > 0 {
		lines = append(lines, faint.render(fmt.Sprintf("… and %d more", rest)))
	}
	if len(w.git) > 0 {
		lines = append(lines, w.git.line(width))
	}
	return lines
}

// A changedFileList lists what one call changed. It holds only the rows around its cursor, unless it is filtered.
type changedFileList struct {
	fileWindow
	actions *changeActions
	fetcher fetcher
	loaded  bool

	call record.ChangeSet
	// query filters the paths. It starts as inherited, which is a word from the filter of the calls.
	query, inherited    string
	cursor, top, height int
}

func (l *changedFileList) load(call record.ChangeSet, inherited string) {
	if call.Call != l.call.Call || inherited != l.inherited {
		*l = changedFileList{actions: l.actions, fetcher: l.fetcher, query: inherited, inherited: inherited}
		l.fetcher.forget()
		l.total = call.Count.Files + call.Count.Directories // The box has its size before the rows arrive.
	}
	l.call = call
	if call.Call == 0 {
		return
	}
	host := l.actions.host
	query := l.query
	words := strings.Fields(query)
	offset, limit := max(l.cursor/fetchStep-1, 0)*fetchStep, 3*fetchStep
	if len(words) > 0 {
		offset, limit = 0, unbounded
	}
	l.fetcher.load(host, [3]any{call, query, offset}, call.Running, func() (callback, error) {
		window, err := fetchFiles(host.api, call.Call, call.Count, offset, limit)
		if len(words) > 0 {
			window = window.matching(words)
		}
		return func() {
			if l.call.Call == call.Call && l.query == query {
				l.show(window)
			}
		}, err
	})
}

func (l *changedFileList) show(window fileWindow) {
	if !l.loaded && l.cursor == 0 { // A directory has no diff, so the cursor starts on the first file.
		l.cursor = max(slices.IndexFunc(window.paths, func(c record.Change) bool { return c.Type != record.Directory }), 0)
	}
	l.loaded = true
	l.fileWindow = window
	l.move(0)
}

func (l *changedFileList) move(by int) { l.cursor = clamp(l.cursor+by, 0, l.size()-1) }

func (l *changedFileList) selected() fileRow { return l.row(l.cursor) }

func (l *changedFileList) update(a area) {
	l.height = a.rows()
	l.top = scrollTo(l.cursor, l.top, l.height, l.size())
}

func (l *changedFileList) draw(a area) []string {
	b := box{title: "Files", status: filterStatus(l.query), foot: position(l.cursor, l.height, l.size())}
	switch {
	case l.fetcher.err != nil:
		return b.draw(a, errorRows(l.fetcher.err, a))
	case l.loaded && l.size() == 0:
		return b.draw(a, placeholder(ifElse(l.query == "", "No file has changed.", "No file matches the filter."), a))
	}
	var rows []string
	for at := l.top; at < min(l.top+l.height, l.size()); at++ {
		rows = append(rows, a.choice(l.row(at).line(a.inside()), at == l.cursor))
	}
	return b.draw(a, rows)
}

func (l *changedFileList) keys() []handler {
	setFilter := func(query string) error {
		l.query = query
		l.cursor = 0
		return nil
	}
	filter := l.actions.nav.filterKeys(l.query, "part of a path", setFilter)
	return slices.Concat(l.actions.fileKeys(l.call, l.selected()), filter, moveKeys(l.height, l.move))
}
