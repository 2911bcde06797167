package tui

import (
	"cmp"
	"maps"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A grantList is the grants pane. It lists the sessions' grants and the saved rules by project, then the muted patterns, and revokes them.
type grantList struct {
	list[grantRow]
	host *hostClient
	nav  *navigator
	// session, if it is set, leaves out the muted patterns, the grants of other sessions and the rules of other projects.
	session string
}

type grantRow struct {
	// group is the title of the row's project. startsGroup is true in the first of its rows that the filter leaves.
	project, group string
	startsGroup    bool
	// term is "session", "always", "never" or "muted", and is drawn in style.
	term        string
	style       style
	description string
	// holder is the client that has a session's grant, and history says where a grant came from.
	holder, history string
	revoke          operator.Command
}

const mutedGroup = "Muted alerts"

// newGrantRow makes the row of a grant that applies to the sessions of a project.
func (l *grantList) newGrantRow(grant approvals.Grant, project string) grantRow {
	home := l.host.state.Host.UserHome
	return grantRow{
		project:     project,
		group:       record.ProjectTitle(project, home),
		description: record.RightWords(grant.Need, project, home) + onlyIf(grant.Need.Why != "", " ("+grant.Need.Why+")"),
		revoke:      operator.Command{Action: operator.Revoke, ID: grant.ID},
	}
}

func (l *grantList) allRows() (rows []grantRow) {
	state := &l.host.state
	rules := approvals.Rules(state.Rules)
	for _, s := range state.Sessions {
		if l.session == s.ID {
			rules = rules.For(s.Project)
		} else if l.session != "" {
			continue
		}
		for _, grant := range s.Grants {
			row := l.newGrantRow(grant, cmp.Or(s.Project, approvals.NoProject))
			row.term, row.style = "session", accent
			row.holder = onlyIf(l.session == "", s.Client)
			row.history = "granted at " + clock(grant.Granted) + " to " + cmp.Or(s.Client, "a client") + ", session " + s.ID
			rows = append(rows, row)
		}
	}
	for _, rule := range rules {
		row := l.newGrantRow(rule, rule.Project)
		row.term, row.style = ifElse(rule.Deny, "never", "always"), ifElse(rule.Deny, red, magenta)
		used := ifElse(rule.LastUsed.IsZero(), "not used yet", "last used "+dateAndTime(rule.LastUsed))
		row.history = used + onlyIf(rule.Origin != "", " · saved for "+rule.Origin)
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b grantRow) int { return record.CompareProjects(a.project, b.project) })
	if l.session != "" {
		return rows
	}
	for _, server := range slices.Sorted(maps.Keys(state.Muted)) {
		for _, pattern := range state.Muted[server] {
			unmute := operator.Command{Action: operator.Unmute, Server: server, Pattern: pattern}
			rows = append(rows, grantRow{group: mutedGroup, term: "muted", style: faint, description: pattern + " on " + server, revoke: unmute})
		}
	}
	return rows
}

// lines returns a row's lines, after the title of its group if it starts one. A wide pane has its history beside it.
func (g grantRow) lines(width int) []string {
	const (
		termWidth    = len("session ")
		historyWidth = 110
	)
	words := safe(g.description) + onlyIf(g.holder != "", faint.render(", for "+label(g.holder)))
	lines := wrapHanging(" "+fit(g.style.render(g.term), termWidth), spaces(1+termWidth), words, ifElse(width < historyWidth, width, width/2))
	if width >= historyWidth {
		lines[0] = clip(fit(lines[0], width/2+2)+faint.render(label(g.history)), width)
	}
	if g.startsGroup {
		return append([]string{bold.render(shorten(label(g.group), width))}, lines...)
	}
	return lines
}

func (l *grantList) update(a area) {
	l.set(l.allRows(), func(g grantRow) []string {
		return []string{g.revoke.ID + g.description, g.term, g.group, g.holder, g.history}
	})
	for at := range l.items {
		l.items[at].startsGroup = at == 0 || l.items[at].group != l.items[at-1].group
	}
	l.scrollMultiline(a.rows(), func(g grantRow) []string { return g.lines(a.inside()) })
}

func (l *grantList) draw(a area) []string {
	var rows []string
	for n, g := range l.visible() {
		for i, line := range g.lines(a.inside()) {
			rows = append(rows, a.row(line, l.top+n == l.cursor && i == ifElse(g.startsGroup, 1, 0)))
		}
	}
	b := box{title: ifElse(l.session == "", grantsPane.title(), "Grants")}
	if g, ok := l.selected(); ok {
		// The title of the first row's group may have scrolled away.
		b.status = onlyIf(!l.items[l.top].startsGroup, shorten(label(l.items[l.top].group), a.inside()/2))
		b.foot = onlyIf(a.focused, faint.render(clip(label(g.history), a.inside()-14)))
	}
	return l.drawBox(a, b, rows, "No grants or saved rules.")
}

func (l *grantList) keys() (handlers []handler) {
	if g, ok := l.selected(); ok {
		muted := g.revoke.Action == operator.Unmute
		revoke := func() {
			l.host.do(g.revoke, ifElse(muted, "Unmuted ", "Revoked: ")+onlyIf(g.term == "never", "never ")+g.description)
		}
		handlers = []handler{on(keyRevoke, revoke).withHint(onlyIf(muted, "unmute"))}
	}
	return append(handlers, l.list.keys(l.nav)...)
}
