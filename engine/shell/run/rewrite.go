package run

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These are the commands that rewrite adds. They have no position in the source, so a line cannot forge them.
const (
	// runPart runs the function that its argument names. runJob does the same for a background statement.
	runPart = "@run"
	runJob  = "@job"
	// announceJob counts a background statement before its goroutine starts, so that the line cannot end without waiting for it.
	announceJob = "@announce"
	// noteJob follows a background statement. Its argument is the interpreter's own $!.
	noteJob = "@started"
	// runTimed runs a function for the time keyword. The interpreter's own time prints to the standard output.
	runTimed = "@time"
	// noteStatus records the status of a pipeline's stage, and exits with it. Its arguments are the pipeline's name, the stage's
	// index, the number of stages and the status.
	noteStatus = "@status"
)

// checkedSuffix is added to the path of every redirection. Without it, the interpreter would open a path that looks like one of
// its own pipes without asking the open handler.
const checkedSuffix = "/@checked"

// rewrite changes a line's syntax tree so that it behaves more as in bash. It also moves each statement that the interpreter
// would run in a goroutine into a function, which a handler then calls. That lets the run wait for the statement, and recover
// from a panic in it. The names of those functions start with prefix.
func rewrite(file *syntax.File, prefix string) (functions map[string]*syntax.Stmt) {
	functions = map[string]*syntax.Stmt{}
	moveToFunction := func(command string, body *syntax.Stmt) *syntax.Stmt {
		name := prefix + strconv.Itoa(len(functions))
		functions[name] = body
		return addedCommand(command, name)
	}
	nodes := slices.Collect(syntax.Preorder(file))
	if slices.ContainsFunc(nodes, func(node syntax.Node) bool {
		literal, ok := node.(*syntax.Lit)
		return ok && strings.Contains(literal.Value, pipeStatus)
	}) {
		watchPipelines(nodes, prefix)
	}
	for _, node := range nodes {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if isPipe(node) {
				node.X = moveToFunction(runPart, node.X)
				node.Y = &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{node.Y}}}
			}
		case *syntax.ProcSubst:
			node.Stmts = []*syntax.Stmt{moveToFunction(runPart, &syntax.Stmt{Cmd: &syntax.Block{Stmts: node.Stmts}})}
		case *syntax.CmdSubst:
			if len(node.Stmts) == 1 && node.Stmts[0].Cmd == nil { // $(<file) becomes $(cat <file), which is limited like any other.
				node.Stmts[0].Cmd = &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{ValuePos: node.Left, Value: "cat"}}}}}
			}
		case *syntax.Stmt:
			if timed, ok := node.Cmd.(*syntax.TimeClause); ok && timed.Stmt != nil {
				node.Cmd = moveToFunction(runTimed, timed.Stmt).Cmd
			}
			if node.Background {
				body := *node
				body.Background = false
				job := moveToFunction(runJob, &body)
				job.Background = true
				steps := []*syntax.Stmt{addedCommand(announceJob), job, withParameter(addedCommand(noteJob), "!")}
				*node = syntax.Stmt{Cmd: &syntax.Block{Stmts: steps}}
			}
		case *syntax.ParamExp:
			if node.Param != nil && node.Param.Value == "!" {
				node.Param.Value = lastJobVariable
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

// watchPipelines makes each stage record its exit status. The nodes are in preorder, so a pipeline comes before its left part.
func watchPipelines(nodes []syntax.Node, prefix string) {
	seen := map[syntax.Node]bool{}
	for id, node := range nodes {
		var stages []**syntax.Stmt
		for ; isPipe(node) && !seen[node]; node = node.(*syntax.BinaryCmd).X.Cmd {
			pipe := node.(*syntax.BinaryCmd)
			seen[node] = true
			stages = slices.Insert(stages, 0, &pipe.Y)
			if !isPipe(pipe.X.Cmd) {
				stages = slices.Insert(stages, 0, &pipe.X)
				break
			}
		}
		for i, stage := range stages {
			note := withParameter(addedCommand(noteStatus, prefix+strconv.Itoa(id), strconv.Itoa(i), strconv.Itoa(len(stages))), "?")
			*stage = &syntax.Stmt{Cmd: &syntax.IfClause{Cond: []*syntax.Stmt{{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{*stage}}}},
				Then: []*syntax.Stmt{note}, Else: &syntax.IfClause{Then: []*syntax.Stmt{note}}}}
		}
	}
}

func addedCommand(words ...string) *syntax.Stmt {
	command := &syntax.CallExpr{}
	for _, word := range words {
		command.Args = append(command.Args, literalWord(word))
	}
	return &syntax.Stmt{Cmd: command}
}

// withParameter gives an added command the value of a parameter as its last argument.
func withParameter(added *syntax.Stmt, name string) *syntax.Stmt {
	command := added.Cmd.(*syntax.CallExpr)
	command.Args = append(command.Args, &syntax.Word{Parts: []syntax.WordPart{
		&syntax.DblQuoted{Parts: []syntax.WordPart{&syntax.ParamExp{Param: &syntax.Lit{Value: name}}}}}})
	return added
}

func literalWord(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}
