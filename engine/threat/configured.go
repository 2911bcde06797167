package threat

import (
	"net/url"
	"slices"
	"strings"

	"mcpconsole/engine/record"
)

// configuredRules match the values that the configuration calls secret.
func configuredRules(secrets []string) []*rule {
	const shortest, shortestLine = 4, 12
	var values []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		values = append(values, secret, url.QueryEscape(secret), url.PathEscape(secret), strings.TrimPrefix(secret, "Bearer "))
		// A log shows a value of several lines one line at a time.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine && !strings.HasPrefix(line, "-----") {
				values = append(values, line)
			}
		}
	}
	slices.Sort(values)
	var rules []*rule
	for _, value := range slices.Compact(values) {
		// A backslash at an end would join the escape next to it.
		if value = strings.Trim(value, `\`); len(value) >= shortest {
			rules = append(rules, &rule{kind: Keys, pattern: "configured secret", literal: value,
				rarest: plainWindow(value), hides: true, configured: true, check: configured(value)})
		}
	}
	return rules
}

// plainWindow returns the first five characters of a value that JSON needs no short escape for, if it has such.
func plainWindow(value string) string {
	for c := (cursor{value, 0}); c.next() != edge; c = c.forward() {
		if end, n := c.skip(alnums.with("_-.:@!#%*,"), gramSize+1); n > gramSize && end.at == c.at+n {
			if window := value[c.at:end.at]; strings.Index(value, window) == c.at {
				return window
			}
		}
	}
	return ""
}

func configured(value string) check {
	return func(p *pass, start, _ cursor) record.Severity {
		matched, end := start.equal(value)
		if !matched && (!p.cutAt(end) || end.at-start.at < gramSize) {
			return none
		}
		p.hide(start, end)
		return record.High
	}
}
