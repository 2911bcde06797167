package audit

import (
	"fmt"
	"math"
	"time"
)

// recordTables each have a column time, and their rows are in about that order.
var recordTables = []string{"calls", "decisions", "alerts", "connections", "events", "sessions"}

const (
	// maxRowsPerStep bounds what one transaction removes from a table, so that a Commit never waits long.
	maxRowsPerStep = 4096
	// maxPruneTime is how long removal may go on before writing has its turn.
	maxPruneTime = 20 * time.Millisecond
	// noRow is the time of a row that does not exist. It is later than every other.
	noRow = math.MaxInt64
)

// prune removes records that are past the age limit or the size limit, and sets the timer for when it should run again.
func (w *writer) prune(timer *time.Timer) {
	limits := w.log.limits
	if w.db == nil || limits.MaxAge <= 0 && limits.MaxSize <= 0 {
		return
	}
	var err error
	more := true
	start := time.Now()
	for more && err == nil && time.Since(start) < maxPruneTime {
		more, err = w.pruneStep()
	}
	var oldest int64
	if err == nil {
		oldest, err = w.timeOfRow(0)
	}
	switch {
	case err != nil:
		timer.Reset(time.Minute) // If the cause lasts, the next write reports it.
	case more:
		timer.Reset(time.Millisecond) // The pause lets another process take the write lock.
	case limits.MaxAge > 0:
		// Running a little late lets one run remove many rows.
		slack := min(limits.MaxAge/16, time.Hour)
		age := max(0, time.Since(time.Unix(0, oldest)))
		timer.Reset(max(0, limits.MaxAge-age) + slack)
	}
}

// A removal chooses, among the first rows of each table, those whose time is not after the cutoff.
type removal struct {
	rows   int64
	cutoff int64
}

// pruneStep takes one bounded step towards the limits, and reports whether it changed anything.
func (w *writer) pruneStep() (changed bool, err error) {
	pages, err := w.db.number("PRAGMA page_count")
	if err != nil {
		return false, err
	}
	freePages, err := w.db.number("PRAGMA freelist_count")
	if err != nil {
		return false, err
	}
	step, err := w.nextRemoval((pages - freePages) * pageSize)
	maxSize := w.log.limits.MaxSize
	shrink := maxSize > 0 && pages*pageSize > maxSize && freePages > 0
	if err != nil || step.rows == 0 && !shrink {
		return false, err
	}
	before := w.db.conn.TotalChanges()
	err = w.db.transact(beginWrite, func() error {
		if err := w.remove(step); err != nil || !shrink {
			return err
		}
		return w.db.exec("PRAGMA incremental_vacuum(256)")
	})
	return shrink || w.db.conn.TotalChanges() > before, err
}

// nextRemoval returns what the limits require to be removed next, which has no rows if the audit is within them.
func (w *writer) nextRemoval(usedBytes int64) (step removal, err error) {
	limits := w.log.limits
	oldest, err := w.timeOfRow(0)
	if err != nil {
		return removal{}, err
	}
	if expiry := nanos(time.Now().Add(-limits.MaxAge)); limits.MaxAge > 0 && oldest <= expiry {
		return removal{rows: maxRowsPerStep, cutoff: expiry}, nil
	}
	// Making room at nine tenths of the limit lets new rows reuse pages, so that the file need not grow and shrink.
	excess, last := usedBytes-limits.MaxSize/10*9, &w.lastStep
	if limits.MaxSize <= 0 || excess <= 0 {
		last.rows, last.excess = 0, 0
		return removal{}, nil
	}
	// Rows differ in size a thousandfold, so the steps start small and double, until what the last one freed shows
	// that fewer rows will do.
	next := 2 * last.rows
	if freed := last.excess - excess; freed > 0 {
		next = min(next, last.rows*excess/freed)
	}
	last.rows, last.excess = min(max(next, 4), maxRowsPerStep), excess
	// If no table has that many rows, the step is halved until one has.
	step.cutoff = noRow
	for rows := last.rows; rows > 0 && step.cutoff == noRow && err == nil; rows /= 2 {
		step.rows = rows
		step.cutoff, err = w.timeOfRow(rows - 1)
	}
	return step, err
}

// timeOfRow returns the earliest time that any table has in its row n, counted from 0, or noRow if no table has that row.
func (w *writer) timeOfRow(n int64) (int64, error) {
	earliest := int64(noRow)
	for _, table := range recordTables {
		err := w.db.each("SELECT time FROM "+table+" ORDER BY rowid LIMIT 1 OFFSET ?", []any{n}, func(r *row) bool {
			earliest = min(earliest, r.int())
			return false
		})
		if err != nil {
			return 0, err
		}
	}
	return earliest, nil
}

// remove deletes the chosen records, and the oldest batches that have no calls left.
func (w *writer) remove(step removal) error {
	if err := w.db.unindexRemoval(step); err != nil {
		return err
	}
	for _, table := range recordTables {
		sql := fmt.Sprintf(`DELETE FROM %[1]s WHERE time <= ?1 AND
			rowid <= (SELECT max(r) FROM (SELECT rowid AS r FROM %[1]s ORDER BY rowid LIMIT ?2))`, table)
		if err := w.db.exec(sql, step.cutoff, step.rows); err != nil {
			return err
		}
	}
	// An approved call is stored twice, so there can be two batches for each call.
	return w.db.exec(`DELETE FROM digests WHERE batch IN (SELECT batch FROM digests ORDER BY batch LIMIT ?)
		AND last < coalesce((SELECT min(id) FROM calls), ?)`, 2*step.rows+128, int64(math.MaxInt64))
}
