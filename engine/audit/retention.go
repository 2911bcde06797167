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
	number := func(sql string) (n int64) {
		if err == nil {
			n, err = w.db.number(sql)
		}
		return n
	}
	timeOfRow := func(n int64) (t int64) {
		if err == nil {
			t, err = w.timeOfRow(n)
		}
		return t
	}
	limits := w.log.limits
	size, free, oldest := number("PRAGMA page_count")*pageSize, number("PRAGMA freelist_count")*pageSize, timeOfRow(0)
	var horizon, rows int64 // of each table's first so many rows, those up to the horizon go
	switch expiry := nanos(time.Now().Add(-limits.MaxAge)); {
	case limits.MaxAge > 0 && oldest <= expiry:
		horizon, rows = expiry, mostRows
	case limits.MaxSize > 0 && size-free > limits.MaxSize/10*9:
		// Making room early lets new rows reuse pages, so that the file need not grow and shrink.
		// Rows differ in size a thousandfold, so the steps start small and double.
		w.bite = min(max(2*w.bite, 4), mostRows)
		horizon = math.MaxInt64
		for n := w.bite; n > 0 && horizon == math.MaxInt64; n /= 2 {
			horizon, rows = timeOfRow(n-1), n
		}
	default:
		w.bite = 0
	}
	shrink := limits.MaxSize > 0 && size > limits.MaxSize && free > 0
	if err != nil || rows == 0 && !shrink {
		return false, err
	}
	before := w.db.conn.TotalChanges()
	err = w.db.transact("BEGIN IMMEDIATE", func() error { return w.remove(horizon, rows, shrink) })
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

func (w *writer) remove(horizon, rows int64, shrink bool) error {
	for _, table := range tables {
		sql := fmt.Sprintf(`DELETE FROM %[1]s WHERE time <= ?1 AND
			rowid <= (SELECT max(r) FROM (SELECT rowid AS r FROM %[1]s ORDER BY rowid LIMIT ?2))`, table)
		if err := w.db.exec(sql, horizon, rows); err != nil {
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
