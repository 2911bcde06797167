package judge

// Bash reports a malformed ${…} only when it expands it. Scripts that serve several shells rely on that, and keep the forms of
// zsh and ksh in branches that bash never takes.

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBadSubstitutions bounds how often one text is parsed again.
const maxBadSubstitutions = 32

// parseDeferring parses text, with each malformed ${…} replaced by one that fails when it is expanded.
func parseDeferring(text string) (*syntax.File, error) {
	file, err := parse(text)
	for range maxBadSubstitutions {
		at := errorPosition(err)
		start, end, ok := substitutionAround(text, int(at.Offset()))
		if !at.IsValid() || !ok {
			break
		}
		text = text[:start] + fmt.Sprintf("${bad_substitution?line %d has an expansion that bash lacks}", at.Line()) + text[end:]
		file, err = parse(text)
	}
	return file, err
}

// errorPosition returns where the parser failed. The position is not valid for any other error.
func errorPosition(err error) syntax.Pos {
	if foreign, ok := errors.AsType[syntax.LangError](err); ok {
		return foreign.Pos
	}
	malformed, _ := errors.AsType[syntax.ParseError](err)
	return malformed.Pos
}

// substitutionAround returns the bounds of the outermost ${…} that holds an offset, and that begins and ends on its line.
func substitutionAround(text string, offset int) (start, end int, ok bool) {
	depth := 0
	for at := strings.LastIndexByte(text[:min(offset, len(text))], '\n') + 1; at < len(text) && text[at] != '\n'; at++ {
		switch {
		case strings.HasPrefix(text[at:], "${"):
			if depth == 0 {
				start = at
			}
			depth++
		case text[at] == '}' && depth > 0:
			depth--
			if depth == 0 && at >= offset {
				return start, at + 1, start <= offset
			}
		}
	}
	return 0, 0, false
}
