package tui

import (
	"maps"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// A grantList is the grants pane. It lists the sessions' grants, the saved rules and the muted patterns, and revokes them.
type grantList struct {
	list[grantRow]
	host *hostClient
	nav  *navigator
	// session, if it is set, leaves out the muted patterns and the grants of other sessions.
	session string
}

type grantRow struct {
	// holder is a session's id, "always" or "muted", and is drawn in style.
	holder      string
	style       style
	description string
	revoke      operator.Command
}

func (l *grantList) allRows() (rows []grantRow) {
	state := &l.host.state
	add := func(holder string, st style, grants []approvals.Grant) {
		for _, grant := range grants {
			description := grant.Need.String() + onlyIf(grant.Need.Why != "", " ("+grant.Need.Why+")")
			rows = append(rows, grantRow{holder, st, description, operator.Command{Action: operator.Revoke, ID: grant.ID}})
		}
	}
	for _, s := range state.Sessions {
		if l.session == "" || l.session == s.ID {
			add(s.ID, accent, s.Grants)
		}
	}
	add("always", magenta, state.Rules)
	if l.session != "" {
		return rows
	}
	for _, server := range slices.Sorted(maps.Keys(state.Muted)) {
		for _, pattern := range state.Muted[server] {
			unmute := operator.Command{Action: operator.Unmute, Server: server, Pattern: pattern}
			rows = append(rows, grantRow{"muted", faint, pattern + " on " + server, unmute})
		}
	}
	return rows
}

func (g grantRow) lines(width int) []string {
	holder := g.style.render(label(g.holder))
	if width < 60 {
		return wrapHanging("", "  ", holder+" "+safe(g.description), width-1)
	}
	return wrapHanging(fit(holder, titleWidth), spaces(titleWidth), safe(g.description), width)
}

func (l *grantList) update(a area) {
	l.set(l.allRows(), func(g grantRow) []string { return []string{g.revoke.ID + g.description, g.holder} })
	l.scrollMultiline(a.rows(), func(g grantRow) []string { return g.lines(a.inside()) })
}

func (l *grantList) draw(a area) []string {
	rows := l.drawMultiline(a, func(g grantRow) []string { return g.lines(a.inside()) })
	return l.drawBox(a, box{title: ifElse(l.session == "", grantsPane.title(), "Grants")}, rows, "No grants or saved rules.")
}

func (l *grantList) keys() (handlers []handler) {
	if g, ok := l.selected(); ok {
		muted := g.revoke.Action == operator.Unmute
		revoke := func() { l.host.do(g.revoke, ifElse(muted, "Unmuted ", "Revoked: ")+g.description) }
		handlers = []handler{on(keyRevoke, revoke).withHint(onlyIf(muted, "unmute"))}
	}
	return append(handlers, l.list.keys(l.nav)...)
}
