package watch

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const separator = string(filepath.Separator)

// A Pattern stands for a file, for a directory with all that is in it, or for the files that fit a glob.
type Pattern struct {
	// Root is the part before the first wildcard.
	Root string
	// glob holds the names that follow Root.
	glob []string
}

// Patterns choose the files that any of them stands for. A directory or a wildcard leaves out what is [Incidental].
type Patterns []Pattern

// Parse reads clean absolute paths, in which * and ? match within a name, and ** matches any number of directories.
// Brackets are text, since directories are named with them.
func Parse(paths ...string) (patterns Patterns) {
	for _, written := range paths {
		pattern := Pattern{Root: written}
		for strings.ContainsAny(pattern.Root[len(filepath.VolumeName(written)):], "*?") {
			name := filepath.Base(pattern.Root)
			if name != "**" || len(pattern.glob) == 0 || pattern.glob[0] != "**" {
				pattern.glob = slices.Insert(pattern.glob, 0, name)
			}
			pattern.Root = filepath.Dir(pattern.Root)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// At returns the pattern under another name of its root.
func (p Pattern) At(root string) Pattern { return Pattern{root, p.glob} }

// Map returns the pattern with all its names changed, as to one case.
func (p Pattern) Map(change func(string) string) Pattern {
	changed := Pattern{Root: change(p.Root)}
	for _, name := range p.glob {
		changed.glob = append(changed.glob, change(name))
	}
	return changed
}

// Match reports whether a clean absolute path is one of the chosen.
func (ps Patterns) Match(path string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.reaches(path, false) })
}

// MayHold reports whether a directory is at or below a root, and a file in or below it could be one of the chosen.
func (ps Patterns) MayHold(dir string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.reaches(dir, true) })
}

// Names reports whether a path is given in full, and not by a directory or a wildcard.
func (ps Patterns) Names(path string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.glob == nil && p.Root == path })
}

func (p Pattern) reaches(path string, isDir bool) bool {
	if path == p.Root {
		return isDir || p.glob == nil
	}
	below, isBelow := strings.CutPrefix(path, strings.TrimSuffix(p.Root, separator)+separator)
	return isBelow && fits(p.glob, strings.Split(below, separator), isDir)
}

// fits compares names with a glob. Names that are left over lie in a directory that fits.
func fits(glob, names []string, isDir bool) bool {
	switch {
	case len(glob) == 0:
		return !slices.ContainsFunc(names, Incidental)
	case len(names) == 0:
		return isDir
	case glob[0] == "**":
		return fits(glob[1:], names, isDir) || !Incidental(names[0]) && fits(glob, names[1:], isDir)
	}
	// A glob that looks incidental itself, such as .env* or *.log, asks for such files.
	matched, _ := path.Match(strings.ReplaceAll(glob[0], "[", `\[`), names[0]) // A malformed glob matches nothing.
	return matched && (!Incidental(names[0]) || Incidental(glob[0])) && fits(glob[1:], names[1:], isDir)
}

// Incidental reports whether a name is that of something which editors, package managers and running programs leave beside code.
func Incidental(name string) bool {
	switch name {
	case "node_modules", "__pycache__", "venv", "4913": // Vim tries a directory by creating 4913.
		return true
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".log", ".pid", ".pyc", ".tmp", ".swp", ".bak", ".db", ".db-wal", ".db-shm", ".db-journal",
		".sqlite", ".sqlite-wal", ".sqlite-shm", ".sqlite-journal", ".sqlite3":
		return true
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") || strings.HasSuffix(name, "___")
}
