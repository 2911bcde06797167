package audit

// The search index says which calls may match a filter's words and names, so that a search reads only those.
// This file has its format. index_build.go and indexer.go write it, and index_search.go reads it.
//
// The index is made of segments. A segment covers every call in a range of IDs, and numbers them from 0. For each key
// that any of them has, it holds a posting list: the numbers of those calls. A key is a trigram, which is three bytes in
// a row of a call's text with its case folded. Or it stands for a name such as the call's server, or for two words that meet.
//
// A search reads every call that no segment covers, and a segment is removed when a call in its range is stored, changed or
// deleted. So the index decides how long a search takes, and never what it finds.
//
// SQLite's FTS5 has a trigram index too, but that finds no word of under three characters, and is many times slower to build.

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"iter"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpconsole/engine/record"
)

// A segment ends at maxSegmentCalls calls, or once their arguments and results come to maxSegmentText bytes.
// That bounds how long the writer is busy with one, and how many calls a search reads that have none yet.
const (
	maxSegmentCalls = 4096
	maxSegmentText  = 2 << 20
)

// indexTables is a part of the step to format 2. Its triggers are plain SQL, so that any program can write to calls.
const indexTables = `
	CREATE TABLE segments (number INTEGER PRIMARY KEY, first INT, last INT UNIQUE, calls INT);
	CREATE TABLE postings (id INTEGER PRIMARY KEY, data BLOB);
	CREATE TABLE calls_before_index AS SELECT coalesce(max(id), 0) AS last FROM calls;
	CREATE TRIGGER segment_deleted AFTER DELETE ON segments BEGIN
		DELETE FROM postings WHERE id BETWEEN old.number << 16 AND (old.number << 16) + 65535; END;
	CREATE TRIGGER call_inserted AFTER INSERT ON calls BEGIN DELETE FROM segments WHERE new.id BETWEEN first AND last; END;
	CREATE TRIGGER call_deleted AFTER DELETE ON calls BEGIN DELETE FROM segments WHERE old.id BETWEEN first AND last; END;
	CREATE TRIGGER call_updated AFTER UPDATE ON calls BEGIN
		DELETE FROM segments WHERE old.id BETWEEN first AND last OR new.id BETWEEN first AND last; END;`

var errBadIndex = fmt.Errorf("%w: the search index cannot be read", errUnsound)

// A key has three bytes. One row of the table postings holds a segment's lists for all keys with the same first two.
type key = string

const keyLen = 3

// postingsID returns the ID of the row of postings that has a segment's keys which begin with two bytes.
func postingsID(segment int64, first, second byte) int64 {
	return segment<<16 | int64(first)<<8 | int64(second)
}

// callIDsID returns the ID of the row of postings that has the IDs of a segment's calls, in eight bytes each. No key begins like it.
func callIDsID(segment int64) int64 { return postingsID(segment, 0xFE, 0) }

// nameKey returns the key of a field's value. Its first byte is one that UTF-8 never has, so it is no trigram.
func nameKey(field, value string) key {
	hash := fnv.New32a()
	hash.Write([]byte(field + ":" + value))
	sum := hash.Sum32()
	sum ^= sum >> 16
	return string([]byte{0xFF, byte(sum >> 8), byte(sum)})
}

// pairKeys yields a key for each place where two words meet in folded text: a hash of the space, and the two bytes on each side.
// Most calls have all the trigrams of a phrase such as "the if", although few have the phrase. The first byte is not UTF-8.
func pairKeys(folded []byte) iter.Seq[[keyLen]byte] {
	return func(yield func([keyLen]byte) bool) {
		for at := 2; at+2 < len(folded); at++ {
			if folded[at] != ' ' || folded[at-1] == ' ' || folded[at+1] == ' ' {
				continue
			}
			const goldenRatio = 0x9E3779B1 // Multiplying by it spreads every bit of the input over the high bits.
			hash := binary.BigEndian.Uint32([]byte{folded[at-2], folded[at-1], folded[at+1], folded[at+2]}) * goldenRatio
			if !yield([keyLen]byte{0xFD, byte(hash >> 24), byte(hash >> 16)}) {
				return
			}
		}
	}
}

// nameKeys returns the keys of the names that a filter asks for.
func nameKeys(f record.Filter) (keys []key) {
	add := func(field, value string) {
		if value != "" {
			keys = append(keys, nameKey(field, value))
		}
	}
	add("session", f.Session)
	add("server", f.Server)
	add("tool", f.Tool)
	add("method", f.Method)
	add("verdict", string(f.Verdict))
	if f.Outcome != record.Interrupted { // An interrupted call is stored as it was when its host died.
		add("outcome", string(f.Outcome))
	}
	if filepath.IsAbs(f.Project) {
		add("project", f.Project)
	}
	_, directory := filepath.Split(f.Project)
	add("directory", directory)
	return keys
}

// appendFolded appends text with each letter in one of its cases, so that words which [strings.EqualFold] finds equal become the same.
func appendFolded(folded []byte, text string) []byte {
	for _, r := range text {
		switch {
		case 'a' <= r && r <= 'z':
			folded = append(folded, byte(r-'a'+'A'))
		case r < utf8.RuneSelf:
			folded = append(folded, byte(r))
		default:
			least := r
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				least = min(least, other)
			}
			folded = utf8.AppendRune(folded, least)
		}
	}
	return folded
}

// wordKeys returns keys that every call with the word has. For a word shorter than a key, it returns the start of one.
func wordKeys(word string) (keys []key) {
	// Bytes that are not UTF-8 match any others, and also a part of a letter, so they say nothing about the text.
	for piece := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == utf8.RuneError }) {
		folded := appendFolded(nil, piece)
		for at := range max(1, len(folded)-keyLen+1) {
			keys = append(keys, key(folded[at:min(at+keyLen, len(folded))]))
		}
		for pair := range pairKeys(folded) {
			keys = append(keys, key(pair[:]))
		}
	}
	return keys
}

// A callSet has a bit for each call of a segment.
type callSet []byte

func newCallSet(calls int) callSet { return make(callSet, (calls+7)/8) }

func (s callSet) has(call int) bool { return s[call/8]&(1<<(call%8)) != 0 }

// addList adds the calls of a posting list, and reports whether it is well formed. A list is stored as a callSet,
// unless it is shorter as skips.
func (s callSet) addList(list []byte) bool {
	if len(list) != len(s) {
		return s.addSkips(list)
	}
	for at, bits := range list {
		s[at] |= bits
	}
	return true
}

// addSkips does the same for a series of varints, each of which says how many calls are skipped before the list's next one.
func (s callSet) addSkips(list []byte) bool {
	for call := 0; len(list) > 0; call++ {
		skipped, size := binary.Uvarint(list)
		if size <= 0 || skipped >= uint64(8*len(s)-call) {
			return false
		}
		call += int(skipped)
		s[call/8] |= 1 << (call % 8)
		list = list[size:]
	}
	return true
}

// addLists adds the calls that have a key, from the row of postings that holds it, and reports whether the row is well formed.
// The row has, for each key, its last byte, the length of its list as a varint, and the list.
func (s callSet) addLists(lists []byte, wanted key) bool {
	for len(lists) > 0 {
		last := lists[0]
		length, size := binary.Uvarint(lists[1:])
		if size <= 0 || length > uint64(len(lists)-1-size) {
			return false
		}
		lists = lists[1+size:]
		if (len(wanted) < keyLen || wanted[2] == last) && !s.addList(lists[:length]) {
			return false
		}
		lists = lists[length:]
	}
	return true
}
