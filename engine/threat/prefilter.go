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

// A prefilter finds the offsets in a text where one of its rules might match. It looks up the
// text's n-grams (runs of four bytes) in a hash table of the n-grams that the rules' matches contain.
//
// A scan looks at the n-gram at every second offset. Unless singleScan is set, a second scan covers the odd offsets.
type prefilter struct {
	// table maps the hash of an n-gram to the index of its bucket, or to 0 if no rule has such an n-gram.
	table   [1 << tableBits]uint8
	buckets [256][]anchor
	// used counts the entries of table that are not 0.
	used int
	// singleScan is true if every rule enters two overlapping n-grams, so that one scan finds it at any offset.
	singleScan bool
	// ngramChars are the characters in the rules' n-grams. A \u escape for one of them could hide a match from the scan.
	ngramChars class
	// unanchored rules have no n-gram, and are tried at every offset where they could start.
	unanchored []*rule
}

// An anchor ties an n-gram to the rule that it belongs to.
type anchor struct {
	ngram uint32
	// offset is where in the rule's literal the n-gram begins. It is -1 for one character before the literal.
	offset int32
	// rule is nil for an n-gram that is part of a \u escape.
	rule *rule
}

const (
	ngramSize = 4
	tableBits = 18
	// anyCase is the bits that turn the letters of an n-gram to lower case.
	anyCase = 0x20202020
)

// hashNgram returns an n-gram's index in the table. Of many multipliers tried on code and prose, this one gave the
// fewest collisions between common n-grams and those of the rules. TestPrefilterHasFewHashCollisions checks that rate.
func hashNgram(ngram uint32) uint32 { return (ngram | anyCase) * 0x8313B115 >> (32 - tableBits) }

func newPrefilter(rules []*rule, singleScan bool) *prefilter {
	f := &prefilter{singleScan: singleScan}
	for _, rule := range rules {
		sets, offset := rule.window()
		if len(sets) == 0 {
			f.unanchored = append(f.unanchored, rule)
			continue
		}
		f.add(sets, offset, rule)
		spelled := cmp.Or(rule.rarePart, rule.literal)
		f.ngramChars = f.ngramChars.with(strings.ToLower(spelled) + strings.ToUpper(spelled))
	}
	for c := range rune(utf8.RuneSelf) {
		if f.ngramChars.has(c) {
			// An escape is \u and four digits. One n-gram covers the digits, and two cover the u as well.
			escape := fmt.Sprintf("u%04x", c)
			offset := 1
			if !singleScan {
				escape = escape[1:]
				offset = 2
			}
			f.add(strings.Split(escape, ""), offset, nil)
		}
	}
	return f
}

// add enters every n-gram that a window allows. The window lists the possible characters at each position.
func (f *prefilter) add(window []string, offset int, rule *rule) {
	var expand func(sets []string, ngram uint32, offset int)
	expand = func(sets []string, ngram uint32, offset int) {
		if len(sets) > 0 {
			for _, c := range []byte(sets[0]) {
				expand(sets[1:], ngram>>8|uint32(c)<<24, offset)
			}
			return
		}
		bucket := &f.table[hashNgram(ngram)]
		if *bucket == 0 {
			*bucket = uint8(f.used%255 + 1)
			f.used++
		}
		if entry := (anchor{ngram | anyCase, int32(offset), rule}); !slices.Contains(f.buckets[*bucket], entry) {
			f.buckets[*bucket] = append(f.buckets[*bucket], entry)
		}
	}
	expand(window[:ngramSize], 0, offset)
	if f.singleScan {
		expand(window[1:ngramSize+1], 0, offset+1)
	}
}

// run applies every rule to text. The caller must release the search.
func (f *prefilter) run(text string, where place, unfinished bool) *search {
	s := newSearch(text, where, unfinished)
	f.applyAll(s)
	// A search for alerts needs the secrets only to mask the context of its hits.
	if where == 0 || len(s.hits) > 0 {
		f.addColouredSecrets(s)
	}
	return s
}

func (f *prefilter) applyAll(s *search) {
	f.scan(s, 0)
	if !f.singleScan {
		f.scan(s, 1)
	}
	for _, rule := range f.unanchored {
		for at := range len(s.text) {
			if s.text[at] == rule.literal[0] || s.text[at] == '\\' {
				s.apply(rule, cursor{s.text, at})
			}
		}
	}
	s.mergeSecrets()
}

// A block holds eight n-grams that start two bytes apart.
type block [blockStep + 2]byte

const blockStep = 16

// scan tries the n-gram at every second offset, starting from at.
func (f *prefilter) scan(s *search, at int) {
	data := unsafe.Slice(unsafe.StringData(s.text), len(s.text))
	s.masked = s.masked[:0]
	for ; at < len(data); at += blockStep {
		at = f.skipCleanBlocks(data, at)
		b := data[at:]
		size := min(len(b), blockStep)
		if len(b) < len(block{}) {
			var last block // anyCase turns its zero bytes into spaces.
			copy(last[:], b)
			b = last[:]
		}
		for i := 0; i < size; i += 2 {
			if ngram := binary.LittleEndian.Uint32(b[i:]); f.table[hashNgram(ngram)] != 0 {
				f.tryNgram(s, ngram|anyCase, at+i, true)
			}
		}
	}
}

// skipCleanBlocks returns the offset of the first block that may hold a rule's n-gram, or of the last block.
// A search spends nearly all of its time here, so the loop has only one branch for each block.
func (f *prefilter) skipCleanBlocks(data []byte, at int) int {
	t := &f.table
	load := binary.LittleEndian
	rest := data[at:]
	for ; len(rest) > len(block{}); rest = rest[blockStep:] {
		b := (*block)(rest)
		if t[hashNgram(load.Uint32(b[0:]))]|t[hashNgram(load.Uint32(b[2:]))]|
			t[hashNgram(load.Uint32(b[4:]))]|t[hashNgram(load.Uint32(b[6:]))]|
			t[hashNgram(load.Uint32(b[8:]))]|t[hashNgram(load.Uint32(b[10:]))]|
			t[hashNgram(load.Uint32(b[12:]))]|t[hashNgram(load.Uint32(b[14:]))] != 0 {
			break
		}
	}
	return len(data) - len(rest)
}

// tryNgram applies the rules that an n-gram belongs to. raw is false if the n-gram was decoded from escapes.
func (f *prefilter) tryNgram(s *search, ngram uint32, at int, raw bool) {
	for _, anchor := range f.buckets[f.table[hashNgram(ngram)]] {
		switch {
		case anchor.ngram != ngram:
		case anchor.rule == nil:
			if start := at - int(anchor.offset); raw && start >= 0 && s.text[start] == '\\' {
				f.tryEscape(s, cursor{s.text, start})
			}
		case anchor.offset < 0:
			s.apply(anchor.rule, cursor{s.text, at}.forward())
		default:
			s.apply(anchor.rule, cursor{s.text, at}.backOver(anchor.rule.literal[:anchor.offset]))
		}
	}
}

// tryEscape decodes the characters around a \u escape, and tries each n-gram that includes the escaped one.
func (f *prefilter) tryEscape(s *search, escape cursor) {
	if !f.ngramChars.has(asciiEscape(escape.text[escape.at:])) {
		return
	}
	var starts [2*ngramSize - 1]int
	var chars [len(starts)]byte
	first := ngramSize - 1
	c := escape.forward().back() // This is the first of the escape's backslashes.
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
	for i := first; i < ngramSize; i++ {
		f.tryNgram(s, binary.LittleEndian.Uint32(chars[i:])|anyCase, starts[i], false)
	}
}
