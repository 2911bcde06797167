package threat

import (
	"cmp"
	"slices"
	"sync"

	"mcpconsole/engine/record"
)

// A span is a range of bytes.
type span struct{ from, to int }

type hit struct {
	span
	rule     *rule
	severity record.Severity
}

// A pass is what one search of a text has found.
type pass struct {
	text  string
	where place // zero when only masking
	// unfinished says that the text was cut, so that a secret may go on beyond it.
	unfinished bool
	hits       []hit
	secrets    []span
	// covered says how far each rule has masked. It is not tried again within that, which keeps a search linear.
	covered []cover
}

type cover struct {
	rule *rule
	to   int
}

var passes = sync.Pool{New: func() any { return new(pass) }}

func newPass(text string, where place, unfinished bool) *pass {
	p := passes.Get().(*pass)
	p.text, p.where, p.unfinished = text, where, unfinished
	return p
}

func (p *pass) release() {
	const worthKeeping = 1024
	if cap(p.secrets) <= worthKeeping {
		*p = pass{hits: p.hits[:0], secrets: p.secrets[:0], covered: p.covered[:0]}
		passes.Put(p)
	}
}

// apply tries a rule whose literal may begin at start.
func (p *pass) apply(rule *rule, start cursor) {
	end, ok := start, true
	if !rule.configured {
		end, ok = start.take(rule.literal)
	}
	earlier := slices.IndexFunc(p.covered, func(c cover) bool { return c.rule == rule })
	if !ok || earlier >= 0 && start.at < p.covered[earlier].to {
		return
	}
	before := len(p.secrets)
	severity := rule.check(p, start, end)
	if len(p.secrets) > before {
		if end.at = p.secrets[len(p.secrets)-1].to; earlier >= 0 {
			p.covered[earlier].to = end.at
		} else {
			p.covered = append(p.covered, cover{rule, end.at})
		}
	}
	if severity == none || p.where == 0 || severity == record.Low && rule.notes&p.where == 0 {
		return
	}
	found := hit{span{start.at, end.at}, rule, severity}
	switch i := slices.IndexFunc(p.hits, func(h hit) bool { return h.rule.pattern == rule.pattern }); {
	case i < 0:
		p.hits = append(p.hits, found)
	case rank(severity) > rank(p.hits[i].severity):
		p.hits[i] = found
	}
}

func rank(severity record.Severity) int {
	return slices.Index([]record.Severity{record.Low, record.Medium, record.High}, severity)
}

func (p *pass) hide(from, to cursor) { p.secrets = append(p.secrets, span{from.at, to.at}) }

// cutAt reports whether the text stops at c though more may follow. It may
// have been cut in the middle of an escape.
func (p *pass) cutAt(c cursor) bool {
	rest := p.text[c.at:]
	return p.unfinished && (rest == "" || len(rest) < len(`\\u0000`) && rest[0] == '\\' && c.next() == '\\')
}

// mergeSecrets leaves the secrets in order and apart.
func (p *pass) mergeSecrets() {
	if len(p.secrets) < 2 {
		return
	}
	slices.SortFunc(p.secrets, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	merged := p.secrets[:1]
	for _, secret := range p.secrets[1:] {
		if last := &merged[len(merged)-1]; secret.from <= last.to {
			last.to = max(last.to, secret.to)
		} else {
			merged = append(merged, secret)
		}
	}
	p.secrets = merged
}
