package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/engine/record"
)

// KindRecovered is the Kind of the Event that says which of the audit's files was lost, and what became of its records.
const KindRecovered = "audit recovered"

const (
	// verifyTimeout bounds how long a commit waits while the database is read through in search of damage.
	verifyTimeout = 100 * time.Millisecond
	// Another busy host writes to the database many times a second, so a reading is followed by a pause this many times as long.
	verifyPauseFactor = 20
	// verifyDelay is how long after it is opened, or found damaged, a database is read through though it has not changed.
	// The first reading must not slow the start of a host, and one that found damage may have met a repair half done.
	verifyDelay = time.Second
)

// ensureFiles returns nil once what w.db stores will be found at the audit's path. With idle set, it also checks what no commit depends on.
func (w *writer) ensureFiles(idle bool) error {
	if w.db != nil {
		if err := w.checkFiles(idle); err != nil {
			return err
		}
	}
	if w.lost != nil && w.db == nil {
		if err := prepareFiles(w.log.path, w.lost.files); err != nil {
			return err
		}
	}
	if err := w.connect(); err != nil {
		return err
	}
	if w.lost != nil {
		return w.recoverRecords()
	}
	if idle {
		return w.keepWriterID()
	}
	return nil
}

// checkFiles gives up w.db if its files are lost, and returns an error if they are damaged.
func (w *writer) checkFiles(idle bool) error {
	if met := w.log.readDamage.Swap(nil); met != nil && w.damage == nil {
		w.damage = w.verifyFiles(context.Background())
	}
	change, err := w.db.files.compare(idle)
	name := filepath.Base(w.log.path)
	switch change {
	case unchanged:
		if idle && err == nil && !w.verifyDue.IsZero() && time.Now().After(w.verifyDue) {
			w.examine()
		}
	case databaseLost:
		if isAt(w.db.files.database, w.log.path) {
			w.giveUp(name + " was emptied")
			break
		}
		if w.damage == nil {
			// If the database was moved, this gives it the latest records too. They are copied to the new one either way.
			_, _, _ = w.db.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_PASSIVE)
		}
		w.giveUp(name + " was deleted, moved or replaced")
	case companionLost:
		if _, _, err := w.db.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_FULL); err != nil && !isDamaged(err) {
			return err
		}
		w.giveUp(name + walSuffix + " or " + name + indexSuffix + " was deleted, moved or replaced")
	case walShortened:
		if w.db.walLacksPages() {
			w.giveUp(name + walSuffix + " was cut short")
		} else {
			w.db.files.minWALSize = 0
		}
	case written:
		if w.damage == nil && time.Now().Before(w.verifyPause) {
			break
		}
		w.examine()
		if w.damage != nil {
			w.verifyDue = time.Now().Add(verifyDelay)
		}
	}
	if err != nil {
		return err
	}
	return w.damage
}

// examine looks for damage for a short while or, if there was some, reads the whole database to see whether it is mended.
func (w *writer) examine() {
	ctx := context.Background()
	if w.damage == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, verifyTimeout)
		defer cancel()
	}
	start := time.Now()
	w.db.files.acceptDatabase()
	w.damage = w.verifyFiles(ctx)
	if anotherHostIsAlive(w.log.path, w.lock.id) {
		w.verifyPause = time.Now().Add(verifyPauseFactor * time.Since(start))
	}
	w.verifyDue = time.Time{}
	if w.damage == nil {
		_, _ = w.db.conn.FileControl("main", sqlite3.FCNTL_RESET_CACHE) // The cache may hold pages from before the change.
	}
}

// verifyFiles returns the damage that it finds before ctx ends.
func (w *writer) verifyFiles(ctx context.Context) error {
	if err := verify(ctx, w.log.path, "PRAGMA quick_check(1)"); isDamaged(err) || errors.Is(err, ErrNewer) || errors.Is(err, errForeign) {
		return err
	}
	return nil
}

// giveUp stops writing to w.db, and keeps it open until its records have been copied.
func (w *writer) giveUp(how string) {
	if w.lost == nil {
		w.lost = w.db
		w.lostHow = how
	} else {
		// The new files were lost too, before the copy was complete.
		w.lost.files = w.db.files
		w.db.abandon()
	}
	w.db = nil
	w.damage = nil
}

// recoverRecords copies to w.db the records of w.lost that it lacks. Several hosts may do so at once, and none is copied twice.
func (w *writer) recoverRecords() error {
	c := copier{writer: w}
	copyTable(&c, "calls", callColumns, "id", "outcome NOT IN ('running', 'waiting')", (*row).call,
		func(b *batch, call record.Call) { b.calls = append(b.calls, call) })
	copyTable(&c, "decisions", decisionColumns, "time", "true", (*row).decision,
		func(b *batch, decision record.Decision) { b.decisions = append(b.decisions, decision) })
	copyTable(&c, "alerts", alertColumns, "id", "true", (*row).alert,
		func(b *batch, alert record.Alert) { b.alerts = append(b.alerts, alert) })
	copyTable(&c, "connections", connectionColumns, "id", "true", (*row).connection,
		func(b *batch, connection record.Connection) { b.connections = append(b.connections, connection) })
	copyTable(&c, "events", eventColumns, "time", "true", (*row).event,
		func(b *batch, event record.Event) { b.events = append(b.events, event) })
	copyTable(&c, "sessions", sessionColumns, "started", "ended != 0", (*row).session,
		func(b *batch, session record.Session) { b.sessions = append(b.sessions, session) })
	if c.err != nil {
		return c.err
	}
	words := w.lostHow + ". The host has restored it with every record."
	if c.incomplete {
		words = w.lostHow + ", and some records are lost. The host has restored those that it could still read."
	}
	event := record.Event{Time: time.Now(), Kind: KindRecovered, Message: words}
	if err := w.db.transact(beginWrite, func() error { return w.insert(&batch{events: []record.Event{event}}) }); err != nil {
		return err
	}
	w.lost.abandon()
	w.lost = nil
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	w.log.recoveries = append(w.log.recoveries, words)
	return nil
}

// A copier keeps what went wrong in a recovery: the first error in writing, and whether any record could not be read.
type copier struct {
	*writer
	err        error
	incomplete bool
}

// copyTable copies one table in one transaction. A row is left out if the new table has one with the same key that is final.
func copyTable[T any](c *copier, table, columns, key, final string, read func(*row) T, add func(*batch, T)) {
	const rowsPerBatch = 256
	if c.err != nil {
		return
	}
	c.err = c.db.transact(beginWrite, func() error {
		present := map[int64]bool{}
		err := c.db.each("SELECT "+key+" FROM "+table+" WHERE "+final, nil, func(r *row) bool {
			present[r.int()] = true
			return true
		})
		if err != nil {
			return err
		}
		var b batch
		rows := 0
		c.readAround(table, key+", "+columns, func(r *row) bool {
			if present[r.int()] {
				return true
			}
			add(&b, read(r))
			rows++
			if rows%rowsPerBatch == 0 {
				err = c.insert(&b)
				b = batch{}
			}
			return err == nil
		})
		if err != nil {
			return err
		}
		return c.insert(&b)
	})
}

// readAround visits the rows of a table of the lost database. If it is damaged, those are the rows before the damage and after it.
func (c *copier) readAround(table, columns string, visit func(*row) bool) {
	reached := int64(math.MinInt64)
	readFrom := func(first int64) error {
		sql := fmt.Sprintf("SELECT rowid, %s FROM %s WHERE rowid >= ? ORDER BY rowid", columns, table)
		return c.lost.each(sql, []any{first}, func(r *row) bool {
			reached = r.int()
			return visit(r)
		})
	}
	if readFrom(reached) == nil {
		return
	}
	c.incomplete = true
	// Both of the following reads end in an error if they meet damage, which is already noted.
	resume := int64(math.MaxInt64)
	_ = c.lost.each("SELECT rowid FROM "+table+" NOT INDEXED WHERE rowid > ? ORDER BY rowid DESC", []any{reached}, func(r *row) bool {
		resume = r.int()
		return true
	})
	_ = readFrom(resume)
}
