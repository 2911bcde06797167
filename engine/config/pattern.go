package config

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// patternTimeLimit bounds one match, since a pattern that backtracks can take for ever.
const patternTimeLimit = time.Second

// CompilePattern compiles a Python regular expression. A match that runs out of
// time returns an error, which the caller must take for a match.
func CompilePattern(pattern string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(pythonToken().ReplaceAllStringFunc(pattern, fromPython), regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = patternTimeLimit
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
