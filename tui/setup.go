package tui

import (
	"slices"
	"strings"

	"mcpconsole/engine/clients"
)

// clientEntry is what a client's configuration needs, as JSON.
func (m *model) clientEntry() string {
	connect := m.state.Host.Connect
	if len(connect) == 0 {
		connect = []string{"mcpconsole", "connect"}
	}
	var args []string
	for _, arg := range connect[1:] {
		args = append(args, asJSON(arg))
	}
	return "{ \"mcpServers\": { \"mcpconsole\": {\n    \"command\": " + asJSON(connect[0]) + ",\n    \"args\": [" + strings.Join(args, ", ") + "]\n} } }"
}

// setupLines fill the calls pane until a client connects.
func (m *model) setupLines(width int) []string {
	offer := func(b *binding, words string) []string {
		return hang((bold+accent).on(b.short())+"  ", "   ", words, width)
	}
	lines := slices.Concat(
		wrap(bold.on("No client is connected.")+" Put this in your client's MCP configuration:", width), []string{""},
		indent("  ", prose(m.clientEntry(), green, width-2)), []string{""})
	if len(m.options.Self) > 0 {
		lines = slices.Concat(lines,
			offer(keyImport, "import the servers that your clients already use"),
			offer(keyInstall, "install this entry in a client; you see the change first"))
	}
	return append(lines, offer(keyCopy, "copy it")...)
}

func (m *model) setupHeight(width int) int { return len(m.setupLines(width-4)) + 2 }

func (m *model) setupKeys() []handler {
	return when(len(m.options.Self) > 0, on(keyImport, func() { m.runSelf("import") }), on(keyInstall, m.chooseClient))
}

func (m *model) chooseClient() {
	names := clients.Names()
	m.dialog = &dialog{m: m, title: "Install", text: "Which client should use the console?", answers: names,
		choose: func(answer int) { m.runSelf("install", names[answer]) }}
}
