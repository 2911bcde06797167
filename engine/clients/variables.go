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
)

// syntax is the set of ways in which a client's file refers to variables.
type syntax int

const (
	braced        syntax = 1 << iota // ${NAME} and ${NAME:-default}
	bare                             // $NAME
	editor                           // ${env:NAME}, ${input:id}, ${userHome}, ${workspaceFolder}
	unknownClient                    // The file belongs to no known client, so its syntax is guessed.
)

var (
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}?|\$[A-Za-z_]\w*`) })
	variable  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(?::-[^}]*)?\}$`) })
)

// text rewrites a value in the configuration's own syntax. What the client
// passed on unexpanded stays so, since the server may expand it itself.
func (t *translation) text(n *document.Node) string {
	if n == nil {
		return ""
	}
	value, err := n.Scalar()
	t.fail(err)
	return reference().ReplaceAllStringFunc(value, func(written string) string {
		forms := t.client.variables
		name, isBraced := strings.CutPrefix(written, "${")
		if !isBraced {
			if forms&bare != 0 || forms&unknownClient != 0 && t.Get("httpUrl") != nil {
				return "${" + written[1:] + "}"
			}
			return written
		}
		value, ok := t.editorVariable(strings.TrimSuffix(name, "}"))
		if ok {
			return value
		}
		match := variable().FindStringSubmatch(written)
		// An argument that names one of the entry's own variables is for the server to expand, as mcp-remote does.
		if match == nil || forms&braced == 0 || forms&unknownClient != 0 && n.Name == "" && t.Get("env", match[1]) != nil {
			return config.Literal(written)
		}
		return written
	})
}

// editorVariable translates one of the variables that VS Code and Cursor define, and reports whether name is one.
func (t *translation) editorVariable(name string) (string, bool) {
	if t.client.variables&editor == 0 {
		return "", false
	}
	kind, id, _ := strings.Cut(name, ":")
	project := t.project
	if t.client.variables&unknownClient != 0 {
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
