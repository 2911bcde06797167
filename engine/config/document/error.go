package document

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"
)

func (s *Source) lineAt(offset int) int {
	return 1 + bytes.Count(s.Data[:offset], []byte("\n"))
}

func (s *Source) errorAt(offset int, message string) error {
	return s.errorOn(s.lineAt(offset), message)
}

func (s *Source) errorOn(line int, message string) error {
	if s.File == "" {
		return fmt.Errorf("in the environment: %s", message)
	}
	return fmt.Errorf("%s, line %d: %s", s.File, line, message)
}

const mergeAdvice = "merge the two, or remove one"

// givenAgain is the error for a second definition of n, at offset.
func (n *Node) givenAgain(offset int) error {
	return n.errorAt(offset, fmt.Sprintf("%s is already given on line %d; %s", n.Path(), n.lineAt(n.offset), mergeAdvice))
}

// syntaxError reports a cause and its fix. The fix is advice, unless the line shows a common mistake that has a better one.
func (s *Source) syntaxError(line int, cause, advice string) error {
	var content []byte
	if lines := bytes.SplitN(s.Data, []byte("\n"), line+1); line <= len(lines) {
		content = bytes.TrimSpace(lines[line-1])
	}
	switch {
	case strayBackslash().Match(content):
		return s.errorOn(line, s.backslashAdvice())
	case bytes.ContainsAny(content, "“”‘’"):
		advice = `replace the curly quotation marks with straight ones (")`
	case bytes.ContainsAny(content, "\u00a0\u200b\ufeff"):
		advice = "the line holds an invisible or non-breaking space, so type it again"
	case bytes.HasPrefix(content, []byte("```")):
		advice = "remove the ``` lines that were copied with the text"
	case s.Format == TOML && bytes.HasPrefix(content, []byte("//")):
		advice = "begin a comment with #"
	case s.Format == JSON && bytes.HasPrefix(content, []byte("#")):
		advice = "begin a comment with //"
	case s.Format == JSON && bytes.HasPrefix(bytes.TrimSpace(s.Data), []byte(`"`)):
		advice = "put { and } around the whole file"
	case s.Format == TOML && cause == noEqualsSign && bytes.Contains(content, []byte(":")):
		advice = "this file is TOML, so write = in place of : after each key"
	case s.Format == TOML && (bytes.Contains(content, []byte("True")) || bytes.Contains(content, []byte("False"))):
		advice += ", and true and false in lower case"
	}
	return s.errorOn(line, cause+"; "+advice)
}

func (s *Source) backslashAdvice() string {
	const cause = "a backslash between double quotes begins an escape; "
	if s.Format == TOML {
		return cause + `put a Windows path or a pattern in single quotes ('C:\Users\me'), or double each backslash`
	}
	return cause + `double each backslash ("C:\\Users\\me"), or use forward slashes in a path`
}

// strayBackslash matches a line with a double-quoted string whose escape is invalid, or swallows the closing quote.
var strayBackslash = sync.OnceValue(func() *regexp.Regexp {
	const (
		beforeString = `^(?:[^"'#]|'[^']*'|"(?:[^"\\]|\\.)*")*`
		badEscape    = `\\(?:[^"\\/bfnrtu]|u[[:xdigit:]]{0,3}[^[:xdigit:]]|"[^"]*$)`
	)
	return regexp.MustCompile(beforeString + `"(?:[^"\\]|\\.)*` + badEscape)
})

// windowsPath matches a string, as written, that holds a path with single backslashes.
// "C:\temp\new" is valid TOML and JSON, but it means a tab and a line break.
var windowsPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^"(?:(?:[^"]*[ =;])?[A-Za-z]:|\.\.?|~)\\[a-zU]`)
})

func losesBackslash(written []byte) bool {
	return bytes.IndexByte(written, '\\') >= 0 && windowsPath().Match(written)
}
