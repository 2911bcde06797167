package tui

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// serverActions are what the operator can do with a server and its tools, from the servers pane or a server's page.
type serverActions struct {
	host      *hostClient
	nav       *navigator
	export    *exporter
	calls     *callActions
	showLog   func(server string)
	showCalls func(key, name string)
	// directory is the console's own, where the relative paths that the operator types start.
	directory string
	// lastEdit is closed when the host has answered the latest edit.
	lastEdit chan struct{}
	// added names a new server, until the servers pane has selected it.
	added string
}

func (s *serverActions) keys(server operator.Server) []handler {
	name := server.Name
	restart := func() { s.host.do(operator.Command{Action: operator.RestartServer, Server: name}, "Restarting "+name) }
	stop := func() { s.host.do(operator.Command{Action: operator.StopServer, Server: name}, "Stopped "+name) }
	controllable := server.Kind != operator.ShellServer && server.State != operator.Disabled
	down := server.State == operator.Stopped || server.State == operator.Failed
	return slices.Concat(
		when(controllable, on(keyRestart, s.nav.confirmIfBusy(server, "Restart", restart)).withHint(onlyIf(down, "start"))),
		when(controllable && !down, on(keyStop, s.nav.confirmIfBusy(server, "Stop", stop))),
		s.editKeys(server),
		when(server.Kind == operator.StdioServer || server.Kind == operator.PowerShellServer, s.sandboxKey(server)),
		[]handler{
			on(keyLog, func() { s.showLog(name) }),
			on(keyTraffic, func() { s.showCalls("server", name) }),
		},
	)
}

// confirmIfBusy returns act, or a function that asks first if the server has calls in flight.
func (n *navigator) confirmIfBusy(server operator.Server, verb string, act func()) func() {
	if server.InFlight == 0 {
		return act
	}
	return func() {
		n.confirm(verb, server.Name+" has "+text.Plural(server.InFlight, "call")+" in flight, which will fail.", act)
	}
}

func (s *serverActions) toolKeys(server string, tool operator.Entry) []handler {
	return append(
		when(tool.Change != "", acceptKey(s.host, s.nav, server, tool.Name, tool.Change)),
		on(keyCall, func() { s.nav.open(newForm(s.calls, server, tool)) }),
		on(keyEdit, func() { newForm(s.calls, server, tool).editAsJSON() }))
}

// savedRules describes the saved rules that answer for a tool.
func (s *serverActions) savedRules(tool operator.Entry) (words []string) {
	for _, rule := range tool.SavedRules(s.host.state.Rules) {
		need := strings.ReplaceAll(rule.Need.String(), tool.Exposed, "it")
		words = append(words, tool.GateWords([]approvals.Grant{rule})+onlyIf(!rule.Deny, ": "+need))
	}
	return words
}

// openEntry opens the page of a tool, a resource or a prompt, on which the given keys apply.
func (s *serverActions) openEntry(entry operator.Entry, handlers []handler) {
	p := &page{
		box:      box{title: label(entry.Name)},
		export:   s.export,
		content:  string(entry.Definition),
		fileName: "definition.json",
		ownKeys:  func() []handler { return handlers },
	}
	tree := parseJSON(p.content)
	if tree != nil {
		p.trees = []*node{tree}
	}
	p.build = func(width int) []row { return entryRows(entry, s.savedRules(entry), tree, width) }
	s.nav.open(p)
}

// acceptKey returns the key that accepts a tool's changed definition. It also closes
// the page that shows the change, if it is pressed there, because that page is then out of date.
func acceptKey(host *hostClient, nav *navigator, server, tool, change string) handler {
	return on(keyAccept, func() {
		shown, showsChange := nav.top().(*page)
		host.send(operator.Command{Action: operator.AcceptTool, Server: server, Tool: tool, Change: change}, func(_ string, err error) {
			if err != nil {
				return
			}
			if showsChange {
				nav.close(shown)
			}
			host.loop.showSuccess("Accepted the change to " + tool)
		})
	})
}
