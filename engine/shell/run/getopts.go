package run

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"mcpconsole/engine/shell/bash"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// getoptsVariable holds OPTIND as getopts left it, and how many letters of that word have been read.
const getoptsVariable = bash.HiddenPrefix + "getopts"

// getopts implements the builtin of that name. The interpreter's own mishandles -- and a missing argument.
func (r *Run) getopts(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if len(args) < 3 || !syntax.ValidName(args[2]) {
		streamsOf(hc).printError("getopts: it needs the options and the name of a variable")
		return statusBadUsage
	}
	letters, isQuiet := strings.CutPrefix(args[1], ":")
	words := args[3:]
	index, _ := strconv.Atoi(hc.Env.Get("OPTIND").String())
	index = max(index, 1)
	read := 0
	if state := hc.Env.Get(getoptsVariable).List; len(state) == 2 && state[0] == strconv.Itoa(index) {
		read, _ = strconv.Atoi(state[1])
	}
	finish := func(option string, argument ...string) error {
		err := hc.Builtin(ctx, []string{"unset", "OPTARG"})
		if len(argument) > 0 {
			err = r.assign(ctx, hc, "OPTARG", quoted(argument...))
		}
		return cmp.Or(err, r.assign(ctx, hc, args[2], quoted(option)), r.assign(ctx, hc, "OPTIND", strconv.Itoa(index)),
			r.assign(ctx, hc, getoptsVariable, fmt.Sprintf("(%d %d)", index, read)))
	}
	word := ""
	if index <= len(words) {
		word = words[index-1]
	}
	if len(word) < 2 || word[0] != '-' || word == "--" {
		if word == "--" {
			index++
		}
		return cmp.Or(finish("?"), succeedIf(false))
	}
	read = min(max(read, 0), len(word)-2) + 1
	option, rest := word[read:read+1], word[read+1:]
	takesArgument := option != ":" && strings.Contains(letters, option+":")
	if rest == "" || takesArgument {
		index++
		read = 0
	}
	problem, quietOption := "illegal option", "?"
	switch {
	case takesArgument && rest != "":
		return finish(option, rest)
	case takesArgument && index <= len(words):
		index++
		return finish(option, words[index-2])
	case takesArgument:
		problem, quietOption = "option requires an argument", ":"
	case option != ":" && strings.Contains(letters, option):
		return finish(option)
	}
	if isQuiet {
		return finish(quietOption, option)
	}
	streamsOf(hc).printError("%s -- %s", problem, option)
	return finish("?")
}
