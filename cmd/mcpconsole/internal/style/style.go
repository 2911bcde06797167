// Package style checks the rules of the house style that golangci-lint has no linter for.
// Its test applies them to every Go file in the module, whatever the file's build tags.
package style

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A breach is one place where a file departs from the house style.
type breach struct {
	line    int
	problem string
}

// check returns the breaches in a parsed file.
func check(files *token.FileSet, file *ast.File) []breach {
	c := checker{files: files}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.BlockStmt:
			c.oneStatementPerLine(node.List)
		case *ast.IfStmt:
			c.firstClause(node.Init, node.Cond)
		case *ast.SwitchStmt:
			c.firstClause(node.Init, testedBy(node)...)
		case *ast.TypeSwitchStmt:
			c.firstClause(node.Init, node.Assign)
		}
	}
	return c.breaches
}

type checker struct {
	files    *token.FileSet
	breaches []breach
}

func (c *checker) line(pos token.Pos) int { return c.files.Position(pos).Line }

func (c *checker) report(node ast.Node, problem string) {
	c.breaches = append(c.breaches, breach{c.line(node.Pos()), problem})
}

// oneStatementPerLine reports a line that holds several statements of one block.
// gofmt splits such lines everywhere except in the body of a short function.
func (c *checker) oneStatementPerLine(block []ast.Stmt) {
	for i := 1; i < len(block); i++ {
		if c.line(block[i-1].End()) == c.line(block[i].Pos()) {
			c.report(block[i], "put each statement on a line of its own")
			return
		}
	}
}

// firstClause reports the first clause of an if or switch unless it declares or assigns what the conditions test.
func (c *checker) firstClause(clause ast.Stmt, conditions ...ast.Node) {
	if clause == nil {
		return
	}
	assignment, ok := clause.(*ast.AssignStmt)
	if !ok || assignment.Tok != token.DEFINE && assignment.Tok != token.ASSIGN {
		c.report(clause, "the first clause hides a side effect; move it to a line of its own")
		return
	}
	tested := func(target ast.Expr) bool { return mentions(conditions, target) }
	untested := func(target ast.Expr) bool { return !tested(target) }
	// One call may return more than the condition tests, but each value of "a, b = x, y" is an assignment of its own.
	parallel := assignment.Tok == token.ASSIGN && len(assignment.Rhs) > 1
	if !slices.ContainsFunc(assignment.Lhs, tested) || parallel && slices.ContainsFunc(assignment.Lhs, untested) {
		c.report(clause, "the first clause assigns what the condition does not read; move it to a line of its own")
	}
}

// testedBy returns the expressions that choose the case of a switch.
func testedBy(statement *ast.SwitchStmt) []ast.Node {
	var tested []ast.Node
	if statement.Tag != nil {
		tested = append(tested, statement.Tag)
	}
	for _, clause := range statement.Body.List {
		for _, expr := range clause.(*ast.CaseClause).List {
			tested = append(tested, expr)
		}
	}
	return tested
}

// mentions reports whether target, such as err or c.count, appears in any of the nodes.
func mentions(nodes []ast.Node, target ast.Expr) bool {
	name := types.ExprString(target)
	for _, root := range nodes {
		for node := range ast.Preorder(root) {
			if expr, ok := node.(ast.Expr); ok && types.ExprString(expr) == name {
				return true
			}
		}
	}
	return false
}
