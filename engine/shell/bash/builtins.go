package bash

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// missingBuiltins are those that the interpreter lacks, or only pretends to carry out.
var missingBuiltins = strings.Fields("bg bind caller compgen complete compopt fg help logout suspend times ulimit umask")

// keywordBuiltins are those that the interpreter knows only as syntax.
var keywordBuiltins = strings.Fields("declare export let local readonly typeset")

// GlobOptions are the options of shopt that are supported, and that change what a glob matches.
var GlobOptions = strings.Fields("dotglob extglob globstar nocaseglob nullglob")

// CheckBuiltin returns a [Difference] if a builtin would not do with these arguments what it does in bash.
func CheckBuiltin(args []string) error {
	name := args[0]
	var err error
	switch {
	case slices.Contains(missingBuiltins, name):
		err = Difference{Construct: "the builtin " + name}
	case slices.Contains(keywordBuiltins, name):
		err = Difference{name + " that is quoted, computed or run by another builtin", "Write it plainly"}
	case name == "set":
		_, err = ParseSet(args[1:])
	case name == "read", name == "mapfile", name == "readarray":
		_, _, err = ParseRead(args)
	case name == "shopt":
		if len(args) < 3 || !slices.Contains([]string{"-s", "-u", "-q"}, args[1]) || slices.ContainsFunc(args[2:], isMissingOption) {
			err = Difference{Construct: strings.Join(args, " ")}
		}
	case len(args) == 1:
	case name == "type" && strings.HasPrefix(args[1], "-") && !slices.Contains([]string{"-t", "-p", "-P", "--"}, args[1]),
		name == "command" && args[1] == "-V":
		err = Difference{name + " " + args[1], "Use command -v or which -a"}
	case name == "wait" && strings.HasPrefix(args[1], "-"), name == "dirs",
		(name == "pushd" || name == "popd") && strings.IndexAny(args[1], "+-") == 0:
		err = Difference{Construct: name + " " + args[1]}
	}
	return err
}

func isMissingOption(option string) bool {
	return !slices.Contains(GlobOptions, option) && option != "expand_aliases"
}

// A Set is what a set command asks for.
type Set struct {
	// Options holds the new state of each option that it names, by letter. The option pipefail, which has none, is [PipeFail].
	Options map[byte]bool
	// Parameters is nil if it leaves the positional parameters alone.
	Parameters []string
}

// PipeFail stands for the option of that name in [Set.Options].
const PipeFail = '|'

// OptionLetters holds the options of set that are supported. The last two only concern traps that are not.
var OptionLetters = map[string]byte{
	"allexport": 'a', "errexit": 'e', "noglob": 'f', "noexec": 'n', "nounset": 'u', "xtrace": 'x', "pipefail": PipeFail,
	"errtrace": 'E', "functrace": 'T',
}

// ParseSet reads the arguments of set.
func ParseSet(words []string) (Set, error) {
	set := Set{Options: map[byte]bool{}}
	if len(words) == 0 {
		return set, Difference{"listing variables with set", "Use env"}
	}
	for len(words) > 0 && strings.IndexAny(words[0], "-+") == 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			set.Parameters = append([]string{}, words...)
			return set, nil
		} else if word == "-" {
			set.Options['x'] = false
			break
		}
		for _, letter := range []byte(word[1:]) {
			option := word[:1] + string(letter)
			if letter == 'o' && len(words) > 0 {
				option += " " + words[0]
				letter = OptionLetters[words[0]]
				words = words[1:]
			}
			// These are off already, since no terminal is attached.
			if slices.Contains([]string{"+H", "+m", "+v", "+o histexpand", "+o history", "+o monitor", "+o posix"}, option) {
				continue
			}
			if !strings.Contains("aefnuxET|", string(letter)) {
				return set, Difference{Construct: "set " + option}
			}
			set.Options[letter] = word[0] == '-'
		}
	}
	if len(words) > 0 {
		set.Parameters = words
	}
	return set, nil
}

// ParseRead reads a read or mapfile command: its options by letter, and the names of its variables.
func ParseRead(args []string) (flags map[byte]string, names []string, err error) {
	switches, withValue := "t", "dns"
	if args[0] == "read" {
		switches, withValue = "rs", "adnNp"
	}
	flags = map[byte]string{}
	words := args[1:]
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		letters := words[0][1:]
		words = words[1:]
		for letters != "" && letters != "-" {
			flag := letters[0]
			letters = letters[1:]
			switch {
			case strings.IndexByte(switches, flag) >= 0:
				flags[flag] = ""
			case strings.IndexByte(withValue, flag) < 0:
				return nil, nil, Difference{Construct: fmt.Sprintf("%s -%c", args[0], flag)}
			case letters == "" && len(words) > 0:
				flags[flag], words = words[0], words[1:]
			default:
				flags[flag], letters = letters, ""
			}
		}
	}
	if array, ok := flags['a']; ok {
		words = []string{array}
	}
	for _, name := range words {
		if !syntax.ValidName(name) {
			return nil, nil, Difference{fmt.Sprintf("%s into %q", args[0], name), "Name a plain variable"}
		}
	}
	return flags, words, nil
}
