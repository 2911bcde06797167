package tui

import (
	"cmp"
	"slices"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// A changedSessionList lists the sessions that changed files, by day and then by project.
type changedSessionList struct {
	list[record.ChangedSession]
	actions *changeActions
	fetcher fetcher
	loaded  bool
	// filter is the query that the host applies.
	filter string
}

func sessionKey(s record.ChangedSession) string { return s.Session + " " + s.Project }

func (l *changedSessionList) load(query string, filter record.Filter) {
	host := l.actions.host
	l.filter = query
	l.fetcher.refresh(host, query, func() (callback, error) {
		sessions, err := host.api.ChangedSessions(filter)
		sessions = byDayAndProject(sessions)
		return func() {
			l.loaded = true
			l.pinned = true
			l.set(sessions, func(s record.ChangedSession) []string { return []string{sessionKey(s)} })
		}, err
	})
}

// byDayAndProject takes sessions that are ordered latest first, and brings together those of one project within each day.
func byDayAndProject(sessions []record.ChangedSession) []record.ChangedSession {
	group := func(s record.ChangedSession) string { return s.Last.Local().Format(time.DateOnly) + s.Project }
	firstOfGroup := map[string]int{}
	for at, s := range slices.Backward(sessions) {
		firstOfGroup[group(s)] = at
	}
	return slices.SortedStableFunc(slices.Values(sessions), func(a, b record.ChangedSession) int {
		return cmp.Compare(firstOfGroup[group(a)], firstOfGroup[group(b)])
	})
}

func (l *changedSessionList) size() int { return len(l.items) }

func (l *changedSessionList) update(a area) { l.scroll(a.rows()) }

func (l *changedSessionList) draw(a area) []string {
	b := box{title: "7 Changes", status: filterStatus(l.filter), foot: position(l.cursor, l.shown, len(l.items))}
	switch {
	case l.fetcher.err != nil:
		return b.draw(a, errorRows(l.fetcher.err, a))
	case !l.loaded:
		return b.draw(a, placeholder("Loading…", a))
	case len(l.items) == 0 && l.filter != "":
		return b.draw(a, placeholder("No change matches the filter.", a))
	case len(l.items) == 0:
		return b.draw(a, placeholder("No changes are recorded. When a call changes files, you can see them here and undo it.", a))
	}
	const allColumnsWidth = 70
	host := l.actions.host
	projectWidth := clamp(a.inside()-56, maxProjectWidth, 40)
	columns := []column{
		{maxWidth: maxDayWidth},
		{maxWidth: projectWidth},
		{maxWidth: 5},
		{maxWidth: 3},
		{maxWidth: 14},
		{maxWidth: 8, minTableWidth: allColumnsWidth},
		{},
	}
	var rows [][]string
	var lastDay, lastProject string
	for _, s := range l.visible() {
		day := dayName(s.Last, host.loop.now)
		project := cmp.Or(projectName(s.Project, host.state.Host.UserHome, projectWidth), "no project")
		rows = append(rows, []string{
			bold.render(onlyIf(day != lastDay, day)),
			accent.render(onlyIf(day != lastDay || s.Project != lastProject, project)),
			faint.render(s.Last.Local().Format("15:04")),
			newMark(l.actions.away.sessions[sessionKey(s)]),
			label(s.Client),
			faint.render(label(s.Session)),
			text.Plural(s.Calls, "call") + onlyIf(s.Files > 0 && a.inside() >= allColumnsWidth, ", "+text.Plural(s.Files, "file")),
		})
		lastDay, lastProject = day, s.Project
	}
	return b.draw(a, drawChoices(a, columns, rows, l.cursor-l.top))
}

func (l *changedSessionList) keys() []handler {
	s, ok := l.selected()
	undo := l.actions.undoKey(sessionScope(s.Session, s.Project)).withHint("undo the session")
	return append(when(ok && s.Session != "", undo), moveKeys(l.shown, l.move)...)
}

func newMark(isNew bool) string { return onlyIf(isNew, yellow.bold().render("new")) }
