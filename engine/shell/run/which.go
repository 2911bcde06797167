package run

// This file answers which for a line that has changed PATH. A listed program never gets such a PATH, since it could then start
// programs of the line's choice, and the system's which is often a script.

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

func whichOptions(command judge.Command) programs.Parsed {
	return programs.Parse("-a|--all -s", command.Args[1:], true)
}

func searchPath(environ []string) string { return expand.ListEnviron(environ...).Get("PATH").String() }

func (r *Run) canEmulateWhich(command judge.Command) bool {
	return searchPath(command.Env) != searchPath(r.Checker.Environ()) && len(whichOptions(command).Unknown) == 0
}

func emulateWhich(command judge.Command, s streams) (status error) {
	options := whichOptions(command)
	for _, name := range options.Operands {
		var found []string
		for _, dir := range filepath.SplitList(searchPath(command.Env)) {
			env := expand.ListEnviron(append(slices.Clip(command.Env), "PATH="+cmp.Or(dir, "."))...)
			if file, err := interp.LookPathDir(command.Dir, env, name); err == nil && (found == nil || options.Has("-a")) {
				found = append(found, file)
			}
		}
		if found == nil {
			status = interp.ExitStatus(1)
		} else if !options.Has("-s") {
			fmt.Fprintln(s.out, strings.Join(slices.Compact(found), "\n"))
		}
	}
	return status
}
