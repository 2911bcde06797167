package threat

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// A customPattern is a user's regular expression.
type customPattern struct {
	name     string
	severity record.Severity
	where    place
	regexp   *regexp.Regexp
}

func compileCustom(patterns []config.ThreatPattern) []customPattern {
	var compiled []customPattern
	for _, pattern := range patterns {
		custom := customPattern{
			name:     cmp.Or(pattern.Name, pattern.Regexp),
			severity: cmp.Or(pattern.Severity, record.Medium),
			regexp:   regexp.MustCompile(pattern.Regexp), // loading the configuration has checked it
		}
		if pattern.Arguments {
			custom.where |= inArguments
		}
		if pattern.Results {
			custom.where |= inResults
		}
		compiled = append(compiled, custom)
	}
	return compiled
}

var decodeBuffers = sync.Pool{New: func() any { return new([2][]byte) }}

// findCustom appends a finding for each custom pattern that matches the decoded text.
// It decodes and matches a second time, because a JSON string often holds JSON.
// Each pattern is a further pass over the text, and far slower than the built-in rules unless it begins with fixed text.
func (s *Scanner) findCustom(findings []Finding, where place, payload string) []Finding {
	if !slices.ContainsFunc(s.custom, func(custom customPattern) bool { return custom.where&where != 0 }) {
		return findings
	}
	buffers := decodeBuffers.Get().(*[2][]byte)
	defer decodeBuffers.Put(buffers)
	for depth := range buffers {
		buffers[depth] = text.AppendUnescaped(buffers[depth][:0], payload)
		payload = unsafeString(buffers[depth])
		for _, custom := range s.custom {
			found := func(f Finding) bool { return f.Kind == Custom && f.Pattern == custom.name }
			if custom.where&where == 0 || slices.ContainsFunc(findings, found) {
				continue
			}
			if match := custom.regexp.FindStringIndex(payload); match != nil {
				findings = append(findings, s.excerpt(payload, span{match[0], match[1]}).finding(Custom, custom.name, custom.severity))
			}
		}
		if !strings.Contains(payload, `\`) {
			break
		}
	}
	return findings
}

// excerpt returns the excerpt for a match in a decoded text, which has not been searched for secrets yet.
func (s *Scanner) excerpt(text string, match span) excerpt {
	found := s.results().run(text, 0, false)
	defer found.release()
	found.addListedSecrets(span{0, len(text)})
	return newExcerpt(text, match, found.secrets, textMargin)
}
