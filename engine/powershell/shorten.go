package powershell

// This file cuts JSON down to a size. What is left is valid JSON, with the start and the end of each long string, array and object.

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// These are the units in which a gap is counted. The worker marks its own gaps in the same words.
const (
	characters = "characters"
	items      = "items"
)

const (
	// minRoom is enough for a gap's mark and something on both sides of it.
	minRoom = 200
	// maxLargeParts is how many of the parts of an array or object may each be shortened, before parts are left out instead.
	maxLargeParts = 8
)

func gap(count int, unit string) string { return fmt.Sprintf("… %d %s left out …", count, unit) }

var gapSyntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^"?… (\d+) \w+ left out …"?$`) })

// gapSize returns the count in a gap's mark, or 0 if s is none.
func gapSize(s string) (count int) {
	if match := gapSyntax().FindStringSubmatch(s); match != nil {
		count, _ = strconv.Atoi(match[1])
	}
	return count
}

// A shortener cuts values, and notes whether it has.
type shortener struct {
	// countsBytes is true if room is in bytes, and not in characters.
	countsBytes bool
	cut         bool
}

func (s *shortener) size(raw []byte) int {
	if s.countsBytes {
		return len(raw)
	}
	return utf8.RuneCount(raw)
}

// value returns a value that takes about room at most.
func (s *shortener) value(raw []byte, room int) []byte {
	if room = max(room, minRoom); s.size(raw) <= room {
		return raw
	}
	s.cut = true
	switch raw[0] {
	case '"':
		return s.text(gjson.ParseBytes(raw).Str, room)
	case '[':
		var parts []part
		for _, element := range wire.Elements(raw) {
			parts = append(parts, part{value: element})
		}
		return slices.Concat([]byte("["), s.parts(parts, room-2, nil), []byte("]"))
	case '{':
		var parts []part
		for _, member := range wire.Members(raw) {
			parts = append(parts, part{key: append(wire.Quote(string(member.Key)), ':'), value: member.Value})
		}
		return slices.Concat([]byte("{"), s.parts(parts, room-2, []byte(`"…":`)), []byte("}"))
	}
	return s.text(string(raw), room)
}

func (s *shortener) text(whole string, room int) []byte {
	for keep := min(len(whole)-1, utf8.UTFMax*room); ; {
		kept := text.Excerpt{Head: whole}.Within(keep)
		omitted := 0
		for line := range strings.Lines(whole[len(kept.Head) : len(whole)-len(kept.Tail)]) {
			omitted += max(gapSize(strings.TrimSuffix(line, "\n")), utf8.RuneCountInString(line))
		}
		raw := wire.Quote(kept.Join(gap(omitted, characters)))
		if s.size(raw) <= room {
			return raw
		}
		keep = min(keep*room/s.size(raw), keep*19/20)
	}
}

// A part is an element of an array, or a member of an object. A member's key ends in its colon.
type part struct{ key, value []byte }

// parts returns the parts, joined by commas. It shortens the few that are large, or else leaves out those in the middle.
func (s *shortener) parts(parts []part, room int, gapKey []byte) []byte {
	sizeOf := func(p part) int { return s.size(p.key) + s.size(p.value) + 1 }
	var sizes []int
	for _, p := range parts {
		sizes = append(sizes, sizeOf(p))
	}
	left := room - len(gapKey) - len(gap(math.MaxInt32, items)) - len(`"",`)
	each := max(fairShare(sizes, left), left/maxLargeParts)
	var first, last [][]byte
	for len(parts) > 0 {
		// The end goes first, since that is where a verdict stands.
		at, side := len(parts)-1, &last
		if len(first) < len(last) {
			at, side = 0, &first
		}
		next := parts[at]
		next.value = s.value(next.value, each-s.size(next.key)-1)
		left -= sizeOf(next)
		if left < 0 {
			break
		}
		*side = append(*side, slices.Concat(next.key, next.value))
		if at == 0 {
			parts = parts[1:]
		} else {
			parts = parts[:at]
		}
	}
	omitted := 0
	for _, p := range parts {
		omitted += max(1, gapSize(string(p.value)))
	}
	if omitted > 0 {
		first = append(first, slices.Concat(gapKey, wire.Quote(gap(omitted, items))))
	}
	slices.Reverse(last)
	return bytes.Join(append(first, last...), []byte(","))
}

// fairShare returns the size to which the largest parts must be cut for all to fit in room.
func fairShare(sizes []int, room int) int {
	for at, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - at); size > share {
			return share
		}
		room -= size
	}
	return slices.Max(sizes)
}
