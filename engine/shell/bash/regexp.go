package bash

import (
	"errors"
	"regexp"
	"strings"
)

// A Piece is a part of a pattern, or of the regular expression after =~. A quoted one stands for itself.
type Piece struct {
	Text     string
	IsQuoted bool
}

// CompileRegexp compiles a POSIX extended regular expression, with the additions of GNU's C library that Go has too.
// The error is a [Difference] if bash would accept the expression.
func CompileRegexp(pieces []Piece) (*regexp.Regexp, error) {
	var source strings.Builder
	inBrackets := false
	for _, piece := range pieces {
		for text := piece.Text; text != ""; {
			length := 1
			char := text[:1]
			switch {
			case inBrackets && (strings.HasPrefix(text, "[:") && strings.Contains(text, ":]")):
				length = strings.Index(text, ":]") + 2
				source.WriteString(widenClass(text[:length]))
			case inBrackets && char == "]":
				inBrackets = strings.HasSuffix(source.String(), "[") && !strings.HasSuffix(source.String(), `\[`) ||
					strings.HasSuffix(source.String(), "[^")
				source.WriteString(char)
			case inBrackets && (char == `\` || char == "["), !inBrackets && piece.IsQuoted:
				source.WriteString(regexp.QuoteMeta(char))
			case inBrackets:
				source.WriteString(char)
			case char == `\` && len(text) > 1:
				length = 2
				if strings.Contains("123456789<>`'", text[1:2]) {
					return nil, Difference{text[:2] + " in a regular expression", "Use grep -E"}
				} else if strings.Contains("bBsSwW", text[1:2]) {
					source.WriteString(text[:2])
				} else {
					source.WriteString(regexp.QuoteMeta(text[1:2]))
				}
			case strings.HasPrefix(text, "(?"):
				return nil, errors.New("(? is not part of POSIX regular expressions")
			case strings.Contains("*+?}", char) && len(text) > 1 && strings.Contains("*+?", text[1:2]), strings.HasPrefix(text, "{,"):
				return nil, Difference{text[:2] + " in a regular expression", "Use grep -E"}
			default:
				inBrackets = char == "["
				source.WriteString(char)
			}
			text = text[length:]
		}
	}
	compiled, err := regexp.Compile("(?s)" + source.String())
	if err == nil {
		compiled.Longest()
	}
	return compiled, err
}
