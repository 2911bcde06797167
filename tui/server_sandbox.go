package tui

// This file shows a server's sandbox, and lets the operator change it.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
)

// sandboxKey turns a server's sandbox on at once, or off after a confirmation. Either restarts the server.
func (s *serverActions) sandboxKey(server operator.Server) handler {
	name := server.Name
	if server.Sandbox == nil {
		return on(keySandbox, s.nav.confirmIfBusy(server, "Restart in a sandbox", func() {
			s.host.do(operator.Command{Action: operator.SandboxOn, Server: name}, "Saved sandbox = true; restarting "+name+" in its sandbox")
		}))
	}
	return on(keySandbox, func() {
		s.nav.confirm("Turn the sandbox off", name+" will restart with all your files and the whole network in its reach.", func() {
			s.host.do(operator.Command{Action: operator.SandboxOff, Server: name}, "Restarting "+name+" without a sandbox")
		})
	}).withHint("sandbox off")
}

func wasDenied(server operator.Server) bool {
	return server.Sandbox != nil && len(server.Sandbox.Denied) > 0
}

func denialSummary(denied []operator.Denial) string {
	return "was denied " + denied[len(denied)-1].Subject + onlyIf(len(denied) > 1, fmt.Sprint(" and ", len(denied)-1, " more"))
}

// sandboxFacts says whether a server is sandboxed, and with what.
func sandboxFacts(server operator.Server, home string, width int) []string {
	given := server.Sandbox
	if given == nil {
		off := yellow.render("off: it has all your files and the network") + faint.render("  "+keySandbox.short()+" turns it on")
		return fact("Sandbox", onlyIf(server.Kind == operator.StdioServer, off), width)
	}
	listed := func(items []string) string {
		const maxItems = 8
		var shown []string
		for _, item := range items[:min(len(items), maxItems)] {
			shown = append(shown, label(fromHome(item, home)))
		}
		return strings.Join(shown, ", ") + onlyIf(len(items) > maxItems, faint.render(fmt.Sprint(" and ", len(items)-maxItems, " more")))
	}
	registries := onlyIf(len(given.Registries) > 0, listed(given.Registries)+faint.render(" while it starts"))
	return slices.Concat(
		fact("Sandbox", green.render("▣ on")+faint.render(", with a private home, /tmp and caches"), width),
		fact("  Changes", cmp.Or(listed(given.Write), faint.render("none of your files")), width),
		fact("  Reads", listed(given.Read), width),
		fact("  Connects", cmp.Or(dotted(listed(given.Network), registries), faint.render("to no host without asking")), width),
	)
}

// A sandboxList is the tab of a server's page that lists what its sandbox denied, and then the hosts that it has reached.
type sandboxList struct {
	list[sandboxRow]
	host   *hostClient
	nav    *navigator
	server operator.Server
}

// A sandboxRow is either a denial or a host.
type sandboxRow struct {
	denial  operator.Denial
	reached operator.ReachedHost
}

func (r sandboxRow) isDenial() bool { return r.denial.Kind != "" }

func (l *sandboxList) update(server operator.Server, a area) {
	l.server = server
	var rows []sandboxRow
	if server.Sandbox != nil {
		for _, denial := range server.Sandbox.Denied {
			rows = append(rows, sandboxRow{denial: denial})
		}
		for _, reached := range server.Sandbox.Reached {
			rows = append(rows, sandboxRow{reached: reached})
		}
	}
	l.set(rows, func(r sandboxRow) []string {
		return []string{string(r.denial.Kind) + " " + r.denial.Subject + r.reached.Host}
	})
	l.scroll(tableRows(a))
}

// count is what the tab says after its name.
func (l *sandboxList) count() string {
	if wasDenied(l.server) {
		return fmt.Sprint(len(l.server.Sandbox.Denied), " denied")
	}
	return fmt.Sprint(len(l.items))
}

func (l *sandboxList) draw(a area, b box) []string {
	subjectWidth := max(a.inside()/2, a.inside()-60)
	columns := []column{
		{title: "WHAT", maxWidth: 14}, {title: "WHERE", maxWidth: subjectWidth}, {title: "TIMES", maxWidth: 6, alignRight: true},
		{title: "LAST", maxWidth: 8, minTableWidth: wideWidth}, {title: "NOTE"},
	}
	rows := l.drawTable(a, columns, func(r sandboxRow) []string {
		if r.isDenial() {
			d := r.denial
			subject := shorten(label(fromHome(d.Subject, l.host.state.Host.UserHome)), subjectWidth)
			note := faint.render(dotted(onlyIf(len(d.Remedies) == 0, "cannot be granted"), label(d.Reason)))
			return []string{red.render("denied " + label(d.Kind)), subject, fmt.Sprint(d.Count), clock(d.Last), note}
		}
		h := r.reached
		note := dotted(
			onlyIf(h.Failed > 0, red.render(fmt.Sprint(h.Failed, " failed"))),
			onlyIf(h.Sent+h.Received > 0, faint.render("sent "+byteSize(int(h.Sent))+", received "+byteSize(int(h.Received)))),
		)
		return []string{green.render("reached"), shorten(label(h.Host), subjectWidth), fmt.Sprint(h.Count), clock(h.Last), note}
	})
	return l.drawBox(a, b, rows, "It has reached no host, and nothing was denied.")
}

func (l *sandboxList) grantKeys() []handler {
	r, _ := l.selected()
	return when(r.isDenial(), on(keyGrant, func() { l.offer(r.denial) }).withHint(onlyIf(len(r.denial.Remedies) == 0, "why")))
}

// offer asks which of a denial's remedies to save. The server decides what is listed, so the dialog opens on Cancel.
func (l *sandboxList) offer(denial operator.Denial) {
	name := l.server.Name
	home := l.host.state.Host.UserHome
	if len(denial.Remedies) == 0 {
		l.nav.openDialog("Cannot be granted", cmp.Or(denial.Reason, "There is nothing here that a sandbox could be given."), []string{"Close"},
			func(int) {})
		return
	}
	verbs := map[config.SandboxList]string{
		config.SandboxRead: "Read ", config.SandboxWrite: "Read and change ", config.SandboxNetwork: "Connect to ",
	}
	answers := []string{"Cancel"}
	for _, right := range denial.Remedies {
		answers = append(answers, verbs[right.List]+label(fromHome(right.Item, home)))
	}
	question := name + " was denied " + fromHome(denial.Subject, home) + ". What may it do from now on? The answer is saved in config.toml" +
		ifElse(denial.Kind == operator.DeniedConnect, ".", ", and the server restarts.")
	l.nav.openDialog("Grant", question, answers, func(answer int) {
		if answer > 0 {
			right := denial.Remedies[answer-1]
			saved := "Added " + fromHome(right.Item, home) + " to sandbox." + string(right.List) + " of " + name
			l.host.do(operator.Command{Action: operator.SandboxGrant, Server: name, Right: right}, saved)
		}
	})
}
