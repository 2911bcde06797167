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
	longestPath = 4096
	mostNeeds   = 16 // enough to make the call ask, and few enough to read
)

// Named returns an EachTime need for each protected path in a call's JSON
// arguments: a credential store, one of the console's files or, if the call
// writes, a file that later runs ungated. A relative path is tried from each of bases.
//
// A string counts as a path if it looks like one or its key says so. Within
// longer text, such as a command line, words that start at / or ~ count.
func (s *Set) Named(arguments []byte, bases []string, writes bool) []approvals.Need {
	search := search{set: s, bases: bases, writes: writes}
	var key []byte
	for rest := arguments; len(search.needs) < mostNeeds; {
		var literal []byte
		if literal, rest = nextString(rest); literal == nil {
			break
		}
		raw := literal[1 : len(literal)-1]
		isKey := bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":"))
		if isKey {
			key = raw
		}
		if search.labelled = !isKey && (namesPath(key) || string(key) == "name" && bytes.IndexByte(raw, '.') > 0); search.labelled || looksLikePath(raw) {
			search.literal(literal)
		}
	}
	return search.needs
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

func namesPath(key []byte) bool {
	var buffer [32]byte
	lower := buffer[:copy(buffer[:], key[max(0, len(key)-len(buffer)):])]
	for i := range lower {
		lower[i] |= 'a' - 'A'
	}
	for _, word := range [...]string{"path", "file", "dir", "folder", "source", "src", "dest", "target", `|u`} { // the last is a \u escape
		if bytes.Contains(lower, []byte(word)) {
			return true
		}
	}
	return false
}

type search struct {
	set    *Set
	bases  []string
	writes bool
	needs  []approvals.Need
	// labelled says that the key calls the string a path, and guessed that the path being checked was relative.
	labelled, guessed bool
}

func (s *search) literal(literal []byte) {
	text := string(literal[1 : len(literal)-1])
	if strings.IndexByte(text, '\\') >= 0 && json.Unmarshal(literal, &text) != nil {
		return
	}
	if len(text) <= longestPath && !strings.Contains(text, "\n") {
		for _, path := range s.absolute(strings.TrimSpace(text)) {
			// Servers differ in whether they clean a path before they follow its links.
			clean := filepath.Clean(path)
			_ = s.check(clean, s.writes) || s.check(Resolve(path), s.writes) || clean != path && s.check(Resolve(clean), s.writes)
		}
	}
	s.words(text)
}

// words checks the paths inside text by their spelling alone. Text that merely
// mentions a start-up file, as documents do, writes nothing there.
func (s *search) words(text string) {
	const delimiters = " \t\r\n\"'`=,;|&<>()[]@"
	for len(s.needs) < mostNeeds {
		slash := strings.IndexByte(text, filepath.Separator)
		if slash < 0 {
			return
		}
		start, end := strings.LastIndexAny(text[:slash], delimiters)+1, len(text)
		if length := strings.IndexAny(text[slash:], delimiters); length >= 0 {
			end = slash + length
		}
		if word := text[start:end]; len(word) > 2 && len(word) <= longestPath && (start == slash || strings.IndexByte("~$.f", word[0]) >= 0) {
			for _, path := range s.absolute(word) {
				s.check(filepath.Clean(path), false)
			}
		}
		text = text[end:]
	}
}

// absolute lists what a path may stand for.
func (s *search) absolute(path string) (paths []string) {
	s.guessed = false
	if len(path) > len("file:") && strings.EqualFold(path[:len("file:")], "file:") {
		if address, err := url.Parse(path); err == nil && address.Path != "" {
			if path = address.Path; filepath.VolumeName(path[1:]) != "" {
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
	s.guessed = true
	for _, base := range s.bases {
		if base != "" && path != "" {
			paths = append(paths, base+separator+path)
		}
	}
	return paths
}

// plausible keeps text such as owner/repo from asking, when a server's directory happens to be the console's own.
func (s *search) plausible(path string, place Place, writes bool) bool {
	if !s.guessed || !slices.ContainsFunc(s.bases, func(base string) bool { return approvals.Within(place.Path, Resolve(base)) }) {
		return true
	}
	if _, err := os.Lstat(path); err == nil {
		return path != place.Path || s.labelled && writes
	}
	return writes && s.labelled && (filepath.Ext(path) == ".json" || filepath.Ext(path) == ".toml")
}

// check records a need if path is protected, or is a pattern that matches such a path.
func (s *search) check(path string, writes bool) bool {
	place, found := s.set.Find(path)
	if !found && strings.ContainsAny(path, "*?[") {
		place, found = s.set.matching(path)
	}
	switch {
	case found && place.Console && !s.plausible(path, place, writes):
	case found && strings.HasPrefix(place.Path, "/etc/"): // closed to users by the system, and often only mentioned
	case found && place.Console:
		s.ask("reach the console's own "+place.Path, path)
	case found:
		s.ask("reach the credentials in "+place.Path, path)
	case writes:
		var what string
		if what, found = s.set.RunsUngated(path); found {
			s.ask("change "+path+", which is "+what, path)
		} else if below := s.set.Under(path); len(below) > 0 && strings.HasPrefix(path, s.set.home+separator+".") {
			// Moving ~/.config would carry what is in it out from under its name.
			s.ask("change "+path+", which holds "+below[0].Path, path)
			found = true
		}
	}
	return found
}

func (s *search) ask(subject, path string) {
	if !slices.ContainsFunc(s.needs, func(n approvals.Need) bool { return n.Subject == subject }) {
		s.needs = append(s.needs, approvals.Need{Kind: approvals.EachTime, Subject: subject, Why: "the arguments name " + path})
	}
}

// matching finds a place that a wildcard spells, as in ~/.ss*/id_rsa. A lone * singles nothing out.
func (s *Set) matching(pattern string) (Place, bool) {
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
