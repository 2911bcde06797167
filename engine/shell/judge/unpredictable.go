package judge

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// maxPredictedReplacement bounds the text that the judge builds for one ${name//old/new}.
const maxPredictedReplacement = 1 << 20

// maskUnpredictable returns a copy of words in which each part that the judge must not expand is unknown. Those parts are arithmetic
// on an unknown value, its elements and its length, ${name@Q}, and replacements that could fill the host's memory.
func (s *simulation) maskUnpredictable(words ...*syntax.Word) []*syntax.Word {
	words = slices.Clone(words)
	for i, word := range words {
		if word != nil && slices.ContainsFunc(word.Parts, s.isUnpredictable) {
			words[i] = &syntax.Word{Parts: s.maskUnpredictableParts(word.Parts)}
		}
	}
	return words
}

func (s *simulation) maskUnpredictableParts(parts []syntax.WordPart) []syntax.WordPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		if quoted, ok := part.(*syntax.DblQuoted); ok {
			parts[i] = &syntax.DblQuoted{Parts: s.maskUnpredictableParts(quoted.Parts)}
		} else if s.isUnpredictable(part) {
			parts[i] = &syntax.Lit{Value: unknown}
		}
	}
	return parts
}

func (s *simulation) isUnpredictable(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.DblQuoted:
		return slices.ContainsFunc(part.Parts, s.isUnpredictable)
	case *syntax.ParamExp:
		for node := range syntax.Preorder(part) {
			p, ok := node.(*syntax.ParamExp)
			if ok && (bash.IsQuoting(p) || (p.Index != nil || p.Length) && strings.Contains(s.vars.Get(p.Param.Value).Str, unknown)) {
				return true
			}
		}
		return s.replacementSize(part, 0) > maxPredictedReplacement
	case *syntax.ArithmExp:
		for node := range syntax.Preorder(part) {
			switch node := node.(type) {
			case *syntax.CmdSubst:
				return true
			case *syntax.Lit:
				if _, err := strconv.Atoi(s.vars.Get(node.Value).Str); err != nil && syntax.ValidName(node.Value) {
					return true
				}
			case *syntax.ParamExp:
				if strings.Contains(s.vars.Get(node.Param.Value).Str, unknown) {
					return true
				}
			}
		}
	}
	return false
}

// replacementSize bounds the text that the global replacements under root insert, taking every byte of a value to match.
// Copies is how often root itself is inserted, or 0 outside a replacement. Sizes are floats, so that nesting cannot overflow them.
func (s *simulation) replacementSize(root syntax.Node, copies float64) (size float64) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			size += copies * float64(len(node.Value))
		case *syntax.SglQuoted:
			size += copies * float64(len(node.Value))
		case *syntax.ParamExp:
			global := node.Repl != nil && node.Repl.All && node.Repl.With != nil
			if copies == 0 && !global {
				break
			}
			value := s.vars.Get(node.Param.Value)
			length := float64(len(value.Str) + len(strings.Join(value.List, " ")))
			size += copies * length
			if global {
				size += s.replacementSize(node.Repl.With, max(copies, 1)*(length+1))
				if node.Repl.Orig != nil {
					size += s.replacementSize(node.Repl.Orig, copies)
				}
				return false
			}
		}
		return true
	})
	return size
}
