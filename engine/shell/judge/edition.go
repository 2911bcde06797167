package judge

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"mcpconsole/engine/platform"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// describe says what a command does, or returns nothing if the tables do not know its program. Where the program may be of
// either of two dialects that read the command differently, it returns both effects.
func (a *analysis) describe(c Command, name string) (effects []programs.Effect) {
	if !programs.Knows(a.System, name) {
		return nil
	}
	file := c.program.resolved
	if file == "" && (a.System.Is(platform.MacOS) || a.System.Is(platform.Windows)) {
		file = a.onHostPath(c.Args[0]).resolved
	}
	for _, dialect := range a.dialects(name, file) {
		edition := programs.Edition{System: a.System, Dialect: dialect}
		effect, known := edition.Describe(name, c.Args[1:], fileQueries{a, c.Dir}, a.atRunTime)
		if a.System.Is(platform.Windows) && proc.UsesCygwin(file) {
			effect.TranslateCygwinPaths(a.isStream)
		}
		if known && (len(effects) == 0 || !reflect.DeepEqual(effects[0], effect)) {
			effects = append(effects, effect)
		}
	}
	return effects
}

// dialects returns the dialects that a listed program may have, going by its resolved file.
func (j *Judge) dialects(name, file string) []programs.Dialect {
	switch {
	case j.System.Is(platform.MacOS):
		return programs.MacDialects(name, filepath.ToSlash(file))
	case !j.System.Is(platform.Windows):
	case proc.IsBatchFile(file): // A script may do anything with its arguments.
		return nil
	case j.isPartOfWindows(file) && name == "tar":
		return []programs.Dialect{programs.BSD}
	case j.isPartOfWindows(file):
		return []programs.Dialect{programs.Microsoft}
	case name == "tar" && !proc.UsesCygwin(file):
		return []programs.Dialect{programs.GNU, programs.BSD}
	}
	return []programs.Dialect{programs.GNU}
}

func (j *Judge) isPartOfWindows(file string) bool {
	root := protect.Resolve(cmp.Or(j.variables["SystemRoot"], `C:\Windows`))
	return strings.HasPrefix(strings.ToLower(file), strings.ToLower(root)+separator)
}

// listedName returns the name under which the tables know a program. On Windows, tar.exe is tar.
func (j *Judge) listedName(name string) string {
	if !j.System.Is(platform.Windows) {
		return name
	}
	extension := filepath.Ext(name)
	if stem := strings.TrimSuffix(name, extension); slices.Contains([]string{".exe", ".com"}, strings.ToLower(extension)) &&
		programs.Knows(j.System, stem) {
		return stem
	}
	return name
}

// checkOtherCase keeps the refusals of a listed program that is spelled in another case, as in RM -rf ~, where the system would
// find it. Such a command stays unlisted, because some programs act by the name that they are given.
func (a *analysis) checkOtherCase(c Command, name string) {
	lower := a.listedName(strings.ToLower(name))
	if lower != name && programs.Knows(a.System, lower) && (a.System.Is(platform.MacOS) || a.System.Is(platform.Windows)) {
		a.checkNestedRefusals(Command{Args: slices.Concat([]string{lower}, c.Args[1:]), Dir: c.Dir, Env: c.Env}, lower)
	}
}
