package programs

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"sync"

	"mcpconsole/engine/platform"
)

// A Dialect is a family of programs that read their arguments alike. One name, such as sed or find, is another program in each.
type Dialect int

const (
	GNU       Dialect = iota // the programs of Linux and Git for Windows, and those that are the same everywhere
	BSD                      // the programs of macOS, and the tar of Windows
	Microsoft                // the other programs of Windows
)

// An Edition says which of the programs of one name is meant.
type Edition struct {
	System  platform.System
	Dialect Dialect
}

// row returns the table's row for a program, or nil if there is none.
func (e Edition) row(name string) *program {
	switch e.Dialect {
	case BSD:
		return bsdPrograms()[name]
	case Microsoft:
		return microsoftPrograms()[name]
	}
	return gnuPrograms()[name]
}

// Knows reports whether the tables describe a program of that name on a system.
func Knows(system platform.System, name string) bool { return programsOf(system)[name] != nil }

// Names lists the programs of one built-in list on a system, in order.
func Names(system platform.System, list Category) []string {
	rows := programsOf(system)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rows)), func(name string) bool { return rows[name].list != list })
}

func programsOf(system platform.System) map[string]*program {
	if system.Is(platform.MacOS) {
		return bsdPrograms()
	}
	return gnuPrograms()
}

// gnuPackages matches the directories in which Homebrew and Nix install GNU's programs.
var gnuPackages = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/(Cellar/|nix/store/\w+-)(coreutils|findutils|gawk|grep|gnu-?(sed|tar|grep))[/-]`)
})

// MacDialects returns the dialects that a program may have on macOS, going by its resolved file. A program that is neither
// Apple's nor plainly GNU's may have either.
func MacDialects(name, file string) []Dialect {
	switch {
	case file == "" || oneOf("/bin /sbin /usr/bin /usr/sbin", path.Dir(file)):
		return []Dialect{BSD}
	case bsdPrograms()[name] == gnuPrograms()[name]:
		return []Dialect{GNU}
	case gnuPrograms()[name] == nil:
		return []Dialect{BSD}
	case path.Base(file) == "g"+name || gnuPackages().MatchString(file): // Homebrew and MacPorts link sed to gsed.
		return []Dialect{GNU}
	}
	return []Dialect{GNU, BSD}
}
