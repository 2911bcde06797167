package tui

// This file words the calls of agents' own tools.

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/record"
)

// patchTool is the tool with which Codex edits files.
const patchTool = "apply_patch"

// isAgentsOwn reports whether a call is of an agent's own tool. The agent is then both its client and its server.
func isAgentsOwn(client, server string) bool { return client == server && clients.HasHooks(server) }

// patchedFile matches the line of a patch that names a file. It reads JSON text, since stored arguments may have been cut short.
var patchedFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\n\*\*\* \w+ File: ((?:[^\\]|\\[^n])+)`) })

// callSummary shows a call's arguments in one row. For an agent's own tool, that is only its command or its files.
func callSummary(c record.Call) string {
	if !isAgentsOwn(c.Client, c.Server) {
		return argumentSummary(c.Arguments)
	}
	inProject := func(path string) string {
		return ifElse(c.Project == "", path, strings.TrimPrefix(path, c.Project+string(filepath.Separator)))
	}
	if path := gjson.Get(c.Arguments, "file_path").Str; path != "" {
		return label(inProject(path))
	}
	var files []string
	if c.Tool == patchTool {
		for _, match := range patchedFile().FindAllStringSubmatch(c.Arguments, -1) {
			files = append(files, inProject(gjson.Parse(`"`+match[1]+`"`).Str))
		}
	}
	if files != nil {
		return label(strings.Join(files, ", "))
	}
	if command := gjson.Get(c.Arguments, "command").Str; command != "" {
		return label(strings.ReplaceAll(head(command, 600), "\n", "↵"))
	}
	return argumentSummary(c.Arguments)
}
