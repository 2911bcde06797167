package threat

import (
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/record"
)

// configuredRules returns rules that match the secrets of the configuration, in each way that a program may spell them.
func configuredRules(secrets, credentials []string) []*rule {
	// Anything shorter would match ordinary text.
	const (
		minSecretLen = 4
		minLineLen   = 12
	)
	patterns := map[string]string{}
	add := func(pattern string, spellings ...string) {
		for _, spelling := range spellings {
			// A backslash at either end is dropped, because in JSON it cannot be told from the start of a neighbouring escape.
			if spelling = strings.Trim(spelling, `\`); len(spelling) >= minSecretLen && patterns[spelling] != ConfiguredSecret {
				patterns[spelling] = pattern
			}
		}
	}
	for _, secret := range slices.Concat(secrets, credentials) {
		pattern := ConfiguredValue
		if slices.Contains(credentials, secret) || hasKeyShape(secret) {
			pattern = ConfiguredSecret
		}
		secret = strings.TrimSpace(secret)
		add(pattern, secret, strings.TrimPrefix(secret, "Bearer "))
		add(pattern, urlSpellings(secret)...)
		if pattern == ConfiguredSecret {
			add(pattern, base64Spellings(secret)...)
		}
		// A log shows a value of several lines one line at a time. Only a line of a key is as telling as the whole value.
		for line := range strings.Lines(secret) {
			switch line = strings.TrimSpace(line); {
			case len(line) >= fullKeyLine && (cursor{line, 0}).skipAll(base64Chars).at == len(line):
				add(pattern, line)
			case len(line) >= minLineLen && !strings.HasPrefix(line, "-----"):
				add(ConfiguredValue, line)
			}
		}
	}
	var rules []*rule
	for _, value := range slices.Sorted(maps.Keys(patterns)) {
		severity := record.Medium
		if patterns[value] == ConfiguredSecret {
			severity = record.High
		}
		rules = append(rules, &rule{kind: Keys, pattern: patterns[value], literal: value,
			rarePart: unescapedPart(value), masks: true, configured: true, check: configured(value, severity)})
	}
	return rules
}

var (
	shapeFilter   = sync.OnceValue(func() *prefilter { return newPrefilter(shapeRules(), true) })
	percentEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[0-9A-F]{2}`) })
)

// hasKeyShape reports whether the whole of value is a key that the built-in rules recognise.
func hasKeyShape(value string) bool {
	found := shapeFilter().run(value, 0, false)
	defer found.release()
	return slices.Contains(found.secrets, span{0, len(value)})
}

// urlSpellings returns secret as the common encoders escape it for a URL. They differ in what they leave as it is.
func urlSpellings(secret string) []string {
	form := url.QueryEscape(secret)
	if form == secret {
		return nil
	}
	strict := strings.ReplaceAll(form, "+", "%20")
	spellings := []string{form, strict, url.PathEscape(secret), url.User(secret).String()}
	// These are what Python's quote, and JavaScript's encodeURIComponent and encodeURI leave.
	for _, kept := range []string{"/", "!'()*", "!'()*;/?:@&=+$,#"} {
		spellings = append(spellings, percentEscape().ReplaceAllStringFunc(strict, func(escape string) string {
			if plain, _ := url.PathUnescape(escape); strings.Contains(kept, plain) {
				return plain
			}
			return escape
		}))
	}
	spellings = append(spellings, strings.NewReplacer("%2A", "*", "~", "%7E").Replace(form)) // This is how browsers and Java write a form.
	for _, spelling := range spellings {
		spellings = append(spellings, percentEscape().ReplaceAllStringFunc(spelling, strings.ToLower))
	}
	return spellings
}

// base64Spellings returns the characters that secret alone decides when it is part of a text in base64.
// Base64 encodes three bytes at a time, so they depend on which of the three the secret starts at.
// A secret is missed if a line break in the base64 splits it.
func base64Spellings(secret string) []string {
	var spellings []string
	for before := range 3 {
		data := append(make([]byte, before), secret...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			spellings = append(spellings, encoding.EncodeToString(data)[(before*8+5)/6:len(data)*8/6])
		}
	}
	return spellings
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
func configured(value string, severity record.Severity) check {
	return func(s *search, start, _ cursor) record.Severity {
		matched, end := start.equal(value)
		if !matched && (!s.cutAt(end) || end.at-start.at < ngramSize) {
			return none
		}
		s.addSecret(start, end)
		return severity
	}
}
