package tui

import (
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// A logList is the stderr pane. Its cursor is the last line on screen.
type logList struct {
	window[record.Line]
	host   *hostClient
	nav    *navigator
	export *exporter

	source operator.LogQuery
	wraps  bool
	// shown are the lines of the log that are on screen, and last is the index of the last of them.
	shown []record.Line
	last  int
	// screenRows are the shown lines, laid out.
	screenRows []string
}

func newLogList(host *hostClient, nav *navigator, export *exporter) *logList {
	l := &logList{host: host, nav: nav, export: export}
	l.id = func(line record.Line) int64 { return line.Seq }
	return l
}

// setServer lists only the lines of one server, or of all if the name is empty.
func (l *logList) setServer(name string) {
	l.source.Server = name
	l.anchor = following
}

func (l *logList) setFilter(query string) error {
	l.source.Contains = query
	l.anchor = following
	return nil
}

// showServer goes to the pane, and lists only the lines of one server.
func (l *logList) showServer(name string) {
	l.source.Contains = ""
	l.setServer(name)
	l.nav.show(logsPane)
}

// showJob goes to the pane, and lists only the output of one background job, whose id begins each of its lines.
func (l *logList) showJob(id string) {
	l.showServer(config.ShellServer)
	l.source.Contains = id
}

func (l *logList) update(a area) {
	// A paused log ignores changes in the host, so that it costs nothing however busy the servers are.
	if l.anchor != following {
		l.fetcher.version = l.host.version
	}
	query := l.source
	l.refresh(l.host, l.source, 2*a.rows(), func(r pageRange) ([]record.Line, error) {
		query.Before, query.After = r.before, r.after
		query.Forward = r.forward
		query.Limit = r.limit
		return l.host.api.Logs(query)
	})
	l.shown = nil
	if l.fetcher.err == nil && len(l.rows) > 0 {
		l.layOut(a)
	}
}

// layOut fills the area upwards from the cursor, and then downwards if rows are left over.
func (l *logList) layOut(a area) {
	nameWidth := 0
	if l.source.Server == "" {
		for _, server := range l.host.state.Servers {
			nameWidth = max(nameWidth, min(len(server.Name), clamp(a.inside()/5, 12, 24)))
		}
	}
	var rows []string
	l.last = l.cursor()
	first := l.last + 1
	for ; first > 0 && len(rows) < a.rows(); first-- {
		rows = append(l.lineRows(&l.rows[first-1], nameWidth, a), rows...)
	}
	rows = rows[max(len(rows)-a.rows(), 0):]
	for ; l.last+1 < len(l.rows) && len(rows) < a.rows(); l.last++ {
		rows = append(rows, l.lineRows(&l.rows[l.last+1], nameWidth, a)...)
	}
	l.shown = l.rows[first : l.last+1]
	l.screenRows = rows
}

func (l *logList) lineRows(line *record.Line, nameWidth int, a area) []string {
	prefix := faint.render(clock(line.Time)) + " "
	if nameWidth > 0 {
		prefix += fit(accent.render(shorten(label(line.Server), nameWidth)), nameWidth) + " "
	}
	message := head(line.Text, 4*a.inside()*ifElse(l.wraps, a.rows(), 2))
	switch line.Stream {
	case record.Host:
		message = faint.render("» " + safe(message))
	case record.Gap:
		message = yellow.render("⋯ " + safe(message))
	case record.Stdout, record.Log:
		message = magenta.render(string(line.Stream)) + " " + logText(message)
	default:
		message = logText(message)
	}
	if !l.wraps {
		return []string{clip(prefix+message, a.inside())}
	}
	rows := wrapHanging(prefix, spaces(cells(prefix)), message, a.inside())
	return rows[:min(len(rows), a.rows())]
}

func (l *logList) draw(a area) []string {
	b := box{title: logsPane.title(), status: dotted(
		filterStatus(l.source.Contains),
		ifElse(l.source.Server == "", faint.render("all servers"), accent.render(label(l.source.Server))),
		ifElse(l.wraps, accent.render("wrap"), faint.render("no wrap")),
		l.status(),
	)}
	switch {
	case l.fetcher.err != nil:
		return b.draw(a, errorRows(l.fetcher.err, a))
	case len(l.rows) == 0:
		return b.draw(a, placeholder(ifElse(l.source.Contains == "", "Nothing has been logged.", "No line matches the filter."), a))
	}
	return b.draw(a, margin(l.screenRows))
}

func (l *logList) keys() []handler {
	return slices.Concat(
		l.nav.filterKeys(l.source.Contains, "text", l.setFilter),
		[]handler{on(keyWrap, func() { l.wraps = !l.wraps }), onPair(keyServer, l.cycleServer)},
		withoutHints(when(l.source.Server != "", on(keyBack, func() { l.setServer("") }))...),
		when(len(l.shown) > 0, on(keyCopy, func() { l.export.copy(logFile(l.shown)) }), on(keySave, l.save)),
		moveKeys(len(l.shown)-1, func(by int) { l.moveTo(l.last + by) }),
	)
}

func (l *logList) cycleServer(by int) {
	names := []string{""}
	for _, server := range l.host.state.Servers {
		names = append(names, server.Name)
	}
	current := max(slices.Index(names, l.source.Server), 0)
	l.setServer(names[cycle(current, by, len(names))])
}

// save writes out every line in the host's memory that matches the pane's server and filter.
func (l *logList) save() {
	query := l.source
	query.Limit = unbounded
	l.export.save("stderr.log", func() (string, error) {
		lines, err := l.host.api.Logs(query)
		return logFile(lines), err
	})
}

// logFile returns lines as plain text that is safe to print.
func logFile(lines []record.Line) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(clock(line.Time) + " " + text.Visible(line.Server) + " " + text.Visible(expandTabs(line.Text)) + "\n")
	}
	return out.String()
}
