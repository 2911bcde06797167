package audit

// This file keeps the search index up to date. The writer builds it between batches, so that storing a call does not pay for it.

import (
	"math"
	"slices"
	"time"

	"mcpconsole/engine/record"
)

const (
	// The writer looks for calls to index indexDelay after it has stored indexAfterBytes of records, and after it starts.
	indexDelay      = time.Second
	indexAfterBytes = 256 << 10
	// A host that stores more than maxCallsWhileIndexing calls in an indexDelay is busy, and leaves the index for later.
	maxCallsWhileIndexing = 1000
	// indexPause lets another process take the write lock between two segments.
	indexPause = 2 * time.Millisecond
)

// An indexSchedule says when the writer next works on the index.
type indexSchedule struct {
	timer   *time.Timer
	pending bool // the timer is set
	// bytes and calls are what has been stored since the timer was last set.
	bytes, calls int
}

func (s *indexSchedule) after(delay time.Duration) {
	s.timer.Reset(delay)
	*s = indexSchedule{timer: s.timer, pending: true}
}

// stored takes note of a batch.
func (s *indexSchedule) stored(bytes, calls int) {
	s.bytes += bytes
	s.calls += calls
	if !s.pending && s.bytes >= indexAfterBytes {
		s.after(indexDelay)
	}
}

// index builds one segment, if one is due, and schedules the next. Only an idle host builds one straight after another.
func (w *writer) index() {
	s := &w.indexing
	if s.calls > maxCallsWhileIndexing {
		s.after(indexDelay)
		return
	}
	built := false
	if w.log.Fault() == nil && w.ensureFiles(false) == nil {
		// A failure only leaves searches slower. If its cause lasts, the next write reports it.
		built, _ = w.db.buildSegment(w.log.limits.MaxSize)
	}
	switch {
	case !built:
		*s = indexSchedule{timer: s.timer}
	case s.calls > 0:
		s.after(indexDelay)
	default:
		s.after(indexPause)
	}
}

// buildSegment indexes the oldest calls that are due, and reports whether there were any.
func (db *database) buildSegment(maxSize int64) (built bool, err error) {
	err = db.transact(beginWrite, func() error {
		first, err := db.firstToIndex(maxSize)
		if err != nil {
			return err
		}
		ids, found, err := db.nextSegment(first)
		if !found || err != nil {
			return err
		}
		built = true
		return db.storeSegment(ids)
	})
	return built && err == nil, err
}

// firstToIndex returns the least ID that may be indexed. The index counts towards the size limit, and an upgrade must
// not cost any records, so the calls that were stored before the audit had an index enter it only while there is room.
func (db *database) firstToIndex(maxSize int64) (int64, error) {
	used, err := db.number("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
	const largestSegment = 4 * maxSegmentText
	if err != nil || maxSize <= 0 || used+largestSegment < maxSize/10*9 {
		return 0, err
	}
	return db.number("SELECT last + 1 FROM calls_before_index")
}

// nextSegment returns the IDs of the oldest calls from first on that should become a segment. Those are enough
// calls to fill one, or all that lie between two segments. Any others are the oldest or the newest few, which change often.
func (db *database) nextSegment(first int64) (ids idRange, found bool, err error) {
	segments, err := db.segmentsIn(idRange{first, math.MaxInt64})
	if err != nil {
		return ids, false, err
	}
	for at := 0; at <= len(segments); at++ {
		gap := idRange{first, math.MaxInt64}
		if at < len(segments) {
			gap.last = segments[at].first - 1
			first = segments[at].last + 1
		}
		var calls, text int64
		const sql = "SELECT id, octet_length(arguments), octet_length(result) FROM calls WHERE id BETWEEN ? AND ? ORDER BY id"
		err := db.each(sql, []any{gap.first, gap.last}, func(r *row) bool {
			ids.last = r.int()
			if calls == 0 {
				ids.first = ids.last
			}
			calls++
			text += r.int() + r.int()
			found = calls == maxSegmentCalls || text >= maxSegmentText
			return !found
		})
		if err != nil || found || calls > 0 && at > 0 && at < len(segments) {
			return ids, true, err
		}
	}
	return ids, false, nil
}

func (db *database) storeSegment(ids idRange) error {
	builder := new(segmentBuilder)
	err := db.each("SELECT "+callColumns+" FROM calls WHERE id BETWEEN ? AND ? ORDER BY id", []any{ids.first, ids.last}, func(r *row) bool {
		call := r.call()
		builder.add(&call)
		return true
	})
	if err == nil {
		const sql = "INSERT INTO segments (first, last, calls) VALUES (?, ?, ?)"
		err = db.exec(sql, ids.first, ids.last, int64(builder.calls()))
	}
	if err != nil {
		return err
	}
	const sql = "INSERT OR REPLACE INTO postings VALUES (?, ?)"
	segment := db.conn.LastInsertRowID()
	for prefix, lists := range builder.rows {
		if err := db.exec(sql, postingsID(segment, prefix[0], prefix[1]), lists); err != nil {
			return err
		}
	}
	return db.exec(sql, callIDsID(segment), builder.ids)
}

// unindexCalls removes the segments whose ranges hold any of some calls, which all lie in ids.
func (db *database) unindexCalls(calls []record.Call, ids idRange) error {
	segments, err := db.segmentsIn(ids)
	if err != nil {
		return err
	}
	return db.removeSegments(slices.DeleteFunc(segments, func(s segment) bool {
		return !slices.ContainsFunc(calls, func(c record.Call) bool { return s.first <= int64(c.ID) && int64(c.ID) <= s.last })
	}))
}

// unindexRemoval removes the segments that have text of the calls which a removal is about to delete.
func (db *database) unindexRemoval(step removal) error {
	last, err := db.number("SELECT max(id) FROM (SELECT id, time FROM calls ORDER BY id LIMIT ?) WHERE time <= ?", step.rows, step.cutoff)
	if err != nil {
		return err
	}
	segments, err := db.segmentsIn(idRange{0, last})
	if err != nil {
		return err
	}
	return db.removeSegments(segments)
}

// removeSegments does what the triggers do for other programs. The writer has turned them off, since one on calls slows every insert.
func (db *database) removeSegments(segments []segment) error {
	for _, s := range segments {
		err := db.exec("DELETE FROM postings WHERE id BETWEEN ? AND ?", postingsID(s.number, 0, 0), postingsID(s.number, 0xFF, 0xFF))
		if err == nil {
			err = db.exec("DELETE FROM segments WHERE number = ?", s.number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
