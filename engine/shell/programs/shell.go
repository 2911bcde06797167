package programs

import (
	"path"
	"strings"
)

const (
	shells = "bash sh dash ash rbash zsh ksh mksh csh tcsh fish"
	// loaders are the builtins that run text or a file as commands of the line itself.
	loaders = "eval source ."
)

// BlockedUnconfined names the programs and builtins that are refused where the kernel confines nothing.
func BlockedUnconfined() []string { return strings.Fields(shells + " " + loaders) }

// IsLoader reports whether a builtin runs text or a file as commands of the line itself.
func IsLoader(name string) bool { return oneOf(loaders, name) }

// IsShell reports whether a program is a shell such as bash.
func IsShell(name string) bool { return oneOf(shells, Family(name)) }

// A Shell is the command line of another shell, such as bash.
type Shell struct {
	// HasCode is true if the commands are given with -c, and Code is then their text. Otherwise Script, if set, is their file.
	HasCode      bool
	Code, Script string
	// Parameters are $1 and those after it.
	Parameters []string
}

// ReadsInput reports whether the shell takes its commands from the standard input.
func (s Shell) ReadsInput() bool { return !s.HasCode && s.Script == "" }

// ShellOf reads the arguments of a command, if its program is a shell.
func ShellOf(args []string) (shell Shell, ok bool) {
	if !IsShell(args[0]) {
		return shell, false
	}
	words := args[1:]
	fromInput := false
	for len(words) > 0 && (strings.HasPrefix(words[0], "-") || strings.HasPrefix(words[0], "+")) {
		option := words[0]
		words = words[1:]
		if option == "-" || option == "--" {
			break
		}
		values := 0
		if !strings.HasPrefix(option, "--") {
			shell.HasCode = shell.HasCode || strings.Contains(option, "c")
			fromInput = fromInput || strings.Contains(option, "s")
			values = strings.Count(strings.ToLower(option), "o")
		} else if oneOf("--rcfile --init-file", option) {
			values = 1
		}
		words = words[min(values, len(words)):]
	}
	switch {
	case len(words) == 0:
	case shell.HasCode:
		shell.Code = words[0]
		shell.Parameters = words[min(2, len(words)):] // The word after the code is $0.
	case fromInput:
		shell.Parameters = words
	case !oneOf("/dev/stdin /dev/fd/0 /proc/self/fd/0", path.Clean(words[0])):
		shell.Script = path.Clean(words[0])
	}
	return shell, true
}

// GrantWords returns the words after the shell's name that a grant is tied to: the very code, or the script.
func (s Shell) GrantWords() []string {
	switch {
	case s.HasCode:
		return []string{"-c", s.Code}
	case s.Script != "":
		return []string{s.Script}
	}
	return nil
}
