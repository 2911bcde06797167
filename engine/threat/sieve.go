package threat

import (
	"encoding/binary"
	"strings"
	"unsafe"
)

// A sieve finds, in one pass, where any of its rules might apply. Each rule
// names a gram, four bytes that all its matches hold, and the sieve looks up
// every four bytes of the text in a table of those.
type sieve struct {
	table   [1 << tableBits]uint8 // by a gram's hash: its bucket, or 0
	buckets [256][]anchor
	// inGrams are the characters that hide a gram when they are written as \u escapes.
	inGrams class
	// unanchored rules have no gram, and are tried wherever they could start.
	unanchored []*rule
}

// An anchor says that a rule's literal may start shift characters after a gram.
type anchor struct {
	gram  uint32
	shift int
	rule  *rule // nil for the gram that begins an escape
}

const (
	gramSize  = 4
	tableBits = 16
	anyCase   = 0x20202020
)

func slot(gram uint32) uint32 { return (gram | anyCase) * 0x9E3779B1 >> (32 - tableBits) }

func newSieve(rules []*rule) *sieve {
	s := new(sieve)
	used := 0
	add := func(text string, shift int, rule *rule) {
		gram := gramAt(text, 0)
		bucket := &s.table[slot(gram)]
		if *bucket == 0 {
			*bucket = uint8(used%255 + 1)
			used++
		}
		s.buckets[*bucket] = append(s.buckets[*bucket], anchor{gram, shift, rule})
	}
	add(`\u00`, 0, nil)
	var chars strings.Builder
	for _, rule := range rules {
		grams, shift := rule.grams()
		if len(grams) == 0 {
			s.unanchored = append(s.unanchored, rule)
		}
		for _, gram := range grams {
			add(gram, shift, rule)
			chars.WriteString(strings.ToLower(gram) + strings.ToUpper(gram))
		}
	}
	s.inGrams = classOf(chars.String())
	return s
}

// gramAt pads with zeros, which fold to spaces.
func gramAt(text string, i int) uint32 {
	var gram [gramSize]byte
	copy(gram[:], text[i:])
	return binary.LittleEndian.Uint32(gram[:]) | anyCase
}

// search applies every rule to text. The caller releases the pass.
func (s *sieve) search(text string, where place, unfinished bool) *pass {
	p := newPass(text, where, unfinished)
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	for at := 0; at < len(data); at += block {
		at = s.skipClean(data, at)
		rest := data[at:]
		if len(rest) < block+gramSize {
			var padded [block + gramSize]byte
			copy(padded[:], rest)
			rest = padded[:]
		}
		for i := range min(block, len(data)-at) {
			if gram := binary.LittleEndian.Uint32(rest[i:]); s.table[slot(gram)] != 0 {
				s.try(p, gram|anyCase, at+i)
			}
		}
	}
	for _, rule := range s.unanchored {
		for at := range len(text) {
			if text[at] == rule.literal[0] || text[at] == '\\' {
				p.apply(rule, cursor{text, at})
			}
		}
	}
	p.mergeSecrets()
	return p
}

const block = 8

// skipClean passes the blocks that hold no gram. Nearly all time is spent here,
// so it has one branch a block and no bounds checks.
func (s *sieve) skipClean(data []byte, at int) int {
	t, load := &s.table, binary.LittleEndian
	for ; at+block+gramSize <= len(data); at += block {
		b := (*[block + gramSize]byte)(data[at : at+block+gramSize])
		if t[slot(load.Uint32(b[0:]))]|t[slot(load.Uint32(b[1:]))]|t[slot(load.Uint32(b[2:]))]|t[slot(load.Uint32(b[3:]))]|
			t[slot(load.Uint32(b[4:]))]|t[slot(load.Uint32(b[5:]))]|t[slot(load.Uint32(b[6:]))]|t[slot(load.Uint32(b[7:]))] != 0 {
			break
		}
	}
	return at
}

func (s *sieve) try(p *pass, gram uint32, at int) {
	for _, anchor := range s.buckets[s.table[slot(gram)]] {
		if anchor.gram != gram {
			continue
		}
		start := cursor{p.text, at}
		if anchor.rule == nil {
			s.tryEscape(p, start)
			continue
		}
		for range anchor.shift {
			start = start.forward()
		}
		for range -anchor.shift {
			start = start.back()
		}
		p.apply(anchor.rule, start)
	}
}

// tryEscape tries the grams that a \u escape is part of.
func (s *sieve) tryEscape(p *pass, escape cursor) {
	if escape.text[escape.at] != '\\' || !s.inGrams.has(escape.next()) {
		return
	}
	_, escape.at = charBefore(escape.text, escape.forward().at) // with all its backslashes
	var starts [2*gramSize - 1]int
	var chars [len(starts)]byte
	first, c := gramSize-1, escape
	for ; first > 0 && c.at > 0; first-- {
		c = c.back()
	}
	for i := first; i < len(starts); i++ {
		var r rune
		starts[i] = c.at
		r, c.at = charAt(c.text, c.at)
		chars[i] = byte(min(max(r, 0), 0xFF))
	}
	for i := first; i < gramSize; i++ {
		if gram := binary.LittleEndian.Uint32(chars[i:]) | anyCase; gram != gramAt(`\u00`, 0) {
			s.try(p, gram, starts[i])
		}
	}
}
