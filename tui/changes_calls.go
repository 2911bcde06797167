package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// fetchStep is how many rows a list of the Changes view fetches beyond its cursor, at least.
const fetchStep = 200

// A changeSetList lists calls that changed files, latest first. It fetches older ones as the cursor nears them.
type changeSetList struct {
	list[record.ChangeSet]
	actions *changeActions
	fetcher fetcher
	loaded  bool

	source  changeSetSource
	filter  record.Filter
	session record.ChangedSession
	// toEnd is true while the cursor waits for the oldest call to be fetched.
	toEnd bool
}

// A changeSetSource says which calls are listed: either one call, or those of a session that match a query.
type changeSetSource struct {
	call           record.ID
	session, query string
}

func (l *changeSetList) showSession(session record.ChangedSession, query string, filter record.Filter) {
	if source := (changeSetSource{session: sessionKey(session), query: query}); source != l.source {
		*l = changeSetList{actions: l.actions, fetcher: l.fetcher, source: source}
		l.fetcher.forget()
	}
	l.session = session
	l.filter = filter
	l.filter.Session = session.Session
	l.filter.Project = session.Project
}

func (l *changeSetList) load() {
	host := l.actions.host
	source := l.source
	query := operator.ChangeQuery{Filter: l.filter, Call: source.call, Limit: ifElse(l.toEnd, 0, (l.cursor/fetchStep+2)*fetchStep)}
	l.fetcher.refresh(host, [2]any{source, query.Limit}, func() (callback, error) {
		calls, err := host.api.ChangeSets(query)
		slices.Reverse(calls)
		return func() {
			if l.source != source {
				return
			}
			l.loaded = true
			l.set(calls, func(c record.ChangeSet) []string { return []string{fmt.Sprint(c.Call)} })
			if l.toEnd && query.Limit == 0 {
				l.move(unbounded)
				l.toEnd = false
			}
		}, err
	})
}

func (l *changeSetList) size() int { return max(len(l.items), l.session.Calls) }

func (l *changeSetList) update(a area) { l.scroll(a.rows()) }

func (l *changeSetList) draw(a area) []string {
	b := box{title: "Call"}
	if l.source.call == 0 {
		b = box{title: "Calls", status: dotted(filterStatus(l.source.query), label(l.session.Client), faint.render(label(l.session.Session)))}
	}
	switch {
	case l.fetcher.err != nil:
		return b.draw(a, errorRows(l.fetcher.err, a))
	case len(l.items) == 0:
		return b.draw(a, placeholder(ifElse(l.loaded, "No changes are recorded.", "Loading…"), a))
	}
	host := l.actions.host
	selected := l.items[l.cursor]
	if l.source.call != 0 {
		b.status = dotted(label(selected.Client), projectPath(selected.Project, host.state.Host.UserHome))
	}
	_, sentence := changeSetState(selected)
	b.foot = dotted(sentence, position(l.cursor, l.shown, l.size()))
	shrink := func(row, width int) string { return changeSetLine(l.visible()[row], width) }
	columns := []column{{maxWidth: maxDayWidth, minTableWidth: 50}, {maxWidth: 8}, {maxWidth: 3}, {maxWidth: 18}, {shrink: shrink}}
	var rows [][]string
	var lastDay string
	for _, c := range l.visible() {
		day := dayName(c.Time, host.loop.now)
		rows = append(rows, []string{
			bold.render(onlyIf(day != lastDay, day)),
			faint.render(clock(c.Time)),
			newMark(l.actions.away.includes(c.Time)),
			c.Count.String(),
			changeSetLine(c, unbounded),
		})
		lastDay = day
	}
	return b.draw(a, drawChoices(a, columns, rows, l.cursor-l.top))
}

// changeSetLine shows a call's marks and its command in width cells. The command is cut in the middle.
func changeSetLine(c record.ChangeSet, width int) string {
	marks, _ := changeSetState(c)
	return marks + ifElse(c.Undone, faint, plain).render(shorten(summaryLine(c), max(width-cells(marks), 2)))
}

func summaryLine(c record.ChangeSet) string {
	return label(strings.ReplaceAll(head(c.Summary, 512), "\n", "↵"))
}

// changeSetState returns a mark for each thing that is unusual about a call, and a sentence that explains the first of them.
func changeSetState(c record.ChangeSet) (marks, sentence string) {
	add := func(applies bool, st style, mark, explanation string) {
		if applies {
			marks += st.render("["+mark+"]") + " "
			sentence = ifElse(sentence == "", st.render(explanation), sentence)
		}
	}
	add(c.Undone, green, "undone", "All of this has been undone")
	add(c.Running, accent, "running", "It is still running, and may change more")
	add(c.Unsure, yellow, "unsure", "Somebody else may have made some of these changes")
	byConsole := c.IsUndo && c.Session == record.GuardSession
	add(byConsole, magenta, "guard", "The console took this back, because the file later runs without asking")
	add(c.IsUndo && !byConsole, magenta, "undo", "You made these changes with an undo")
	return marks, sentence
}

func (l *changeSetList) keys() []handler {
	move := func(by int) {
		l.move(by)
		l.toEnd = by == unbounded && len(l.items) < l.size()
	}
	c, ok := l.selected()
	return append(when(ok, l.actions.undoKey(callScopes(c.Call, c.Session)...)), moveKeys(l.shown, move)...)
}

// pathWord returns a word of the filter that a call can have matched only by one of its paths, or else "".
func pathWord(filter record.Filter, c record.ChangeSet) string {
	for _, word := range filter.Words {
		if !record.ContainsFold(fmt.Sprintln(c.Client, c.Tool, c.Summary, c.Call), word) {
			return word
		}
	}
	return ""
}
