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
	project string
}

// entries finds the servers in a file of any of the clients, or of aidaemon. With anyKey, it looks under every client's key.
func (m Machine) entries(c client, root *document.Node, anyKey bool) (found []entry) {
	collect := func(table *document.Node, project string) {
		for _, n := range table.All() {
			e := entry{n, c, project}
			// In a file that is merged with others, a table may hold no more than a change to a server of another file.
			isPartial := (c.mergesFiles || table == root || table.Name == opencodeKey) && !e.hasTarget()
			if n.Kind == document.Table && n.Name != "" && !isPartial {
				found = append(found, e)
			}
		}
	}
	tables := []*document.Node{root.Get(c.key)}
	if anyKey {
		tables = []*document.Node{root.Get(commonKey), root.Get("servers"), root.Get("mcp_servers"), root.Get(opencodeKey)}
	}
	if anyKey || c.key == opencodeKey {
		tables = append(tables, root.Get(opencodeKey, "servers"))
	}
	// The files of plugins, and many a .mcp.json, have their servers at the top.
	if cmp.Or(tables...) == nil && root.Format == document.JSON && (anyKey || filepath.Base(root.File) == claudeProjectFile) {
		tables = append(tables, root)
	}
	for _, table := range tables {
		collect(table, m.project(c, root.File))
	}
	// Claude Code keeps the servers of single projects here, and `claude mcp add` puts a server here by default.
	for _, project := range root.Get("projects").All() {
		collect(project.Get(commonKey), project.Name)
	}
	return found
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

func (e entry) hasTarget() bool { return cmp.Or(e.Get("command"), e.address()) != nil }

func (e entry) commandLine() []string {
	if line := texts(e.Get("command")); len(line) > 0 {
		return line
	}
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
