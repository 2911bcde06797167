package audit

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"mcpconsole/engine/record"
)

const (
	// maxKeysPerSearch bounds the posting lists that are read of each segment, however long the filter is.
	maxKeysPerSearch = 256
	// Reading fewCandidates calls takes about as long as reading one more posting list.
	fewCandidates = 2
	// Reading through maxSkippedCalls calls takes about as long as starting again after them.
	maxSkippedCalls = 2
)

// A segment is a row of the table segments.
type segment struct {
	number int64
	idRange
	calls int
}

// segmentsIn returns the segments that overlap a range of IDs, in order.
func (db *database) segmentsIn(ids idRange) (segments []segment, err error) {
	err = db.each("SELECT number, first, last, calls FROM segments WHERE last >= ? ORDER BY last", []any{ids.first}, func(r *row) bool {
		s := segment{r.int(), idRange{r.int(), r.int()}, int(r.int())}
		if s.first > ids.last {
			return false
		}
		segments = append(segments, s)
		return true
	})
	return segments, err
}

// searchKeys returns the keys that every match of a filter has, whole keys before the starts of keys, which have more to read.
func searchKeys(filter record.Filter) []key {
	keys := nameKeys(filter)
	for _, word := range filter.Words {
		keys = append(keys, wordKeys(word)...)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	slices.SortStableFunc(keys, func(a, b key) int { return len(b) - len(a) })
	return keys[:min(len(keys), maxKeysPerSearch)]
}

// eachRange visits the parts of a search's range of IDs in which a call may have all its keys, until visit returns false.
// They come oldest first if forward is true, and otherwise newest first.
func (db *database) eachRange(s search, forward bool, visit func(idRange) bool) error {
	if len(s.keys) == 0 {
		visit(s.ids)
		return nil
	}
	segments, err := db.segmentsIn(s.ids)
	if err != nil {
		return err
	}
	if !forward {
		slices.Reverse(segments)
	}
	rest := s.ids
	for _, segment := range segments {
		ranges, err := db.candidates(segment, s.keys)
		if err != nil {
			return err
		}
		// The calls on the way to the segment are not indexed, so any of them may match.
		var gap idRange
		if forward {
			gap = idRange{rest.first, segment.first - 1}
			rest.first = segment.last + 1
		} else {
			gap = idRange{segment.last + 1, rest.last}
			rest.last = segment.first - 1
			slices.Reverse(ranges)
		}
		for _, ids := range slices.Insert(ranges, 0, gap) {
			if ids = ids.intersect(s.ids); ids.first <= ids.last && !visit(ids) {
				return nil
			}
		}
	}
	visit(rest)
	return nil
}

// candidates returns ranges of IDs, in order, that hold each of a segment's calls which has all the keys.
// It moves the key that left the fewest calls towards the front, since that is likely to do so in the next segment too.
func (db *database) candidates(s segment, keys []key) ([]idRange, error) {
	if s.calls <= 0 || s.calls > maxSegmentCalls {
		return nil, errBadIndex
	}
	var all callSet
	count := s.calls
	for at, k := range keys {
		found, err := db.callsWith(s, k)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = found
		}
		if count = all.intersect(found); count <= fewCandidates {
			copy(keys[1:], keys[:at])
			keys[0] = k
			break
		}
	}
	if count == 0 {
		return nil, nil
	}
	return db.rangesOf(s, all)
}

// intersect removes the calls that the other set lacks, and returns how many are left.
func (s callSet) intersect(other callSet) (count int) {
	for at := range s {
		s[at] &= other[at]
		count += bits.OnesCount8(s[at])
	}
	return count
}

// callsWith returns the calls of a segment that have a key, or any key that begins with the given bytes.
func (db *database) callsWith(s segment, k key) (callSet, error) {
	first, last := postingsID(s.number, k[0], 0), postingsID(s.number, k[0], 0xFF)
	if len(k) > 1 {
		first = postingsID(s.number, k[0], k[1])
		last = first
	}
	found := newCallSet(s.calls)
	sound := true
	err := db.each("SELECT data FROM postings WHERE id BETWEEN ? AND ?", []any{first, last}, func(r *row) bool {
		sound = found.addLists(r.blob(), k)
		return sound
	})
	if !sound {
		return nil, errBadIndex
	}
	return found, err
}

// rangesOf returns ranges of IDs, in order, that hold a set of a segment's calls and few others.
func (db *database) rangesOf(s segment, set callSet) (ranges []idRange, err error) {
	err = db.each("SELECT data FROM postings WHERE id = ?", []any{callIDsID(s.number)}, func(r *row) bool {
		ids := r.blob()
		previous := 0
		for call := 0; call < s.calls && len(ids) == 8*s.calls; call++ {
			if !set.has(call) {
				continue
			}
			id := int64(binary.BigEndian.Uint64(ids[8*call:]))
			if len(ranges) == 0 || call-previous-1 > maxSkippedCalls {
				ranges = append(ranges, idRange{first: id})
			}
			ranges[len(ranges)-1].last = id
			previous = call
		}
		return false
	})
	if err == nil && len(ranges) == 0 {
		return nil, errBadIndex
	}
	return ranges, err
}
