package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// patternTimeout bounds one match, since a pattern that backtracks can take for ever.
const patternTimeout = time.Second

// CompilePattern compiles a Python regular expression. A match that runs out of
// time returns an error, which the caller must take for a match.
func CompilePattern(pattern string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(pythonToken().ReplaceAllStringFunc(pattern, fromPython), regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = patternTimeout
	return compiled, nil
}

// pythonToken matches what Python spells differently from regexp2, and the
// escapes and classes in which those spellings are plain characters.
var pythonToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\(\?P=\w+\)|\(\?u\)|\{,\d*\}`)
})

func fromPython(token string) string {
	switch {
	case token == `\Z`:
		return `\z`
	case token == `\_`:
		return "_"
	case token == "(?P<":
		return "(?<"
	case token == "(?u)":
		return ""
	case strings.HasPrefix(token, "(?P="):
		return `\k<` + token[len("(?P="):len(token)-1] + ">"
	case token[0] == '{':
		return "{0" + token[1:]
	case token[0] == '[':
		return "[" + strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, `\_`, "_", "[", `\[`).Replace(token[1:])
	}
	return token
}

func dangerousPattern(n *document.Node) (string, error) {
	pattern, err := patternText(n)
	if err != nil {
		return "", err
	}
	if _, err := CompilePattern(pattern); err != nil {
		return "", n.Errorf("%s: %s; write a Python regular expression, with a backslash before a literal ( [ * + or ?",
			n.Path(), text.Visible(err.Error()))
	}
	return pattern, nil
}

func patternText(n *document.Node) (string, error) {
	pattern, err := n.Scalar()
	switch {
	case err != nil:
		return "", err
	case pattern == "":
		return "", n.Errorf("%s has an empty pattern, which would match everything; remove it", n.Path())
	case strings.Contains(pattern, "\b"):
		return "", n.Errorf(`%s: \b between double quotes is a backspace, not a word boundary; write \\b`, n.Path())
	}
	return pattern, nil
}

func goPattern(n *document.Node) (string, error) {
	pattern, err := patternText(n)
	if err != nil {
		return "", err
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return "", n.Errorf("%s: %s; write a Go (RE2) regular expression", n.Path(), text.Visible(err.Error()))
	}
	return pattern, nil
}

// scanTarget is a value of a threat pattern's scan.
type scanTarget string

const (
	scanArguments scanTarget = "arguments"
	scanResults   scanTarget = "results"
	scanBoth      scanTarget = "both"
)

func (p ThreatPattern) scanned() scanTarget {
	switch {
	case p.Arguments && p.Results:
		return scanBoth
	case p.Arguments:
		return scanArguments
	}
	return scanResults
}

func threatPattern(n *document.Node) (ThreatPattern, error) {
	pattern := ThreatPattern{Severity: record.Medium}
	scan := []scanTarget{scanBoth}
	err := keys{
		"name":     into(&pattern.Name, plain),
		"regexp":   into(&pattern.Regexp, goPattern),
		"severity": into(&pattern.Severity, oneOf(record.Low, record.Medium, record.High)),
		"scan":     replacing(&scan, oneOf(scanArguments, scanResults, scanBoth)),
	}.read(n)
	if err == nil && (pattern.Name == "" || pattern.Regexp == "" || len(scan) == 0) {
		err = n.Errorf("each of %s needs a name, a regexp and something to scan", n.Path())
	}
	both := slices.Contains(scan, scanBoth)
	pattern.Arguments = both || slices.Contains(scan, scanArguments)
	pattern.Results = both || slices.Contains(scan, scanResults)
	return pattern, err
}
