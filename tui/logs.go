package tui

import (
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// A logList is the stderr pane. Its cursor is the last line on screen.
type logList struct {
	window[record.Line]
	m      *model
	source operator.LogQuery
	wraps  bool
	// shown are the lines on screen, and last the index of the last of them.
	shown []record.Line
	last  int
}

func newLogList(m *model) *logList {
	return &logList{m: m, window: window[record.Line]{id: func(line record.Line) int64 { return line.Seq }}}
}

func (l *logList) choose(server string) { l.source.Server, l.anchor = server, following }

func (l *logList) draw(a area) []string {
	// A paused log costs nothing, however busy its servers are.
	if l.anchor != following {
		l.feed.version = l.m.version
	}
	query := l.source
	l.pull(l.m, l.source, 2*a.rows(), func(s span) ([]record.Line, error) {
		query.Before, query.After, query.Forward, query.Limit = s.before, s.after, s.forward, s.limit
		return l.m.host.Logs(query)
	})
	b := box{title: paneTitle(logsPane), status: dotted(filterStatus(l.source.Contains),
		pick(l.source.Server == "", faint.on("all servers"), accent.on(label(l.source.Server))), pick(l.wraps, accent.on("wrap"), faint.on("no wrap")), l.status())}
	l.shown = nil
	switch {
	case l.feed.err != nil:
		return b.draw(a, margin(prose(l.feed.err.Error(), red, a.inside())))
	case len(l.rows) == 0:
		return b.draw(a, placeholder(pick(l.source.Contains == "", "Nothing has been logged.", "No line matches the filter."), a))
	}
	nameWidth := 0
	for _, server := range pick(l.source.Server == "", l.m.state.Servers, nil) {
		nameWidth = max(nameWidth, min(len(server.Name), clamp(a.inside()/5, 12, 24)))
	}
	var rows []string
	first := l.cursor() + 1
	for l.last = first - 1; first > 0 && len(rows) < a.rows(); first-- {
		rows = append(l.lines(&l.rows[first-1], nameWidth, a), rows...)
	}
	rows = rows[max(len(rows)-a.rows(), 0):]
	for ; l.last+1 < len(l.rows) && len(rows) < a.rows(); l.last++ {
		rows = append(rows, l.lines(&l.rows[l.last+1], nameWidth, a)...)
	}
	l.shown = l.rows[first : l.last+1]
	return b.draw(a, margin(rows))
}

func (l *logList) lines(line *record.Line, nameWidth int, a area) []string {
	prefix := faint.on(clock(line.Time)) + " " + only(nameWidth > 0, fit(accent.on(shorten(label(line.Server), nameWidth)), nameWidth)+" ")
	words := head(line.Text, 4*a.inside()*pick(l.wraps, a.rows(), 2))
	switch line.Stream {
	case record.Host:
		words = faint.on("» " + safe(words))
	case record.Gap:
		words = yellow.on("⋯ " + safe(words))
	case record.Stdout, record.Log:
		words = magenta.on(string(line.Stream)) + " " + logText(words)
	default:
		words = logText(words)
	}
	if !l.wraps {
		return []string{clip(prefix+words, a.inside())}
	}
	lines := hang(prefix, spaces(cells(prefix)), words, a.inside())
	return lines[:min(len(lines), a.rows())]
}

func (l *logList) keys() []handler {
	return slices.Concat(
		l.m.filtering(l.source.Contains, "text", func(query string) error { l.source.Contains, l.anchor = query, following; return nil }),
		[]handler{on(keyWrap, func() { l.wraps = !l.wraps }), either(keyServer, l.cycle)},
		quietly(when(l.source.Server != "", on(keyBack, func() { l.choose("") }))...),
		when(len(l.shown) > 0, on(keyCopy, func() { l.m.copy(logFile(l.shown)) }), on(keySave, l.save)),
		moving(len(l.shown)-1, func(by int) { l.moveTo(l.last + by) }),
	)
}

func (l *logList) cycle(by int) {
	names := []string{""}
	for _, server := range l.m.state.Servers {
		names = append(names, server.Name)
	}
	l.choose(names[(max(slices.Index(names, l.source.Server), 0)+by+len(names))%len(names)])
}

// save takes every line in memory that the pane's server and filter choose.
func (l *logList) save() {
	query := l.source
	query.Limit = far
	l.m.save("stderr.log", func() (string, error) {
		lines, err := l.m.host.Logs(query)
		return logFile(lines), err
	})
}

func logFile(lines []record.Line) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(clock(line.Time) + " " + text.Visible(line.Server) + " " + text.Visible(strings.ReplaceAll(line.Text, "\t", "    ")) + "\n")
	}
	return out.String()
}
