package threat

import (
	"iter"
	"strings"
)

// addColoured finds the secrets that colour codes interrupt, as a logger's do between
// a name and its value, and grep's inside a match. On screen those read as whole.
func (s *sieve) addColoured(p *pass) {
	if !strings.Contains(p.text, "\x1b") && !strings.Contains(p.text, "u001") {
		return
	}
	var plain strings.Builder
	for run := range uncoloured(p.text) {
		plain.WriteString(p.text[run.from:run.to])
	}
	inner := newPass(plain.String(), 0, p.unfinished)
	defer inner.release()
	s.applyAll(inner)

	// The secrets' places are moved back to where they are among the codes.
	secrets, passed, from := inner.secrets, 0, 0
	for run := range uncoloured(p.text) {
		shift, end := run.from-passed, passed+run.to-run.from
		for len(secrets) > 0 && secrets[0].from < end {
			if secrets[0].from >= passed {
				from = secrets[0].from + shift
			}
			if secrets[0].to > end {
				break
			}
			p.secrets, secrets = append(p.secrets, span{from, secrets[0].to + shift}), secrets[1:]
		}
		passed = end
	}
	p.mergeSecrets()
}

// uncoloured yields the runs of text between colour codes, which may be escaped for JSON.
func uncoloured(text string) iter.Seq[span] {
	const longestCode = 40
	parameters := digits.with(";")
	return func(yield func(span) bool) {
		from := 0
		for at := 0; at < len(text); at++ {
			if text[at] != '\x1b' && text[at] != '\\' {
				continue
			}
			start := cursor{text, at}
			code, isCode := start.take("\x1b[")
			// grep follows each colour with K, which clears the rest of the line.
			if code, _ = code.skip(parameters, longestCode); !isCode || !oneOf("mK", code.next()) {
				at = start.forward().at - 1
				continue
			}
			if !yield(span{from, at}) {
				return
			}
			from = code.forward().at
			at = from - 1
		}
		yield(span{from, len(text)})
	}
}
