package tui

import (
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// A serverList is the servers pane.
type serverList struct {
	list[operator.Server]
	host    *hostClient
	nav     *navigator
	actions *serverActions
	guide   *setupGuide
}

func stateStyle(state operator.ServerState) (sign string, st style) {
	switch state {
	case operator.Ready:
		return "●", green
	case operator.Failed:
		return "✗", red
	case operator.Stopped, operator.Disabled:
		return "○", faint
	}
	return "◐", yellow
}

// serverLines returns a server's row, and under it the reason why it is not ready or else its first problem.
func serverLines(server operator.Server, width int) []string {
	lines := []string{serverRow(server, width)}
	addNote := func(note string, st style, maxLines int) {
		wrapped := indent("  ", wrap(st.render(label(note)), width-2))
		if len(wrapped) > maxLines {
			wrapped[maxLines-1] = clip(wrapped[maxLines-1]+faint.render("…"), width)
		}
		lines = append(lines, wrapped[:min(len(wrapped), maxLines)]...)
	}
	if server.State != operator.Ready && server.Reason != "" {
		_, st := stateStyle(server.State)
		addNote(server.Reason, st, 2)
		if n := len(server.LastStderr); n > 0 {
			lines = append(lines, clip("  "+faint.render("│ ")+logText(head(server.LastStderr[n-1], 512)), width))
		}
	} else if len(server.Problems) > 0 && !wasDenied(server) {
		addNote("! "+server.Problems[0], yellow, 1)
	}
	if wasDenied(server) {
		addNote("! "+denialSummary(server.Sandbox.Denied), yellow, 1)
	}
	return lines
}

func serverRow(server operator.Server, width int) string {
	sign, st := stateStyle(server.State)
	state := st.render(label(server.State))
	tools := text.Plural(server.Tools, "tool")
	wide := width >= 72
	nameWidth := ifElse(wide, min(width-56, 28), width-cells(state)-1)
	mark := onlyIf(server.Sandbox != nil, green.render(" ▣"))
	name := st.render(sign) + " " + shorten(label(server.Name), nameWidth-2-cells(mark)) + mark
	if !wide {
		showTools := server.State == operator.Ready && cells(name+tools) < nameWidth
		return spread(name, onlyIf(showTools, faint.render(tools)+" ")+state, width)
	}
	kind := ifElse(server.Sandbox != nil, "sandboxed", label(server.Kind))
	counts := faint.render(fmt.Sprintf(" %-10s %9s %12s ", kind, tools, text.Plural(server.Calls, "call")))
	errors := ifElse(server.Errors > 0, red, faint).render(fmt.Sprintf("%10s", text.Plural(server.Errors, "error")))
	return fit(name, nameWidth) + " " + fit(state, 10) + counts + errors
}

func (l *serverList) update(a area) {
	l.set(l.host.state.Servers, func(s operator.Server) []string { return []string{s.Name, string(s.Kind), string(s.State)} })
	l.scrollMultiline(a.rows(), func(s operator.Server) []string { return serverLines(s, a.inside()) })
}

func (l *serverList) draw(a area) []string {
	rows := l.drawMultiline(a, func(s operator.Server) []string { return serverLines(s, a.inside()) })
	return l.drawBox(a, box{title: serversPane.title()}, rows, "No servers.")
}

func (l *serverList) keys() (handlers []handler) {
	if server, ok := l.selected(); ok {
		open := func() { l.nav.open(newServerPage(l.host, l.nav, l.actions, server)) }
		handlers = append([]handler{on(keyOpen, open)}, l.actions.keys(server)...)
	}
	return slices.Concat(handlers, l.list.keys(l.nav), l.guide.keys())
}
