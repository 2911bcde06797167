package protect

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
)

const (
	maxPathLength = 4096
	maxNeeds      = 16 // One need makes the call ask. More than these would be too many to read.
)

// Named returns an EachTime need for each protected path in a call's JSON
// arguments: a credential store, one of the console's files or, if the call
// writes, a file that later runs ungated. A relative path is tried from each of bases.
//
// A string counts as a path if it looks like one or its key says so. Within
// longer text, such as a command line, words that start at / or ~ count.
func (s *Set) Named(arguments []byte, bases []string, writes bool) []approvals.Need {
	scan := argumentScan{set: s, bases: bases, writes: writes}
	var key []byte
	for rest := arguments; len(scan.needs) < maxNeeds; {
		var literal []byte
		if literal, rest = nextString(rest); literal == nil {
			break
		}
		raw := literal[1 : len(literal)-1]
		isKey := bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":"))
		if isKey {
			key = raw
		}
		scan.keySaysPath = !isKey && (keyNamesPath(key) || string(key) == "name" && bytes.IndexByte(raw, '.') > 0)
		if scan.keySaysPath || looksLikePath(raw) {
			scan.checkString(literal)
		}
	}
	return scan.needs
}

// nextString cuts the next string, with its quotes, out of valid JSON.
func nextString(data []byte) (literal, rest []byte) {
	start := bytes.IndexByte(data, '"')
	for end := start + 1; start >= 0; {
		length := bytes.IndexByte(data[end:], '"')
		if length < 0 {
			break
		}
		escapes := length - len(bytes.TrimRight(data[end:end+length], `\`))
		end += length + 1
		if escapes%2 == 0 {
			return data[start:end], data[end:]
		}
	}
	return nil, nil
}

func looksLikePath(raw []byte) bool {
	return len(raw) > 0 && (raw[0] == '.' || raw[0] == '~' || bytes.IndexByte(raw, '/') >= 0 || bytes.IndexByte(raw, '\\') >= 0)
}

// keyNamesPath reports whether a JSON key suggests a path. A key with an escape counts, since it could spell anything.
func keyNamesPath(key []byte) bool {
	var buffer [32]byte
	lower := buffer[:copy(buffer[:], key[max(0, len(key)-len(buffer)):])]
	for i := range lower {
		lower[i] |= 'a' - 'A'
	}
	// The lowering above turns the start of a \u escape into |u.
	for _, word := range [...]string{"path", "file", "dir", "folder", "source", "src", "dest", "target", `|u`} {
		if bytes.Contains(lower, []byte(word)) {
			return true
		}
	}
	return false
}

// An argumentScan collects the needs for the protected paths in one call's arguments.
type argumentScan struct {
	set    *Set
	bases  []string
	writes bool
	needs  []approvals.Need
	// keySaysPath is true if the key of the current string says that it is a path.
	keySaysPath bool
	// wasRelative is true if the path being checked was relative, so that its directory is a guess.
	wasRelative bool
}

// checkString checks one JSON string, both as a whole path and for paths inside it.
func (s *argumentScan) checkString(literal []byte) {
	text := string(literal[1 : len(literal)-1])
	if strings.IndexByte(text, '\\') >= 0 && json.Unmarshal(literal, &text) != nil {
		return
	}
	if len(text) <= maxPathLength && !strings.Contains(text, "\n") {
		for _, path := range s.absolute(strings.TrimSpace(text)) {
			// Servers differ in whether they clean a path before they follow its links.
			clean := filepath.Clean(path)
			found := s.check(clean, s.writes) || s.check(Resolve(path), s.writes)
			if !found && clean != path {
				s.check(Resolve(clean), s.writes)
			}
		}
	}
	s.checkWords(text)
}

// checkWords checks the paths inside a text by their spelling alone. It checks them as reads, because a text that mentions a
// start-up file, as documents do, does not write to it.
func (s *argumentScan) checkWords(text string) {
	const delimiters = " \t\r\n\"'`=,;|&<>()[]@"
	for len(s.needs) < maxNeeds {
		slash := strings.IndexByte(text, filepath.Separator)
		if slash < 0 {
			return
		}
		start, end := strings.LastIndexAny(text[:slash], delimiters)+1, len(text)
		if length := strings.IndexAny(text[slash:], delimiters); length >= 0 {
			end = slash + length
		}
		if word := text[start:end]; len(word) > 2 && len(word) <= maxPathLength && (start == slash || strings.IndexByte("~$.f", word[0]) >= 0) {
			for _, path := range s.absolute(word) {
				s.check(filepath.Clean(path), false)
			}
		}
		text = text[end:]
	}
}

// absolute returns the absolute paths that a path or a file: URL may stand for.
func (s *argumentScan) absolute(path string) (paths []string) {
	s.wasRelative = false
	if len(path) > len("file:") && strings.EqualFold(path[:len("file:")], "file:") {
		if address, err := url.Parse(path); err == nil && address.Path != "" {
			path = address.Path
			if filepath.VolumeName(path[1:]) != "" {
				path = path[1:]
			}
		}
	} else if strings.Contains(path, "://") {
		return nil
	}
	for _, home := range [...]string{"~", "$HOME", "${HOME}", "$env:HOME", "$env:USERPROFILE", "%USERPROFILE%"} {
		if rest, ok := strings.CutPrefix(path, home); ok {
			short := "~" + strings.ReplaceAll(rest, `\`, separator)
			if expanded := homedir.Expand(short, s.set.home); expanded != short {
				return []string{expanded}
			}
		}
	}
	if filepath.IsAbs(path) {
		return []string{path}
	}
	s.wasRelative = true
	for _, base := range s.bases {
		if base != "" && path != "" {
			paths = append(paths, base+separator+path)
		}
	}
	return paths
}

// plausible reports whether a match with the console's files is likely to be meant. A server's directory may be the console's
// own, and then any text such as owner/repo would look like a path in it.
func (s *argumentScan) plausible(path string, place Place, writes bool) bool {
	if !s.wasRelative || !slices.ContainsFunc(s.bases, func(base string) bool { return approvals.Within(place.Path, Resolve(base)) }) {
		return true
	}
	if _, err := os.Lstat(path); err == nil {
		return path != place.Path || s.keySaysPath && writes
	}
	return writes && s.keySaysPath && (filepath.Ext(path) == ".json" || filepath.Ext(path) == ".toml")
}

// check records a need if path is protected, or is a pattern that matches such a path.
func (s *argumentScan) check(path string, writes bool) bool {
	place, found := s.set.Find(path)
	if !found && strings.ContainsAny(path, "*?[") {
		place, found = s.set.findByPattern(path)
	}
	switch {
	case found && place.Console && !s.plausible(path, place, writes):
	case found && strings.HasPrefix(place.Path, "/etc/"): // The system closes these to users, and text often only mentions them.
	case found && place.Console:
		s.addNeed("reach the console's own "+place.Path, path)
	case found:
		s.addNeed("reach the credentials in "+place.Path, path)
	case writes:
		var what string
		if what, found = s.set.RunsUngated(path); found {
			s.addNeed("change "+path+", which is "+what, path)
		} else if below := s.set.Under(path); len(below) > 0 && strings.HasPrefix(path, s.set.home+separator+".") {
			// Moving ~/.config would give the places in it names that are not protected.
			s.addNeed("change "+path+", which holds "+below[0].Path, path)
			found = true
		}
	}
	return found
}

func (s *argumentScan) addNeed(subject, path string) {
	if !slices.ContainsFunc(s.needs, func(n approvals.Need) bool { return n.Subject == subject }) {
		s.needs = append(s.needs, approvals.Need{Kind: approvals.EachTime, Subject: subject, Why: "the arguments name " + path})
	}
}

// findByPattern finds a place that a wildcard pattern singles out, as in ~/.ss*/id_rsa. A lone * singles nothing out.
func (s *Set) findByPattern(pattern string) (Place, bool) {
	parts := strings.Split(pattern, separator)
	for _, place := range s.places {
		depth := strings.Count(place.Path, separator) + 1
		if depth > len(parts) || depth == len(parts) && strings.HasPrefix(parts[depth-1], "*") || parts[depth-1] == "**" {
			continue
		}
		if ok, _ := filepath.Match(strings.Join(parts[:depth], separator), place.Path); ok {
			return place, true
		}
	}
	return Place{}, false
}
