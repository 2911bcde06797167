package tui

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A callList is the calls pane.
type callList struct {
	window[record.Call]
	host    *hostClient
	nav     *navigator
	export  *exporter
	actions *callActions
	guide   *setupGuide

	source callSource
	// filter is source.query, parsed.
	filter record.Filter
	// height rows fit on screen, starting with the one at index top. topID is that row's id, which outlasts a change of the rows.
	top, height int
	topID       record.ID
	// headlines are those of the rows on screen.
	headlines headlines
}

// A callSource says which calls the pane lists.
type callSource struct {
	query string
	// frames includes every frame, not only tool calls, and audit includes past runs.
	frames, audit bool
}

func newCallList(host *hostClient, nav *navigator, export *exporter, actions *callActions, guide *setupGuide) *callList {
	l := &callList{host: host, nav: nav, export: export, actions: actions, guide: guide}
	l.id = func(c record.Call) int64 { return int64(c.ID) }
	return l
}

// showsGuide reports whether no client has connected yet, in which case the pane shows the setup guide.
func (l *callList) showsGuide() bool {
	return l.host.version > 0 && len(l.rows) == 0 && len(l.host.state.Sessions) == 0 && l.source == callSource{}
}

func (l *callList) setFilter(query string) error {
	filter, err := record.ParseFilter(query, l.host.loop.now)
	if err != nil {
		return err
	}
	l.source.query = query
	l.filter = filter
	l.anchor = following
	return nil
}

// showMatching goes to the pane, and sets its filter to key:name.
func (l *callList) showMatching(key, name string) {
	_ = l.setFilter(key + ":" + ifElse(strings.Contains(name, " "), `"`+name+`"`, name)) // Any name is a valid value.
	l.nav.show(callsPane)
}

func (l *callList) update(a area) {
	l.height = tableRows(a)
	query := operator.CallQuery{Filter: l.filter, Frames: l.source.frames, Audit: l.source.audit}
	l.refresh(l.host, l.source, l.height, func(r pageRange) ([]record.Call, error) {
		query.Before, query.After = record.ID(r.before), record.ID(r.after)
		query.Forward = r.forward
		query.Limit = r.limit
		return l.host.api.Calls(query)
	})
	if l.fetcher.err != nil || len(l.rows) == 0 {
		return
	}
	previousTop := slices.IndexFunc(l.rows, func(c record.Call) bool { return c.ID >= l.topID })
	l.top = scrollTo(l.cursor(), previousTop, max(l.height, 1), len(l.rows))
	l.topID = l.rows[l.top].ID
	l.headlines.update(l.visible(), l.host.state.Host.UserHome)
	if slices.ContainsFunc(l.visible(), inFlight) {
		l.host.loop.tickEverySecond()
	}
}

func (l *callList) visible() []record.Call { return l.rows[l.top:min(l.top+l.height, len(l.rows))] }

func (l *callList) draw(a area) []string {
	b := box{title: callsPane.title(), status: dotted(
		filterStatus(l.source.query),
		onlyIf(l.source.frames, accent.render("all frames")),
		onlyIf(l.source.audit, accent.render("history")),
		l.status(),
	)}
	switch {
	case l.fetcher.err != nil:
		return b.draw(a, errorRows(l.fetcher.err, a))
	case l.showsGuide():
		return box{title: b.title}.draw(a, margin(l.guide.lines(a.inside())))
	case len(l.rows) == 0:
		return b.draw(a, placeholder(ifElse(l.source.query == "", "No calls yet.", "No call matches the filter."), a))
	}
	var rows [][]string
	for _, call := range l.visible() {
		rows = append(rows, l.cells(call))
	}
	// Where some columns do not fit, the bottom border shows their values for the selected call.
	if a.inside() < allCallColumnsWidth && a.focused {
		c := l.rows[l.cursor()]
		session := onlyIf(c.Session != "", faint.render("session ")+label(c.Session))
		project := projectName(c.Project, l.host.state.Host.UserHome, 2*maxProjectWidth)
		b.foot = dotted(clip(label(c.Client), 20), project, label(record.ServerBeside(c.Client, c.Server)), session)
	}
	return b.draw(a, drawTable(a, l.columns(), rows, l.cursor()-l.top))
}

// allCallColumnsWidth is the width from which the calls pane has every column.
const allCallColumnsWidth = 170

// columns give the call itself about half of any width. Of the others, those that tell the rows apart come in first.
func (l *callList) columns() []column {
	visible := l.visible()
	severalProjects := slices.ContainsFunc(l.rows, func(c record.Call) bool { return c.Project != l.rows[0].Project })
	shrink := func(row, width int) string { return l.headlines.of[visible[row]].draw(width) }
	return []column{
		{title: "TIME", maxWidth: 14, minTableWidth: 50},
		{title: "CALL", maxWidth: 100, shrink: shrink},
		{title: "OUTCOME", maxWidth: 22},
		{title: "TOOK", maxWidth: 6, alignRight: true, minTableWidth: ifElse(severalProjects, 90, 60)},
		{title: "PROJECT", maxWidth: maxProjectWidth, minTableWidth: ifElse(severalProjects, 68, 120)},
		{title: "CLIENT", maxWidth: 16, minTableWidth: 104},
		{title: "SERVER", maxWidth: maxServerWidth, minTableWidth: ifElse(severalProjects, 120, 72)},
		{title: "SESSION", maxWidth: 8, minTableWidth: 150},
		{title: "VERDICT", maxWidth: 8, minTableWidth: allCallColumnsWidth},
		{title: "SIZE", maxWidth: 6, alignRight: true, minTableWidth: allCallColumnsWidth},
	}
}

func (l *callList) cells(c record.Call) []string {
	home, now := l.host.state.Host.UserHome, l.host.loop.now
	return []string{
		faint.render(onlyIf(l.source.audit, c.Time.Local().Format("01-02 ")) + clock(c.Time)),
		l.headlines.of[c].draw(unbounded),
		outcomeCell(c, now),
		took(c, now),
		onlyIf(c.Project != "", shorten(label(filepath.Base(fromHome(c.Project, home))), maxProjectWidth)),
		label(c.Client),
		shorten(label(record.ServerBeside(c.Client, c.Server)), maxServerWidth),
		faint.render(label(c.Session)),
		faint.render(label(c.Verdict)),
		byteSize(c.RequestSize + c.ReplySize),
	}
}

// outcomeCell says how a call ended and what it changed, or how long it has waited.
func outcomeCell(c record.Call, now time.Time) string {
	switch changed := yellow.render(c.Changed.String()); {
	case c.Outcome == record.Waiting:
		return outcome(c.Outcome) + " " + yellow.render(age(now.Sub(c.Time)))
	case changed == "":
		return outcome(c.Outcome)
	case c.Outcome == record.OK:
		return green.render("✓ ") + changed
	default:
		return outcome(c.Outcome) + ", " + changed
	}
}

func (l *callList) keys() []handler {
	var first, last []handler
	if at := l.cursor(); at >= 0 {
		call := l.rows[at]
		first = append([]handler{on(keyOpen, func() { l.actions.open(call) })}, l.actions.keys(call)...)
		last = withoutHints(l.export.keys("call.json", func() string { return asJSON(call) })...)
	} else if l.showsGuide() {
		first = append(l.guide.keys(), on(keyCopy, func() { l.export.copy(l.guide.clientEntry()) }))
	}
	toggle := func(option *bool) func() {
		return func() {
			*option = !*option
			l.anchor = following
		}
	}
	return slices.Concat(
		first,
		l.nav.filterKeys(l.source.query, "server:files status:error slower:500ms words", l.setFilter),
		[]handler{
			on(keyHistory, toggle(&l.source.audit)).withHint(onlyIf(l.source.audit, "this run")),
			on(keyFrames, toggle(&l.source.frames)).withHint(onlyIf(l.source.frames, "calls only")),
		},
		moveKeys(l.height-1, func(by int) { l.moveTo(l.cursor() + by) }),
		last,
	)
}

func callName(c record.Call) string { return ifElse(c.Tool != "", c.Tool, c.Method) }

func changedFiles(c record.Call) bool { return c.Changed != record.ChangeCount{} }

func inFlight(c record.Call) bool { return c.Outcome == record.Waiting || c.Outcome == record.Running }

// took returns how long a call has worked, without the time for which it waited for a person. It is empty for one that did not run.
func took(c record.Call, now time.Time) string {
	switch c.Outcome {
	case record.Running:
		return accent.render(age(now.Sub(c.Time) - c.Waited))
	case record.Waiting, record.Denied, record.Refused, record.Deferred:
		return ""
	}
	return ifElse(c.Duration >= time.Second, yellow, plain).render(elapsed(c.Duration))
}

func outcome(o record.Outcome) string {
	name := label(o)
	switch o {
	case record.OK:
		return green.render("✓ " + name)
	case record.Running:
		return accent.render("▸ " + name)
	case record.Waiting, record.Deferred, record.Withheld:
		return yellow.render("◆ " + name)
	case record.Invalid:
		return yellow.render("! " + name)
	case record.Error:
		return red.render("✗ " + name)
	case record.Denied, record.Refused:
		return magenta.render("⊘ " + name)
	}
	return faint.render("○ " + name)
}

// argumentSummary shows a JSON object, which may have been cut short, in one row. If its first value is a string, that has no name.
func argumentSummary(arguments string) string {
	var parts []string
	gjson.Parse(head(arguments, 600)).ForEach(func(key, value gjson.Result) bool {
		named := key.Str != "" && (len(parts) > 0 || value.Type != gjson.String)
		parts = append(parts, onlyIf(named, key.Str+"=")+ifElse(value.Type == gjson.String, value.Str, value.Raw))
		return true
	})
	return label(strings.ReplaceAll(strings.Join(parts, " "), "\n", "↵"))
}
