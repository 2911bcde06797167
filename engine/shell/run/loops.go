package run

import (
	"cmp"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// A loopLevel is a loop around the statement that is being rewritten.
type loopLevel int

const (
	writtenLoop loopLevel = iota
	// addedLoop runs once. See [completeJumps].
	addedLoop
)

// completeJumps makes break and continue skip the rest of an if, a case or a block. The interpreter looks for them only between the
// statements of a loop's own body, so such a list is put in a loop that runs once, and each jump in it leaves one more loop.
func completeJumps(root syntax.Node, loops []loopLevel) {
	visit := func(statements []*syntax.Stmt, loops []loopLevel) {
		for _, statement := range statements {
			completeJumps(statement, loops)
		}
	}
	list := func(statements *[]*syntax.Stmt) {
		if len(loops) == 0 || len(*statements) < 2 || !slices.ContainsFunc((*statements)[:len(*statements)-1], hasJump) {
			visit(*statements, loops)
			return
		}
		visit(*statements, append(slices.Clip(loops), addedLoop))
		*statements = []*syntax.Stmt{forEach(bash.HiddenPrefix+"once", literalWord("1"), *statements...)}
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Block:
			list(&node.Stmts)
		case *syntax.CaseItem:
			list(&node.Stmts)
		case *syntax.IfClause:
			for branch := node; branch != nil; branch = branch.Else {
				visit(branch.Cond, loops)
				list(&branch.Then)
			}
		case *syntax.WhileClause:
			visit(slices.Concat(node.Cond, node.Do), append(slices.Clip(loops), writtenLoop))
		case *syntax.ForClause:
			completeJumps(node.Loop, nil)
			visit(node.Do, append(slices.Clip(loops), writtenLoop))
		case *syntax.FuncDecl:
			completeJumps(node.Body, nil)
		case *syntax.Subshell:
			visit(node.Stmts, nil)
		case *syntax.CmdSubst:
			visit(node.Stmts, nil)
		case *syntax.CallExpr:
			if isJump(node) && len(loops) > 0 {
				node.Args = []*syntax.Word{node.Args[0], literalWord(strconv.Itoa(levelsToLeave(loops, bash.JumpLevels(node))))}
			}
			return true
		default:
			return true
		}
		return false
	})
}

// levelsToLeave counts the loops up to the one that a jump names, or up to the outermost.
func levelsToLeave(loops []loopLevel, written int) (levels int) {
	for _, loop := range slices.Backward(loops) {
		if written == 0 {
			break
		}
		levels++
		if loop == writtenLoop {
			written--
		}
	}
	return levels
}

func isJump(node syntax.Node) bool {
	name := bash.CommandName(node)
	return name == "break" || name == "continue"
}

func hasJump(statement *syntax.Stmt) bool {
	for node := range syntax.Preorder(statement) {
		if isJump(node) {
			return true
		}
	}
	return false
}

func forEach(name string, item *syntax.Word, body ...*syntax.Stmt) *syntax.Stmt {
	loop := &syntax.WordIter{Name: bash.Text(name), InPos: syntax.NewPos(0, 1, 1), Items: []*syntax.Word{item}}
	return &syntax.Stmt{Cmd: &syntax.ForClause{Loop: loop, Do: body}}
}

// rewriteWhile gives a loop the status of its last round. The interpreter's is always 0.
func rewriteWhile(loop *syntax.WhileClause) *syntax.Stmt {
	status := newVariable()
	loop.Do = slices.Concat([]*syntax.Stmt{setNumber(status, literalWord("0"))}, loop.Do, []*syntax.Stmt{setNumber(status, valueOf("?"))})
	return block(setNumber(status, literalWord("0")), &syntax.Stmt{Cmd: loop}, exitWithValueOf(status))
}

func (w *rewriter) rewriteFor(loop *syntax.ForClause) *syntax.Stmt {
	if counted, ok := loop.Loop.(*syntax.CStyleLoop); ok {
		return rewriteCountedLoop(counted, loop.Do)
	}
	words := loop.Loop.(*syntax.WordIter)
	var before []*syntax.Stmt
	if w.splitting && slices.ContainsFunc(words.Items, bash.IsSingleValue) {
		before = w.expandAhead(words.Items)
	}
	// The interpreter goes on setting the variable after a return or an exit, so the loop gets another one.
	if w.options || bash.Mentions(loop, "return") || bash.Mentions(loop, "exit") {
		item := newVariable()
		loop.Do = slices.Insert(loop.Do, 0, forEach(words.Name.Value, valueOf(item), addedCommand(keepStatus)))
		words.Name = bash.Text(item)
	}
	return block(append(before, &syntax.Stmt{Cmd: loop})...)
}

// rewriteCountedLoop turns for ((…)) into while. The interpreter's own ends when its body fails, and does not end on return or exit.
func rewriteCountedLoop(loop *syntax.CStyleLoop, body []*syntax.Stmt) *syntax.Stmt {
	orOne := func(expression syntax.ArithmExpr) syntax.ArithmExpr {
		return cmp.Or(expression, syntax.ArithmExpr(literalWord("1")))
	}
	rounds := newVariable()
	step := choice(&syntax.UnaryArithm{Op: syntax.Inc, Post: true, X: literalWord(rounds)}, orOne(loop.Post), orOne(loop.Init))
	condition := arithmetic(&syntax.BinaryArithm{Op: syntax.Comma, X: step, Y: orOne(loop.Cond)})
	// The condition does not change $?.
	while := &syntax.WhileClause{Cond: []*syntax.Stmt{setNumber(statusVariable, valueOf("?")), condition},
		Do: slices.Insert(body, 0, exitWithValueOf(statusVariable))}
	return block(setNumber(rounds, literalWord("0")), rewriteWhile(while))
}
