package clients

import (
	"cmp"
	"errors"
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

// shellSettings loads a cmd-line-mcp configuration, and keeps the settings in which it differs from our defaults.
func (t *translation) shellSettings(source config.Source) {
	t.table = shellTables
	theirs, err := config.Load(source)
	if err != nil {
		t.fail(err)
		return
	}
	defaults, _ := config.Load(config.Source{}) // With nothing to read, it cannot fail.
	usual := describeShell(defaults)
	for i, s := range describeShell(theirs) {
		// An empty whitelist differs from none, which lets each session read its project.
		if !reflect.DeepEqual(s, usual[i]) || s.Key == "whitelisted_directories" && theirs.Security.WhitelistGiven {
			t.shell = append(t.shell, s)
		}
	}
	t.note("the built-in shell takes its place, and asks you before it writes")
	if lists := theirs.Commands; lists.Read.Replaces || lists.Write.Replaces || lists.System.Replaces {
		t.note("its command lists now add to the built-in ones; put a program in blocked to refuse it")
	}
}

// describeShell returns c's values of the settings that cmd-line-mcp has too.
func describeShell(c *config.Config) []setting {
	var settings []setting
	add := func(table string, keys ...string) {
		for _, key := range keys {
			settings = append(settings, setting{table, field{Key: key, Value: c.Written(table, key)}})
		}
	}
	add("security", "whitelisted_directories", "directory_mode", "unlisted_commands", "allow_command_separators",
		"require_session_id", "session_timeout", "command_timeout", "max_output_size")
	add("commands", "read", "write", "system", "blocked", "dangerous_patterns")
	return settings
}

// addShell adds the settings that draft lacks. A list is merged; any other key that is already set wins.
func (h *hosting) addShell(t *translation) (*document.Node, error) {
	draft := h.draft
	for _, s := range t.shell {
		ours := h.config.Written(s.table, s.Key)
		existing := draft.Get(s.table, s.Key)
		items, isList := s.Value.([]string)
		var err error
		switch {
		case existing == nil:
			draft, err = draft.Add([]string{s.table}, s.field)
		case isList:
			items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(ours.([]string), item) })
			if len(items) > 0 {
				draft, err = existing.Prepend(items)
			}
		case ours != s.Value:
			t.warn("%s.%s is already set, and stays; it had %s", s.table, s.Key, document.TOMLValue(s.Value))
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
	t.table = powerShellTable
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

// wholeFile translates PoshMCP's or cmd-line-mcp's own configuration file. It returns nil for any other file.
func (m Machine) wholeFile(root *document.Node) *translation {
	if root.Format != document.JSON {
		return nil
	}
	named := *root
	t := &translation{entry: entry{Node: &named}, machine: m, setup: &setup{base: &view{Machine: m}}}
	switch {
	case root.Get("security") != nil || root.Get("commands") != nil:
		named.Name = "cmd-line-mcp"
		t.shellSettings(config.Source{File: root.File, UserHome: m.UserHome})
	case config.IsPoshMCP(root):
		named.Name = cmp.Or(root.Get("serverInfo", "name").String(), "powershell")
		t.table = powerShellTable
		set(&t.fields, "config", config.Literal(filepath.Clean(root.File)))
	default:
		return nil
	}
	return t
}
