package judge

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// foreseeable returns words in which arithmetic on what only running reveals is unknown. The expander would take that for 0.
func (s *shell) foreseeable(words ...*syntax.Word) []*syntax.Word {
	words = slices.Clone(words)
	for i, word := range words {
		if word != nil && slices.ContainsFunc(word.Parts, s.incalculable) {
			words[i] = &syntax.Word{Parts: s.foreseeableParts(word.Parts)}
		}
	}
	return words
}

func (s *shell) foreseeableParts(parts []syntax.WordPart) []syntax.WordPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		if quoted, ok := part.(*syntax.DblQuoted); ok {
			parts[i] = &syntax.DblQuoted{Parts: s.foreseeableParts(quoted.Parts)}
		} else if s.incalculable(part) {
			parts[i] = &syntax.Lit{Value: unknown}
		}
	}
	return parts
}

func (s *shell) incalculable(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.DblQuoted:
		return slices.ContainsFunc(part.Parts, s.incalculable)
	case *syntax.ArithmExp:
		for node := range syntax.Preorder(part) {
			switch node := node.(type) {
			case *syntax.CmdSubst:
				return true
			case *syntax.Lit:
				if _, err := strconv.Atoi(s.vars.Get(node.Value).Str); err != nil && syntax.ValidName(node.Value) {
					return true
				}
			}
		}
	}
	return false
}
