package tui

import (
	"slices"
	"strings"

	"mcpconsole/engine/clients"
)

// A setupGuide says how to connect a client, and runs import and install. It fills the calls pane until a client connects.
type setupGuide struct {
	host     *hostClient
	nav      *navigator
	programs *programs
	// self is Options.Self.
	self []string
	add  handler
}

// clientEntry returns the JSON that a client's configuration needs.
func (g *setupGuide) clientEntry() string {
	connect := g.host.state.Host.Connect
	if len(connect) == 0 {
		connect = []string{"mcpconsole", "connect"}
	}
	var args []string
	for _, arg := range connect[1:] {
		args = append(args, asJSON(arg))
	}
	return strings.Join([]string{
		`{ "mcpServers": { "mcpconsole": {`,
		`    "command": ` + asJSON(connect[0]) + `,`,
		`    "args": [` + strings.Join(args, ", ") + `]`,
		`} } }`,
	}, "\n")
}

func (g *setupGuide) lines(width int) []string {
	offer := func(b *binding, meaning string) []string {
		return wrapHanging((accent.bold()).render(b.short())+"  ", "   ", meaning, width)
	}
	lines := slices.Concat(
		wrap(bold.render("No client is connected.")+" To set one up, put this in its MCP configuration:", width), []string{""},
		indent("  ", wrapText(g.clientEntry(), green, width-2)), []string{""})
	lines = append(lines, offer(keyAdd, "add a server, from a command line, a URL or a pasted snippet")...)
	if len(g.self) > 0 {
		lines = slices.Concat(lines,
			offer(keyImport, "import the servers that your clients already use"),
			offer(keyInstall, "install this entry in a client; you see the change first"))
	}
	return append(lines, offer(keyCopy, "copy this entry")...)
}

// height returns the height of a box of the given width that holds the guide.
func (g *setupGuide) height(width int) int { return len(g.lines(width-4)) + 2 }

func (g *setupGuide) keys() []handler {
	return append([]handler{g.add}, g.clientKeys()...)
}

func (g *setupGuide) clientKeys() []handler {
	return when(len(g.self) > 0, on(keyImport, func() { g.runSelf("import") }), on(keyInstall, g.chooseClient))
}

func (g *setupGuide) chooseClient() {
	names := clients.Names()
	g.nav.openDialog("Install", "Which client should use the console?", names, func(answer int) { g.runSelf("install", names[answer]) })
}

func (g *setupGuide) runSelf(args ...string) {
	g.programs.run(slices.Concat(g.self, args), true, func(error) {})
}
