package document

import (
	"errors"
	"strings"

	"github.com/BurntSushi/toml"
)

const (
	syntaxAdvice = `write key = value, with text in "quotes", commas between items and every bracket closed`
	headerAdvice = `use only letters, digits, - and _ in a name, or put it in quotes, as in [mcp."my files"]`

	noEqualsSign = "a key is not followed by ="
)

// tomlCauses rewords the library's messages, by a part of each, because many of them quote the value and it could be a secret.
// The first match counts.
var tomlCauses = []struct {
	parts         []string
	cause, advice string
}{
	{[]string{"Key '", "is not a table"}, "a key is given twice", mergeAdvice},
	{[]string{"expected value"}, "a value is missing, or is text without quotes", syntaxAdvice},
	{[]string{"escape", "Escaped", "hexadecimal digits"}, "a backslash is not followed by a valid escape", "double the backslash"},
	{[]string{"table name", "table array name"}, "a table's name is not valid, or its bracket is not closed", headerAdvice},
	{[]string{"expected '.' or '='", "key separator"}, noEqualsSign, syntaxAdvice},
	{[]string{"unexpected '='", "unexpected '.'"}, "a key, or a part of one, is missing", syntaxAdvice},
	{[]string{"top-level item"}, "the line goes on after its value or header, or the value is text without quotes", syntaxAdvice},
	{[]string{"array terminator"}, "a list lacks a comma or its closing ], or holds text without quotes", syntaxAdvice},
	{[]string{"inline table terminator"}, "a table lacks a comma or its closing }, or holds text without quotes", syntaxAdvice},
	{[]string{"unexpected comma"}, "there is a comma too many", syntaxAdvice},
	{[]string{"cannot contain newlines", "unexpected EOF"}, "a quotation mark is not closed", syntaxAdvice},
	{[]string{`""""""`, "''''''"}, "a string ends in too many quotation marks", syntaxAdvice},
	{[]string{"control characters"}, "the line holds a control character", "remove it"},
	{[]string{"datetime"}, "this is not a valid date or time", syntaxAdvice},
	{[]string{"integer", "float", "number", "digit", "out of range"}, "this is not a valid number", syntaxAdvice},
}

// tomlError explains why the library refused the statement that lies in chunk.
func (s *Source) tomlError(chunk span, err error) error {
	failure, _ := errors.AsType[toml.ParseError](err)
	// The library's line number is one too high when it stumbles on a line break, so the last byte that it read gives the line.
	// Its offsets include the line break that parseTOML puts first.
	lastRead := chunk.start - 1 + failure.Position.Start + failure.Position.Len - 1
	line := s.lineAt(min(max(lastRead, chunk.start), chunk.end-1))
	for _, known := range tomlCauses {
		for _, part := range known.parts {
			if strings.Contains(failure.Message, part) {
				return s.syntaxError(line, known.cause, known.advice)
			}
		}
	}
	return s.syntaxError(line, "this is not valid TOML", syntaxAdvice)
}
