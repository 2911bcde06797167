package judge

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

func (q *inquiry) unlisted(c Command, subject, because string) {
	q.raise(programs.Unlisted)
	if q.Security.DenyUnlisted {
		q.refuse("%s %s, and the configuration refuses such programs. list_available_commands names those that may run.", subject, because)
		return
	}
	q.need(approvals.Program, subject, subject+" "+because)
	q.guess(c, programs.Unlisted)
}

// guess states the needs of a program that the tables do not describe: its
// directory, the paths that its arguments seem to name, and its toolchain.
func (q *inquiry) guess(c Command, category programs.Category) {
	writes := category == programs.Writing || category == programs.Unlisted
	if writes {
		q.clearance.Changes = true
		q.permit(c.Dir, c.Dir, programs.Create)
	}
	if filepath.IsAbs(q.actor) && c.program.file != "" && !within(systemDirectories, c.program.resolved) {
		q.access(c.Dir, programs.Access{Path: c.program.file, Mode: programs.Stat})
	}
	for _, word := range c.Args[1:] {
		if _, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "-") {
			word = value
		}
		if word == "" || len(word) > 4096 || programs.IsUnknown(word) || strings.HasPrefix(word, "/dev/") || !q.spend(1) {
			continue
		}
		path := protect.ResolveIn(c.Dir, word)
		if _, closed := q.Protected.Find(path); closed || exists(path) && path != separator {
			q.access(c.Dir, programs.Access{Path: word, Mode: programs.Read})
			if what, ungated := q.Protected.RunsUngated(path); ungated && category == programs.Writing {
				q.need(approvals.EachTime, "change "+path+", which is "+what, q.actor+" is given a file that later runs outside the gate")
			}
		} else if parent := filepath.Dir(path); writes && parent != separator && isDir(parent) && !within(systemDirectories, path) {
			q.permit(path, q.directoryFor(path, programs.Create), programs.Create) // most likely its output
		}
	}
	toolchain, online := programs.ToolchainOf(c.Args)
	if online && category != programs.Reading {
		q.rank(programs.Reading, true, "")
	}
	if q.Confined && category != programs.Reading && q.Security.DirectoryMode != config.DirectoriesStrict {
		q.toolchain(c.program.resolved, toolchain)
	}
}

func (q *inquiry) toolchain(file string, toolchain programs.Toolchain) {
	programFiles := []string{file}
	for _, name := range toolchain.Companions {
		programFiles = append(programFiles, q.onHostPath(name).resolved)
	}
	for _, file := range programFiles {
		if file == "" {
			continue
		}
		dir := filepath.Dir(file)
		// Version managers such as pyenv and asdf keep their installations beside their shims.
		if prefix := filepath.Dir(dir); (filepath.Base(dir) == "bin" || filepath.Base(dir) == "shims") && !approvals.Within(prefix, q.Home) && len(q.Protected.Under(prefix)) == 0 {
			dir = prefix
		}
		if !approvals.Within(dir, q.Home) {
			q.offer(dir, programs.Read, "its installation")
		}
	}
	for _, entry := range toolchain.Read {
		if dir := q.toolchainDirectory(entry); isDir(dir) {
			q.offer(dir, programs.Read, "part of its toolchain")
		}
	}
	for _, entry := range toolchain.Write {
		if dir := q.toolchainDirectory(entry); dir != "" {
			q.offer(dir, programs.Create, "its cache")
			q.clearance.Create = append(q.clearance.Create, dir)
		}
	}
}

func (q *inquiry) offer(dir string, mode programs.Mode, what string) {
	if mode == programs.Read && (within(systemDirectories, dir) || approvals.Within("/opt", dir)) {
		return
	}
	actor := q.actor
	q.actor += ", for " + what + ","
	q.permit(dir, dir, mode)
	q.actor = actor
}

func (q *inquiry) toolchainDirectory(entry string) string {
	variable, inHome, ok := strings.Cut(entry, "|")
	if !ok {
		variable, inHome = "", entry
	}
	if rest, ok := strings.CutPrefix(inHome, ".cache/"); ok && runtime.GOOS == "linux" && q.variables["XDG_CACHE_HOME"] != "" {
		inHome = filepath.Join(q.variables["XDG_CACHE_HOME"], rest)
	} else if rest, ok := strings.CutPrefix(inHome, "go/"); ok && q.variables["GOPATH"] != "" {
		inHome = filepath.Join(filepath.SplitList(q.variables["GOPATH"])[0], rest)
	}
	if dir := cmp.Or(q.variables[variable], inHome); dir != "" {
		return protect.ResolveIn(q.Home, dir)
	}
	return ""
}
