package run

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/judge"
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
	// exitWith has its argument as its status.
	exitWith = "@exit"
	// stopLine stops the line. Its arguments are those of a [bash.Difference].
	stopLine = "@stop"
	// checkFailure follows a command that has failed, and carries out set -e.
	checkFailure = "@failed"
	// testOperands, matchPattern and matchRegexp are parts of a [[ … ]].
	testOperands = "@test"
	matchPattern = "@pattern"
	matchRegexp  = "@match"
	// printTarget prints the file name of a redirection, and checkValues makes one of the checks of a [valueCheck].
	printTarget = "@target"
	checkValues = "@check"
)

// These added commands leave $? as it is.
const (
	// keepStatus does nothing. It serves to expand its arguments, or to open its redirections.
	keepStatus = "@keep"
	// splitValue splits its operand into the array that its argument names.
	splitValue = "@split"
	// startSubstitution turns set -e off, as bash does in a $(…).
	startSubstitution = "@substitution"
	// noteStatus records the status of a pipeline's stage. Its arguments are the pipeline's name and the stage's index.
	noteStatus = "@status"
	// publishStatus sets PIPESTATUS. After a pipeline, its arguments are the pipeline's name and its number of stages.
	publishStatus = "@publish"
	updateClock   = "@clock"
	// noteOrder tells the caller that the elements of an associative array come in another order than in bash.
	noteOrder = "@order"
)

// checkedSuffix is added to the path of every redirection. Without it, the interpreter would open one of its own pipes without
// asking the open handler.
const checkedSuffix = "/@checked"

// features say which of the costlier rewrites a line needs. A line that loads text needs them all.
type features struct {
	// options is true if the line may call set, and splitting if it may change IFS for more than one read.
	options, splitting, pipeStatus bool
	// associative is true if it may declare an associative array.
	associative bool
}

func featuresOf(line judge.Line) features {
	f := features{options: line.Loads || bash.Mentions(line.File, "set"), pipeStatus: bash.Mentions(line.File, pipeStatus)}
	f.splitting = line.Loads
	f.associative = line.Loads
	syntax.Walk(line.File, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			f.associative = f.associative || bash.Mentions(node, "A")
		case *syntax.Lit:
			f.splitting = f.splitting || strings.Contains(node.Value, "IFS")
		case *syntax.SglQuoted:
			f.splitting = f.splitting || strings.Contains(node.Value, "IFS")
		}
		return bash.CommandName(node) != "read"
	})
	return f
}

// A rewriter holds the state of [Run.rewrite].
type rewriter struct {
	features
	run *Run
	// prefix starts the names of the functions.
	prefix    string
	functions map[string]*syntax.Stmt
	// conditions holds the statements in which set -e is ignored.
	conditions map[*syntax.Stmt]bool
	// pipelines holds the arguments of [publishStatus] for each pipeline.
	pipelines map[syntax.Command][]string
}

// rewrite changes a line's syntax tree so that it behaves as in bash. It also moves each statement that the interpreter
// would run in a goroutine into a function, which a handler then calls. That lets the run wait for the statement, and recover
// from a panic in it. The names of those functions start with prefix.
func (r *Run) rewrite(file *syntax.File, prefix string) (functions map[string]*syntax.Stmt) {
	w := &rewriter{features: r.features, run: r, prefix: prefix, functions: map[string]*syntax.Stmt{},
		conditions: map[*syntax.Stmt]bool{}, pipelines: map[syntax.Command][]string{}}
	w.pipeStatus = w.pipeStatus || bash.Mentions(file, pipeStatus)
	nodes := distinctNodes(file)
	w.findConditions(file, false)
	completeJumps(file, nil)
	if w.pipeStatus {
		w.watchPipelines(nodes)
	}
	// Children come before their parents, so that a rewrite may copy or move them.
	for _, node := range slices.Backward(nodes) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if isPipe(node) {
				node.X = w.moveToFunction(runPart, node.X)
			}
		case *syntax.ProcSubst:
			node.Stmts = []*syntax.Stmt{w.moveToFunction(runPart, block(node.Stmts...))}
		case *syntax.Stmt:
			w.rewriteStatement(node)
		case *syntax.Redirect:
			if node.Op == syntax.WordHdoc {
				w.checkUnsplitLists(node.Word)
			}
			w.checkUnsplitLists(node.Hdoc)
			rewriteRedirection(node)
		default:
			w.rewriteExpansion(node)
		}
	}
	return w.functions
}

// distinctNodes lists the nodes under root in preorder. Words that were adapted share some nodes, and each must be rewritten once.
func distinctNodes(root syntax.Node) (nodes []syntax.Node) {
	seen := map[syntax.Node]bool{}
	syntax.Walk(root, func(node syntax.Node) bool {
		isNew := node != nil && !seen[node]
		if isNew {
			seen[node] = true
			nodes = append(nodes, node)
		}
		return isNew
	})
	return nodes
}

func (w *rewriter) moveToFunction(command string, body *syntax.Stmt) *syntax.Stmt {
	name := w.prefix + strconv.Itoa(len(w.functions))
	w.functions[name] = body
	return addedCommand(command, name)
}

// rewriteStatement changes a statement in place. Its position stays, since the interpreter drops the rest of a line after an error.
func (w *rewriter) rewriteStatement(statement *syntax.Stmt) {
	result := &syntax.Stmt{Cmd: statement.Cmd, Redirs: statement.Redirs}
	before, after := w.surroundings(statement)
	hasOwnStatus := true
	switch command := statement.Cmd.(type) {
	case nil: // It stays as it is, so that $(<file) can be recognised.
		if !statement.Negated && !statement.Background && isOnlyInput(statement) {
			return
		}
	case *syntax.CallExpr:
		result = w.rewriteCall(command, statement)
	case *syntax.DeclClause:
		result = redirectAfterwards(result)
	case *syntax.TestClause:
		result.Cmd = rewriteTest(command.X).Cmd
	case *syntax.WhileClause:
		result.Cmd = rewriteWhile(command).Cmd
		hasOwnStatus = false
	case *syntax.ForClause:
		result.Cmd = w.rewriteFor(command).Cmd
		hasOwnStatus = false
	case *syntax.TimeClause:
		if command.Stmt != nil {
			result.Cmd = w.moveToFunction(runTimed, command.Stmt).Cmd
		}
	case *syntax.BinaryCmd:
		hasOwnStatus = isPipe(command)
	case *syntax.Block, *syntax.IfClause, *syntax.CaseClause, *syntax.FuncDecl:
		hasOwnStatus = false
	}
	isWritten := statement.Position.IsValid()
	if w.pipeStatus && hasOwnStatus && isWritten {
		after = append(after, addedCommand(append([]string{publishStatus}, w.pipelines[statement.Cmd]...)...))
	}
	if w.options && !w.conditions[statement] && isWritten {
		result = withErrExit(result, hasOwnStatus)
	}
	if len(before)+len(after) > 0 {
		result = block(slices.Concat(before, []*syntax.Stmt{result}, after)...)
	}
	if statement.Negated { // The interpreter's own ! would also turn round the status of an exit or a return.
		result = negation(result)
	}
	if statement.Background {
		job := w.moveToFunction(runJob, result)
		job.Background = true
		result = block(addedCommand(announceJob), job, withArguments(addedCommand(noteJob), valueOf("!")))
	}
	*statement = syntax.Stmt{Position: statement.Position, Semicolon: statement.Semicolon, Cmd: result.Cmd, Redirs: result.Redirs}
}

// surroundings returns the commands that must run before and after a statement, for the variables that it names.
func (w *rewriter) surroundings(statement *syntax.Stmt) (before, after []*syntax.Stmt) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return node == statement
		case *syntax.Lit:
			if after == nil && (strings.Contains(node.Value, "SECONDS") || node.Value == "EPOCHREALTIME") {
				before = append(before, addedCommand(updateClock))
				after = append(after, addedCommand(updateClock))
			}
		case *syntax.ParamExp:
			if w.associative && bash.IsList(node) && syntax.ValidName(node.Param.Value) {
				before = append(before, addedCommand(noteOrder, node.Param.Value))
			}
		}
		return true
	})
	return before, after
}

func isPipe(node syntax.Node) bool {
	binary, ok := node.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

// watchPipelines makes each stage record its exit status. The nodes are in preorder, so a pipeline comes before its left part.
func (w *rewriter) watchPipelines(nodes []syntax.Node) {
	seen := map[syntax.Node]bool{}
	for id, first := range nodes {
		var stages []**syntax.Stmt
		for node := first; isPipe(node) && !seen[node]; node = node.(*syntax.BinaryCmd).X.Cmd {
			pipe := node.(*syntax.BinaryCmd)
			seen[node] = true
			stages = slices.Insert(stages, 0, &pipe.Y)
			if !isPipe(pipe.X.Cmd) {
				stages = slices.Insert(stages, 0, &pipe.X)
				break
			}
		}
		name := w.prefix + strconv.Itoa(id)
		for i, stage := range stages {
			subshell := &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{*stage}}}
			*stage = block(subshell, addedCommand(noteStatus, name, strconv.Itoa(i)))
			w.pipelines[first.(syntax.Command)] = []string{name, strconv.Itoa(len(stages))}
		}
	}
}
