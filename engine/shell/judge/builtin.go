package judge

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/programs"
)

// Unwrap drops the `command` and `builtin` that merely introduce another command.
func Unwrap(args []string) []string {
	for len(args) > 1 && (args[0] == "command" || args[0] == "builtin") && args[1] != "-v" && args[1] != "-V" {
		if args = args[1:]; len(args) > 1 && (args[0] == "-p" || args[0] == "--") {
			args = args[1:]
		}
	}
	return args
}

// IsBuiltin reports whether the interpreter carries a command out itself. It
// has no kill, and its printf lacks formats that the system's has.
func IsBuiltin(name string) bool { return interp.IsBuiltin(name) && name != "kill" && name != "printf" }

// builtin judges a builtin, and applies its effect on the working directory and the variables.
func (s *simulation) builtin(args []string) {
	s.actor = args[0]
	s.checkBuiltinAllowed(args)
	s.foreseeBuiltin(args)
	// What is loaded, or not known yet, is checked if it is reached.
	if s.loadDepth == 0 && !s.inOtherShell && !slices.ContainsFunc(args, programs.IsUnknown) {
		if difference, ok := errors.AsType[bash.Difference](bash.CheckBuiltin(args)); ok {
			s.refuseDifference(difference)
		}
	}
	if !slices.Contains(s.verdict.Programs, args[0]) {
		s.verdict.Programs = append(s.verdict.Programs, args[0])
	}
	switch args[0] {
	case "cd", "pushd":
		s.changeDirectory(Destination(args, s.vars.Get("HOME").Str, s.vars.Get("OLDPWD").Str))
	case "eval", "source", ".":
		s.load(args)
	case "trap":
		s.trap(args)
	case "popd":
		s.changeDirectory(s.vars.Get("OLDPWD").Str)
	case "test", "[":
		for i, word := range args[1:] {
			if slices.Contains(fileTests, args[i]) {
				s.checkPath(programs.Access{Path: word, Mode: programs.Stat})
			}
		}
	case "read", "mapfile", "readarray":
		for _, name := range append(args[1:], "REPLY", "MAPFILE") {
			s.checkVariable(name)
			s.vars.assign(name, unknown, false)
		}
	case "unset":
		for _, name := range args[1:] {
			s.vars.assign(name, "", false)
		}
	case "set":
		set, _ := bash.ParseSet(args[1:])
		if set.Parameters != nil {
			s.vars.params = set.Parameters
		}
		if noGlob, named := set.Options['f']; named {
			s.vars.options["noglob"] = noGlob
		}
	case "shopt":
		for _, option := range args[1:] {
			if args[1] != "-q" && slices.Contains(bash.GlobOptions, option) {
				s.vars.options[option] = args[1] == "-s"
			}
		}
	}
}

var fileTests = strings.Fields("-e -f -d -s -r -w -x -L -h -p -S -b -c -g -u -k -O -G -nt -ot -ef")

// Destination returns the directory that a cd or pushd names.
func Destination(args []string, home, previous string) string {
	operands := slices.DeleteFunc(slices.Clone(args[1:]), func(word string) bool { return word == "--" || word == "-P" || word == "-L" })
	switch {
	case len(operands) == 0:
		return home
	case operands[0] == "-":
		return previous
	}
	return operands[0]
}

func (s *simulation) changeDirectory(target string) {
	pwd := s.vars.Get("PWD").Str
	s.vars.assign("OLDPWD", pwd, false)
	target = Absolute(pwd, target)
	s.dir = ""
	if !strings.ContainsAny(target, unknown+programs.Unknown) {
		s.dir = s.checkAccess(s.call.Dir, programs.Access{Path: target + separator, Mode: programs.List})
	}
	s.vars.assign("PWD", target, false)
}

// checkPath checks a path that the shell itself uses. The shell runs in the host, so the kernel does not confine it.
func (s *simulation) checkPath(access programs.Access) {
	if s.dir == "" && !filepath.IsAbs(access.Path) && access.Path != predictedPipe {
		access.Path = programs.Unknown
	}
	readsDevice := strings.HasPrefix(access.Path, "/dev/") && access.Mode == programs.Read && access.Path != "/dev/null"
	if programs.IsUnknown(access.Path) || readsDevice {
		s.cannotForesee("redirects to or from what is known only once it runs")
	}
	s.kernelEnforces = false
	s.checkAccess(s.dir, access)
}
