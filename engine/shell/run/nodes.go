package run

import (
	"fmt"
	"strconv"
	"sync/atomic"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// statusVariable holds $? for a moment, and parametersVariable hands the positional parameters out of eval and source.
const (
	statusVariable     = bash.HiddenPrefix + "status"
	parametersVariable = bash.HiddenPrefix + "parameters"
)

var hiddenCount atomic.Int64

// newVariable returns a name that nothing else uses, not even a function that the statement calls.
func newVariable() string { return fmt.Sprint(bash.HiddenPrefix, hiddenCount.Add(1)) }

func addedCommand(words ...string) *syntax.Stmt {
	command := &syntax.CallExpr{}
	for _, word := range words {
		command.Args = append(command.Args, bash.Word(&syntax.SglQuoted{Value: word}))
	}
	return &syntax.Stmt{Cmd: command}
}

func withArguments(added *syntax.Stmt, words ...*syntax.Word) *syntax.Stmt {
	command := added.Cmd.(*syntax.CallExpr)
	command.Args = append(command.Args, words...)
	return added
}

// withOperands gives an added command words that are neither split nor globbed. They travel as variables of that one command.
func withOperands(added *syntax.Stmt, words ...*syntax.Word) *syntax.Stmt {
	command := added.Cmd.(*syntax.CallExpr)
	for i, word := range words {
		command.Assigns = append(command.Assigns, &syntax.Assign{Name: bash.Text(operandName(i)), Value: word})
	}
	return added
}

func operandName(i int) string { return "@operand" + strconv.Itoa(i) }

func operandsOf(hc interp.HandlerContext) (operands []string) {
	for {
		operand := hc.Env.Get(operandName(len(operands)))
		if !operand.IsSet() {
			return operands
		}
		operands = append(operands, operand.Str)
	}
}

func literalWord(text string) *syntax.Word { return bash.Word(bash.Text(text)) }

// valueOf returns "$name".
func valueOf(name string) *syntax.Word { return bash.Word(bash.Quoted(bash.Parameter(name))) }

// elementsOf returns "${name[@]}".
func elementsOf(name string) *syntax.Word {
	return bash.Word(bash.Quoted(&syntax.ParamExp{Param: bash.Text(name), Index: literalWord("@")}))
}

// arrayOf returns name=(word).
func arrayOf(name string, word *syntax.Word) *syntax.Assign {
	return &syntax.Assign{Name: bash.Text(name), Array: &syntax.ArrayExpr{Elems: []*syntax.ArrayElem{{Value: word}}}}
}

func assignment(assigns ...*syntax.Assign) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.CallExpr{Assigns: assigns}}
}

// setNumber returns a command that sets a variable to a number, and leaves $? as it is.
func setNumber(name string, value *syntax.Word) *syntax.Stmt {
	assign := &syntax.BinaryArithm{Op: syntax.Assgn, X: literalWord(name), Y: value}
	return withArguments(addedCommand(keepStatus), bash.Word(&syntax.ArithmExp{X: assign}))
}

func exitWithValueOf(name string) *syntax.Stmt {
	return withArguments(addedCommand(exitWith), valueOf(name))
}

// keepingStatus runs a statement, and then restores $?.
func keepingStatus(statement *syntax.Stmt) *syntax.Stmt {
	return block(setNumber(statusVariable, valueOf("?")), statement, exitWithValueOf(statusVariable))
}

func block(statements ...*syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.Block{Stmts: statements}}
}

func chain(first *syntax.Stmt, operator syntax.BinCmdOperator, second *syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: operator, X: first, Y: second}}
}

func ifThen(condition *syntax.Stmt, then ...*syntax.Stmt) *syntax.IfClause {
	return &syntax.IfClause{Cond: []*syntax.Stmt{condition}, Then: then}
}

func negation(statement *syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: ifThen(statement, addedCommand(exitWith, "1"))}
}

func arithmetic(expression syntax.ArithmExpr) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.ArithmCmd{X: expression}}
}

func substitution(statements ...*syntax.Stmt) *syntax.CmdSubst {
	return &syntax.CmdSubst{Stmts: statements}
}

// stopWhenReached replaces a statement with one that stops the line.
func stopWhenReached(statement *syntax.Stmt, difference bash.Difference) {
	*statement = *addedCommand(stopLine, difference.Construct, difference.Advice)
}

// choice returns condition ? ifTrue : ifFalse.
func choice(condition, ifTrue, ifFalse syntax.ArithmExpr) syntax.ArithmExpr {
	return &syntax.BinaryArithm{Op: syntax.TernQuest, X: condition, Y: &syntax.BinaryArithm{Op: syntax.TernColon, X: ifTrue, Y: ifFalse}}
}
