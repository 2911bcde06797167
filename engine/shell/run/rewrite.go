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
)

// toBeChecked ends the path of every redirection. Without it, the interpreter
// would open a path that looks like one of its own pipes and ask no handler.
const toBeChecked = "/@checked"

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
	var nodes []syntax.Node
	for node := range syntax.Preorder(file) {
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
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
				node.Word.Parts = append(slices.Clip(node.Word.Parts), &syntax.Lit{Value: toBeChecked})
			}
		}
	}
	return functions
}

func call(words ...string) *syntax.Stmt {
	command := &syntax.CallExpr{}
	for _, word := range words {
		command.Args = append(command.Args, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: word}}})
	}
	return &syntax.Stmt{Cmd: command}
}
