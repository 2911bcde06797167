package undo

import (
	"iter"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"mcpconsole/approvals"
	"mcpconsole/engine/text"
)

const separator = string(filepath.Separator)

// relative returns a path from a directory that holds it. That of the directory itself is ".".
func relative(dir, path string) string {
	if rest := strings.TrimPrefix(strings.TrimPrefix(path, dir), separator); rest != "" {
		return rest
	}
	return "."
}

// shown is a path as the user reads it: from the project if it lies there, and fit for JSON.
func shown(project, path string) string {
	if approvals.Within(project, path) {
		path = relative(project, path)
	}
	if !utf8.ValidString(path) {
		return text.Visible(path)
	}
	return path
}

// ancestors yields the directories above a path, nearest first.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := filepath.Dir(path); dir != path && yield(dir); dir = filepath.Dir(dir) {
			path = dir
		}
	}
}

// hasAncestorIn reports whether a directory above the path is a key of the set.
func hasAncestorIn[V any](set map[string]V, path string) bool {
	for dir := range ancestors(path) {
		if _, found := set[dir]; found {
			return true
		}
	}
	return false
}

// belowSQL selects the rows of files that lie below a directory. Its parameters are the tree, and then the values of [below].
const belowSQL = "tree = ?1 AND dir >= ?2 AND dir < ?4 AND (dir = ?2 OR dir >= ?3)"

func below(tree int64, dir string) []any {
	stem := strings.TrimSuffix(dir, separator)
	return []any{tree, dir, stem + separator, stem + string(filepath.Separator+1)}
}
