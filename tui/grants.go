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
	// session, if it is set, leaves out the muted patterns, the grants of other sessions and the rules of other projects.
	session string
}

type grantRow struct {
	// holder is a session's id, "always", "never" or "muted", and is drawn in style.
	holder      string
	style       style
	description string
	revoke      operator.Command
	// rule is nil unless the row is a saved rule.
	rule *approvals.Grant
}

func newGrantRow(holder string, st style, grant approvals.Grant) grantRow {
	description := grant.Need.String() + onlyIf(grant.Need.Why != "", " ("+grant.Need.Why+")")
	return grantRow{holder: holder, style: st, description: description, revoke: operator.Command{Action: operator.Revoke, ID: grant.ID}}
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
			rows = append(rows, newGrantRow(s.ID, accent, grant))
		}
	}
	for _, rule := range rules {
		row := newGrantRow(ifElse(rule.Deny, "never", "always"), ifElse(rule.Deny, red, magenta), rule)
		row.rule = &rule
		rows = append(rows, row)
	}
	if l.session != "" {
		return rows
	}
	for _, server := range slices.Sorted(maps.Keys(state.Muted)) {
		for _, pattern := range state.Muted[server] {
			unmute := operator.Command{Action: operator.Unmute, Server: server, Pattern: pattern}
			rows = append(rows, grantRow{holder: "muted", style: faint, description: pattern + " on " + server, revoke: unmute})
		}
	}
	return rows
}

// lines returns a row's lines. Under a saved rule it says whose sessions the rule applies to and, if there is room, its history.
func (l *grantList) lines(g grantRow, width int) []string {
	holder := g.style.render(label(g.holder))
	if width < 60 {
		lines := wrapHanging("", "  ", holder+" "+safe(g.description), width-1)
		if g.rule != nil {
			lines = append(lines, "  "+l.ruleProject(g.rule, width-6))
		}
		return lines
	}
	lines := wrapHanging(fit(holder, titleWidth), spaces(titleWidth), safe(g.description), width)
	if g.rule != nil {
		used := ifElse(g.rule.LastUsed.IsZero(), "not used yet", "last used "+dateAndTime(g.rule.LastUsed))
		origin := onlyIf(g.rule.Origin != "", faint.render("saved for "+label(g.rule.Origin)))
		lines = append(lines, fact("", dotted(l.ruleProject(g.rule, width/2), faint.render(used), origin), width)...)
	}
	return lines
}

func (l *grantList) ruleProject(rule *approvals.Grant, width int) string {
	switch rule.Project {
	case "":
		return yellow.render("for every project")
	case approvals.NoProject:
		return faint.render("for sessions with no project")
	}
	return faint.render("for ") + accent.render(projectName(rule.Project, l.host.state.Host.UserHome, width))
}

func (l *grantList) update(a area) {
	l.set(l.allRows(), func(g grantRow) []string {
		fields := []string{g.revoke.ID + g.description, g.holder}
		if g.rule != nil {
			fields = append(fields, g.rule.Project, g.rule.Origin)
		}
		return fields
	})
	l.scrollMultiline(a.rows(), func(g grantRow) []string { return l.lines(g, a.inside()) })
}

func (l *grantList) draw(a area) []string {
	rows := l.drawMultiline(a, func(g grantRow) []string { return l.lines(g, a.inside()) })
	return l.drawBox(a, box{title: ifElse(l.session == "", grantsPane.title(), "Grants")}, rows, "No grants or saved rules.")
}

func (l *grantList) keys() (handlers []handler) {
	if g, ok := l.selected(); ok {
		muted := g.revoke.Action == operator.Unmute
		revoke := func() {
			l.host.do(g.revoke, ifElse(muted, "Unmuted ", "Revoked: ")+onlyIf(g.rule != nil && g.rule.Deny, "never ")+g.description)
		}
		handlers = []handler{on(keyRevoke, revoke).withHint(onlyIf(muted, "unmute"))}
	}
	return append(handlers, l.list.keys(l.nav)...)
}
