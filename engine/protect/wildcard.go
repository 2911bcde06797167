package protect

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	anyDepth = "**"
	// maxEntries bounds the directory entries that the patterns of one call are compared with.
	maxEntries      = 100_000
	maxAlternatives = 64
)

var (
	characterClass = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[!^]?\]?(?:\[:\w+:\]|[^\]/])*\]`) })
	// innermostGroup matches braces or an extended glob such as @(a|b), with no other inside it.
	innermostGroup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}]*\}|[@?*+!]\([^(){}]*\)`) })
)

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[{(") }

// simplify rewrites a pattern of any dialect as patterns that have only *, ? and **. Dialects disagree on the finer points,
// so the result matches all that any of them would, and perhaps more.
func simplify(pattern string) (simple []string) {
	everything := []string{separator + anyDepth}
	if strings.Count(pattern, "{")+strings.Count(pattern, "(") > maxAlternatives {
		return everything
	}
	queue := []string{characterClass().ReplaceAllString(strings.ReplaceAll(filepath.ToSlash(pattern), `\`, ""), "?")}
	for len(queue) > 0 {
		pattern, queue = queue[0], queue[1:]
		span := innermostGroup().FindStringIndex(pattern)
		if span == nil {
			simple = append(simple, filepath.FromSlash(pattern))
			continue
		}
		group := pattern[span[0]:span[1]]
		choices := []string{"*"}
		switch {
		case group[0] == '@':
			choices = strings.Split(group[2:len(group)-1], "|")
		case group[0] == '{' && (strings.Contains(group, ",") || !strings.Contains(group, "..")):
			choices = strings.Split(group[1:len(group)-1], ",")
		}
		if len(simple)+len(queue)+len(choices) > maxAlternatives {
			choices = []string{"*"}
			if strings.Contains(group, "/") {
				return everything
			}
		}
		for _, choice := range choices {
			queue = append(queue, pattern[:span[0]]+choice+pattern[span[1]:])
		}
	}
	return simple
}

// isBroad reports whether one name of a simplified pattern matches everything, and so singles nothing out.
func isBroad(pattern string) bool { return strings.Trim(pattern, "*") == "" || pattern == "*.*" }

// matches compares one name with one name of a simplified pattern. As in PowerShell, case is ignored and * matches a leading dot.
func matches(pattern, name string) bool {
	pattern, name = fold(pattern), fold(name)
	matched, _ := path.Match(pattern, name) // A stray [ makes the pattern plain text.
	return matched || pattern == name
}

// A directoryEntry is a name in a directory. A link to a directory does not count as a directory.
type directoryEntry struct {
	name  string
	isDir bool
}

func listDirectory(dir string) (listed []directoryEntry) {
	entries, _ := os.ReadDir(dir) // What cannot be listed matches nothing.
	for _, entry := range entries {
		listed = append(listed, directoryEntry{entry.Name(), entry.IsDir()})
	}
	return listed
}

// listProtected lists only the entries of dir that are protected or lead to a place, so that a search of the
// whole home directory can be checked without walking it. The entries need not exist.
func (s *Set) listProtected(dir string) (listed []directoryEntry) {
	if _, closed := s.Find(dir); closed {
		return listDirectory(dir)
	}
	depth := strings.Count(strings.TrimSuffix(s.Plain(dir), separator), separator)
	for _, place := range s.Under(dir) {
		if names := strings.Split(place.Path, separator); depth+1 < len(names) {
			if entry := (directoryEntry{names[depth+1], true}); !slices.Contains(listed, entry) {
				listed = append(listed, entry)
			}
		}
	}
	return listed
}

// An expansion finds the paths that simplified patterns match.
type expansion struct {
	list  func(dir string) []directoryEntry
	visit func(path string)
	// creates is true if a last name without wildcards counts even though no such file exists.
	creates bool
	entries int
}

func (e *expansion) exhausted() bool { return e.entries > maxEntries }

// expand visits what the names of a pattern match below dir.
func (e *expansion) expand(dir string, names []string) {
	switch {
	case e.exhausted():
		return
	case len(names) == 0:
		e.visit(dir)
		return
	case len(names) == 1 && names[0] == anyDepth:
		names = []string{anyDepth, "*"}
	case len(names) == 1 && e.creates && !strings.ContainsAny(names[0], "*?"):
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			e.visit(filepath.Join(dir, names[0]))
		}
	}
	if names[0] == anyDepth {
		e.expand(dir, names[1:])
	}
	entries := e.list(dir)
	e.entries += len(entries) + 1
	for _, entry := range entries {
		switch {
		case names[0] != anyDepth && matches(names[0], entry.name):
			e.expand(filepath.Join(dir, entry.name), names[1:])
		case names[0] == anyDepth && entry.isDir && entry.name != "node_modules" && entry.name != ".git":
			e.expand(filepath.Join(dir, entry.name), names)
		}
	}
}

// Matching returns the files that an absolute path would stand for as a pattern, in any dialect. It returns none for a plain path,
// and the directory in which the pattern starts if there are too many to list.
func Matching(pattern string) (paths []string) {
	start := pattern
	for !IsDir(start) && filepath.Dir(start) != start {
		start = filepath.Dir(start)
	}
	if !hasWildcard(strings.TrimPrefix(pattern, start)) {
		return nil
	}
	search := expansion{list: listDirectory, visit: func(path string) { paths = append(paths, ResolveParent(path)) }}
	for _, simple := range simplify(strings.TrimPrefix(pattern, start)) {
		search.expand(start, strings.Split(strings.Trim(simple, separator), separator))
	}
	if search.exhausted() {
		return []string{start}
	}
	return paths
}
