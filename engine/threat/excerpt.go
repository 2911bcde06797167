package threat

import (
	"strings"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// An excerpt is a match with the text on each side of it, all masked.
type excerpt struct {
	before, match, after string
	// cutBefore and cutAfter are true where the text goes on beyond the excerpt.
	cutBefore, cutAfter bool
}

// The margins of an excerpt. That for arguments is wider, so that it mostly holds all of a command.
const (
	textMargin     = 40
	argumentMargin = 80
)

// newExcerpt cuts an excerpt out of text, whose secrets are sorted and do not overlap. It has margin characters on each side.
func newExcerpt(text string, match span, secrets []span, margin int) excerpt {
	const maxMatch = 200 // bytes
	from := cursor{text, match.from}
	to := from
	for to.at < min(match.to, match.from+maxMatch) {
		to = to.forward()
	}
	for range margin {
		from = from.back()
		to = to.forward()
	}
	// A match that begins or ends inside a secret takes in all of it, so that the secret is replaced only once.
	match.to = min(match.to, to.at)
	for _, secret := range secrets {
		if secret.from < match.from && match.from < secret.to {
			match.from = max(secret.from, from.at)
		}
		if secret.from < match.to && match.to < secret.to {
			match.to = min(secret.to, to.at)
		}
	}
	masked := func(from, to int) string {
		if from == to {
			return ""
		}
		return maskRange(text, span{from, to}, secrets)
	}
	return excerpt{
		before:    masked(from.at, match.from),
		match:     masked(match.from, match.to),
		after:     masked(match.to, to.at),
		cutBefore: from.at > 0,
		cutAfter:  to.at < len(text),
	}
}

// unescaped undoes one level of JSON escapes, for an excerpt of a raw payload.
func (e excerpt) unescaped() excerpt {
	for _, part := range []*string{&e.before, &e.match, &e.after} {
		*part = string(text.AppendUnescaped(nil, *part))
	}
	return e
}

// finding returns a Finding whose context is the excerpt on one line.
func (e excerpt) finding(kind, pattern string, severity record.Severity) Finding {
	if e.cutBefore {
		e.before = ellipsis + strings.TrimLeftFunc(e.before, spaces.has)
	}
	context := oneLine(e.before + e.match + e.after)
	if e.cutAfter {
		context += ellipsis
	}
	end := len(oneLine(e.before + e.match))
	match := record.Span{From: end - len(oneLine(e.match)), To: end}
	return Finding{Kind: kind, Pattern: pattern, Severity: severity, Context: context, Match: match}
}

// oneLine trims s and turns each run of white space into one space. It also replaces
// invalid UTF-8, because encoding an alert as JSON would do so later and shift the match.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(string([]rune(s)), spaces.has), " ")
}
