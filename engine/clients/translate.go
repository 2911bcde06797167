package clients

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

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
	table   targetTable
	fields  []field   // of a server's table
	shell   []setting // for shellTables
	// notes say what was left out or changed. warnings say how the hosted copy falls short of the original.
	notes, warnings []string
	// err says why the entry cannot be hosted at all.
	err error
	// used holds the entry's keys that were translated, so that the others can be reported.
	used []*document.Node
}

func (m Machine) translate(e entry) *translation {
	t := &translation{entry: e, machine: m, table: mcpTable}
	t.take("disabled", "enabled", "description", "gallery", "version", "required")
	kind := strings.ToLower(t.take("type", "transport").String())
	authProvider := t.take("authProviderType").String()
	sandboxed := t.take("sandboxEnabled").String() == "true"
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "remote", "sse"}, kind) && !strings.HasSuffix(kind, "http"):
		t.fail(fmt.Errorf("the console does not speak its transport, %s", kind))
	case t.Get("headersHelper") != nil, !slices.Contains([]string{"", "dynamic_discovery"}, authProvider):
		t.fail(errors.New("the client signs in to it in a way that the console cannot"))
	case sandboxed:
		t.fail(errors.New("the editor runs it in a sandbox, and the console would not"))
	case t.Get("command").String() != "":
		t.program()
	case t.address().String() != "":
		t.remote()
	default:
		t.fail(errors.New("it has neither a command nor a url"))
	}
	if t.table != shellTables {
		t.limits()
	}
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
// The path starts at from or, if that is empty, at the entry's project or the directory of its file.
func (t *translation) absolute(path, from string) string {
	if path == "" || filepath.IsAbs(path) || strings.ContainsAny(path[:1], `~$/\`) || strings.HasPrefix(path[1:], ":") {
		return path
	}
	return filepath.Join(cmp.Or(from, config.Literal(cmp.Or(t.project, filepath.Dir(t.File)))), path)
}

func (t *translation) program() {
	command, args := t.text(t.take("command")), t.list(t.take("args"))
	// Cursor accepts a whole command line as the command.
	if words := strings.Fields(command); len(words) > 1 && !strings.ContainsAny(words[0], `/\$`) && !strings.ContainsAny(command, `"'`) {
		command, args = words[0], append(words[1:], args...)
	}
	cwd := cmp.Or(t.absolute(t.text(t.take("cwd")), ""), config.Literal(t.project))
	if cwd == "" && slices.ContainsFunc(args, isRelativePath) {
		if t.client.variables&unknownClient != 0 {
			cwd = config.Literal(filepath.Dir(t.File))
		} else {
			t.note("it has a relative path, which started wherever the client did; set its cwd")
		}
	}
	if strings.ContainsAny(command, `/\`) {
		command = t.absolute(command, cwd)
	}
	env := t.values(t.take("env"))
	for _, name := range t.inherited(command, args) {
		if !slices.ContainsFunc(env, func(given field) bool { return given.Key == name }) {
			env = append(env, field{Key: name, Value: "${" + name + ":-}"})
		}
	}
	envFile := t.absolute(t.text(t.take("envFile")), "")

	switch {
	case isCmdLineMCP(command, args):
		t.cmdLineMCP(args, env, cwd)
		return
	case poshMCPStart().MatchString(strings.Join(args, " ")):
		t.poshMCP(command, args, cwd)
	default:
		set(&t.fields, "command", command)
		set(&t.fields, "args", args)
	}
	set(&t.fields, "env", env)
	set(&t.fields, "env_file", envFile)
	set(&t.fields, "cwd", cwd)
}

// inherited names the variables that the entry takes from the client's environment.
// They have to be passed on by name, because a hosted server gets only a minimal environment.
func (t *translation) inherited(command string, args []string) (names []string) {
	for _, n := range t.children(t.take("env_vars"), document.List) {
		names = append(names, cmp.Or(n.Text, n.Get("name").String()))
	}
	if program := programName(command); program == "docker" || program == "podman" {
		for i := 1; i < len(args); i++ {
			if (args[i-1] == "-e" || args[i-1] == "--env") && variable().MatchString("${"+args[i]+"}") {
				names = append(names, args[i])
			}
		}
	}
	return names
}

func isRelativePath(arg string) bool {
	arg = filepath.ToSlash(arg) + "/"
	return strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, "../")
}

func (t *translation) remote() {
	set(&t.fields, "url", t.text(t.take("httpUrl", "url", "serverUrl")))
	headers := t.values(t.take("headers", "http_headers"))
	for _, n := range t.children(t.take("env_http_headers"), document.Table) {
		set(&headers, n.Name, "${"+n.Text+"}")
	}
	tokenVariable := t.take("bearer_token_env_var").String()
	if tokenVariable != "" {
		set(&headers, "Authorization", "Bearer ${"+tokenVariable+"}")
	}
	set(&t.fields, "headers", headers)

	var oauth []field
	auth := t.take("oauth", "auth")
	set(&oauth, "client_id", t.text(cmp.Or(auth.Get("clientId"), auth.Get("client_id"), auth.Get("CLIENT_ID"))))
	set(&oauth, "client_secret", t.text(cmp.Or(auth.Get("clientSecret"), auth.Get("client_secret"), auth.Get("CLIENT_SECRET"))))
	scopes := cmp.Or(t.take("scopes"), auth.Get("scopes"))
	set(&oauth, "scopes", append(texts(scopes), strings.Fields(scopes.String())...))
	set(&t.fields, "oauth", oauth)
	if len(headers) == 0 {
		t.note("a sign-in does not carry over; if it needs one, run `mcpconsole login` with its name")
	}
}

// limits translates the settings that restrict a server. Settings that approve its calls in advance are deliberately left out.
func (t *translation) limits() {
	limit, unit := t.take("tool_timeout_sec"), time.Second
	if t.client.timeoutInMilliseconds {
		limit, unit = t.take("timeout"), time.Millisecond
	}
	if count, err := strconv.ParseFloat(limit.String(), 64); err == nil && count > 0 {
		set(&t.fields, "timeout", strconv.FormatFloat(count*float64(unit)/float64(time.Second), 'f', -1, 64)+"s")
	}
	only := t.take("includeTools", "enabled_tools")
	if only != nil {
		set(&t.fields, "approval", string(config.AskAlways))
		t.note("%s has no equivalent, so every tool is offered and every call asks; deny the unwanted ones in its tools", only.Name)
	}
	var rules []field
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(t.list(t.take("excludeTools", "disabled_tools", "disabledTools"))))) {
		set(&rules, tool, string(config.Deny))
	}
	set(&t.fields, "tools", rules)
}

// digest identifies the entry by its content, and not its name. Journals store it, so its input must never change.
func (t *translation) digest() string {
	return digest(fmt.Append(nil, t.table, document.TOMLValue(t.fields), t.shell))
}
