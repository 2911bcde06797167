package bash

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var assignmentStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*\+?=`) })

// expandTildes replaces the tildes that the interpreter leaves alone: ~+, ~-, and those in an argument such as PREFIX=~/x.
func (a *adapter) expandTildes(word *syntax.Word) {
	isValue := false
	// isMissed is true where the interpreter would not expand even a plain ~.
	isMissed := false
	switch parent := a.ancestor(1).(type) {
	case *syntax.Assign:
		isValue = parent.Name != nil && parent.Value == word
	case *syntax.Redirect:
		if parent.Op == syntax.Hdoc || parent.Op == syntax.DashHdoc {
			return
		}
		isValue = parent.Op == syntax.WordHdoc
		isMissed = isValue
	case *syntax.ParamExp:
		if a.isQuoted() {
			return
		}
	case *syntax.UnaryArithm, *syntax.BinaryArithm, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause:
		return
	}
	if !slices.ContainsFunc(word.Parts, hasTilde) {
		return
	}
	start := 0
	if _, isElement := a.ancestor(1).(*syntax.ArrayElem); !isElement && IsSplit(a.ancestor(1), word) {
		if first, ok := word.Parts[0].(*syntax.Lit); ok {
			start = len(assignmentStart().FindString(first.Value))
			isValue = start > 0
			isMissed = isValue
		}
	}
	var parts []syntax.WordPart
	for i, part := range word.Parts {
		if !hasTilde(part) {
			parts = append(parts, part)
			continue
		}
		literal := part.(*syntax.Lit)
		text := literal.Value
		done := 0
		for at := range len(text) {
			if text[at] != '~' || (i > 0 || at != start) && (!isValue || at == 0 || text[at-1] != ':') {
				continue
			}
			length := strings.IndexAny(text[at:]+"/", "/:")
			if at+length == len(text) && i < len(word.Parts)-1 {
				continue
			}
			if name := a.tildeVariable(text[at+1:at+length], isMissed || at+length < len(text) && text[at+length] == ':'); name != nil {
				parts = append(parts, &syntax.Lit{ValuePos: literal.ValuePos, Value: text[done:at]}, Quoted(name))
				done = at + length
			}
		}
		parts = append(parts, &syntax.Lit{ValuePos: literal.ValuePos, Value: text[done:]})
	}
	word.Parts = parts
}

func hasTilde(part syntax.WordPart) bool { return isTextWith(part, "~") }

// tildeVariable returns what replaces ~prefix, or nil.
func (a *adapter) tildeVariable(prefix string, isMissed bool) *syntax.ParamExp {
	switch {
	case prefix == "+":
		return Parameter("PWD")
	case prefix == "-":
		return &syntax.ParamExp{Param: Text("OLDPWD"), Exp: &syntax.Expansion{Op: syntax.DefaultUnset, Word: Word(Text("~-"))}}
	case prefix == "" && isMissed:
		return Parameter("HOME")
	case prefix != "" && strings.Trim(prefix, "+-0") == "", isMissed && syntax.ValidName(prefix):
		a.report("~"+prefix+" in this place", "Write the directory out, or quote the tilde")
	}
	return nil
}
