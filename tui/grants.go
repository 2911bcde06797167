package tui

import (
	"maps"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// A grantList shows all that the operator has allowed or silenced, and takes it back.
type grantList struct {
	list[concession]
	m *model
	// session, if set, leaves out everyone else's grants.
	session string
}

type concession struct {
	holder, words string
	style         ink
	undo          operator.Command
}

func (l *grantList) concessions() (all []concession) {
	state := &l.m.state
	add := func(holder string, style ink, grants []approvals.Grant) {
		for _, grant := range grants {
			words := grant.Need.String() + only(grant.Need.Why != "", " ("+grant.Need.Why+")")
			all = append(all, concession{holder, words, style, operator.Command{Action: operator.Revoke, ID: grant.ID}})
		}
	}
	for _, s := range state.Sessions {
		if l.session == "" || l.session == s.ID {
			add(s.ID, accent, s.Grants)
		}
	}
	add("always", magenta, state.Rules)
	for _, server := range slices.Sorted(maps.Keys(state.Muted)) {
		for _, pattern := range pick(l.session == "", state.Muted[server], nil) {
			all = append(all, concession{"muted", pattern + " on " + server, faint, operator.Command{Action: operator.Unmute, Server: server, Pattern: pattern}})
		}
	}
	return all
}

func (l *grantList) draw(a area) []string {
	l.set(l.concessions(), func(c concession) []string { return []string{c.undo.ID + c.words, c.holder} })
	rows := l.rows(l.m, a, func(c concession) []string {
		if a.inside() < 60 {
			return hang("", "  ", c.style.on(label(c.holder))+" "+safe(c.words), a.inside()-1)
		}
		return hang(fit(c.style.on(label(c.holder)), termWidth), spaces(termWidth), safe(c.words), a.inside())
	})
	return l.frame(a, box{title: pick(l.session == "", paneTitle(grantsPane), "Grants")}, rows, "No grants or saved rules.")
}

func (l *grantList) keys() (handlers []handler) {
	if c, ok := l.selected(); ok {
		muted := c.undo.Action == operator.Unmute
		handlers = []handler{on(keyRevoke, func() { l.m.do(c.undo, pick(muted, "Unmuted ", "Revoked: ")+c.words) }).saying(only(muted, "unmute"))}
	}
	return append(handlers, l.list.keys(l.m)...)
}
