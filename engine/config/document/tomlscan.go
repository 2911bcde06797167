package document

import (
	"bytes"
	"fmt"
	"strings"
)

// The TOML library reports no positions, which errors and edits need. This file finds where statements and their tokens lie.
// It checks no syntax and decodes nothing, so it has to accept any text.

// A token is a quoted string, a bare word, or one character of punctuation.
type token struct {
	span
	first byte
}

const punctuation = "[]{},.="

// maxKeyLength bounds a key, together with the keys of the inline tables around it.
// The library copies that whole name for every entry of an inline table.
const maxKeyLength = 1024

// nesting measures the keys and brackets that lead to a place in a statement.
type nesting struct{ depth, keyLength int }

// scanStatement returns the tokens of the first statement at or after start, and the end of its last line.
// There are no tokens if only comments and blank lines are left.
//
// It enforces the limits on nesting before the library sees the statement, because the library has none.
func (s *Source) scanStatement(start int) (tokens []token, end int, err error) {
	var here nesting
	open := []nesting{{}} // The first entry stands for the statement itself, and each later one for an open bracket.
	wordLength := 0
	for end = start; end < len(s.Data); {
		t := token{span{end, end + tokenLength(s.Data[end:])}, s.Data[end]}
		end = t.end
		switch t.first {
		case ' ', '\t', '\r', '#':
			continue
		case '\n':
			if len(open) == 1 && len(tokens) > 0 {
				return tokens, end, nil
			}
			here = open[len(open)-1]
			wordLength = 0
			continue
		case '[', '{':
			here.depth++
			open = append(open, here)
		case ']', '}':
			open = open[:max(1, len(open)-1)]
		case ',':
			here = open[len(open)-1]
			wordLength = 0
		case '.':
			here.depth++
		case '=':
			here.keyLength += wordLength
			wordLength = 0
		default:
			wordLength += t.end - t.start
		}
		// This count takes a decimal point or a header's bracket for a level too. The tree applies the exact limit.
		if here.depth > maxDepth+2 {
			return nil, 0, s.errorAt(t.start, tooDeep)
		}
		if here.keyLength > maxKeyLength {
			return nil, 0, s.errorAt(t.start, fmt.Sprintf("a key is longer than %d bytes; check that it is the file you meant", maxKeyLength))
		}
		tokens = append(tokens, t)
	}
	return tokens, end, nil
}

// tokenLength measures the token, comment or blank that data begins with.
func tokenLength(data []byte) int {
	stops := punctuation + " \t\r\n#\"'"
	switch first := data[0]; {
	case first == '"' || first == '\'':
		return stringLength(data)
	case first == '#':
		stops = "\n"
	case strings.IndexByte(stops, first) >= 0:
		return 1
	}
	if length := bytes.IndexAny(data, stops); length >= 0 {
		return length
	}
	return len(data)
}

// stringLength measures the string that data begins with, quotes included. A one-line string that is not closed ends with its line.
func stringLength(data []byte) int {
	quote := data[0]
	delimiter := data[:1]
	multiline := bytes.HasPrefix(data, []byte{quote, quote, quote})
	if multiline {
		delimiter = data[:3]
	}
	for i := len(delimiter); i < len(data); i++ {
		switch {
		case data[i] == '\\' && quote == '"':
			i++
		case data[i] == '\n' && !multiline:
			return i
		case data[i] == quote && bytes.HasPrefix(data[i:], delimiter):
			end := i + len(delimiter)
			// A multi-line string's text may itself end in quotes, in which case the last three close it.
			for multiline && end < len(data) && data[end] == quote {
				end++
			}
			return end
		}
	}
	return len(data)
}
