package config

import (
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config/document"
)

// NoProject stands, in a Scope, for the sessions that have no project.
const NoProject = "~"

// A Scope says which projects' sessions are offered a server. The zero value offers it to all.
type Scope struct {
	// Projects and Except hold directories with their links resolved.
	Projects, Except []string
}

// Covers reports whether the server is offered to a session that started in dir, within the project at root.
// Of the listed directories from dir up to root, the closest decides. Both are empty for a session with no project.
func (s Scope) Covers(root, dir string) bool {
	if len(s.Projects)+len(s.Except) == 0 {
		return true
	}
	for _, step := range DirectoriesUp(root, dir) {
		switch {
		case slices.Contains(s.Except, step):
			return false
		case slices.Contains(s.Projects, step):
			return true
		}
	}
	return len(s.Projects) == 0
}

// DirectoriesUp returns dir and its parents as far as root or, if root is empty, NoProject.
func DirectoriesUp(root, dir string) (steps []string) {
	if root == "" {
		return []string{NoProject}
	}
	for ; dir != root && approvals.Within(root, dir); dir = filepath.Dir(dir) {
		steps = append(steps, dir)
	}
	return append(steps, root)
}

var projectList = format[[]string]{
	read: func(l *loader, target *[]string) setter { return replacing(target, l.projectDirectory) },
	show: func(key string, items []string, _ *secretLabels) []string { return linePerItem(key, items) },
}

func (l *loader) projectDirectory(n *document.Node) (string, error) {
	if n.Text == NoProject {
		return NoProject, nil
	}
	dir, err := l.directory(n)
	if resolved, missing := filepath.EvalSymlinks(dir); missing == nil {
		dir = resolved
	}
	return dir, err
}
