package tui

import (
	"cmp"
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
func serverLines(server operator.Server, home string, width int) []string {
	lines := []string{serverRow(server, width)}
	addNote := func(note string, st style, maxLines int) {
		lines = append(lines, indent("  ", fitMessage(note, home, st, width-2, maxLines))...)
	}
	if server.State != operator.Ready && server.State != operator.Disabled && server.Reason != "" {
		_, st := stateStyle(server.State)
		addNote(cmp.Or(server.Crash, server.Reason), st, ifElse(server.Crash == "", 2, 3))
		if n := len(server.LastStderr); n > 0 && server.Crash == "" {
			lines = append(lines, clip("  "+faint.render("│ ")+logText(head(server.LastStderr[n-1], 512)), width))
		}
	} else if len(server.Problems) > 0 && !wasDenied(server) {
		const room = 140 // cells, which most problems fit in
		addNote("! "+server.Problems[0], yellow, min(1+room/width, 3))
	}
	if wasDenied(server) {
		addNote("! "+denialSummary(server.Sandbox.Denied), yellow, 1)
	}
	return append(lines, changedLines(server, width)...)
}

func serverRow(server operator.Server, width int) string {
	sign, st := stateStyle(server.State)
	state := st.render(label(server.State))
	tools := text.Plural(server.Tools, "tool")
	cost := onlyIf(server.Tokens > 0, tokenCount(server.Tokens))
	wide := width >= 72
	nameWidth := ifElse(wide, min(width-59, 28), width-cells(state)-1)
	mark := onlyIf(server.Sandbox != nil, green.render(" ▣"))
	name := st.render(sign) + " " + shorten(label(server.Name), nameWidth-2-cells(mark)) + mark
	if !wide {
		size := ""
		for _, words := range []string{cost, tools, dotted(tools, cost)} {
			if server.State == operator.Ready && words != "" && cells(name+words) < nameWidth {
				size = faint.render(words) + " "
			}
		}
		return spread(name, size+state, width)
	}
	kind := ifElse(server.Sandbox != nil, "sandboxed", label(server.Kind))
	counts := faint.render(fmt.Sprintf(" %-10s %9s %5s %10s ", kind, tools, cost, text.Plural(server.Calls, "call")))
	errors := ifElse(server.Errors > 0, red, faint).render(fmt.Sprintf("%9s", text.Plural(server.Errors, "error")))
	return fit(name, nameWidth) + " " + fit(state, 10) + counts + errors
}

// tokenCount writes an estimate of tokens with no more digits than it deserves.
func tokenCount(tokens int) string {
	switch {
	case tokens < 100:
		return fmt.Sprint("~", tokens)
	case tokens < 995:
		return fmt.Sprint("~", (tokens+5)/10*10)
	case tokens < 9950:
		return fmt.Sprintf("~%.1fk", float64(tokens)/1000)
	}
	return fmt.Sprint("~", (tokens+500)/1000, "k")
}

func (l *serverList) lines(server operator.Server, a area) []string {
	return serverLines(server, l.host.state.Host.UserHome, a.inside())
}

func (l *serverList) update(a area) {
	l.set(l.host.state.Servers, func(s operator.Server) []string { return []string{s.Name, string(s.Kind), string(s.State)} })
	if at := slices.IndexFunc(l.items, func(s operator.Server) bool { return s.Name == l.actions.added }); at >= 0 {
		l.move(at - l.cursor)
		l.actions.added = ""
	}
	l.scrollMultiline(a.rows(), func(s operator.Server) []string { return l.lines(s, a) })
}

func (l *serverList) draw(a area) []string {
	rows := l.drawMultiline(a, func(s operator.Server) []string { return l.lines(s, a) })
	total := 0
	for _, server := range l.host.state.Servers {
		total += server.Tokens
	}
	cost := onlyIf(total > 0, faint.render(tokenCount(total)+" tokens"+onlyIf(a.width >= 60, " of a model's context, estimated")))
	return l.drawBox(a, box{title: serversPane.title(), status: cost}, rows, "No servers.")
}

func (l *serverList) keys() (handlers []handler) {
	if server, ok := l.selected(); ok {
		open := func() { l.nav.open(newServerPage(l.host, l.nav, l.actions, server)) }
		handlers = append([]handler{on(keyOpen, open), l.actions.addKey()}, l.actions.keys(server)...)
	}
	return slices.Concat(handlers, l.list.keys(l.nav), l.guide.clientKeys(), when(handlers == nil, l.actions.addKey()))
}
