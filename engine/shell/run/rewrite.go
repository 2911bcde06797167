package run

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The commands that rewrite adds. They have no position, which no command of the line can claim.
const (
	// runPart runs the function that its argument names; runJob does so for a background statement.
	runPart = "@run"
	runJob  = "@job"
	// announceJob comes just before a background statement, so that the line cannot end without it.
	announceJob = "@announce"
	// runTimed runs a function for time, which the interpreter would have print to the standard output.
	runTimed = "@time"
	// noteStatus takes a pipeline's name, a stage's index, the number of stages, and a status that it passes on.
	noteStatus = "@status"
)

// checkedSuffix ends the path of every redirection. Without it, the interpreter
// would open a path that looks like one of its own pipes and ask no handler.
const checkedSuffix = "/@checked"

// rewrite brings a line closer to bash. It also moves each statement that the
// interpreter gives a goroutine into a function, which a handler then calls:
// only so can the run wait for it, and recover from a panic in it.
func rewrite(file *syntax.File) (functions map[string]*syntax.Stmt) {
	functions = map[string]*syntax.Stmt{}
	moved := func(command string, body *syntax.Stmt) *syntax.Stmt {
		name := "@part" + strconv.Itoa(len(functions))
		functions[name] = body
		return call(command, name)
	}
	nodes := slices.Collect(syntax.Preorder(file))
	if slices.ContainsFunc(nodes, func(node syntax.Node) bool {
		literal, ok := node.(*syntax.Lit)
		return ok && strings.Contains(literal.Value, pipeStatus)
	}) {
		watchPipelines(nodes)
	}
	for _, node := range nodes {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if isPipe(node) {
				node.X = moved(runPart, node.X)
				node.Y = &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{node.Y}}}
			}
		case *syntax.ProcSubst:
			node.Stmts = []*syntax.Stmt{moved(runPart, &syntax.Stmt{Cmd: &syntax.Block{Stmts: node.Stmts}})}
		case *syntax.CmdSubst:
			if len(node.Stmts) == 1 && node.Stmts[0].Cmd == nil { // $(<file) would be read with no limit
				node.Stmts[0].Cmd = &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{ValuePos: node.Left, Value: "cat"}}}}}
			}
		case *syntax.Stmt:
			if timed, ok := node.Cmd.(*syntax.TimeClause); ok && timed.Stmt != nil {
				node.Cmd = moved(runTimed, timed.Stmt).Cmd
			}
			if node.Background {
				body := *node
				body.Background = false
				job := moved(runJob, &body)
				job.Background = true
				*node = syntax.Stmt{Cmd: &syntax.Block{Stmts: []*syntax.Stmt{call(announceJob), job}}}
			}
		case *syntax.Redirect:
			if node.Op == syntax.RdrClob {
				node.Op = syntax.RdrOut
			} else if node.Op == syntax.DplOut && node.N == nil && strings.Trim(node.Word.Lit(), "0123456789-") != "" {
				node.Op = syntax.RdrAll
			}
			if slices.Contains([]syntax.RedirOperator{syntax.RdrIn, syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, node.Op) {
				node.Word.Parts = append(slices.Clip(node.Word.Parts), &syntax.Lit{Value: checkedSuffix})
			}
		}
	}
	return functions
}

func isPipe(node syntax.Node) bool {
	binary, ok := node.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

// pipeStatus is a variable that the interpreter lacks.
const pipeStatus = "PIPESTATUS"

// watchPipelines has each stage note its exit status. The nodes are in preorder, so a pipeline comes before its left part.
func watchPipelines(nodes []syntax.Node) {
	seen := map[syntax.Node]bool{}
	for id, node := range nodes {
		var stages []**syntax.Stmt
		for ; isPipe(node) && !seen[node]; node = node.(*syntax.BinaryCmd).X.Cmd {
			pipe := node.(*syntax.BinaryCmd)
			seen[node], stages = true, slices.Insert(stages, 0, &pipe.Y)
			if !isPipe(pipe.X.Cmd) {
				stages = slices.Insert(stages, 0, &pipe.X)
				break
			}
		}
		for i, stage := range stages {
			note := call(noteStatus, strconv.Itoa(id), strconv.Itoa(i), strconv.Itoa(len(stages)))
			command := note.Cmd.(*syntax.CallExpr)
			command.Args = append(command.Args, &syntax.Word{Parts: []syntax.WordPart{
				&syntax.DblQuoted{Parts: []syntax.WordPart{&syntax.ParamExp{Param: &syntax.Lit{Value: "?"}}}}}})
			*stage = &syntax.Stmt{Cmd: &syntax.IfClause{Cond: []*syntax.Stmt{{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{*stage}}}},
				Then: []*syntax.Stmt{note}, Else: &syntax.IfClause{Then: []*syntax.Stmt{note}}}}
		}
	}
}

func call(words ...string) *syntax.Stmt {
	command := &syntax.CallExpr{}
	for _, word := range words {
		command.Args = append(command.Args, literalWord(word))
	}
	return &syntax.Stmt{Cmd: command}
}

func literalWord(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}
