package judge

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// An installation is a program's file as found, and with its links resolved.
type installation struct {
	file, resolved string
	found          time.Time
}

// hashLife is how long the place of a program on the host's PATH is remembered.
const hashLife = 2 * time.Second

// identify finds the file that would run. A program keeps its bare name only if
// it is the one that the host's own PATH gives, so that ./ls is not ls.
func (q *inquiry) identify(c Command) (name string, program installation) {
	name = c.Args[0]
	searchPath := q.variables["PATH"]
	for _, pair := range c.Env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok && !programs.IsUnknown(value) {
			searchPath = value
		}
	}
	bare := !strings.ContainsAny(name, "/"+separator)
	usual := bare && searchPath == q.variables["PATH"]
	switch {
	case usual && programs.Knows(name) && !q.final:
		return name, program
	case usual:
		program = q.onHostPath(name)
	default:
		program = q.lookPath(c.Dir, searchPath, name)
	}
	if program.file != "" && q.isBlocked(program.resolved) && !q.isApplet(program) {
		q.refuse("%s is %s, which is blocked whatever is granted.", name, program.resolved)
	}
	switch {
	case usual, bare && program.file == "":
		return name, program
	case program.file == "":
		return protect.ResolveIn(c.Dir, name), program
	}
	if trusted := q.onHostPath(filepath.Base(program.file)); trusted.resolved == program.resolved {
		return filepath.Base(name), trusted
	}
	return protect.ResolveParent(program.file), program
}

// isApplet reports whether a program is one of the many names under which the system installs BusyBox or its like.
func (j *Judge) isApplet(program installation) bool {
	return strings.HasSuffix(program.resolved, "box") && slices.Contains(j.path, protect.Resolve(filepath.Dir(program.file)))
}

func (j *Judge) onHostPath(name string) installation {
	if known, ok := j.hashed.Load(name); ok && time.Since(known.(installation).found) < hashLife {
		return known.(installation)
	}
	program := j.lookPath(separator, j.variables["PATH"], name)
	if program.file != "" {
		j.hashed.Store(name, program)
	}
	return program
}

func (j *Judge) lookPath(dir, searchPath, name string) installation {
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
		return installation{}
	}
	return installation{file, protect.Resolve(file), time.Now()}
}

// parts returns what the kernel must let a program read of itself. For one on
// the host's PATH, that includes the libraries that are installed beside it.
func (j *Judge) parts(name string, program installation) []string {
	file := program.resolved
	if _, closed := j.Protected.Find(file); file == "" || closed || within(systemDirectories, file) {
		return nil
	}
	if filepath.Base(filepath.Dir(file)) != "bin" || filepath.IsAbs(name) {
		return []string{file}
	}
	prefix := filepath.Dir(filepath.Dir(file))
	return []string{file, filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "libexec")}
}
