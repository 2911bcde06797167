package protect

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
)

// checkFilters applies each filter, such as {"include": "*.pem"}, below the call's paths or, if it has none, where the server starts.
func (s *argumentScan) checkFilters() {
	for _, filter := range s.filters {
		pattern, ok := s.expandPrefix(filter.text)
		if !ok || filepath.IsAbs(pattern) {
			continue
		}
		if strings.HasPrefix(pattern, "!") { // All but some files is nearly all of them.
			pattern = anyDepth
		}
		patterns := []string{pattern}
		if !filter.namesOnly && !strings.Contains(pattern, separator) { // Many tools look for such a name at every depth.
			patterns = append(patterns, anyDepth+separator+pattern)
		}
		paths := s.paths
		// Without a path, a word or a lone * is more likely about keys, users or branches than about files.
		if len(paths) == 0 && hasWildcard(pattern) && (filter.role&pathRole != 0 || !isBroad(pattern)) {
			paths = []argument{{text: "."}}
		}
		for _, arg := range paths {
			if !s.spend(1, filter) {
				break
			}
			if dir, ok := s.expandPrefix(arg.text); ok {
				s.checkPatternsUnder(dir, patterns, filter)
			}
		}
	}
}

func (s *argumentScan) checkPatternsUnder(dir string, patterns []string, filter argument) {
	for _, base := range s.basesFor(dir) {
		filter.base = base
		for _, pattern := range patterns {
			s.checkPattern(joinUncleaned(base, dir), pattern, filter)
		}
	}
}

// checkPattern checks the files that a pattern matches. It is absolute, or relative to base.
func (s *argumentScan) checkPattern(base, pattern string, arg argument) {
	for _, simple := range simplify(pattern) {
		if !s.spend(1, arg) {
			return
		}
		if filepath.IsAbs(simple) {
			base = ""
		}
		wildcard := strings.IndexAny(simple, "*?")
		if wildcard < 0 {
			s.checkPath(joinUncleaned(base, simple), arg)
			continue
		}
		start := strings.LastIndexByte(simple[:wildcard], filepath.Separator) + 1
		names := strings.Split(filepath.Clean(simple[start:]), separator)
		dir := joinUncleaned(base, simple[:start])
		for len(names) > 0 && (names[0] == ".." || names[0] == ".") {
			dir = joinUncleaned(dir, names[0])
			names = names[1:]
		}
		if filepath.IsAbs(dir) && (arg.role != 0 || isLikelyPattern(names, arg)) {
			s.checkMatches(Resolve(s.set.Plain(dir)), names, arg)
		}
	}
}

// isLikelyPattern reports whether a string that no key calls a path is meant to match files. Comments and routes are full of /* and /**.
func isLikelyPattern(names []string, arg argument) bool {
	if !arg.inText && strings.HasPrefix(arg.text, "~") {
		return true
	}
	return !slices.Contains(names, anyDepth) && slices.ContainsFunc(names, func(name string) bool { return !isBroad(name) })
}

// checkMatches checks what the names of a simplified pattern match below a resolved directory.
func (s *argumentScan) checkMatches(dir string, names []string, arg argument) {
	if len(names) == 0 {
		s.checkPath(dir, arg)
		return
	}
	last := names[len(names)-1]
	search := expansion{list: listDirectory, creates: s.Writes && !arg.inText, entries: s.entries}
	search.visit = func(path string) {
		if !s.full() && (!arg.namesOnly || !s.showsNoProtectedName(path, last, arg)) {
			s.checkPath(path, arg)
		}
	}
	deep := slices.Contains(names, anyDepth)
	switch {
	case arg.inText:
	case !deep, !arg.namesOnly && aimsAtSecrets(last):
		search.expand(dir, names)
	case !arg.namesOnly: // The whole tree is not walked, but its top is. Some servers read ** as *.
		shallow := strings.ReplaceAll(strings.Join(names, separator), anyDepth, "*")
		search.expand(dir, strings.Split(shallow, separator))
		search.expand(dir, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == anyDepth }))
	}
	if arg.inText || deep {
		visit := search.visit
		search.list = s.set.listProtected
		search.creates = false
		search.visit = func(path string) {
			if _, closed := s.set.Find(path); closed && identify(path).exists {
				visit(path)
			}
		}
		search.expand(dir, names)
	}
	s.spend(search.entries-s.entries, arg)
}

// showsNoProtectedName reports whether a match may be listed unasked. Listing ~/* shows only that a credential store
// exists, and the names of the files where a server starts are no secret.
func (s *argumentScan) showsNoProtectedName(path, pattern string, arg argument) bool {
	place, found := s.set.Find(path)
	if found && place.Console && arg.base != "" {
		return true
	}
	return isBroad(pattern) && !arg.inText && (!found || place.Console || len(path) <= len(place.Path))
}

// spend counts work against maxEntries, and reports whether the scan may go on. Past the limit, a call that shows content asks.
func (s *argumentScan) spend(entries int, arg argument) bool {
	s.entries += entries
	if s.entries > maxEntries && !arg.namesOnly {
		s.secrets = true
		s.addNeed(approvals.EachTime, "use a pattern that covers more files than can be checked", arg.text)
	}
	return s.entries <= maxEntries
}
