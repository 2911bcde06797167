package audit

import (
	"fmt"
	"math"
	"time"
)

// The tables of records. Each has a time, and its rows are in about that order.
var tables = [...]string{"calls", "decisions", "alerts", "events", "sessions"}

const (
	// mostRows of a table go in one transaction, so that a Commit never waits long.
	mostRows = 4096
	// tidySlice is how long removal may go on before writing has its turn.
	tidySlice = 20 * time.Millisecond
)

// tidy removes what is too old or too much, and sets the timer for when there will be more.
func (w *writer) tidy(timer *time.Timer) {
	limits := w.log.limits
	if w.db == nil || limits.MaxAge <= 0 && limits.MaxSize <= 0 {
		return
	}
	var err error
	more := true
	for start := time.Now(); more && err == nil && time.Since(start) < tidySlice; {
		more, err = w.removeSome()
	}
	var oldest int64
	if err == nil {
		oldest, err = w.timeOfRow(0)
	}
	switch {
	case err != nil:
		timer.Reset(time.Minute) // if the cause lasts, the next write reports it
	case more:
		timer.Reset(time.Millisecond) // and another process may have the file meanwhile
	case limits.MaxAge > 0:
		// A little slack lets many rows go at one waking.
		slack := min(limits.MaxAge/16, time.Hour)
		age := max(0, time.Since(time.Unix(0, oldest)))
		timer.Reset(max(0, limits.MaxAge-age) + slack)
	}
}

// removeSome takes one bounded step towards the limits, and reports whether it changed anything.
func (w *writer) removeSome() (changed bool, err error) {
	limits := w.log.limits
	horizon := int64(-1) // what is no later goes
	if limits.MaxAge > 0 {
		horizon = nanos(time.Now().Add(-limits.MaxAge))
	}
	pages, err := w.db.number("PRAGMA page_count")
	if err != nil {
		return false, err
	}
	free, err := w.db.number("PRAGMA freelist_count")
	if err != nil {
		return false, err
	}
	// Making room early lets new rows reuse pages, so that the file need not grow and shrink.
	if excess := (pages-free)*pageSize - limits.MaxSize/10*9; limits.MaxSize > 0 && excess > 0 {
		edge := int64(math.MaxInt64)
		for n := min(excess/1024+1, mostRows-1); n > 0 && edge == math.MaxInt64 && err == nil; n /= 2 {
			edge, err = w.timeOfRow(n)
		}
		if edge != math.MaxInt64 {
			horizon = max(horizon, edge)
		}
	}
	oldest := int64(math.MaxInt64)
	if err == nil {
		oldest, err = w.timeOfRow(0)
	}
	shrink := limits.MaxSize > 0 && pages*pageSize > limits.MaxSize && free > 0
	if err != nil || oldest > horizon && !shrink {
		return false, err
	}
	before := w.db.conn.TotalChanges()
	err = w.db.transact("BEGIN IMMEDIATE", func() error { return w.removeUpTo(horizon, shrink) })
	return shrink || w.db.conn.TotalChanges() > before, err
}

// timeOfRow returns the earliest time that any table has in its nth row, or the greatest number if none has so many.
func (w *writer) timeOfRow(n int64) (int64, error) {
	earliest := int64(math.MaxInt64)
	for _, table := range tables {
		if err := w.db.each("SELECT time FROM "+table+" ORDER BY rowid LIMIT 1 OFFSET ?", []any{n}, func(r *row) bool {
			earliest = min(earliest, r.int())
			return false
		}); err != nil {
			return 0, err
		}
	}
	return earliest, nil
}

func (w *writer) removeUpTo(horizon int64, shrink bool) error {
	for _, table := range tables {
		sql := fmt.Sprintf(`DELETE FROM %[1]s WHERE time <= ?1 AND
			rowid <= (SELECT max(r) FROM (SELECT rowid AS r FROM %[1]s ORDER BY rowid LIMIT %[2]d))`, table, mostRows)
		if err := w.db.exec(sql, horizon); err != nil {
			return err
		}
	}
	err := w.db.exec(`DELETE FROM digests WHERE batch IN (SELECT batch FROM digests ORDER BY batch LIMIT 128)
		AND last < coalesce((SELECT min(id) FROM calls), ?)`, int64(math.MaxInt64))
	if err == nil && shrink {
		err = w.db.exec("PRAGMA incremental_vacuum(256)")
	}
	return err
}
