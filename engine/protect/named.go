package protect

import (
	"bytes"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
)

const (
	maxPathLength = 4096
	maxNeeds      = 16 // One need makes the call ask. More than these would be too many to read.
)

// A Call is a call of a server that reads its paths for itself.
type Call struct {
	// Arguments is JSON text.
	Arguments []byte
	// Bases are the directories from which the server may resolve a relative path.
	Bases []string
	// Location, if set, is a further base, and the only one from which wildcards start.
	Location string
	// Tool is the server's own name for the tool, and Writes is true unless the tool is read-only.
	Tool   string
	Writes bool
}

// Named returns a need for each protected path in a call's arguments: a credential store, one of the console's files, a
// project's secret file or, if the call writes, a file that later runs ungated. Secrets is true if any but the last is named.
//
// A string counts as a path if it looks like one or its key says so. Within
// longer text, such as a document, words that start at / or ~ count.
func (s *Set) Named(call Call) (needs []approvals.Need, secrets bool) {
	var scan *argumentScan // Most calls name no path, and never make one.
	var key []byte
	var keyRole role
	for rest := call.Arguments; scan == nil || !scan.full(); {
		var literal []byte
		if literal, rest = nextString(rest); literal == nil {
			break
		}
		raw := literal[1 : len(literal)-1]
		role := keyRole
		if bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":")) {
			key = raw
			keyRole = roleOf(key)
			role = 0
		} else if string(key) == "name" && bytes.IndexByte(raw, '.') > 0 {
			role = pathRole
		}
		if role == 0 && !looksLikePath(raw) {
			continue
		}
		if scan == nil {
			scan = s.newScan(call)
		}
		namesOnly := scan.access == lists || scan.access == searches && string(key) == "pattern"
		scan.checkString(literal, argument{role: role, namesOnly: namesOnly || role&excludeRole != 0})
	}
	if scan == nil {
		return nil, false
	}
	scan.checkFilters()
	return scan.needs, scan.secrets
}

// An argumentScan collects the needs for the protected paths in one call's arguments.
type argumentScan struct {
	Call
	set     *Set
	access  access
	needs   []approvals.Need
	secrets bool
	// filters wait until all of the call's paths are known, since they apply below those.
	filters, paths []argument
	// entries counts the directory entries that wildcards have been compared with.
	entries int
}

// An argument is a string that may name files.
type argument struct {
	text string
	role role
	// namesOnly is true if the tool shows no content of the files that this argument picks.
	namesOnly bool
	// inText is true for a word of a longer text. That is checked as a read, and by its spelling alone, because
	// a text that mentions a start-up file, as documents do, does not write to it.
	inText bool
	// base is the directory that a relative path is being tried from, which is a guess.
	base string
}

func (s *Set) newScan(call Call) *argumentScan {
	if call.Writes {
		return &argumentScan{Call: call, set: s, access: writes}
	}
	return &argumentScan{Call: call, set: s, access: accessOf(call.Tool)}
}

func (s *argumentScan) full() bool { return len(s.needs) > maxNeeds }

// checkString checks one JSON string, both as a whole path and for paths inside it.
func (s *argumentScan) checkString(literal []byte, whole argument) {
	text := string(literal[1 : len(literal)-1])
	if strings.IndexByte(text, '\\') >= 0 && json.Unmarshal(literal, &text) != nil {
		return
	}
	if len(text) <= maxPathLength && !strings.Contains(text, "\n") {
		whole.text = strings.Trim(text, " \t\r\"'")
		switch {
		case whole.role&excludeRole != 0 && hasWildcard(text):
			return
		case whole.role&filterRole != 0:
			s.filters = append(s.filters, whole)
		case whole.role&pathRole != 0:
			s.paths = append(s.paths, whole)
		}
		if whole.role&(pathRole|commandRole) != 0 || looksLikePath(literal[1:len(literal)-1]) {
			s.checkArgument(whole)
		}
	}
	if whole.role&commandRole != 0 && len(text) <= maxPathLength {
		for _, word := range strings.FieldsFunc(text, func(char rune) bool { return strings.ContainsRune(" \t\r\n\"'`=;|&<>", char) }) {
			s.checkArgument(argument{text: word, role: commandRole})
		}
	}
	if strings.ContainsAny(text, wordDelimiters) {
		s.checkWords(text)
	}
}

const wordDelimiters = " \t\r\n\"'`=,;|&<>()[]@"

// checkWords checks the paths inside a text, each once, since source code repeats its imports and routes.
func (s *argumentScan) checkWords(text string) {
	checked := map[string]bool{}
	for !s.full() {
		slash := strings.IndexByte(text, '/')
		if s.set.onWindows() {
			slash = strings.IndexAny(text, `/\`)
		}
		if slash < 0 {
			return
		}
		start, end := strings.LastIndexAny(text[:slash], wordDelimiters)+1, len(text)
		if length := strings.IndexAny(text[slash:], wordDelimiters); length >= 0 {
			end = slash + length
		}
		word := text[start:end]
		mayBePath := len(word) > 2 && (start == slash || strings.IndexByte("~$%.f", word[0]) >= 0 || word[1] == ':')
		if mayBePath && len(word) <= maxPathLength && !checked[word] {
			checked[word] = true
			s.checkArgument(argument{text: word, inText: true, namesOnly: true})
		}
		text = text[end:]
	}
}

// checkArgument checks each path that a string may stand for.
func (s *argumentScan) checkArgument(arg argument) {
	path, ok := s.expandPrefix(arg.text)
	if !ok {
		return
	}
	exists := false
	for _, base := range s.basesFor(path) {
		arg.base = base
		exists = s.checkPath(joinUncleaned(base, path), arg) || exists
		if hasWildcard(path) && (arg.role&filterRole == 0 || base == "") && (s.Location == "" || base == "" || base == s.Location) {
			s.checkPattern(base, path, arg)
		}
	}
	// The server may start from a directory that is not known here, such as one of its client's roots.
	if !exists && arg.base != "" && arg.role == pathRole && !arg.namesOnly && !hasWildcard(path) && s.set.isSecret(path, "", identity{}) {
		s.needSecret(filepath.Clean(path))
	}
}

// expandPrefix reads a file: URL, or a name for the home directory at the start of a path. It fails for any other URL.
func (s *argumentScan) expandPrefix(path string) (string, bool) {
	if len(path) > len("file:") && strings.EqualFold(path[:len("file:")], "file:") {
		if address, err := url.Parse(path); err == nil && address.Path != "" {
			path = address.Path
			if filepath.VolumeName(path[1:]) != "" {
				path = path[1:]
			}
		}
	} else if path == "" || strings.Contains(path, "://") {
		return "", false
	}
	for _, home := range [...]string{"~", "$HOME", "${HOME}", "$env:HOME", "$env:USERPROFILE", "%USERPROFILE%"} {
		if len(path) >= len(home) && strings.EqualFold(path[:len(home)], home) {
			short := "~" + strings.ReplaceAll(path[len(home):], `\`, separator)
			if expanded := homedir.Expand(short, s.set.home); expanded != short {
				return expanded, true
			}
		}
	}
	if s.set.onWindows() {
		path = s.set.Plain(path)
	}
	return path, true
}

// basesFor returns the directories that a path is tried from. An absolute path has one, which is empty.
func (s *argumentScan) basesFor(path string) []string {
	switch {
	case filepath.IsAbs(path):
		return []string{""}
	case s.Location != "":
		return append(slices.Clip(s.Bases), s.Location)
	}
	return s.Bases
}

// joinUncleaned keeps any ".." in path, since after a link it leaves the link's target.
func joinUncleaned(base, path string) string {
	switch {
	case base == "":
		return path
	case strings.HasPrefix(path, separator): // On Windows this starts at the root of the current drive.
		return filepath.VolumeName(base) + path
	}
	return base + separator + path
}

// checkPath checks an absolute path under each name that a server may open it by, and reports whether it exists.
func (s *argumentScan) checkPath(path string, arg argument) (exists bool) {
	clean := filepath.Clean(path)
	if !filepath.IsAbs(clean) {
		return false
	}
	if place, found := s.set.Find(clean); found && s.needPlace(place, clean, arg) || arg.inText {
		return found
	}
	// Servers differ in whether they clean a path before they follow its links, and some try its other normal forms.
	for _, spelling := range slices.Compact([]string{path, clean, norm.NFC.String(clean), norm.NFD.String(clean)}) {
		exists = s.checkFile(clean, Resolve(spelling), arg) || exists
	}
	return exists
}

// checkFile checks the file that a named path leads to, and reports whether it exists.
func (s *argumentScan) checkFile(named, resolved string, arg argument) (exists bool) {
	file := identify(resolved)
	place, found := s.set.places.linkedTo(file)
	if !found && resolved != named {
		place, found = s.set.Find(resolved)
	}
	if found && s.needPlace(place, resolved, arg) {
		return true
	}
	if file.isFile && !arg.namesOnly && s.set.isSecret(named, resolved, file) {
		s.needSecret(resolved)
	}
	if s.Writes && !s.checkChange(named) && resolved != named {
		s.checkChange(resolved)
	}
	return file.exists
}

// checkChange records a need if changing path could run something ungated, or take a place's protection away.
func (s *argumentScan) checkChange(path string) bool {
	if what, found := s.set.RunsUngated(path); found {
		s.addNeed(approvals.EachTime, "change "+path+", which is "+what, path)
		return true
	}
	// Moving ~/.config would give the places in it names that are not protected.
	if below := s.set.Under(path); len(below) > 0 && s.set.isSettingsDirectory(path) {
		s.addNeed(approvals.EachTime, "change "+path+", which holds "+below[0].Path, path)
		return true
	}
	return false
}

// isSettingsDirectory reports whether dir is, or lies in, a directory of the home in which programs keep their settings.
// A project that happens to hold the console's configuration is not one.
func (s *Set) isSettingsDirectory(dir string) bool {
	for dir = s.Plain(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if s.Same(s.home, filepath.Dir(dir)) {
			name := fold(filepath.Base(dir))
			return strings.HasPrefix(name, ".") || name == "library" || name == "appdata"
		}
	}
	return false
}

// needPlace records the need for a path in a place, unless the path is unlikely to be meant.
func (s *argumentScan) needPlace(place Place, path string, arg argument) bool {
	switch {
	case place.Console && !s.plausible(path, place, arg):
		return false
	case place.Console:
		s.addNeed(approvals.EachTime, "reach the console's own "+place.Path, path)
	case strings.HasPrefix(place.Path, "/etc/"): // The system closes these to users, and text often only mentions them.
		return true
	default:
		s.addNeed(approvals.EachTime, "reach the credentials in "+place.Path, path)
	}
	s.secrets = true
	return true
}

// plausible reports whether a match with the console's files is likely to be meant. A server's directory may be the console's
// own, and then any text such as owner/repo would look like a path in it.
func (s *argumentScan) plausible(path string, place Place, arg argument) bool {
	if arg.base == "" || !s.set.Within(place.Path, arg.base) && !s.set.Within(place.Path, Resolve(arg.base)) {
		return true
	}
	changes := s.Writes && arg.role&pathRole != 0
	if identify(path).exists {
		return path != place.Path || changes
	}
	// A new file matters among the state files. Those that the console reads from its configuration directory are places themselves.
	return changes && !slices.Contains(s.set.configDirs, place.Path) && (filepath.Ext(path) == ".json" || filepath.Ext(path) == ".toml")
}

func (s *argumentScan) needSecret(path string) {
	s.secrets = true
	s.addNeed(approvals.SecretFile, path, path+", which holds secrets")
}

// addNeed adds a need. The one past the limit asks every time, so that grants of those before it cannot cover what is left unchecked.
func (s *argumentScan) addNeed(kind approvals.Kind, subject, named string) {
	switch {
	case s.full() || slices.ContainsFunc(s.needs, func(n approvals.Need) bool { return n.Subject == subject }):
	case len(s.needs) == maxNeeds:
		s.secrets = true
		s.needs = append(s.needs, approvals.Need{Kind: approvals.EachTime, Subject: "reach more protected files than can be listed"})
	default:
		s.needs = append(s.needs, approvals.Need{Kind: kind, Subject: subject, Why: "the arguments name " + named})
	}
}
