package config

import (
	"cmp"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// tableKeys returns the keys of each top-level table, bound to the configuration that l is loading.
func (l *loader) tableKeys() map[string]keys {
	bound := map[string]keys{}
	for _, table := range tables {
		bound[table.name] = keys{}
		for _, setting := range table.settings {
			bound[table.name][setting.Name()] = setting.Setter(l, l.Config)
		}
	}
	l.addCmdLineSecurityKeys(bound["security"])
	return bound
}

// tableOf returns the name of the top-level table that has a key, or "" if none does.
func tableOf(key string) string {
	for name, table := range (&loader{Config: &Config{}}).tableKeys() {
		if table[key] != nil {
			return name
		}
	}
	return ""
}

// readTables reads a whole file. It skips the tables of other programs, so that a file can be shared with one.
func (l *loader) readTables(root *document.Node, known map[string]keys) error {
	top := keys{"mcp": entries(l.readMCP), "powershell": entries(l.readPowerShell)}
	for name, table := range known {
		top[name] = table.read
	}
	names := top.names()
	var skipped []string
	earlier := len(l.Servers)
	err := entries(func(entry *document.Node) error {
		if set, ok := top[entry.Name]; ok {
			return set(entry)
		}
		skipped = append(skipped, entry.Path())
		return checkForeign(entry, names)
	})(root)
	if err != nil {
		return err
	}
	// The tree groups [mcp.*] apart from [powershell.*], but the servers keep the file's order.
	offset := func(s Server) int { return cmp.Or(root.Get("mcp", s.Name), root.Get("powershell", s.Name)).Offset() }
	slices.SortFunc(l.Servers[earlier:], func(a, b Server) int { return offset(a) - offset(b) })
	if len(skipped) > 0 {
		l.Notices = append(l.Notices, root.File+": skipped what mcpconsole does not use: "+strings.Join(skipped, ", "))
	}
	return nil
}

// checkForeign refuses an unknown top-level entry that was probably meant for us, because skipping it would silently drop a setting.
func checkForeign(entry *document.Node, tableNames []string) error {
	if slices.Contains([]string{"mcpServers", "mcp_servers", "servers"}, entry.Name) {
		return entry.Errorf("%s is how an AI client lists its servers; write [mcp.NAME] tables, or run `mcpconsole import` on this file",
			entry.Name)
	}
	if name, near := nearest(entry.Name, tableNames); near {
		return entry.Errorf("unknown table %s; did you mean %s?", entry.Path(), name)
	}
	if table := tableOf(entry.Name); table != "" && entry.Kind != document.Table {
		return entry.Errorf("%s is outside any table; move it under [%s]", entry.Name, table)
	}
	if strings.EqualFold(entry.Name, ShellServer) {
		for _, key := range entry.Children {
			if table := tableOf(key.Name); table != "" {
				return key.Errorf("the shell has no table of its own; move %s under [%s]", key.Name, table)
			}
		}
	}
	return nil
}
