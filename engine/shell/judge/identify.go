package judge

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// An executable is a program's file, both as it was found and with its links resolved.
type executable struct {
	file, resolved string
	found          time.Time
}

// pathCacheTTL is how long the place of a program on the host's PATH is remembered.
const pathCacheTTL = 2 * time.Second

// identify finds the file that would run. A program keeps its bare name only if
// it is the one that the host's own PATH gives, so that ./ls is not ls.
func (a *analysis) identify(c Command) (name string, program executable) {
	name = c.Args[0]
	searchPath := a.variables["PATH"]
	for _, pair := range c.Env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok && !programs.IsUnknown(value) {
			searchPath = value
		}
	}
	bare := !strings.ContainsAny(name, "/"+separator)
	usual := bare && searchPath == a.variables["PATH"]
	switch {
	case usual && programs.Knows(a.System, name) && !a.atRunTime:
		return name, program
	case usual:
		program = a.onHostPath(name)
	default:
		program = a.lookPath(c.Dir, searchPath, name)
	}
	if program.file != "" && a.isBlocked(program.resolved) && !a.isApplet(program) {
		a.refuse("%s is %s, which is blocked whatever is granted.", name, program.resolved)
	}
	switch {
	case usual, bare && program.file == "":
		return name, program
	case program.file == "":
		return protect.ResolveIn(c.Dir, name), program
	}
	if trusted := a.onHostPath(filepath.Base(program.file)); trusted.resolved == program.resolved {
		return filepath.Base(name), trusted
	}
	return protect.ResolveParent(program.file), program
}

// isApplet reports whether a program is one of the many names under which the system installs BusyBox or its like.
func (j *Judge) isApplet(program executable) bool {
	return strings.HasSuffix(program.resolved, "box") && slices.Contains(j.pathDirs, protect.Resolve(filepath.Dir(program.file)))
}

func (j *Judge) onHostPath(name string) executable {
	if known, ok := j.pathCache.Load(name); ok && time.Since(known.(executable).found) < pathCacheTTL {
		return known.(executable)
	}
	program := j.lookPath(separator, j.variables["PATH"], name)
	if program.file != "" {
		j.pathCache.Store(name, program)
	}
	return program
}

func (j *Judge) lookPath(dir, searchPath, name string) executable {
	if !filepath.IsAbs(name) && strings.Contains(name, "/") {
		name = protect.ResolveParent(dir + separator + name)
	}
	file, err := interp.LookPathDir(dir, expand.FuncEnviron(func(variable string) string {
		if variable == "PATH" {
			return searchPath
		}
		return j.variables[variable]
	}), name)
	if err != nil {
		return executable{}
	}
	return executable{file, protect.Resolve(file), time.Now()}
}

// ownFiles returns the files of a program that the kernel must let it read. For a program on the host's PATH, they include the
// libraries that are installed beside it, and git's settings and templates.
func (j *Judge) ownFiles(name string, program executable) []string {
	file := program.resolved
	if _, closed := j.Protected.Find(file); file == "" || closed || approvals.WithinAny(systemDirectories, file) {
		return nil
	}
	if filepath.Base(filepath.Dir(file)) != "bin" || filepath.IsAbs(name) {
		return []string{file}
	}
	prefix := filepath.Dir(filepath.Dir(file))
	files := []string{file, filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "libexec")}
	if name == "git" {
		// Homebrew keeps the settings beside the link to the program, and conda beside the program itself.
		linkPrefix := protect.Resolve(filepath.Dir(filepath.Dir(program.file)))
		files = slices.Concat(files, j.gitSystemFiles(prefix), j.gitSystemFiles(linkPrefix))
	}
	return files
}

// gitSystemFiles returns what git reads from the prefix under which it is installed. A link that leads out of the prefix is left out.
func (j *Judge) gitSystemFiles(prefix string) (files []string) {
	for _, name := range []string{"etc/gitconfig", "etc/gitattributes", "share/git-core"} {
		path := protect.ResolveIn(prefix, name)
		if _, closed := j.Protected.Find(path); !closed && path != prefix && approvals.Within(prefix, path) {
			files = append(files, path)
		}
	}
	return files
}
