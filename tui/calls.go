package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A callList is the traffic pane.
type callList struct {
	window[record.Call]
	m      *model
	source callSource
	filter record.Filter
	// top is the id of the first row on screen, and height how many fit.
	top    int64
	height int
}

type callSource struct {
	query         string
	frames, audit bool
}

func newCallList(m *model) *callList {
	return &callList{m: m, window: window[record.Call]{id: func(c record.Call) int64 { return int64(c.ID) }}}
}

// unused reports whether nothing has connected, so that the pane can say how to.
func (l *callList) unused() bool {
	return l.m.version > 0 && len(l.rows) == 0 && len(l.m.state.Sessions) == 0 && l.source == callSource{}
}

func (l *callList) setFilter(query string) error {
	filter, err := record.ParseFilter(query, l.m.now)
	if err == nil {
		l.source.query, l.filter, l.anchor = query, filter, following
	}
	return err
}

func (m *model) showCalls(key, name string) {
	_ = m.calls.setFilter(key + ":" + pick(strings.Contains(name, " "), `"`+name+`"`, name)) // any name is a valid value
	m.show(callsPane)
}

func (l *callList) draw(a area) []string {
	l.height = tableRows(a)
	query := operator.CallQuery{Filter: l.filter, Frames: l.source.frames, Audit: l.source.audit}
	l.pull(l.m, l.source, l.height, func(s span) ([]record.Call, error) {
		query.Before, query.After, query.Forward, query.Limit = record.ID(s.before), record.ID(s.after), s.forward, s.limit
		return l.m.host.Calls(query)
	})
	b := box{title: paneTitle(callsPane), status: dotted(filterStatus(l.source.query),
		only(l.source.frames, accent.on("all frames")), only(l.source.audit, accent.on("history")), l.status())}
	switch {
	case l.feed.err != nil:
		return b.draw(a, margin(prose(l.feed.err.Error(), red, a.inside())))
	case l.unused():
		return box{title: b.title}.draw(a, margin(l.m.setupLines(a.inside())))
	case len(l.rows) == 0:
		return b.draw(a, placeholder(pick(l.source.query == "", "No calls yet.", "No call matches the filter."), a))
	}
	cursor := l.cursor()
	top := slices.IndexFunc(l.rows, func(c record.Call) bool { return int64(c.ID) >= l.top })
	top = clamp(clamp(top, cursor-l.height+1, cursor), 0, len(l.rows)-max(l.height, 1))
	l.top = int64(l.rows[top].ID)
	var rows [][]string
	for i := range min(l.height, len(l.rows)) {
		rows = append(rows, l.cells(&l.rows[top+i]))
	}
	const allColumns = 135
	columns := []column{
		{title: "TIME", most: 14}, {title: "OUTCOME", most: 13}, {title: "CLIENT", most: 16, from: 96}, {title: "SESSION", most: 8, from: allColumns},
		{title: "SERVER", most: serverWidth, from: 60}, {title: "TOOL", most: pick(a.inside() < 110, 20, 30)}, {title: "VERDICT", most: 8, from: 108},
		{title: "TOOK", most: 6, right: true}, {title: "SIZE", most: 6, right: true, from: 108}, {title: "ARGUMENTS"},
	}
	// What has no column is told of the selected call.
	if c := &l.rows[cursor]; a.inside() < allColumns && a.focused {
		b.foot = dotted(clip(label(c.Client), 20), only(c.Session != "", faint.on("session ")+label(c.Session)), label(string(c.Verdict)), size(c.RequestSize+c.ReplySize))
	}
	return b.draw(a, l.m.selectRow(a, table(columns, rows, a.inside()), cursor-top))
}

func (l *callList) cells(c *record.Call) []string {
	when := clock(c.Time)
	if l.source.audit {
		when = c.Time.Local().Format("01-02 ") + when
	}
	return []string{
		faint.on(when), outcome(c.Outcome), label(c.Client), faint.on(label(c.Session)), accent.on(shorten(label(c.Server), serverWidth)), label(callName(c)),
		faint.on(label(string(c.Verdict))), l.m.took(c), size(c.RequestSize + c.ReplySize), faint.on(summary(c.Arguments)),
	}
}

func callName(c *record.Call) string { return pick(c.Tool != "", c.Tool, c.Method) }

func inFlight(c *record.Call) bool { return c.Outcome == record.Waiting || c.Outcome == record.Running }

// took is the duration, or the moving age of a call in flight.
func (m *model) took(c *record.Call) string {
	if inFlight(c) {
		m.tickEverySecond()
		return accent.on(age(m.now.Sub(c.Time)))
	}
	return pick(c.Duration >= time.Second, yellow, plain).on(elapsed(c.Duration))
}

func outcome(o record.Outcome) string {
	sign, style := "○ ", faint
	switch o {
	case record.OK:
		sign, style = "✓ ", green
	case record.Running:
		sign, style = "▸ ", accent
	case record.Waiting, record.Deferred, record.Withheld:
		sign, style = "◆ ", yellow
	case record.Error:
		sign, style = "✗ ", red
	case record.Denied, record.Refused:
		sign, style = "⊘ ", magenta
	}
	return style.on(sign + label(string(o)))
}

// summary shows arguments, which may have been cut, in one row. The first needs no name.
func summary(arguments string) string {
	var parts []string
	gjson.Parse(head(arguments, 600)).ForEach(func(key, value gjson.Result) bool {
		named := key.Str != "" && (len(parts) > 0 || value.Type != gjson.String)
		parts = append(parts, only(named, key.Str+"=")+pick(value.Type == gjson.String, value.Str, value.Raw))
		return true
	})
	return label(strings.ReplaceAll(strings.Join(parts, " "), "\n", "↵"))
}

func (l *callList) keys() (handlers []handler) {
	m := l.m
	if at := l.cursor(); at >= 0 {
		call := l.rows[at]
		handlers = slices.Concat([]handler{on(keyOpen, func() { m.open(newCallPage(m, call)) })}, m.callKeys(call))
	} else if l.unused() {
		handlers = append(m.setupKeys(), on(keyCopy, func() { m.copy(m.clientEntry()) }))
	}
	toggle := func(option *bool) func() { return func() { *option, l.anchor = !*option, following } }
	handlers = slices.Concat(handlers, m.filtering(l.source.query, "server:files status:error slower:500ms words", l.setFilter),
		[]handler{
			on(keyHistory, toggle(&l.source.audit)).saying(only(l.source.audit, "this run")),
			on(keyFrames, toggle(&l.source.frames)).saying(only(l.source.frames, "calls only")),
		}, moving(l.height-1, func(by int) { l.moveTo(l.cursor() + by) }))
	if at := l.cursor(); at >= 0 {
		handlers = append(handlers, quietly(m.exporting("call.json", func() string { return asJSON(l.rows[at]) })...)...)
	}
	return handlers
}

func (m *model) callKeys(call record.Call) []handler {
	if inFlight(&call) {
		cancel := func() {
			m.do(operator.Command{Action: operator.CancelCall, Call: call.ID}, "Cancelled "+callName(&call))
		}
		return []handler{on(keyCancel, func() {
			m.confirm("Cancel call", callName(&call)+" on "+call.Server+", started "+clock(call.Time)+". Its client gets an error.", cancel)
			m.dialog.answers[0] = "Keep it"
		})}
	}
	return when(call.Tool != "" && call.Method == "tools/call",
		on(keyReplay, func() { m.replay(call.ID, "") }), on(keyEditReplay, func() { m.editAndReplay(call.ID) }))
}
