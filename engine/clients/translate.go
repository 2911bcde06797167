package clients

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

type field = document.Field

// targetTable says where in the configuration an entry goes. The values are part of the digests that journals hold.
type targetTable string

const (
	mcpTable        targetTable = "mcp"
	powerShellTable targetTable = "powershell"
	shellTables     targetTable = "" // [security] and [commands]
)

// A translation is a client's entry, rewritten for the console's configuration.
type translation struct {
	entry
	machine Machine
	setup   *setup
	// scope is the key of the one project that the entry belongs to, if it does.
	scope  string
	table  targetTable
	fields []field   // of a server's table: those that say what to start
	shell  []setting // for shellTables
	// notes say what was left out or changed. warnings say how the hosted copy falls short of the original.
	notes, warnings []string
	// err says why the entry cannot be hosted at all.
	err error
	// used holds the entry's keys that were translated, so that the others can be reported.
	used []*document.Node
	// secrets are the texts that were copied from other files.
	secrets []string

	limits limits
	// inherited holds the variables that the server had from the client, without naming them.
	inherited []field
	// wanted is what fields load to, and copies are the hosted servers that run the same; see hosting.match.
	wanted config.Server
	copies []config.Server
	// restrictions caches restrictionIn.
	restrictions map[*view]restriction
}

func (s *setup) translate(e entry) *translation {
	t := &translation{entry: e, machine: s.base.Machine, setup: s, table: mcpTable}
	t.take("description", "gallery", "version", "required", "name")
	t.take(restrictingKeys...)
	kind := strings.ToLower(t.take("type", "transport").String())
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "remote", "sse"}, kind) && !strings.HasSuffix(kind, "http"):
		t.fail(fmt.Errorf("the console does not speak its transport, %s", kind))
	case !slices.Contains([]string{"", "local"}, t.take("environment_id", "experimental_environment").String()):
		t.fail(errors.New("the client runs it on another machine"))
	case t.commandLine()[0] != "":
		t.program()
	case t.address().String() != "":
		t.remote()
	default:
		t.fail(errors.New("it has neither a command nor a url"))
	}
	t.readLimits()
	var left []string
	for _, n := range t.Children {
		if !slices.Contains(t.used, n) && !n.IsComment() && (len(n.Children) > 0 || n.Text != "" && n.Text != "false") {
			left = append(left, n.Name)
		}
	}
	if len(left) > 0 {
		t.note("not translated: %s", strings.Join(left, ", "))
	}
	return t
}

// fail keeps the first reason why the entry cannot be hosted.
func (t *translation) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *translation) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *translation) warn(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}

// take returns the first of these keys that the entry has, and counts them all as translated.
func (t *translation) take(keys ...string) (first *document.Node) {
	for _, key := range keys {
		if n := t.Get(key); n != nil && n.Kind != document.Null {
			t.used = append(t.used, n)
			first = cmp.Or(first, n)
		}
	}
	return first
}

// set adds a field unless its value is empty.
func set[T string | []string | []field](fields *[]field, key string, value T) {
	if len(value) > 0 {
		*fields = append(*fields, field{Key: key, Value: value})
	}
}

func (t *translation) children(n *document.Node, want document.Kind) []*document.Node {
	if n != nil && n.Kind != want {
		t.fail(n.Mismatch(want))
	}
	return slices.DeleteFunc(slices.Clone(n.All()), func(child *document.Node) bool { return child.Kind == document.Null })
}

func (t *translation) list(n *document.Node) (items []string) {
	for _, item := range t.children(n, document.List) {
		items = append(items, t.text(item))
	}
	return items
}

func (t *translation) values(n *document.Node) (fields []field) {
	for _, child := range t.children(n, document.Table) {
		fields = append(fields, field{Key: child.Name, Value: t.text(child)})
	}
	return fields
}

// absolute makes a relative path absolute, so that it keeps its meaning in the console's file.
// The path starts at from or, if that is empty, at the entry's project or, where the client has none, the directory of its file.
func (t *translation) absolute(path, from string) string {
	if path == "" || filepath.IsAbs(path) || strings.ContainsAny(path[:1], `~$/\`) || strings.HasPrefix(path[1:], ":") {
		return path
	}
	if from == "" && t.client.startsInProject {
		from = t.projectDirectory()
	}
	if strings.HasPrefix(from, sessionProject) {
		return from + "/" + filepath.ToSlash(filepath.Clean(path)) // Joining would let a leading .. remove the variable.
	}
	return filepath.Join(cmp.Or(from, config.Literal(cmp.Or(t.project, filepath.Dir(t.File)))), path)
}

// digest identifies the entry by its content, and not its name. Journals store it, so its input must never change.
func (t *translation) digest() string {
	fields := slices.Clone(t.fields)
	if t.table != shellTables {
		if limit := t.client.chosenLimit(t.Node); limit > 0 {
			set(&fields, "timeout", seconds(limit))
		}
		if cmp.Or(t.Get("includeTools"), t.Get("enabled_tools")) != nil {
			set(&fields, "approval", string(config.AskAlways))
		}
		hidden := texts(cmp.Or(t.Get("excludeTools"), t.Get("disabled_tools"), t.Get("disabledTools")))
		set(&fields, "tools", rulesFor(slices.Compact(slices.Sorted(slices.Values(hidden))), denied).fields())
	}
	return digest(fmt.Append(nil, t.table, document.TOMLValue(fields), t.shell))
}
