package judge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

const notAllowedYet = "has not been allowed yet"

// checkUnlisted adds the needs of a program that is on no command list, or refuses it if the configuration says so.
// Reason follows the program's name.
func (a *analysis) checkUnlisted(c Command, reason string) {
	a.needProgram(c.Dir, reason)
	if !a.refused() {
		a.useSandbox()
		a.guessNeeds(c, programs.Unlisted)
		a.useGrantedNetwork()
	}
}

// needProgram adds the need to run the current program in a resolved directory.
func (a *analysis) needProgram(dir, reason string) {
	a.raiseCategory(programs.Unlisted)
	if a.Security.DenyUnlisted {
		a.refuse("%s %s, and the configuration refuses such programs. list_available_commands names those that may run.",
			a.subject.program, strings.Replace(reason, notAllowedYet, "is not a listed command", 1))
		return
	}
	a.needAt(a.programNeed(reason), dir, programs.Create)
}

// GrantName returns the words by which a grant names an unlisted command. A name too long to show ends in a digest of the whole, so
// that two commands never share one.
func GrantName(args []string) string { return grantName(args[0], programs.Subcommand(args)) }

func grantName(program string, subcommand []string) string {
	words := append([]string{program}, subcommand...)
	name := commandLine(words)
	if len(name) > maxShownLength {
		name += fmt.Sprintf(" (%x)", sha256.Sum256([]byte(strings.Join(words, "\x00"))))
	}
	return name
}

func (a *analysis) programNeed(reason string) approvals.Need {
	return approvals.Need{Kind: approvals.Program, Subject: a.subject.program, Why: a.subject.program + " " + reason}
}

// guessNeeds adds the likely needs of a program that the tables do not describe: its working directory, the paths that its
// arguments seem to name, and its toolchain.
func (a *analysis) guessNeeds(c Command, category programs.Category) {
	writes := category == programs.Writing || category == programs.Unlisted
	right := a.configuredNeed(programs.Writing)
	if category == programs.Unlisted {
		right = a.programNeed("")
	}
	mayChange := func(path string) {
		if writes && !a.isTemporary(path) {
			right.Why = a.subject.program + " is given " + path + ", and could change it"
			a.needAt(right, path, programs.Create)
			a.needIfRepositoryData(path)
			a.guessDeletion(c, path)
			a.mayChangeArgument(c, path)
		}
	}
	if writes {
		a.needDirectory(c.Dir, c.Dir, programs.Create)
		a.changeWhereGranted(right)
		a.changeGrantedCaches()
		a.guessDeletion(c, c.Dir)
		a.openCommonDirectory(c.Dir)
	}
	if filepath.IsAbs(a.actor) && c.program.file != "" && !approvals.WithinAny(systemDirectories, c.program.resolved) {
		a.checkAccess(c.Dir, programs.Access{Path: c.program.file, Mode: programs.Stat})
	}
	for _, word := range c.Args[1:] {
		if _, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "-") {
			word = value
		}
		if word == "" || len(word) > 4096 || programs.IsUnknown(word) || strings.HasPrefix(word, "/dev/") || !a.spendWork(1) {
			continue
		}
		word = a.useOwnTmp(word, programs.Read)
		path := protect.ResolveIn(c.Dir, word)
		if _, closed := a.Protected.Find(path); closed || exists(path) && path != separator {
			a.checkAccess(c.Dir, programs.Access{Path: word, Mode: programs.Read})
			if what, ungated := a.Protected.RunsUngated(path); ungated && category == programs.Writing {
				a.needProtected("change "+path+", which is "+what, a.actor+" is given "+runsUnasked)
			}
			if a.isPermitted(path, true) {
				mayChange(path)
			}
		} else if parent := filepath.Dir(path); writes && parent != separator && protect.IsDir(parent) &&
			!approvals.WithinAny(systemDirectories, path) {
			a.needDirectory(path, a.directoryFor(path, programs.Create), programs.Create) // This is most likely its output.
			mayChange(path)
		}
	}
	toolchain, online := programs.ToolchainOf(c.Args)
	if online && category != programs.Reading {
		a.needNetwork("uses the network")
	}
	if !a.Confined || a.clearance.Sandboxed || a.Security.DirectoryMode == config.DirectoriesStrict {
		return
	}
	dirs := a.toolchainDirectories(c.program.resolved, toolchain)
	if category != programs.Reading {
		a.needToolchain(dirs)
	} else if toolchain.Known() {
		a.lendToolchain(dirs, toolchain)
	}
}

// guessDeletion adds the need to delete at a resolved path, if that is what an unlisted program is for.
func (a *analysis) guessDeletion(c Command, path string) {
	if programs.Deletes(c.Args) {
		a.needAt(a.categoryNeed(approvals.Delete, a.actor+" deletes files"), path, programs.Create)
	}
}

// changeGrantedCaches opens the caches of development tools, as far as they are permitted for writing, since a program such as
// make starts those tools. A cache belongs to no project.
func (a *analysis) changeGrantedCaches() {
	if !a.atRunTime || a.clearance.Sandboxed {
		return
	}
	for _, entry := range programs.Caches() {
		if dir := a.resolveToolchainEntry(entry); dir != "" {
			a.clearance.changeIn(dir)
		}
	}
}

// A toolchainDirectory is one without which a program would fail under confinement.
type toolchainDirectory struct {
	path  string
	what  string
	cache bool
}

// toolchainDirectories returns the installation and the caches of a program.
func (a *analysis) toolchainDirectories(file string, toolchain programs.Toolchain) (dirs []toolchainDirectory) {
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
			dirs = append(dirs, toolchainDirectory{path: dir, what: "its installation"})
		}
	}
	for _, entry := range toolchain.Read {
		if dir := a.resolveToolchainEntry(entry); protect.IsDir(dir) {
			dirs = append(dirs, toolchainDirectory{path: dir, what: "part of its toolchain"})
		}
	}
	for _, entry := range toolchain.Write {
		if dir := a.resolveToolchainEntry(entry); dir != "" {
			dirs = append(dirs, toolchainDirectory{path: dir, what: "its cache", cache: true})
		}
	}
	return dirs
}

func (a *analysis) needToolchain(dirs []toolchainDirectory) {
	actor := a.actor
	defer func() { a.actor = actor }()
	for _, dir := range dirs {
		a.actor = actor + ", for " + dir.what + ","
		if dir.cache {
			a.needDirectory(dir.path, dir.path, programs.Create)
			a.clearance.changeIn(dir.path)
			a.clearance.Create = append(a.clearance.Create, dir.path)
		} else if !approvals.WithinAny(systemDirectories, dir.path) && !approvals.Within("/opt", dir.path) {
			a.needDirectory(dir.path, dir.path, programs.Read)
		}
	}
}

// lendToolchain serves a development tool that runs as a read with no prompt, such as `go version`, or `go vet` if the
// configuration lists it so. It may read its toolchain, and it builds into a cache in the session's temporary directory.
func (a *analysis) lendToolchain(dirs []toolchainDirectory, toolchain programs.Toolchain) {
	for _, dir := range dirs {
		if _, closed := a.Protected.Find(dir.path); !closed {
			a.clearance.allow(dir.path, false)
		}
	}
	if toolchain.BuildCache != "" {
		a.clearance.Env = append(slices.Clip(a.clearance.Env), toolchain.BuildCache+"="+filepath.Join(a.call.Scratch[0], "build-cache"))
	}
}

// resolveToolchainEntry resolves an entry of [programs.Toolchain], or returns "" if the entry names nothing here.
func (a *analysis) resolveToolchainEntry(entry string) string {
	variable, inHome, ok := strings.Cut(entry, "|")
	if !ok {
		variable, inHome = "", entry
	}
	if rest, ok := strings.CutPrefix(inHome, ".cache/"); ok && a.System.Is(platform.Linux) && a.variables["XDG_CACHE_HOME"] != "" {
		inHome = filepath.Join(a.variables["XDG_CACHE_HOME"], rest)
	} else if rest, ok := strings.CutPrefix(inHome, ".config/"); ok && a.variables["XDG_CONFIG_HOME"] != "" {
		inHome = filepath.Join(a.variables["XDG_CONFIG_HOME"], rest)
	} else if rest, ok := strings.CutPrefix(inHome, "go/"); ok && a.variables["GOPATH"] != "" {
		inHome = filepath.Join(filepath.SplitList(a.variables["GOPATH"])[0], rest)
	}
	if dir := cmp.Or(a.variables[variable], inHome); dir != "" {
		return protect.ResolveIn(a.Home, dir)
	}
	return ""
}
