package threat

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// A sieve finds where any of its rules might apply, by looking up the grams of a
// text, four bytes each, in a table of those that its rules' matches hold.
//
// A sweep looks at every second gram. That is enough for a wide sieve, whose
// rules each name two grams in a row. Any other takes a second sweep.
type sieve struct {
	table   [1 << tableBits]uint8 // by a gram's hash: its bucket, or 0
	buckets [256][]anchor
	used    int
	wide    bool
	// inGrams are the characters that hide a gram when they are written as \u escapes.
	inGrams class
	// unanchored rules have no gram, and are tried wherever they could start.
	unanchored []*rule
}

// An anchor is a gram of a rule.
type anchor struct {
	gram uint32
	// offset is where in the literal the gram begins; -1 is one character before it.
	offset int32
	rule   *rule // nil for a gram in a \u escape
}

const (
	gramSize  = 4
	tableBits = 17
	anyCase   = 0x20202020
)

// slot hashes a gram. Of many multipliers tried on code and prose, this one let
// the fewest common grams share a slot with a rule's. A test watches that rate.
func slot(gram uint32) uint32 { return (gram | anyCase) * 0x4DF06B83 >> (32 - tableBits) }

func newSieve(rules []*rule, wide bool) *sieve {
	s := &sieve{wide: wide}
	for _, rule := range rules {
		sets, offset := rule.window()
		if len(sets) == 0 {
			s.unanchored = append(s.unanchored, rule)
			continue
		}
		s.add(sets, offset, rule)
		spelled := cmp.Or(rule.rarest, rule.literal)
		s.inGrams = s.inGrams.with(strings.ToLower(spelled) + strings.ToUpper(spelled))
	}
	for c := range rune(utf8.RuneSelf) {
		if s.inGrams.has(c) {
			escape, offset := fmt.Sprintf("u%04x", c), 1
			if !wide {
				escape, offset = escape[1:], 2
			}
			s.add(strings.Split(escape, ""), offset, nil)
		}
	}
	return s
}

// add enters the grams of a window, which lists the characters that each of its places may hold.
func (s *sieve) add(window []string, offset int, rule *rule) {
	var spell func(sets []string, gram uint32, offset int)
	spell = func(sets []string, gram uint32, offset int) {
		if len(sets) > 0 {
			for _, c := range []byte(sets[0]) {
				spell(sets[1:], gram>>8|uint32(c)<<24, offset)
			}
			return
		}
		bucket := &s.table[slot(gram)]
		if *bucket == 0 {
			*bucket = uint8(s.used%255 + 1)
			s.used++
		}
		if entry := (anchor{gram | anyCase, int32(offset), rule}); !slices.Contains(s.buckets[*bucket], entry) {
			s.buckets[*bucket] = append(s.buckets[*bucket], entry)
		}
	}
	if spell(window[:gramSize], 0, offset); s.wide {
		spell(window[1:gramSize+1], 0, offset+1)
	}
}

// search applies every rule to text. The caller releases the pass.
func (s *sieve) search(text string, where place, unfinished bool) *pass {
	p := newPass(text, where, unfinished)
	// A scan needs the secrets only to mask the context of its hits.
	if s.applyAll(p); where == 0 || len(p.hits) > 0 {
		s.addColoured(p)
	}
	return p
}

func (s *sieve) applyAll(p *pass) {
	if s.sweep(p, 0); !s.wide {
		s.sweep(p, 1)
	}
	for _, rule := range s.unanchored {
		for at := range len(p.text) {
			if p.text[at] == rule.literal[0] || p.text[at] == '\\' {
				p.apply(rule, cursor{p.text, at})
			}
		}
	}
	p.mergeSecrets()
}

// A block is the bytes of eight grams that start two apart.
type block [blockStep + 2]byte

const blockStep = 16

func (s *sieve) sweep(p *pass, at int) {
	data := unsafe.Slice(unsafe.StringData(p.text), len(p.text))
	for p.covered = p.covered[:0]; at < len(data); at += blockStep {
		at = s.skipClean(data, at)
		b, size := data[at:], min(len(data)-at, blockStep)
		if len(b) < len(block{}) {
			var last block // its zeros fold to spaces
			copy(last[:], b)
			b = last[:]
		}
		for i := 0; i < size; i += 2 {
			if gram := binary.LittleEndian.Uint32(b[i:]); s.table[slot(gram)] != 0 {
				s.try(p, gram|anyCase, at+i, true)
			}
		}
	}
}

// skipClean passes the blocks that hold no gram. Nearly all time is spent here,
// so it has one branch a block.
func (s *sieve) skipClean(data []byte, at int) int {
	t, load := &s.table, binary.LittleEndian
	rest := data[at:]
	for ; len(rest) > len(block{}); rest = rest[blockStep:] {
		b := (*block)(rest)
		if t[slot(load.Uint32(b[0:]))]|t[slot(load.Uint32(b[2:]))]|t[slot(load.Uint32(b[4:]))]|t[slot(load.Uint32(b[6:]))]|
			t[slot(load.Uint32(b[8:]))]|t[slot(load.Uint32(b[10:]))]|t[slot(load.Uint32(b[12:]))]|t[slot(load.Uint32(b[14:]))] != 0 {
			break
		}
	}
	return len(data) - len(rest)
}

// try applies the rules of a gram, which is as written or else was decoded.
func (s *sieve) try(p *pass, gram uint32, at int, written bool) {
	for _, anchor := range s.buckets[s.table[slot(gram)]] {
		switch start := at - int(anchor.offset); {
		case anchor.gram != gram:
		case anchor.rule == nil:
			if written && start >= 0 && p.text[start] == '\\' {
				s.tryEscape(p, cursor{p.text, start})
			}
		case anchor.offset < 0:
			p.apply(anchor.rule, cursor{p.text, at}.forward())
		default:
			p.apply(anchor.rule, cursor{p.text, at}.backOver(anchor.rule.literal[:anchor.offset]))
		}
	}
}

// tryEscape tries the grams that a \u escape is part of.
func (s *sieve) tryEscape(p *pass, escape cursor) {
	if !s.inGrams.has(escape.next()) {
		return
	}
	var starts [2*gramSize - 1]int
	var chars [len(starts)]byte
	first, c := gramSize-1, escape.forward().back() // with all its backslashes
	for ; first > 0 && c.at > 0; first-- {
		c = c.back()
	}
	for i := first; i < len(starts); i++ {
		var r rune
		starts[i] = c.at
		if r, c.at = charAt(c.text, c.at); uint32(r) < utf8.RuneSelf {
			chars[i] = byte(r)
		}
	}
	for i := first; i < gramSize; i++ {
		s.try(p, binary.LittleEndian.Uint32(chars[i:])|anyCase, starts[i], false)
	}
}
