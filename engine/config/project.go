package config

// This file handles ${MCPCONSOLE_PROJECT}, which has no value until a session uses the server. The cwd, args, env and sandbox
// paths of such a server are kept as templates: every other variable is replaced already, and $${ still stands for a literal ${.

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// ProjectVariable stands for the project of the session that uses a server.
const ProjectVariable = "MCPCONSOLE_PROJECT"

// projectKeys are the keys of a server in which ProjectVariable works.
var projectKeys = []string{"cwd", "args", "env", SandboxKey}

// projectUse says how a server's table uses ProjectVariable.
type projectUse struct {
	used bool
	// required is true if a reference has no default.
	required bool
	// base is the directory at which a relative cwd starts.
	base string
}

// UsesProject reports whether Cwd, Args, Env and Sandbox depend on the session's project, and so must go through [Server.InProject].
func (s Server) UsesProject() bool { return s.project.used }

// NeedsProject reports whether the server cannot start for a session that has no project.
func (s Server) NeedsProject() bool { return s.project.required }

// InProject returns the server as it is started for a session of the project at root. An empty root selects the defaults.
func (s Server) InProject(root string) Server {
	if !s.UsesProject() {
		return s
	}
	filled := s
	filled.project = projectUse{}
	filled.Args = slices.Clone(s.Args)
	for at, arg := range s.Args {
		filled.Args[at] = fillProject(arg, root)
	}
	filled.Env = make(map[string]string, len(s.Env))
	for name, value := range s.Env {
		filled.Env[name] = fillProject(value, root)
	}
	filled.Sandbox = s.Sandbox.inProject(root, s.project.base)
	if filled.Cwd = filepath.Clean(fillProject(s.Cwd, root)); !filepath.IsAbs(filled.Cwd) {
		filled.Cwd = filepath.Join(s.project.base, filled.Cwd)
	}
	return filled
}

// fillProject makes one pass over a template, so nothing in root is ever expanded.
func fillProject(template, root string) string {
	return reference().ReplaceAllStringFunc(template, func(written string) string {
		switch match := reference().FindStringSubmatch(written); {
		case written == "$${":
			return "${"
		case match[1] != ProjectVariable:
			return written
		case root == "":
			return strings.TrimPrefix(match[2], ":-")
		}
		return root
	})
}

// projectUseIn looks for ProjectVariable in some values, and in all that they hold.
func projectUseIn(nodes ...*document.Node) (use projectUse) {
	for _, n := range nodes {
		inner := projectUse{}
		if n != nil {
			inner = projectUseIn(n.Children...)
		}
		use.used = use.used || inner.used
		use.required = use.required || inner.required
		for _, match := range reference().FindAllStringSubmatch(n.String(), -1) {
			if match[1] == ProjectVariable {
				use.used = true
				use.required = use.required || match[2] == ""
			}
		}
	}
	return use
}

// allowProject makes the keys of a server that uses ProjectVariable read their values as templates.
func (l *loader) allowProject(table *document.Node, server *Server, known keys) {
	var values []*document.Node
	for _, key := range projectKeys {
		values = append(values, table.Get(key))
	}
	server.project = projectUseIn(values...)
	if !server.UsesProject() {
		return
	}
	server.project.base = server.Cwd
	server.Cwd = Literal(server.Cwd)
	for _, key := range projectKeys {
		set := known[key]
		if set == nil {
			continue
		}
		known[key] = func(n *document.Node) error {
			l.readsTemplate = true
			defer func() { l.readsTemplate = false }()
			return set(n)
		}
	}
}
