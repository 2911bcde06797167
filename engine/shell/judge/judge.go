// Package judge decides what a shell line does and which rights it needs.
//
// Each line is checked twice. [Judge.Line] predicts what the line will do and gives a [Verdict] before anything runs, so that
// a call needs only one prompt. The [Checker] then enforces the same rules at each exec, open and glob, when every word is known.
// Both work through an analysis, which gathers the needs and the refusal, if there is one.
package judge

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// Options are the policy of one shell.
type Options struct {
	System    platform.System
	Security  config.Security
	Commands  config.Commands
	Home      string
	Protected *protect.Set
	// Environ is what every line starts with.
	Environ []string
	// Confined is true if the kernel will hold each program to its [Clearance].
	Confined bool
	// Sandbox, if set, reports whether programs can be started in a sandbox. The first call may be slow, so a line that only
	// reads never makes it.
	Sandbox func() bool
}

// A Judge is safe for concurrent use.
type Judge struct {
	Options
	runner Runner
	// variables holds Environ by name.
	variables map[string]string
	// fixedDirs are the whitelisted directories, resolved. wildcardDirs are the entries that hold a *.
	fixedDirs, wildcardDirs []string
	// pathDirs holds the directories of PATH, resolved.
	pathDirs []string
	blocked  []string
	patterns []dangerousPattern
	// pathCache holds the executables found on PATH, by name. Searching each time would cost a quarter of a short command.
	pathCache *sync.Map
	// refusedSeparators holds those of the characters ";&|" that the configuration turns off.
	refusedSeparators string
}

// New resolves the whitelist once, so that a link made later cannot move it.
func New(options Options) *Judge {
	j := &Judge{Options: options, pathCache: &sync.Map{}}
	j.Home = protect.Resolve(cmp.Or(options.Home, string(filepath.Separator)))
	j.setEnviron(options.Environ)
	for _, entry := range options.Security.WhitelistedDirectories {
		if strings.Contains(entry, "*") {
			j.wildcardDirs = append(j.wildcardDirs, entry)
		} else {
			j.fixedDirs = append(j.fixedDirs, protect.Resolve(entry))
		}
	}
	j.setBlocked()
	j.addPatterns(options.Commands.DangerousPatterns)
	if !options.Security.AllowSeparators {
		j.refusedSeparators = ";&|"
	}
	return j
}

func (j *Judge) setEnviron(environ []string) {
	j.Environ = environ
	j.variables = make(map[string]string, len(environ))
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		j.variables[name] = value
	}
	j.pathDirs = nil
	for _, dir := range filepath.SplitList(j.variables["PATH"]) {
		j.pathDirs = append(j.pathDirs, protect.Resolve(dir))
	}
}

func (j *Judge) setBlocked() {
	j.blocked = slices.Concat(programs.Blocked(j.System), j.Commands.Blocked)
	if !j.Confined {
		j.blocked = append(j.blocked, programs.BlockedUnconfined()...)
	}
}

// hasClearances reports whether the kernel holds each program to its [Clearance].
func (j *Judge) hasClearances() bool { return j.Confined && j.runner == ConsoleShell }

// Whitelist returns the directories that the configuration permits now.
func (j *Judge) Whitelist() []string {
	dirs := slices.Clip(j.fixedDirs)
	literal := strings.NewReplacer("[", "[[]", "?", "[?]")
	for _, entry := range j.wildcardDirs {
		matches, _ := filepath.Glob(literal.Replace(entry))
		for _, match := range matches {
			dirs = append(dirs, protect.ResolveParent(match))
		}
	}
	return dirs
}

// Blocked lists the programs that are always refused.
func (j *Judge) Blocked() []string { return slices.Compact(slices.Sorted(slices.Values(j.blocked))) }

// Allows reports whether the configuration lets a line use ";", "&" or "|".
func (j *Judge) Allows(separator string) bool {
	return !strings.Contains(j.refusedSeparators, separator)
}

func (j *Judge) lists() [3]config.CommandList {
	return [...]config.CommandList{j.Commands.Read, j.Commands.Write, j.Commands.System}
}

// Listed returns the programs of the read, write or system list.
func (j *Judge) Listed(category programs.Category) []string {
	list := j.lists()[category]
	names := append([]string{}, list.Programs...)
	if !list.Replaces {
		names = append(names, programs.Names(j.System, category)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// configuredList returns the highest list on which the configuration puts a command, by program or with its subcommand.
func (j *Judge) configuredList(name string, args []string) (category programs.Category, ok bool) {
	if !programs.Knows(j.System, name) {
		args = programs.ListedWords(append([]string{name}, args...))
	}
	for i, list := range j.lists() {
		for _, entry := range list.Programs {
			if rest, named := strings.CutPrefix(entry, name); named && (rest == "" || len(args) > 0 && rest == " "+args[0]) {
				category, ok = programs.Category(i), true
			}
		}
	}
	return category, ok
}

// A Call says where a line runs and which rights its session holds.
type Call struct {
	// Dir is where the line starts, resolved.
	Dir string
	// Project is the session's, or empty if it has none. If ProjectPermitted is true, it counts as whitelisted.
	Project          string
	ProjectPermitted bool
	// Scratch lists the shell's own directories that the line may use. The first is TMPDIR.
	Scratch []string
	// OwnTmp, if set, is the one of those that the sandbox shows as /tmp. It serves as a second TMPDIR.
	OwnTmp string
	// AgentDirs are those in which an agent keeps its own notes and output. They count as temporary.
	AgentDirs []string
	Granted   []approvals.Need
}

func (j *Judge) startingEnviron(call Call) []string {
	return append(slices.Clip(j.Environ), "TMPDIR="+call.Scratch[0])
}

// Directory resolves a directory that the assistant asks for ahead of time, and says what reading or writing it would need.
func (j *Judge) Directory(path string, write bool, call Call) (resolved string, verdict Verdict) {
	a := j.newAnalysis(call, false)
	resolved = protect.ResolveIn(call.Dir, path)
	a.actor = "the assistant"
	if write {
		a.needDirectory(resolved, resolved, programs.Create)
	} else {
		a.needDirectory(resolved, resolved, programs.Read)
	}
	return resolved, a.finish()
}
