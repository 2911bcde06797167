package clients

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// An entry is one server in a client's file.
type entry struct {
	*document.Node
	client client
	// project is the directory that the client starts it in, if it belongs to one project.
	project  string
	disabled bool
}

// entries finds the servers in a file of any of the clients, or of aidaemon.
func (m Machine) entries(c client, root *document.Node) []entry {
	var found []entry
	collect := func(table *document.Node, project string, disabled func(name string) bool) {
		for _, n := range table.All() {
			if n.Kind == document.Table && n.Name != "" {
				found = append(found, entry{n, c, project, turnedOff(n) || disabled(n.Name)})
			}
		}
	}
	tables := []*document.Node{root.Get(c.key)}
	if c.key == "" {
		tables = []*document.Node{root.Get(commonKey), root.Get("servers"), root.Get("mcp_servers"), root.Get("mcp", "servers")}
		if root.Format == document.TOML {
			tables[len(tables)-1] = root.Get("mcp")
		}
	}
	for _, table := range tables {
		collect(table, m.project(c, root.File), func(name string) bool { return excluded(root, name) })
	}
	// Claude Code keeps the servers of single projects here, and `claude mcp add` puts a server here by default.
	for _, project := range root.Get("projects").All() {
		collect(project.Get(commonKey), project.Name, func(name string) bool { return lists(project.Get("disabledMcpServers"), name) })
	}
	return found
}

func turnedOff(n *document.Node) bool {
	return n.Get("disabled").String() == "true" || n.Get("enabled").String() == "false"
}

// excluded reports whether Gemini CLI's settings keep a server from running.
func excluded(root *document.Node, name string) bool {
	allowed := root.Get("mcp", "allowed")
	return lists(root.Get("mcp", "excluded"), name) || len(allowed.All()) > 0 && !lists(allowed, name)
}

func texts(list *document.Node) []string {
	var items []string
	for _, item := range list.All() {
		items = append(items, item.Text)
	}
	return items
}

func lists(list *document.Node, item string) bool { return slices.Contains(texts(list), item) }

func (e entry) String() string {
	label := e.Name + " (" + cmp.Or(e.client.title, filepath.Base(e.File))
	if e.project != "" {
		label += ", in " + e.project
	}
	return label + ")"
}

func (e entry) commandLine() []string {
	return append([]string{e.Get("command").String()}, texts(e.Get("args"))...)
}

func (e entry) address() *document.Node {
	return cmp.Or(e.Get("httpUrl"), e.Get("url"), e.Get("serverUrl"))
}

// programName is the last part of a path from any system, without .exe.
func programName(command string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(command, `\`, "/"))), ".exe")
}

// isConsole reports whether the entry leads to the console, by whatever name, wrapper or address.
func (e entry) isConsole(self, listen string) bool {
	if address, err := url.Parse(e.address().String()); err == nil && listen != "" &&
		strings.Replace(address.Host, "localhost", "127.0.0.1", 1) == listen {
		return true
	}
	line := e.commandLine()
	if line[0] == self || programName(line[0]) == consoleName {
		return true
	}
	words := strings.Fields(strings.Join(line, " "))
	namesConsole := func(word string) bool { return strings.HasPrefix(programName(word), consoleName) }
	ours := e.Name == consoleName || slices.ContainsFunc(words, namesConsole)
	return ours && (slices.Contains(words, "connect") || slices.Contains(words, "stdio"))
}
