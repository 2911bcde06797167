package threat

import (
	"regexp"
	"strings"
	"sync"

	"mcpconsole/engine/record"
)

var (
	plainWord    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Z]?[a-z]{1,13}|[A-Z]{1,13})$`) })
	numberedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z]{0,10}|[A-Z]{0,10})\d{1,4}$`) })
)

// isPhrase reports whether a text is words with joints between them, as a branch, a directory or YOUR_API_TOKEN_HERE is.
func isPhrase(start, end cursor) bool {
	const maxLength, minParts = 100, 3
	if end.at-start.at > maxLength {
		return false
	}
	parts := strings.FieldsFunc(start.text[start.at:end.at], func(r rune) bool { return oneOf("-_./", r) })
	words := 0
	for _, part := range parts {
		if plainWord().MatchString(part) {
			words++
		} else if !numberedWord().MatchString(part) {
			return false
		}
	}
	return len(parts) >= minParts && 2*words >= len(parts)
}

// keySeverity is for what stands where a key would. A phrase may be a key that a person chose, so it is masked
// in what is stored. Far more often it is a name, so it raises no high alert and a model sees it.
func keySeverity(start, end cursor) record.Severity {
	if isPhrase(start, end) {
		return record.Low
	}
	return record.High
}
