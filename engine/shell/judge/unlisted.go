package judge

import (
	"cmp"
	"path/filepath"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// checkUnlisted adds the needs of a program that is on no command list, or refuses it if the configuration says so.
func (a *analysis) checkUnlisted(c Command, subject, reason string) {
	a.raiseCategory(programs.Unlisted)
	if a.Security.DenyUnlisted {
		a.refuse("%s %s, and the configuration refuses such programs. list_available_commands names those that may run.", subject, reason)
		return
	}
	a.addNeed(approvals.Program, subject, subject+" "+reason)
	a.guessNeeds(c, programs.Unlisted)
}

// guessNeeds adds the likely needs of a program that the tables do not describe: its working directory, the paths that its
// arguments seem to name, and its toolchain.
func (a *analysis) guessNeeds(c Command, category programs.Category) {
	writes := category == programs.Writing || category == programs.Unlisted
	if writes {
		a.clearance.Changes = true
		a.needDirectory(c.Dir, c.Dir, programs.Create)
	}
	if filepath.IsAbs(a.actor) && c.program.file != "" && !within(systemDirectories, c.program.resolved) {
		a.checkAccess(c.Dir, programs.Access{Path: c.program.file, Mode: programs.Stat})
	}
	for _, word := range c.Args[1:] {
		if _, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "-") {
			word = value
		}
		if word == "" || len(word) > 4096 || programs.IsUnknown(word) || strings.HasPrefix(word, "/dev/") || !a.spendWork(1) {
			continue
		}
		path := protect.ResolveIn(c.Dir, word)
		if _, closed := a.Protected.Find(path); closed || exists(path) && path != separator {
			a.checkAccess(c.Dir, programs.Access{Path: word, Mode: programs.Read})
			if what, ungated := a.Protected.RunsUngated(path); ungated && category == programs.Writing {
				a.addNeed(approvals.EachTime, "change "+path+", which is "+what, a.actor+" is given a file that later runs outside the gate")
			}
		} else if parent := filepath.Dir(path); writes && parent != separator && isDir(parent) && !within(systemDirectories, path) {
			a.needDirectory(path, a.directoryFor(path, programs.Create), programs.Create) // This is most likely its output.
		}
	}
	toolchain, online := programs.ToolchainOf(c.Args)
	if online && category != programs.Reading {
		a.needCategory(programs.Reading, true, "")
	}
	if a.Confined && category != programs.Reading && a.Security.DirectoryMode != config.DirectoriesStrict {
		a.needToolchain(c.program.resolved, toolchain)
	}
}

// needToolchain adds needs for the installation and the caches of a program, without which it would fail under confinement.
func (a *analysis) needToolchain(file string, toolchain programs.Toolchain) {
	programFiles := []string{file}
	for _, name := range toolchain.Companions {
		programFiles = append(programFiles, a.onHostPath(name).resolved)
	}
	for _, file := range programFiles {
		if file == "" {
			continue
		}
		dir := filepath.Dir(file)
		// Version managers such as pyenv and asdf keep their installations beside their shims.
		prefix := filepath.Dir(dir)
		isBinDir := filepath.Base(dir) == "bin" || filepath.Base(dir) == "shims"
		if isBinDir && !approvals.Within(prefix, a.Home) && len(a.Protected.Under(prefix)) == 0 {
			dir = prefix
		}
		if !approvals.Within(dir, a.Home) {
			a.needToolchainDirectory(dir, programs.Read, "its installation")
		}
	}
	for _, entry := range toolchain.Read {
		if dir := a.toolchainDirectory(entry); isDir(dir) {
			a.needToolchainDirectory(dir, programs.Read, "part of its toolchain")
		}
	}
	for _, entry := range toolchain.Write {
		if dir := a.toolchainDirectory(entry); dir != "" {
			a.needToolchainDirectory(dir, programs.Create, "its cache")
			a.clearance.Create = append(a.clearance.Create, dir)
		}
	}
}

func (a *analysis) needToolchainDirectory(dir string, mode programs.Mode, what string) {
	if mode == programs.Read && (within(systemDirectories, dir) || approvals.Within("/opt", dir)) {
		return
	}
	actor := a.actor
	a.actor += ", for " + what + ","
	a.needDirectory(dir, dir, mode)
	a.actor = actor
}

// toolchainDirectory resolves an entry of [programs.Toolchain], or returns "" if the entry names nothing here.
func (a *analysis) toolchainDirectory(entry string) string {
	variable, inHome, ok := strings.Cut(entry, "|")
	if !ok {
		variable, inHome = "", entry
	}
	if rest, ok := strings.CutPrefix(inHome, ".cache/"); ok && a.System.Is(platform.Linux) && a.variables["XDG_CACHE_HOME"] != "" {
		inHome = filepath.Join(a.variables["XDG_CACHE_HOME"], rest)
	} else if rest, ok := strings.CutPrefix(inHome, "go/"); ok && a.variables["GOPATH"] != "" {
		inHome = filepath.Join(filepath.SplitList(a.variables["GOPATH"])[0], rest)
	}
	if dir := cmp.Or(a.variables[variable], inHome); dir != "" {
		return protect.ResolveIn(a.Home, dir)
	}
	return ""
}
