package undo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"mcpconsole/approvals"
	"mcpconsole/engine/text"
)

// usuallyIgnored serve a project that has no .gitignore. One that has may take them back with "!".
const usuallyIgnored = "\nnode_modules/\n__pycache__/\n.venv/\n"

// ignoreRules say which of a project's directories git ignores. They read each file once, so they serve one scan.
type ignoreRules struct {
	root     string
	patterns map[string][]gitignore.Pattern // all that apply in a directory, the weakest first
	tracked  map[string]trackedFiles        // by git directory
}

func newIgnoreRules(root string) *ignoreRules {
	return &ignoreRules{root: root, patterns: map[string][]gitignore.Pattern{}, tracked: map[string]trackedFiles{}}
}

// decidesWhatIsIgnored reports whether a file's name is one of those that the rules read.
func decidesWhatIsIgnored(path string) bool {
	return slices.Contains([]string{".gitignore", "exclude", "index"}, filepath.Base(path))
}

// matches reports whether a pattern says to ignore a path below the root.
func (r *ignoreRules) matches(path string, isDirectory bool) bool {
	return gitignore.NewMatcher(r.patternsIn(filepath.Dir(path))).Match(r.names(path), isDirectory)
}

// trackedAround returns the tracked files of the repository that holds a path.
func (r *ignoreRules) trackedAround(path string) trackedFiles {
	repo := findRepository(filepath.Dir(path))
	tracked, known := r.tracked[repo.gitDir]
	if !known {
		tracked = repo.tracked()
		r.tracked[repo.gitDir] = tracked
	}
	return tracked
}

func (r *ignoreRules) names(path string) []string {
	if path == r.root {
		return nil
	}
	return strings.Split(relative(r.root, path), separator)
}

func (r *ignoreRules) patternsIn(dir string) []gitignore.Pattern {
	patterns, known := r.patterns[dir]
	if known || !approvals.Within(r.root, dir) {
		return patterns
	}
	lines := ""
	if dir == r.root {
		lines = usuallyIgnored
		if repo := findRepository(dir); repo.workTree == dir {
			lines += readIgnoreFile(filepath.Join(repo.commonDir, "info", "exclude"))
		}
	} else {
		patterns = slices.Clip(r.patternsIn(filepath.Dir(dir)))
	}
	for line := range strings.Lines(lines + readIgnoreFile(filepath.Join(dir, ".gitignore"))) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, r.names(dir)))
		}
	}
	r.patterns[dir] = patterns
	return patterns
}

// readIgnoreFile returns whole lines. A file that is not text ignores nothing, so that more is held.
func readIgnoreFile(path string) string {
	lines, _ := text.Decode([]byte(readSmallFile(path)))
	return string(lines) + "\n"
}
