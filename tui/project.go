package tui

import (
	"os"
	"path/filepath"
	"strings"
)

// maxProjectWidth is the most cells that a table gives to a project's name.
const maxProjectWidth = 14

// projectPath returns a project's directory, made safe, with ~ for the user's home.
func projectPath(project, home string) string {
	if rest, ok := strings.CutPrefix(project, home); ok && home != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		return label("~" + rest)
	}
	return label(project)
}

// projectName is like projectPath, but returns only the last element if the path is wider than width.
func projectName(project, home string, width int) string {
	if path := projectPath(project, home); project == "" || cells(path) <= width {
		return path
	}
	return shorten(label(filepath.Base(project)), width)
}
