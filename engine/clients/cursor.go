package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
)

const cursorServers = ".cursor/mcp.json"

func cursor() client {
	return client{
		name: "cursor", title: "Cursor", key: commonKey, projectFiles: []string{cursorServers}, variables: editor | braced,
		files:        func(m Machine) []string { return within(m.UserHome, cursorServers) },
		readSettings: readCursorSettings, restrict: restrictCursor, offersRoots: true, launch: commandAndArgs,
	}
}

// readCursorSettings collects the files of Cursor's command line. The editor keeps its own switches in a database.
func readCursorSettings(c *collector, project string) {
	if project == "" {
		c.add(within(c.UserHome, cursorServers, ".cursor/cli-config.json")...)
		return
	}
	c.add(within(project, cursorServers, ".cursor/cli.json")...)
	words := strings.FieldsFunc(project, func(r rune) bool { return r >= 0x80 || r == '_' || r == '-' || !isNameByte(byte(r)) })
	path := filepath.Join(c.UserHome, ".cursor", "projects", strings.Join(words, "-"), "mcp-disabled.json")
	if !exists(path) {
		return
	}
	content, err := readText(path)
	if err == nil && json.Unmarshal([]byte(content), &c.turnedOff) != nil {
		err = fmt.Errorf("%s is not a list of names in JSON; repair it or remove it", path)
	}
	c.err = cmp.Or(c.err, err)
}

// restrictCursor reads rules of the form Mcp(server:tool).
func restrictCursor(v *view, s subject) restriction {
	r := restriction{isOff: slices.Contains(v.turnedOff, s.name)}
	for _, rule := range v.items("permissions", "deny") {
		inner, ok := strings.CutPrefix(strings.TrimSuffix(strings.TrimSpace(rule), ")"), "Mcp(")
		if server, tool, _ := strings.Cut(inner, ":"); ok && policy.Matches(server, s.name) {
			r.rules = append(r.rules, toolRule{cmp.Or(tool, config.Wildcard), denied})
		}
	}
	return r
}
