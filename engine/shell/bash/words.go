package bash

// This file rewrites the words that the interpreter would expand differently from bash.

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// BlankName names [Blank]. A line cannot spell it.
const BlankName = "@blank"

// Blank is an array of one empty element. Rewritten words use it, so every environment that expands them must hold it.
var Blank = expand.Variable{Set: true, Kind: expand.Indexed, List: []string{""}}

// Word joins parts.
func Word(parts ...syntax.WordPart) *syntax.Word { return &syntax.Word{Parts: parts} }

// Text returns unquoted text.
func Text(text string) *syntax.Lit { return &syntax.Lit{Value: text} }

// Parameter returns ${name}.
func Parameter(name string) *syntax.ParamExp { return &syntax.ParamExp{Param: Text(name)} }

// Quoted puts parts in double quotes.
func Quoted(parts ...syntax.WordPart) *syntax.DblQuoted { return &syntax.DblQuoted{Parts: parts} }

// KeepPosition gives a command's first word the position that it had before it was rewritten, by an expansion to nothing.
// A command without a position would be taken for one that the shell has added.
func KeepPosition(word *syntax.Word, position syntax.Pos) {
	if !word.Pos().IsValid() {
		word.Parts = slices.Insert(word.Parts, 0, syntax.WordPart(&syntax.ParamExp{Dollar: position, Param: Text(BlankName)}))
	}
}

func (a *adapter) rewrite(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.SglQuoted:
		if node.Dollar {
			text, _ := unescape(node.Value, inDollarQuotes)
			node.Value, _, _ = strings.Cut(text, "\x00")
			node.Dollar = false
		}
	case *syntax.ParamExp:
		if HasOperand(node) && a.isQuoted() {
			a.keepSingleQuotes(node.Exp.Word)
		}
		adaptBrackets(PatternOf(node))
	case *syntax.BinaryCmd:
		if node.Op == syntax.PipeAll { // The interpreter would pipe the errors of all earlier stages, and before their redirections.
			stage := node.X
			if earlier, ok := stage.Cmd.(*syntax.BinaryCmd); ok {
				stage = earlier.Y
			}
			node.Op = syntax.Pipe
			stage.Redirs = append(stage.Redirs, &syntax.Redirect{Op: syntax.DplOut, N: Text("2"), Word: Word(Text("1"))})
		}
	case *syntax.DblQuoted:
		dropFieldOfUnsetArray(node)
	case *syntax.ArithmExp:
		node.X = substituteAsText(node.X)
	case *syntax.ArithmCmd:
		node.X = substituteAsText(node.X)
	case *syntax.Word:
		if len(node.Parts) == 0 {
			return
		}
		position := node.Pos()
		a.expandTildes(node)
		if IsSplit(a.ancestor(1), node) {
			joinAtIFS(node.Parts)
			node.Parts = keepOperandQuotes(node.Parts)
		}
		KeepPosition(node, position)
	}
}

// IsSplit reports whether a word of parent is split into fields.
func IsSplit(parent syntax.Node, word *syntax.Word) bool {
	switch parent := parent.(type) {
	case *syntax.CallExpr, *syntax.WordIter:
		return true
	case *syntax.ArrayElem:
		return parent.Index == nil
	case *syntax.Assign:
		return parent.Name == nil && parent.Value == word
	}
	return false
}

// HasOperand reports whether an expansion has a word that is used only if the parameter is set, or only if it is not.
func HasOperand(p *syntax.ParamExp) bool {
	return p.Exp != nil && p.Exp.Word != nil && strings.ContainsAny(p.Exp.Op.String(), "-+=?")
}

// IsList reports whether an expansion is of all the elements of an array, or of all the positional parameters.
func IsList(p *syntax.ParamExp) bool { return listSign(p) != "" && !p.Length }

// IsStarred reports whether an expansion is of a list, and written with *.
func IsStarred(p *syntax.ParamExp) bool { return listSign(p) == "*" }

func listSign(p *syntax.ParamExp) string {
	sign := p.Param.Value
	if index, ok := p.Index.(*syntax.Word); ok {
		sign = index.Lit()
	}
	if sign == "@" || sign == "*" {
		return sign
	}
	return ""
}

// joinAtIFS turns an unquoted ${list[@]#x} into ${list[*]#x}. The interpreter joins such a list before it splits it, and must
// then do so with a character at which it will split.
func joinAtIFS(parts []syntax.WordPart) {
	for _, part := range parts {
		if p, ok := part.(*syntax.ParamExp); ok && IsJoinedList(p) && !isAlternative(p) {
			*p = *Joined(p)
		}
	}
}

// Joined returns an expansion of a list with * in the place of @. It returns any other expansion as it is.
func Joined(p *syntax.ParamExp) *syntax.ParamExp {
	joined := *p
	if IsList(p) && p.Index == nil {
		joined.Param = Text("*")
	} else if IsList(p) {
		joined.Index = Word(Text("*"))
	}
	return &joined
}

// IsJoinedList reports whether an expansion is of a list that the interpreter joins even where it is unquoted.
func IsJoinedList(p *syntax.ParamExp) bool {
	return IsList(p) && (p.Excl || p.Repl != nil || p.Exp != nil)
}

// substituteAsText makes arithmetic with a $ in it one word, which the interpreter expands first and parses then, as bash does.
// Otherwise $(($x * 2)) would be 6 for x=1+2, and 0 for an empty x.
func substituteAsText(expression syntax.ArithmExpr) syntax.ArithmExpr {
	var parts []syntax.WordPart
	substitutes, hasSubscript := false, false
	var add func(syntax.ArithmExpr)
	add = func(expression syntax.ArithmExpr) {
		switch e := expression.(type) {
		case *syntax.BinaryArithm:
			add(e.X)
			parts = append(parts, Text(" "+e.Op.String()+" "))
			add(e.Y)
		case *syntax.ParenArithm:
			parts = append(parts, Text("("))
			add(e.X)
			parts = append(parts, Text(")"))
		case *syntax.UnaryArithm:
			if e.Post {
				add(e.X)
				parts = append(parts, Text(e.Op.String()))
			} else {
				parts = append(parts, Text(" "+e.Op.String()))
				add(e.X)
			}
		case *syntax.Word:
			parts = append(parts, e.Parts...)
			substitutes = substitutes || e.Lit() == ""
			p, ok := e.Parts[0].(*syntax.ParamExp)
			hasSubscript = hasSubscript || ok && !p.Dollar.IsValid()
		}
	}
	add(expression)
	// A subscript may be the key of an associative array, which must not be parsed again.
	if !substitutes || hasSubscript {
		return expression
	}
	return Word(parts...)
}

// IsQuoting reports whether an expansion is ${name@Q}, which the interpreter quotes in another style than [Quote].
func IsQuoting(p *syntax.ParamExp) bool {
	return p.Exp != nil && p.Exp.Op == syntax.OtherParamOps && p.Exp.Word != nil && p.Exp.Word.Lit() == "Q"
}
