package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/homedir"
)

// syntax is the set of ways in which a client's file refers to variables.
type syntax int

const (
	braced   syntax = 1 << iota // ${NAME} and ${NAME:-default}
	bare                        // $NAME
	editor                      // ${env:NAME}, ${input:id}, ${userHome}, ${workspaceFolder}
	unmarked                    // {env:NAME} and {file:path}, with no dollar sign
	guessed                     // The file belongs to no known client, so its syntax is guessed.
)

var (
	reference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{[^}]*\}?|\$[A-Za-z_]\w*|\{(?:env|file):[^}]+\}`)
	})
	variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(?::-[^}]*)?\}$`) })
)

// sessionProject is where a client that starts its servers in the project would start them.
const sessionProject = "${" + config.ProjectVariable + ":-~}"

// text rewrites a value in the configuration's own syntax. What the client
// passed on unexpanded stays so, since the server may expand it itself.
func (t *translation) text(n *document.Node) string {
	if n == nil {
		return ""
	}
	value, err := n.Scalar()
	t.fail(err)
	forms := t.client.variables
	return reference().ReplaceAllStringFunc(value, func(written string) string {
		switch {
		case written[0] == '{' && (forms&unmarked != 0 || forms&guessed != 0 && t.Get("command").All() != nil):
			return t.unmarkedReference(written)
		case strings.HasPrefix(written, "${"):
			return t.bracedReference(n, written)
		case written[0] == '$' && (forms&bare != 0 || forms&guessed != 0 && t.Get("httpUrl") != nil):
			return t.bracedReference(n, "${"+written[1:]+"}")
		}
		return written
	})
}

func (t *translation) bracedReference(n *document.Node, written string) string {
	if value, ok := t.editorVariable(strings.TrimSuffix(written[len("${"):], "}")); ok {
		return value
	}
	forms := t.client.variables
	match := variable().FindStringSubmatch(written)
	switch {
	case match == nil || forms&braced == 0:
		return config.Literal(written)
	case match[1] == claudeProjectVariable:
		return t.projectDirectory()
	case n.Name == "" && t.Get("env", match[1]) != nil && (forms&guessed != 0 || t.isUnset(match[1])):
		// An argument that names one of the entry's own variables is for the server to expand, as mcp-remote does.
		return config.Literal(written)
	}
	return written
}

// isUnset reports whether a variable of the entry's own is unknown to the client, which then leaves a reference to it as it is.
func (t *translation) isUnset(name string) bool {
	return t.machine.Getenv(name) == "" && !strings.Contains(t.Get("env", name).String(), name)
}

// projectDirectory is the entry's own project or, if it has none, that of each session.
func (e entry) projectDirectory() string { return cmp.Or(config.Literal(e.project), sessionProject) }

// unmarkedReference translates opencode's {env:NAME} or {file:path}.
func (t *translation) unmarkedReference(written string) string {
	kind, name, _ := strings.Cut(strings.Trim(written, "{}"), ":")
	if kind == "env" {
		if !variable().MatchString("${" + name + "}") {
			t.fail(fmt.Errorf("the console cannot read the variable in %s", written))
		}
		return "${" + name + "}"
	}
	path := homedir.Expand(name, t.machine.UserHome)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(t.File), path)
	}
	content, err := readText(path)
	t.fail(err)
	content = strings.TrimSpace(content)
	if content != "" {
		t.secrets = append(t.secrets, config.Literal(content))
	}
	t.note("the text of %s is copied, so change the copy when that file changes", path)
	return config.Literal(content)
}

// editorVariable translates one of the variables that VS Code and Cursor define, and reports whether name is one.
func (t *translation) editorVariable(name string) (string, bool) {
	if t.client.variables&editor == 0 {
		return "", false
	}
	kind, id, _ := strings.Cut(name, ":")
	project := t.project
	if t.client.variables&guessed != 0 {
		project = cmp.Or(project, filepath.Dir(t.File))
	}
	switch kind {
	case "env":
		return "${" + id + "}", true
	case "input":
		name := strings.ToUpper(strings.ReplaceAll(config.SafeName(id), "-", "_"))
		if name[0] <= '9' {
			name = "INPUT_" + name
		}
		t.note("the editor asked you for %s; that now comes from the variable %s", id, name)
		return "${" + name + "}", true
	case "userHome":
		return config.Literal(t.machine.UserHome), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "workspaceFolder", "workspaceRoot", "workspaceFolderBasename", "cwd":
		if project == "" || id != "" {
			t.fail(fmt.Errorf("${%s} differs from one window to the next; write a directory in its place", name))
		}
		if kind == "workspaceFolderBasename" {
			project = filepath.Base(project)
		}
		return config.Literal(project), true
	case "command", "config", "file", "fileDirname", "execPath":
		t.fail(fmt.Errorf("only the editor knows ${%s}; write a value in its place", name))
		return "", true
	}
	return "", false
}
