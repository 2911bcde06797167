package threat

import (
	"iter"
	"strings"
)

// addColouredSecrets finds the secrets that colour codes interrupt. Loggers put such codes between
// a name and its value, and grep puts them inside a match, but on screen the secret reads as a whole.
func (f *prefilter) addColouredSecrets(s *search) {
	if !strings.Contains(s.text, "\x1b") && !hasEscapedEsc(s.text) {
		return
	}
	var plain strings.Builder
	for run := range uncoloured(s.text) {
		plain.WriteString(s.text[run.from:run.to])
	}
	inner := newSearch(plain.String(), 0, s.unfinished)
	defer inner.release()
	inner.surely = s.surely
	f.applyAll(inner)

	// Convert each secret's offsets in plain to offsets in the text that has the codes.
	secrets := inner.secrets
	passed := 0 // how many bytes of plain the earlier runs make up
	from := 0   // where in the text the current secret starts
	for run := range uncoloured(s.text) {
		shift := run.from - passed
		end := passed + run.to - run.from
		for len(secrets) > 0 && secrets[0].from < end {
			if secrets[0].from >= passed {
				from = secrets[0].from + shift
			}
			if secrets[0].to > end {
				break
			}
			s.secrets = append(s.secrets, span{from, secrets[0].to + shift})
			secrets = secrets[1:]
		}
		passed = end
	}
	s.mergeSecrets()
}

// hasEscapedEsc reports whether text may hold \u001b. It looks for the 1, which is far rarer in text than the u.
func hasEscapedEsc(text string) bool {
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], '1')
		if i < 0 {
			return false
		}
		at += i
		if strings.HasSuffix(text[:at], "u00") {
			return true
		}
	}
}

// uncoloured yields the runs of text between colour codes, which may be escaped for JSON.
func uncoloured(text string) iter.Seq[span] {
	const maxCodeLen = 40
	parameters := digits.with(";")
	return func(yield func(span) bool) {
		from := 0
		for at := 0; at < len(text); at++ {
			if text[at] != '\x1b' && text[at] != '\\' {
				continue
			}
			start := cursor{text, at}
			code, isCode := start.take("\x1b[")
			code, _ = code.skip(parameters, maxCodeLen)
			// grep follows each colour with K, which clears the rest of the line.
			if !isCode || !oneOf("mK", code.next()) {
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
