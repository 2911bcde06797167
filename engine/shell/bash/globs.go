package bash

// The interpreter lets *.env, ?* and [!a]* match names that start with a dot, and does not tell its handler which pattern it lists a
// directory for. So such a word stands between two that expand to nothing, and that set a variable which the handler reads.

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// HiddenPrefix starts the names of the variables that rewritten statements use. No program is given them.
const HiddenPrefix = "__shell_"

const skipsDotsVariable = HiddenPrefix + "skips_dots"

// SkipsDots reports whether the glob that is being expanded must not see the names that start with a dot, unless dotglob is on.
func SkipsDots(env expand.Environ) bool { return env.Get(skipsDotsVariable).Str == "1" }

func markGlobs(words []*syntax.Word) (marked []*syntax.Word) {
	set := func(value string) *syntax.Word {
		assign := &syntax.BinaryArithm{Op: syntax.Assgn, X: Word(Text(skipsDotsVariable)), Y: Word(Text(value))}
		index := &syntax.BinaryArithm{Op: syntax.Comma, X: assign, Y: Word(Text("0"))}
		return Word(&syntax.ParamExp{Param: Text(BlankName), Index: index})
	}
	for _, word := range words {
		if mustSkipDots(word) {
			marked = append(marked, set("1"), word, set("0"))
		} else {
			marked = append(marked, word)
		}
	}
	return marked
}

func markGlobsOfArray(array *syntax.ArrayExpr) {
	if slices.ContainsFunc(array.Elems, func(element *syntax.ArrayElem) bool { return element.Index != nil }) {
		return
	}
	var elements []*syntax.ArrayElem
	for _, element := range array.Elems {
		for _, word := range markGlobs([]*syntax.Word{element.Value}) {
			elements = append(elements, &syntax.ArrayElem{Value: word})
		}
	}
	array.Elems = elements
}

// mustSkipDots reports whether a word has a pattern that the interpreter would let match a leading dot, and none that may.
func mustSkipDots(word *syntax.Word) (must bool) {
	// In the outline, a dot stands for whatever is quoted or expanded, since that may start with one.
	var outline strings.Builder
	for _, part := range QuoteEscapes(word.Parts) {
		literal, isText := part.(*syntax.Lit)
		quoted, isQuoted := part.(*syntax.DblQuoted)
		switch {
		case isText:
			outline.WriteString(literal.Value)
		case Contains[*syntax.CmdSubst](part) && Mentions(part, "*"): // Its own globs would see the variable.
			return false
		case isQuoted && len(quoted.Parts) > 0 && endsInSlash(quoted.Parts[len(quoted.Parts)-1]):
			outline.WriteString("./")
		default:
			outline.WriteString(".")
		}
	}
	for name := range strings.SplitSeq(outline.String(), "/") {
		switch start := strings.IndexAny(name, "*?["); {
		case start == 0:
			must = must || strings.Trim(name, "*") != ""
		case start > 0 && (name[0] == '.' || name[0] == '{' || strings.Contains(name, ",.")):
			return false
		}
	}
	return must
}

func endsInSlash(part syntax.WordPart) bool {
	literal, ok := part.(*syntax.Lit)
	return ok && strings.HasSuffix(literal.Value, "/")
}
