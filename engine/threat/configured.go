package threat

import (
	"net/url"
	"slices"
	"strings"

	"mcpconsole/engine/record"
)

// configuredRules returns rules that match the secrets of the configuration, also when they are escaped for a URL.
func configuredRules(secrets []string) []*rule {
	// Anything shorter would match ordinary text.
	const (
		minSecretLen = 4
		minLineLen   = 12
	)
	var values []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		values = append(values, secret, url.QueryEscape(secret), url.PathEscape(secret), strings.TrimPrefix(secret, "Bearer "))
		// A log shows a value of several lines one line at a time.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minLineLen && !strings.HasPrefix(line, "-----") {
				values = append(values, line)
			}
		}
	}
	slices.Sort(values)
	var rules []*rule
	for _, value := range slices.Compact(values) {
		// A backslash at either end is dropped, because in JSON it cannot be told from the start of a neighbouring escape.
		if value = strings.Trim(value, `\`); len(value) >= minSecretLen {
			rules = append(rules, &rule{kind: Keys, pattern: "configured secret", literal: value,
				rarePart: unescapedPart(value), masks: true, configured: true, check: configured(value)})
		}
	}
	return rules
}

// unescapedPart returns the first five consecutive characters of value that JSON never writes with
// a short escape such as \n, for the prefilter to look for. It returns "" if there are none.
func unescapedPart(value string) string {
	for c := (cursor{value, 0}); c.next() != noChar; c = c.forward() {
		if end, n := c.skip(alnums.with("_-.:@!#%*,"), ngramSize+1); n > ngramSize && end.at == c.at+n {
			if window := value[c.at:end.at]; strings.Index(value, window) == c.at {
				return window
			}
		}
	}
	return ""
}

// configured returns a check that masks value, or the start of value at the end of an unfinished text.
func configured(value string) check {
	return func(s *search, start, _ cursor) record.Severity {
		matched, end := start.equal(value)
		if !matched && (!s.cutAt(end) || end.at-start.at < ngramSize) {
			return none
		}
		s.addSecret(start, end)
		return record.High
	}
}
