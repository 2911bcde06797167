package record

import (
	"os"
	"path/filepath"
	"strings"

	"mcpconsole/engine/homedir"
)

// ParseProject reads the project of a filter: a whole path, which may begin with ~, or the last names of one.
func ParseProject(written string) string {
	home, _ := os.UserHomeDir() // Without a home directory, ~ is a name like any other.
	path := filepath.Clean(homedir.Expand(written, home))
	if !filepath.IsAbs(path) {
		return path
	}
	// Projects are recorded with their links resolved. One that has been removed since is matched as it is written.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// MatchProject reports whether a project matches the filter's.
func (f Filter) MatchProject(project string) bool {
	if emptyOrEqual(f.Project, project) {
		return true
	}
	parent, ends := strings.CutSuffix(project, f.Project)
	return ends && !filepath.IsAbs(f.Project) && os.IsPathSeparator(parent[len(parent)-1])
}
