package clients

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// The console replaces cmd-line-mcp and PoshMCP, so their entries become settings and not programs.

// A setting is one key of [security] or [commands].
type setting struct {
	table string
	field
}

// cmdLineMCPStart matches a command line, one word a line, that runs cmd-line-mcp itself or through Python's tools.
var cmdLineMCPStart = sync.OnceValue(func() *regexp.Regexp {
	const launched = `(?:uvx?|pipx|poetry|py|python[\d.]*)\n(?:.*\n)*(?:.*[/\\]cmd_line_mcp[/\\]server\.py|cmd[-_]line[-_]mcp(?:[.@=].*)?)`
	return regexp.MustCompile(`^(?:cmd-line-mcp|` + launched + `)\n`)
})

func isCmdLineMCP(command string, args []string) bool {
	return cmdLineMCPStart().MatchString(programName(command) + "\n" + strings.Join(args, "\n") + "\n")
}

func (t *translation) cmdLineMCP(args []string, env []field, cwd string) {
	source := config.Source{UserHome: t.machine.UserHome}
	expand := func(s string) string {
		value, err := t.machine.Expand(s)
		t.fail(err)
		return value
	}
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		switch flag {
		case "--config", "-c":
			source.File = expand(t.absolute(value, cwd))
		case "--env", "-e":
			source.EnvFile = expand(t.absolute(value, cwd))
		}
	}
	for _, variable := range env {
		if strings.HasPrefix(variable.Key, config.VariablePrefix) {
			source.Environ = append(source.Environ, variable.Key+"="+expand(variable.Value.(string)))
		}
	}
	t.shellSettings(source)
}

// shellSettings lists what a cmd-line-mcp configuration changes from our defaults.
func (t *translation) shellSettings(source config.Source) {
	t.table = ""
	theirs, err := config.Load(source)
	if err != nil {
		t.fail(err)
		return
	}
	defaults, _ := config.Load(config.Source{}) // with nothing to read, it cannot fail
	usual := describeShell(defaults)
	for i, s := range describeShell(theirs) {
		if !reflect.DeepEqual(s, usual[i]) {
			t.shell = append(t.shell, s)
		}
	}
	t.notes = append(t.notes, "the built-in shell takes its place, and asks you before it writes")
	if lists := theirs.Commands; lists.Read.Replaces || lists.Write.Replaces || lists.System.Replaces {
		t.notes = append(t.notes, "its command lists now add to the built-in ones; put a program in blocked to refuse it")
	}
}

func describeShell(c *config.Config) []setting {
	var directories []string
	for _, dir := range c.Security.WhitelistedDirectories {
		directories = append(directories, config.Literal(dir))
	}
	unlisted := "ask"
	if c.Security.DenyUnlisted {
		unlisted = "deny"
	}
	in := func(table, key string, value any) setting { return setting{table, field{Key: key, Value: value}} }
	return []setting{
		in("security", "whitelisted_directories", directories),
		in("security", "directory_mode", string(c.Security.DirectoryMode)),
		in("security", "unlisted_commands", unlisted),
		in("security", "allow_command_separators", c.Security.AllowSeparators),
		in("security", "require_session_id", c.Security.RequireSessionID),
		in("security", "session_timeout", c.Security.SessionTimeout.String()),
		in("security", "command_timeout", c.Security.CommandTimeout.String()),
		in("security", "max_output_size", c.Security.MaxOutput),
		in("commands", "read", c.Commands.Read.Programs),
		in("commands", "write", c.Commands.Write.Programs),
		in("commands", "system", c.Commands.System.Programs),
		in("commands", "blocked", c.Commands.Blocked),
		in("commands", "dangerous_patterns", c.Commands.DangerousPatterns),
	}
}

// addShell adds the settings that draft lacks. A list is merged; any other key that is already set wins.
func (h *host) addShell(t *translation) (*document.Node, error) {
	draft := h.draft
	for _, s := range t.shell {
		i := slices.IndexFunc(describeShell(h.config), func(ours setting) bool { return ours.Key == s.Key })
		ours, existing := describeShell(h.config)[i].Value, draft.Get(s.table, s.Key)
		items, isList := s.Value.([]string)
		var err error
		switch {
		case existing == nil:
			draft, err = draft.Add([]string{s.table}, s.field)
		case isList:
			if items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(ours.([]string), item) }); len(items) > 0 {
				draft, err = existing.Prepend(items)
			}
		case ours != s.Value:
			t.warnings = append(t.warnings, fmt.Sprintf("%s.%s is already set, and stays; it had %s", s.table, s.Key, document.TOMLValue(s.Value)))
		}
		if err != nil {
			return nil, err
		}
	}
	return draft, nil
}

// poshMCPStart matches the command that starts PoshMCP. Its groups are the ways to write the path of its file.
var poshMCPStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\bStart-PoshMcp\b(?:[^;]*?-Config\w*[ :]+(?:'([^']+)'|"([^"]+)"|([^;]+?)\s*(?:;|\s-|$)))?`)
})

func (t *translation) poshMCP(command string, args []string, cwd string) {
	t.table = "powershell"
	file := cmp.Or(poshMCPStart().FindStringSubmatch(strings.Join(args, " "))[1:]...)
	if file == "" {
		t.fail(errors.New("it starts PoshMCP without -ConfigPath; import its mcp-config.json by name"))
	}
	file = powerShellVariable().ReplaceAllStringFunc(file, func(written string) string {
		if _, name, ok := strings.Cut(written, ":"); ok {
			return "${" + name + "}"
		}
		return "~"
	})
	set(&t.fields, "config", t.absolute(file, cwd))
	if name := programName(command); name == "pwsh" && command != name {
		set(&t.fields, "pwsh", command)
	}
}

var powerShellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\$env:\w+|^\$HOME\b`) })

// wholeFile translates a file of PoshMCP or cmd-line-mcp itself, or returns nil.
func (m Machine) wholeFile(root *document.Node) *translation {
	if root.Format != document.JSON {
		return nil
	}
	named := *root
	t := &translation{entry: entry{Node: &named}, machine: m}
	switch {
	case root.Get("security") != nil || root.Get("commands") != nil:
		named.Name = "cmd-line-mcp"
		t.shellSettings(config.Source{File: root.File, UserHome: m.UserHome})
	case config.IsPoshMCP(root):
		named.Name, t.table = cmp.Or(root.Get("serverInfo", "name").String(), "powershell"), "powershell"
		set(&t.fields, "config", config.Literal(filepath.Clean(root.File)))
	default:
		return nil
	}
	return t
}
