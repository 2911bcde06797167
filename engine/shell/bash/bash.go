// Package bash holds the rules of bash that the embedded interpreter lacks or gets wrong, where the judge and the running line must
// follow the same ones. It has no state, and touches no file.
//
// [Adapt] rewrites a syntax tree so that its words expand as in bash, and lists what cannot be made to.
package bash

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Difference is a construct that the shell would not run as bash does, and so does not run at all.
type Difference struct {
	Construct string
	// Advice, if set, is the start of a sentence that says what to write instead.
	Advice string
}

// Error continues the sentence "The line was stopped because".
func (d Difference) Error() string {
	text := "this shell does not support " + d.Construct + ". "
	if d.Advice == "" {
		return text + "Run that part with bash -c"
	}
	return text + d.Advice + ", or run that part with bash -c"
}

// Refusal returns the message for a line that has not started.
func (d Difference) Refusal() string { return "T" + d.Error()[1:] + "." }

// A Finding is a difference in one statement.
type Finding struct {
	Difference
	Statement *syntax.Stmt
}

// An adapter holds the state of [Adapt].
type adapter struct {
	findings []Finding
	// path holds the nodes from the file down to the current one.
	path []syntax.Node
	// extglob is true if the text names that option, and so may turn it on.
	extglob bool
	// braceWords counts the words that braces have given so far.
	braceWords int
}

// Adapt rewrites the words of a file, and returns the differences that remain, in order.
func Adapt(file *syntax.File) []Finding {
	a := &adapter{extglob: Mentions(file, "extglob")}
	syntax.Walk(file, func(node syntax.Node) bool {
		if p, ok := node.(*syntax.ParamExp); ok && a.isTooIntricate(p) {
			a.report("expansions that are nested so deeply", "Assign the inner ones to variables")
			*p = *Parameter("?") // The judge takes this for unknown.
		}
		if node != nil {
			a.path = append(a.path, node)
			a.check(node)
			return true
		}
		// A node is rewritten after its children, so that the walk never meets what was added.
		a.rewrite(a.path[len(a.path)-1])
		a.path = a.path[:len(a.path)-1]
		return true
	})
	return a.findings
}

// isTooIntricate reports whether rewriting an expansion, which repeats its subscript, could make the tree much larger.
func (a *adapter) isTooIntricate(p *syntax.ParamExp) bool {
	const maxNesting, maxSubscriptLength = 8, 100
	if !HasOperand(p) {
		return false
	}
	nesting := 0
	for _, node := range a.path {
		if _, ok := node.(*syntax.ParamExp); ok {
			nesting++
		}
	}
	return nesting >= maxNesting || p.Index != nil && p.Index.End().Offset()-p.Index.Pos().Offset() > maxSubscriptLength
}

// ancestor returns the node that lies some levels above the current one, or nil.
func (a *adapter) ancestor(levels int) syntax.Node {
	if levels >= len(a.path) {
		return nil
	}
	return a.path[len(a.path)-1-levels]
}

func (a *adapter) report(construct, advice string) {
	for level := range a.path {
		if statement, ok := a.ancestor(level).(*syntax.Stmt); ok {
			a.findings = append(a.findings, Finding{Difference{construct, advice}, statement})
			return
		}
	}
}

// Mentions reports whether any name or text under root contains word.
func Mentions(root syntax.Node, word string) bool {
	for node := range syntax.Preorder(root) {
		switch node := node.(type) {
		case *syntax.Lit:
			if strings.Contains(node.Value, word) {
				return true
			}
		case *syntax.SglQuoted:
			if strings.Contains(node.Value, word) {
				return true
			}
		}
	}
	return false
}

// Contains reports whether there is a node of type T under root.
func Contains[T syntax.Node](root syntax.Node) bool {
	for node := range syntax.Preorder(root) {
		if _, ok := node.(T); ok {
			return true
		}
	}
	return false
}

// CommandName returns the first word of a simple command, or "" if that is not plain text or the command is of another kind.
func CommandName(command syntax.Node) string {
	if call, ok := command.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}
