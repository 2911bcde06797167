package tui

import (
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
)

type serverList struct {
	list[operator.Server]
	m *model
}

func stateInk(state operator.ServerState) (sign string, style ink) {
	switch state {
	case operator.Ready:
		return "●", green
	case operator.Failed:
		return "✗", red
	case operator.Stopped:
		return "○", faint
	}
	return "◐", yellow
}

func serverLines(server operator.Server, width int) []string {
	sign, style := stateInk(server.State)
	state, tools := style.on(label(string(server.State))), count(server.Tools, "tool")
	room := pick(width >= 72, min(width-56, 28), width-cells(state)-1)
	name := style.on(sign) + " " + shorten(label(server.Name), room-2)
	lines := []string{spread(name, only(server.State == operator.Ready && cells(name+tools) < room, faint.on(tools)+" ")+state, width)}
	if width >= 72 {
		lines[0] = fit(name, room) + " " + fit(state, 10) + faint.on(fmt.Sprintf(" %-10s %9s %12s ", label(string(server.Kind)), tools, count(server.Calls, "call"))) +
			pick(server.Errors > 0, red, faint).on(fmt.Sprintf("%10s", count(server.Errors, "error")))
	}
	note := func(words string, style ink, most int) {
		wrapped := indent("  ", wrap(style.on(label(words)), width-2))
		if len(wrapped) > most {
			wrapped[most-1] = clip(wrapped[most-1]+faint.on("…"), width)
		}
		lines = append(lines, wrapped[:min(len(wrapped), most)]...)
	}
	if server.State != operator.Ready && server.Reason != "" {
		note(server.Reason, style, 2)
		if n := len(server.LastStderr); n > 0 {
			lines = append(lines, clip("  "+faint.on("│ ")+logText(head(server.LastStderr[n-1], 512)), width))
		}
	} else if len(server.Problems) > 0 {
		note("! "+server.Problems[0], yellow, 1)
	}
	return lines
}

// serversHeight is what the pane needs to show every server, up to a screenful.
func (m *model) serversHeight(width int) int {
	height := 2
	for _, server := range m.state.Servers[:min(len(m.state.Servers), m.height)] {
		height += len(serverLines(server, width-4))
	}
	return max(height, leastBox)
}

func (l *serverList) draw(a area) []string {
	l.set(l.m.state.Servers, func(s operator.Server) []string { return []string{s.Name, string(s.Kind), string(s.State)} })
	rows := l.rows(l.m, a, func(s operator.Server) []string { return serverLines(s, a.inside()) })
	return l.frame(a, box{title: paneTitle(serversPane)}, rows, "No servers.")
}

func (l *serverList) keys() (handlers []handler) {
	if server, ok := l.selected(); ok {
		handlers = append([]handler{on(keyOpen, func() { l.m.open(newServerPage(l.m, server)) })}, l.m.serverKeys(server)...)
	}
	return slices.Concat(handlers, l.list.keys(l.m), l.m.setupKeys())
}

func (m *model) serverKeys(server operator.Server) []handler {
	name := server.Name
	restart := func() { m.do(operator.Command{Action: operator.RestartServer, Server: name}, "Restarting "+name) }
	stop := func() { m.do(operator.Command{Action: operator.StopServer, Server: name}, "Stopped "+name) }
	careful := func(verb string, act func()) func() {
		if server.InFlight == 0 {
			return act
		}
		return func() {
			m.confirm(verb, name+" has "+count(server.InFlight, "call")+" in flight, which will fail.", act)
		}
	}
	down := server.State == operator.Stopped || server.State == operator.Failed
	return slices.Concat(
		when(server.Kind != shellKind, on(keyRestart, careful("Restart", restart)).saying(only(down, "start"))),
		when(server.Kind != shellKind && !down, on(keyStop, careful("Stop", stop))),
		[]handler{
			on(keyLog, func() { m.logs.choose(name); m.show(logsPane) }),
			on(keyTraffic, func() { m.showCalls("server", name) }),
		},
	)
}
