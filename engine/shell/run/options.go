package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// The interpreter's own set -e ends a line where bash does not: after a loop or block that ends in a failed a && b, in a $(…), and in
// a subshell that is a condition. Its set -x would show the added commands. So this file carries out both options.

const (
	// flagsVariable stands in for $-.
	flagsVariable = bash.HiddenPrefix + "flags"
	// conditionVariable is exported to a function that is called as a condition.
	conditionVariable = bash.HiddenPrefix + "condition"
)

func hasFlag(hc interp.HandlerContext, letter byte) bool {
	return strings.IndexByte(hc.Env.Get(flagsVariable).Str, letter) >= 0
}

func (r *Run) set(ctx context.Context, hc interp.HandlerContext, args []string) error {
	set, err := bash.ParseSet(args[1:])
	if err != nil {
		return err
	}
	if set.Options['e'] && !r.features.options {
		return bash.Difference{Construct: "set that is computed", Advice: "Write it plainly"}
	}
	passedOn := []string{"set"}
	for _, name := range []string{"allexport", "noexec", "noglob", "nounset", "pipefail"} {
		if on, named := set.Options[bash.OptionLetters[name]]; on {
			passedOn = append(passedOn, "-o", name)
		} else if named {
			passedOn = append(passedOn, "+o", name)
		}
	}
	if set.Parameters != nil {
		passedOn = slices.Concat(passedOn, []string{"--"}, set.Parameters)
	}
	return cmp.Or(r.setFlags(ctx, hc, set.Options), hc.Builtin(ctx, passedOn))
}

func (r *Run) setFlags(ctx context.Context, hc interp.HandlerContext, changes map[byte]bool) error {
	var flags []byte
	for _, letter := range []byte("aefhnuxBETc") { // This is the order in which bash lists them.
		if on, named := changes[letter]; on || !named && hasFlag(hc, letter) {
			flags = append(flags, letter)
		}
	}
	if string(flags) == hc.Env.Get(flagsVariable).Str {
		return nil
	}
	return r.assign(ctx, hc, flagsVariable, string(flags))
}

// trace prints a command if set -x is on.
func trace(hc interp.HandlerContext, args []string) {
	if !hasFlag(hc, 'x') || strings.HasPrefix(args[0], "@") {
		return
	}
	words := slices.Clone(args)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\|&;()<>!{}*[?]^$`") {
			words[i] = bash.Quote(word)
		}
	}
	fmt.Fprintln(hc.Stderr, "+", strings.Join(words, " "))
}

// findConditions finds the statements under root in which set -e is ignored.
func (w *rewriter) findConditions(root syntax.Node, inCondition bool) {
	tested := map[*syntax.Stmt]bool{}
	syntax.Walk(root, func(node syntax.Node) bool {
		var conditions []*syntax.Stmt
		switch node := node.(type) {
		case *syntax.Stmt:
			if !inCondition && (node.Negated || tested[node]) {
				w.findConditions(node, true)
				return false
			}
			w.conditions[node] = inCondition
		case *syntax.FuncDecl:
			w.findConditions(node.Body, false)
			return false
		case *syntax.IfClause:
			conditions = node.Cond
		case *syntax.WhileClause:
			conditions = node.Cond
		case *syntax.BinaryCmd:
			if !isPipe(node) {
				tested[node.X] = true
			}
		}
		for _, condition := range conditions {
			tested[condition] = true
		}
		return true
	})
}

// withErrExit applies set -e to a statement. One that only passes on the status of those in it fails only by a redirection.
func withErrExit(statement *syntax.Stmt, hasOwnStatus bool) *syntax.Stmt {
	if hasOwnStatus {
		return chain(statement, syntax.OrStmt, addedCommand(checkFailure))
	}
	if len(statement.Redirs) == 0 {
		return statement
	}
	opened := newVariable()
	statement.Cmd = block(setNumber(opened, literalWord("1")), &syntax.Stmt{Cmd: statement.Cmd}).Cmd
	check := withOperands(addedCommand(checkFailure), valueOf(opened))
	return block(setNumber(opened, literalWord("0")), chain(statement, syntax.OrStmt, check))
}

// exitOnFailure is [checkFailure]. An operand of 1 says that the failure was not the statement's own.
func exitOnFailure(hc interp.HandlerContext) error {
	if hasFlag(hc, 'e') && !hc.Env.Get(conditionVariable).Exported && !slices.Contains(operandsOf(hc), "1") {
		return interp.Exit(hc.LastExitStatus)
	}
	return exitStatus(hc.LastExitStatus)
}
