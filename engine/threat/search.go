package threat

import (
	"cmp"
	"slices"
	"sync"

	"mcpconsole/engine/record"
)

// A span is a range of bytes.
type span struct{ from, to int }

// covers reports whether one of spans, which are sorted and do not overlap, contains an offset.
func covers(spans []span, at int) bool {
	i, _ := slices.BinarySearchFunc(spans, at, func(s span, at int) int { return cmp.Compare(s.to-1, at) })
	return i < len(spans) && spans[i].from <= at
}

// A hit is a match of a rule that is worth an alert.
type hit struct {
	span
	rule     *rule
	severity record.Severity
}

// A search collects the hits and the secrets in one text. Searches are pooled, so that clean text allocates nothing.
type search struct {
	text string
	// where is the payload that is searched for alerts. It is zero for a search that only masks.
	where place
	// result is true if the text is a result, and so no command line.
	result bool
	// unfinished is true if the text was cut short, so that a secret may continue beyond its end.
	unfinished bool
	// surely is true if only what would raise a high alert counts as a secret.
	surely  bool
	hits    []hit
	secrets []span
	// masked records how far each rule has masked. The rule is not tried again before that offset, which keeps a search linear.
	masked []maskedUpTo
	// commands are the command lines in the text. They are looked for once, when a value first needs them.
	commands      []span
	commandsKnown bool
}

type maskedUpTo struct {
	rule *rule
	to   int
}

var searchPool = sync.Pool{New: func() any { return new(search) }}

func newSearch(text string, where place, unfinished bool) *search {
	s := searchPool.Get().(*search)
	s.text = text
	s.where = where
	s.result = where == inResults
	s.unfinished = unfinished
	return s
}

// release returns s to the pool, unless it has grown large.
func (s *search) release() {
	const maxPooledSecrets = 1024
	if cap(s.secrets) <= maxPooledSecrets {
		*s = search{hits: s.hits[:0], secrets: s.secrets[:0], masked: s.masked[:0], commands: s.commands[:0]}
		searchPool.Put(s)
	}
}

// apply tries a rule whose literal may begin at start.
func (s *search) apply(rule *rule, start cursor) {
	end := start
	ok := true
	if !rule.configured {
		end, ok = start.take(rule.literal)
	}
	if !ok {
		return
	}
	earlier := slices.IndexFunc(s.masked, func(c maskedUpTo) bool { return c.rule == rule })
	if earlier >= 0 && start.at < s.masked[earlier].to {
		return
	}
	before := len(s.secrets)
	severity := rule.check(s, start, end)
	if len(s.secrets) > before {
		end.at = s.secrets[len(s.secrets)-1].to
		if earlier >= 0 {
			s.masked[earlier].to = end.at
		} else {
			s.masked = append(s.masked, maskedUpTo{rule, end.at})
		}
	}
	if s.surely && severity != record.High {
		s.secrets = s.secrets[:before]
	}
	if severity == none || s.where == 0 || severity == record.Low && rule.reportLow&s.where == 0 {
		return
	}
	found := hit{span{start.at, end.at}, rule, severity}
	switch i := slices.IndexFunc(s.hits, func(h hit) bool { return h.rule.pattern == rule.pattern }); {
	case i < 0:
		s.hits = append(s.hits, found)
	case rank(severity) > rank(s.hits[i].severity):
		s.hits[i] = found
	}
}

func rank(severity record.Severity) int {
	return slices.Index([]record.Severity{record.Low, record.Medium, record.High}, severity)
}

func (s *search) addSecret(from, to cursor) { s.secrets = append(s.secrets, span{from.at, to.at}) }

// cutAt reports whether an unfinished text ends at c, or in the middle of an escape that starts at c.
func (s *search) cutAt(c cursor) bool {
	rest := s.text[c.at:]
	return s.unfinished && (rest == "" || len(rest) < len(`\\u0000`) && rest[0] == '\\' && c.next() == '\\')
}

// mergeSecrets sorts the secrets, and joins those that touch or overlap.
func (s *search) mergeSecrets() {
	if len(s.secrets) < 2 {
		return
	}
	slices.SortFunc(s.secrets, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	merged := s.secrets[:1]
	for _, secret := range s.secrets[1:] {
		if last := &merged[len(merged)-1]; secret.from <= last.to {
			last.to = max(last.to, secret.to)
		} else {
			merged = append(merged, secret)
		}
	}
	s.secrets = merged
}
