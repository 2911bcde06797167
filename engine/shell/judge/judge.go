// Package judge decides what a shell line does and which rights it needs.
//
// Start with [Judge.Line], which gives a [Verdict] before anything runs. That is
// foresight, so that a call gets one prompt. What holds the line to its rights
// is the [Checker], which applies the same rules again at each exec, open and
// glob, when every word is known.
package judge

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// Options are the policy of one shell.
type Options struct {
	Security  config.Security
	Commands  config.Commands
	Home      string
	Protected *protect.Set
	// Environ is what every line starts with.
	Environ []string
	// Confined is true if the kernel will hold each program to its [Clearance].
	Confined bool
}

// A Judge is safe for concurrent use.
type Judge struct {
	Options
	variables map[string]string
	// fixed are the whitelisted directories, resolved; wild are the entries with a *.
	fixed, wild []string
	// path holds the directories of PATH, resolved.
	path     []string
	blocked  []string
	patterns []pattern
	// hashed holds installations by name. The search would cost a quarter of a short command.
	hashed *sync.Map
	// off holds the separators that are refused: some of ";&|".
	off string
}

// New resolves the whitelist once, so that a link made later cannot move it.
func New(options Options) *Judge {
	j := &Judge{Options: options, variables: map[string]string{}, hashed: &sync.Map{}}
	j.Home = protect.Resolve(cmp.Or(options.Home, string(filepath.Separator)))
	for _, pair := range options.Environ {
		name, value, _ := strings.Cut(pair, "=")
		j.variables[name] = value
	}
	for _, dir := range filepath.SplitList(j.variables["PATH"]) {
		j.path = append(j.path, protect.Resolve(dir))
	}
	for _, entry := range options.Security.WhitelistedDirectories {
		if strings.Contains(entry, "*") {
			j.wild = append(j.wild, entry)
		} else {
			j.fixed = append(j.fixed, protect.Resolve(entry))
		}
	}
	j.blocked = slices.Concat(strings.Fields(programs.Blocked), options.Commands.Blocked)
	j.addPatterns(options.Commands.DangerousPatterns)
	if !options.Security.AllowSeparators {
		j.off = ";&|"
	}
	return j
}

// Whitelist returns the directories that the configuration permits now.
func (j *Judge) Whitelist() []string {
	dirs := slices.Clip(j.fixed)
	literal := strings.NewReplacer("[", "[[]", "?", "[?]")
	for _, entry := range j.wild {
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
func (j *Judge) Allows(separator string) bool { return !strings.Contains(j.off, separator) }

func (j *Judge) lists() [3]config.CommandList {
	return [...]config.CommandList{j.Commands.Read, j.Commands.Write, j.Commands.System}
}

// Listed returns the programs of the read, write or system list.
func (j *Judge) Listed(category programs.Category) []string {
	list := j.lists()[category]
	names := append([]string{}, list.Programs...)
	if !list.Replaces {
		names = append(names, programs.Names(category)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// configured returns the highest list on which the configuration puts a command, by program or with its subcommand.
func (j *Judge) configured(name string, args []string) (category programs.Category, ok bool) {
	for i, list := range j.lists() {
		for _, entry := range list.Programs {
			if rest, named := strings.CutPrefix(entry, name); named && (rest == "" || len(args) > 0 && rest == " "+args[0]) {
				category, ok = programs.Category(i), true
			}
		}
	}
	return category, ok
}

// A Call is the setting in which a line is judged and run.
type Call struct {
	// Dir is where the line starts, resolved.
	Dir string
	// Scratch holds directories of the shell's own that the line may use. The first is TMPDIR.
	Scratch []string
	Granted []approvals.Need
}

func (j *Judge) startingEnviron(call Call) []string {
	return append(slices.Clip(j.Environ), "TMPDIR="+call.Scratch[0])
}

// Directory says what asking for a directory takes. It is refused, or has no need, or has some.
func (j *Judge) Directory(path string, write bool, call Call) (resolved string, verdict Verdict) {
	q := j.inquire(call, false)
	resolved = protect.ResolveIn(call.Dir, path)
	q.actor = "the assistant"
	if write {
		q.permit(resolved, resolved, programs.Create)
	} else {
		q.permit(resolved, resolved, programs.Read)
	}
	return resolved, q.conclude()
}
