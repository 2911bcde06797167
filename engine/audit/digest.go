package audit

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"mcpconsole/engine/record"
)

// A digest sums up some hundreds of calls that one process stored in a row: their
// IDs, times and longest duration, and Bloom filters of their names and their text.
// A query reads the digests, and then only the ranges of IDs that can hold a match.
//
// A growing digest is stored again with each transaction, under a new batch number
// that its new calls also get. So batch numbers give the order of storing.
// The filters' sizes and hashes are part of the file's format.
type digest struct {
	batch            int64 // under which it is stored; zero if it is not yet
	calls            int
	first, last      int64
	earliest, latest int64
	slowest          int64
	bits             [nameBytes + textBytes]byte
	seen             map[names]struct{}
	crowded          bool
}

const (
	// Two digests fit a page.
	nameBytes, textBytes = 504, 3496
	fewestCalls          = 64
	mostCalls            = 1024
)

// names are the fields of a call that a filter can ask for whole, and then its client.
type names [7]string

func namesOf(c *record.Call) names {
	return names{c.Session, c.Server, c.Method, c.Tool, string(c.Verdict), string(c.Outcome), c.Client}
}

func newDigest() *digest {
	return &digest{first: math.MaxInt64, earliest: math.MaxInt64, seen: map[names]struct{}{}}
}

func (d *digest) add(c *record.Call) {
	d.first, d.last = min(d.first, int64(c.ID)), max(d.last, int64(c.ID))
	d.earliest, d.latest = min(d.earliest, nanos(c.Time)), max(d.latest, nanos(c.Time))
	d.slowest = max(d.slowest, int64(c.Duration))
	all := namesOf(c)
	if _, seen := d.seen[all]; !seen {
		d.seen[all] = struct{}{}
		eachNameBit(all, d.set)
		for _, name := range all {
			d.addText(name)
		}
	}
	d.addText(c.Arguments)
	d.addText(c.Result)
	if d.calls++; d.calls%fewestCalls == 0 {
		d.crowded = crowded(d.bits[:nameBytes]) || crowded(d.bits[nameBytes:])
	}
}

func (d *digest) set(bit uint32) { d.bits[bit>>3] |= 1 << (bit & 7) }

func (d *digest) full() bool { return d.crowded || d.calls >= mostCalls }

// crowded is true once a filter has so many bits set that it would soon rule little out.
func crowded(filter []byte) bool {
	set := 0
	for i := 0; i < len(filter); i += 8 {
		set += bits.OnesCount64(binary.LittleEndian.Uint64(filter[i:]))
	}
	return set > len(filter)*8/3
}

// eachNameBit gives the bits of each name and each pair of names, so that a query
// such as server:files status:error is ruled out even where both occur apart.
func eachNameBit(all names, visit func(bit uint32)) {
	var hashes []uint64
	for field, name := range all[:len(all)-1] {
		if name == "" {
			continue
		}
		hash := uint64(crc32.ChecksumIEEE([]byte(name)))<<8 | uint64(field+1)
		hashes = append(hashes, hash)
		for _, other := range hashes {
			mixed := (hash*0x9E3779B97F4A7C15 + other) * 0xBF58476D1CE4E5B9
			mixed = (mixed ^ mixed>>31) * 0x94D049BB133111EB
			for shift := 16; shift < 64; shift += 16 {
				visit(uint32(uint16(mixed>>shift)) * (nameBytes * 8) >> 16)
			}
		}
	}
}

// textBit is the bit of up to four bytes of text, in any case.
func textBit(gram uint32) uint32 {
	return nameBytes*8 + (gram*0x9E3779B1>>16)*(textBytes*8)>>16
}

// addText sets the bit of every byte, and of every two, three and four in a row.
func (d *digest) addText(text string) {
	var gram uint32
	for i := range len(text) {
		gram = gram<<8 | uint32(text[i]|0x20)
		d.set(textBit(gram))
		d.set(textBit(gram & 0xFFFFFF))
		d.set(textBit(gram & 0xFFFF))
		d.set(textBit(gram & 0xFF))
	}
}

func (d *digest) store(db *database, batch int64) error {
	if err := db.exec("DELETE FROM digests WHERE batch = ?", d.batch); err != nil {
		return err
	}
	d.batch = batch
	return db.exec("INSERT INTO digests VALUES (?, ?, ?, ?, ?, ?, ?)", batch, d.first, d.last, d.earliest, d.latest, d.slowest, d.bits[:])
}

// requiredBits lists groups of bits. A digest that holds a match of the filter has a bit of each.
func requiredBits(f record.Filter) (required [][]uint32) {
	for _, outcome := range storedAs(f.Outcome) {
		group := 0
		eachNameBit(names{f.Session, f.Server, f.Method, f.Tool, string(f.Verdict), string(outcome)}, func(bit uint32) {
			if group == len(required) {
				required = append(required, nil)
			}
			required[group] = append(required[group], bit)
			group++
		})
	}
	// Only ASCII is folded in a digest, so any other letter is sought alone, in each of its cases.
	cased := func(r rune) bool { return r > unicode.MaxASCII && unicode.SimpleFold(r) != r }
	for _, word := range f.Words {
		for part := range strings.FieldsFuncSeq(word, cased) {
			for start := range len(part) {
				for end := start + 1; end <= min(start+4, len(part)); end++ {
					required = append(required, []uint32{gramBit(part[start:end])})
				}
			}
		}
		for _, letter := range word {
			if cased(letter) {
				cases := []uint32{gramBit(string(letter))}
				for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
					cases = append(cases, gramBit(string(other)))
				}
				required = append(required, cases)
			}
		}
	}
	return required
}

func gramBit(text string) uint32 {
	var gram uint32
	for i := range len(text) {
		gram = gram<<8 | uint32(text[i]|0x20)
	}
	return textBit(gram)
}

// An idRange includes both its ends.
type idRange struct{ first, last int64 }

// candidates returns the parts of a range that can hold a match, in order and apart.
func (db *database) candidates(f record.Filter, within idRange) ([]idRange, error) {
	required := requiredBits(f)
	var found []idRange
	since, until := timeRange(f)
	err := db.each(`SELECT first, last, bits FROM digests WHERE last >= ? AND first <= ? AND latest >= ? AND earliest <= ? AND slowest >= ?`,
		[]any{within.first, within.last, since, until, int64(f.Slower)}, func(r *row) bool {
			part := idRange{max(r.int(), within.first), min(r.int(), within.last)}
			stored := r.statement.ColumnRawBlob(r.next())
			isSet := func(bit uint32) bool { return int(bit>>3) >= len(stored) || stored[bit>>3]>>(bit&7)&1 != 0 }
			if !slices.ContainsFunc(required, func(group []uint32) bool { return !slices.ContainsFunc(group, isSet) }) {
				found = append(found, part)
			}
			return true
		})
	slices.SortFunc(found, func(a, b idRange) int { return cmp.Compare(a.first, b.first) })
	var merged []idRange
	for _, part := range found {
		if n := len(merged); n > 0 && part.first <= merged[n-1].last {
			merged[n-1].last = max(merged[n-1].last, part.last)
		} else {
			merged = append(merged, part)
		}
	}
	return merged, err
}
