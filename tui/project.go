package tui

import (
	"path/filepath"

	"mcpconsole/engine/homedir"
)

// maxProjectWidth is the most cells that a table gives to a project's name.
const maxProjectWidth = 14

// projectPath returns a project's directory, made safe, with ~ for the user's home.
func projectPath(project, home string) string { return label(fromHome(project, home)) }

// fromHome returns a path with ~ for the user's home directory.
func fromHome(path, home string) string { return homedir.Abbreviate(path, home) }

// projectName is like projectPath, but returns only the last element if the path is wider than width.
func projectName(project, home string, width int) string {
	if path := projectPath(project, home); project == "" || cells(path) <= width {
		return path
	}
	return shorten(label(filepath.Base(project)), width)
}
