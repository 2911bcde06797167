package protect

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// PathsIn returns the resolved paths on this machine that a call's arguments name as a whole. A relative one is given from each
// base. Commands is true if an argument is a command line, which may reach any path.
func (s *Set) PathsIn(call Call) (paths []string, commands bool) {
	scan := s.newScan(call)
	var keyRole role
	for rest := call.Arguments; ; {
		var literal []byte
		if literal, rest = nextString(rest); literal == nil {
			return paths, commands
		}
		raw := literal[1 : len(literal)-1]
		if bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":")) {
			keyRole = roleOf(raw)
			continue
		}
		commands = commands || keyRole&commandRole != 0
		labelled := keyRole&pathRole != 0 && keyRole&(filterRole|excludeRole) == 0
		var text string
		if len(raw) <= 2*maxPathLength && (labelled || looksLikePath(raw)) && json.Unmarshal(literal, &text) == nil {
			paths = append(paths, scan.placesOf(strings.TrimSpace(text), labelled)...)
		}
	}
}

// placesOf returns where a string leads. Labelled says that its key calls it a path, without which only an absolute one counts.
func (s *argumentScan) placesOf(text string, labelled bool) (paths []string) {
	path, ok := s.expandPrefix(text)
	if !ok || !labelled && (!filepath.IsAbs(path) || len(path) == 1 || strings.Contains(path, "\n")) {
		return nil
	}
	for _, base := range s.basesFor(path) {
		// Servers differ in whether they clean a path before they follow its links.
		whole := joinUncleaned(base, path)
		for _, resolved := range [...]string{Resolve(whole), Resolve(filepath.Clean(whole))} {
			// A server starts in the configuration's directory unless it is told otherwise. Named asks about
			// real files there, and any other relative path is one on a remote service.
			place, protected := s.set.Find(resolved)
			if remote := protected && place.Console && base != ""; !remote && startsOnThisMachine(resolved) {
				paths = append(paths, resolved)
			}
		}
	}
	return paths
}

// startsOnThisMachine is false of a path such as /api/users, whose first element is no file here.
func startsOnThisMachine(path string) bool {
	for filepath.Dir(filepath.Dir(path)) != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	_, err := os.Lstat(path)
	return err == nil
}
