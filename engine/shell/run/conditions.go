package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/judge"
)

// The interpreter's test takes any text for the number 0, and misreads operands that look like operators. Its [[ … ]] evaluates both
// sides of && and ||, and has Go's regular expressions. This file replaces all of both but the tests of files and patterns.

var (
	unaryTests  = strings.Fields("-a -b -c -d -e -f -g -h -k -n -o -p -r -s -t -u -v -w -x -z -G -L -N -O -R -S")
	binaryTests = strings.Fields("= == != < > -eq -ne -lt -le -gt -ge -nt -ot -ef")
	comparisons = map[string]syntax.BinAritOperator{
		"-eq": syntax.Eql, "-ne": syntax.Neq, "-lt": syntax.Lss, "-le": syntax.Leq, "-gt": syntax.Gtr, "-ge": syntax.Geq,
	}
)

// A tester evaluates the arguments of one test command.
type tester struct {
	ctx   context.Context
	hc    interp.HandlerContext
	words []string
	// err is the first error, after which the result does not matter.
	err error
}

// test implements test and [.
func test(ctx context.Context, hc interp.HandlerContext, args []string) error {
	const maxWords = 4096 // This bounds the recursion.
	t := &tester{ctx: ctx, hc: hc, words: args[1:]}
	if args[0] == "[" && args[len(args)-1] != "]" {
		t.fail("] is missing")
	} else if args[0] == "[" {
		t.words = t.words[:len(t.words)-1]
	}
	if len(t.words) > maxWords {
		t.fail("it has too many arguments")
	}
	return t.status(t.err == nil && t.byCount(t.words))
}

// testPrimary is [testOperands]: an operator of [[ … ]] and its one operand.
func testPrimary(ctx context.Context, hc interp.HandlerContext, words []string) error {
	t := &tester{ctx: ctx, hc: hc}
	return t.status(t.unary(words[0], words[1]))
}

func (t *tester) status(result bool) error {
	if _, isDifference := errors.AsType[bash.Difference](t.err); isDifference {
		return t.err
	} else if t.err != nil {
		streamsOf(t.hc).printError("test: %v", t.err)
		return statusBadUsage
	}
	return succeedIf(result)
}

func (t *tester) fail(format string, args ...any) bool {
	t.err = cmp.Or(t.err, fmt.Errorf(format, args...))
	return false
}

// byCount applies the rules of POSIX for up to four words, and the grammar for more.
func (t *tester) byCount(words []string) bool {
	switch count := len(words); {
	case count < 2:
		return count == 1 && words[0] != ""
	case count == 3 && slices.Contains(binaryTests, words[1]):
		return t.binary(words[0], words[1], words[2])
	case count == 3 && words[1] == "-a":
		return words[0] != "" && words[2] != ""
	case count == 3 && words[1] == "-o":
		return words[0] != "" || words[2] != ""
	case count <= 4 && words[0] == "!":
		return !t.byCount(words[1:])
	case count == 2:
		return t.unary(words[0], words[1])
	case count <= 4 && words[0] == "(" && words[count-1] == ")":
		return t.byCount(words[1 : count-1])
	case count == 3:
		return t.fail("%s is not an operator", words[1])
	}
	result := t.or()
	if len(t.words) > 0 {
		return t.fail("it has too many arguments")
	}
	return result
}

func (t *tester) accept(word string) bool {
	found := len(t.words) > 0 && t.words[0] == word
	if found {
		t.words = t.words[1:]
	}
	return found
}

func (t *tester) or() bool {
	result := t.and()
	for t.accept("-o") {
		result = t.and() || result
	}
	return result
}

func (t *tester) and() bool {
	result := t.term()
	for t.accept("-a") {
		result = t.term() && result
	}
	return result
}

func (t *tester) term() bool {
	words := t.words
	switch {
	case len(words) == 0:
		return t.fail("an argument is missing")
	case t.accept("!"):
		return !t.term()
	case t.accept("("):
		result := t.or()
		return (t.accept(")") || t.fail(") is missing")) && result
	case len(words) > 2 && slices.Contains(binaryTests, words[1]):
		t.words = words[3:]
		return t.binary(words[0], words[1], words[2])
	case len(words) > 1 && slices.Contains(unaryTests, words[0]):
		t.words = words[2:]
		return t.unary(words[0], words[1])
	}
	t.words = words[1:]
	return words[0] != ""
}

func (t *tester) unary(operator, operand string) bool {
	switch {
	case !slices.Contains(unaryTests, operator):
		return t.fail("%s is not an operator", operator)
	case operator == "-n", operator == "-z":
		return (operand == "") == (operator == "-z")
	case operator == "-o" && (operand == "errexit" || operand == "xtrace"):
		return hasFlag(t.hc, bash.OptionLetters[operand])
	case operator == "-v":
		return t.isSet(operand)
	case strings.HasSuffix(operand, "/") && operator != "-o" && operator != "-R" && operator != "-t":
		// The interpreter drops the slash, which only a directory or a link to one may have.
		return operator != "-L" && operator != "-h" && t.ask("-d", operand) && t.ask(operator, operand)
	}
	return t.ask(operator, operand)
}

// ask leaves a test to the interpreter.
func (t *tester) ask(words ...string) bool {
	return t.hc.Builtin(t.ctx, append([]string{"test"}, words...)) == nil
}

func (t *tester) isSet(operand string) bool {
	name, subscript, isElement := strings.Cut(strings.TrimSuffix(operand, "]"), "[")
	_, variable := t.hc.Env.Get(name).Resolve(t.hc.Env)
	if !isElement {
		subscript = "0"
	}
	switch {
	case variable.Kind == expand.Associative:
		_, found := variable.Map[subscript]
		return found
	case !isElement && variable.Kind != expand.Indexed:
		return t.ask("-v", name)
	case subscript == "@":
		return len(variable.List) > 0 || variable.Kind == expand.String && variable.IsSet()
	}
	index, err := strconv.Atoi(subscript)
	if err != nil || index < 0 {
		t.err = bash.Difference{Construct: "-v " + operand, Advice: "Test ${" + operand + "+x} with -n"}
	}
	if variable.Kind != expand.Indexed {
		return index == 0 && variable.IsSet()
	}
	return slices.Contains(variable.Indexes, index) || variable.Indexes == nil && index < len(variable.List)
}

func (t *tester) binary(left, operator, right string) bool {
	order := strings.Compare(left, right)
	if _, isNumeric := comparisons[operator]; isNumeric {
		order = cmp.Compare(t.integer(left), t.integer(right))
	}
	switch operator {
	case "=", "==", "-eq":
		return order == 0
	case "!=", "-ne":
		return order != 0
	case "<", "-lt":
		return order < 0
	case ">", "-gt":
		return order > 0
	case "-le":
		return order <= 0
	case "-ge":
		return order >= 0
	}
	return t.ask(judge.Absolute(t.hc.Dir, left), operator, judge.Absolute(t.hc.Dir, right))
}

func (t *tester) integer(word string) int64 {
	number, err := strconv.ParseInt(strings.TrimRight(strings.TrimLeft(word, " \t\n"), " \t"), 10, 64)
	if err != nil {
		t.fail("%q is not an integer", word)
	}
	return number
}
