package audit

import (
	"fmt"
	"time"

	"mcpconsole/engine/record"
)

const (
	// A page of a feed ends at feedPageRows records, or once their long texts come to feedPageBytes.
	feedPageRows  = 1000
	feedPageBytes = 1 << 20
	// maxBatchesPerGroup bounds the batches whose calls are read in one pass over their IDs.
	maxBatchesPerGroup = 1024
)

// A Feed reads what every process stores in an audit, a page at a time, from bookmarks that can outlive this process.
// It has a connection of its own, so it delays neither the writer nor a console. It serves one goroutine.
type Feed struct{ log *Log }

// OpenFeed opens the file at its first use. An audit that does not exist, or has not been migrated yet, reads as empty.
func OpenFeed(path string) *Feed { return &Feed{newLog(path)} }

// Close closes the file.
func (f *Feed) Close() { _ = f.log.Close() } // Only a Log that writes can fail to close.

func (f *Feed) read(query func(*database) error) error {
	_ = f.log.dropStaleReader() // The bookmarks tell a new file from the old one.
	err := f.log.readSnapshot(func(db *database) error {
		if db.version < versionWithIdentity {
			return nil
		}
		return query(db)
	})
	if err != nil {
		return f.log.explain("read", err)
	}
	return nil
}

// A numberedTable gives each row that it stores, or replaces, a higher number than any before.
type numberedTable struct{ name, stamp string }

var (
	batchTable      = numberedTable{"digests", "first"}
	decisionTable   = numberedTable{"decisions", "time"}
	alertTable      = numberedTable{"alerts", "time"}
	connectionTable = numberedTable{"connections", "time"}
)

func (t numberedTable) state(db *database, bookmarked int64) (state record.TableState, err error) {
	sql := fmt.Sprintf(`SELECT id, (SELECT min(rowid) FROM %[1]s),
		coalesce((SELECT seq FROM sqlite_sequence WHERE name = '%[1]s'), (SELECT max(rowid) FROM %[1]s)),
		(SELECT %[2]s FROM %[1]s WHERE rowid = ?) FROM identity`, t.name, t.stamp)
	err = db.each(sql, []any{bookmarked}, func(r *row) bool {
		state = record.TableState{Store: r.int(), Oldest: r.int(), Newest: r.int(), Stamp: r.int()}
		return false
	})
	return state, err
}

// Bookmarks are a reader's places in the tables of an audit.
type Bookmarks struct {
	Calls       CallBookmark    `json:"calls"`
	Decisions   record.Bookmark `json:"decisions"`
	Alerts      record.Bookmark `json:"alerts"`
	Connections record.Bookmark `json:"connections"`
}

// A CallBookmark is a place among the batches of calls.
type CallBookmark struct {
	record.Bookmark
	// Unread, if set, is what is left of the batches up to Row.
	Unread callGroup `json:"unread,omitzero"`
}

// A callGroup is the calls of the batches from FirstBatch on whose IDs lie in a range.
type callGroup struct {
	FirstBatch int64 `json:"batch"`
	FirstID    int64 `json:"first,string"`
	LastID     int64 `json:"last,string"`
}

// End returns the bookmarks that follow all that is stored now.
func (f *Feed) End() (marks Bookmarks, err error) {
	places := map[numberedTable]*record.Bookmark{
		batchTable: &marks.Calls.Bookmark, decisionTable: &marks.Decisions, alertTable: &marks.Alerts, connectionTable: &marks.Connections,
	}
	for _, mark := range places {
		mark.Done = time.Now()
	}
	err = f.read(func(db *database) error {
		for table, mark := range places {
			state, err := table.state(db, 0)
			if err == nil {
				state, err = table.state(db, state.Newest)
			}
			if err != nil {
				return err
			}
			mark.Store, mark.Row, mark.Stamp = state.Store, state.Newest, state.Stamp
		}
		return nil
	})
	return marks, err
}

// Calls returns the next calls that have ended, and moves the bookmark past them. A call that is amended after its end comes again.
func (f *Feed) Calls(mark *CallBookmark) (page record.Page[record.Call], err error) {
	// Dead hosts are found first, so that the snapshot holds everything that they stored.
	var orphans []record.ID
	for _, open := range mark.Open {
		if !HostIsAlive(f.log.path, open.Call) {
			orphans = append(orphans, open.Call)
		}
	}
	began := time.Now()
	err = f.read(func(db *database) error {
		state, err := batchTable.state(db, mark.Row)
		if err != nil {
			return err
		}
		if page.Loss = mark.Resume(state); page.Loss != "" {
			mark.Unread = callGroup{}
		}
		if mark.Unread == (callGroup{}) && mark.Row < state.Newest {
			err = mark.takeGroup(db)
		}
		if err == nil && mark.Unread != (callGroup{}) {
			err = f.readGroup(db, mark, &page)
		}
		if page.More = mark.Unread != (callGroup{}) || mark.Row < state.Newest; err != nil || page.More {
			return err
		}
		mark.CaughtUp(began)
		return closeOrphans(db, orphans, mark, &page)
	})
	return page, err
}

// takeGroup moves the bookmark over the next batches, and leaves their calls unread.
func (mark *CallBookmark) takeGroup(db *database) error {
	const sql = "SELECT batch, first, last FROM digests WHERE batch > ? ORDER BY batch LIMIT ?"
	return db.each(sql, []any{mark.Row, int64(maxBatchesPerGroup)}, func(r *row) bool {
		batch, first, last := r.int(), r.int(), r.int()
		if mark.Unread == (callGroup{}) {
			mark.Unread = callGroup{batch, first, last}
		}
		mark.Unread.FirstID = min(mark.Unread.FirstID, first)
		mark.Unread.LastID = max(mark.Unread.LastID, last)
		mark.Row, mark.Stamp = batch, first
		return true
	})
}

// readGroup adds a page of the bookmark's unread calls.
func (f *Feed) readGroup(db *database, mark *CallBookmark, page *record.Page[record.Call]) error {
	group := mark.Unread
	oldest, err := db.number("SELECT min(id) FROM calls")
	if err != nil {
		return err
	}
	if page.Loss == "" && (oldest == 0 || oldest > group.FirstID) {
		page.Loss = record.Trimmed
	}
	mark.Unread = callGroup{}
	rows, size := 0, 0
	sql := "SELECT " + callColumns + " FROM calls WHERE id BETWEEN ? AND ? AND batch BETWEEN ? AND ? ORDER BY id"
	return db.each(sql, []any{group.FirstID, group.LastID, group.FirstBatch, mark.Row}, func(r *row) bool {
		call := r.call()
		if rows >= feedPageRows || size >= feedPageBytes {
			mark.Unread = callGroup{group.FirstBatch, int64(call.ID), group.LastID}
			return false
		}
		rows++
		size += len(call.Arguments) + len(call.Result)
		switch {
		case !inFlight(call.Outcome):
			mark.Close(call.ID)
			if mark.Wants(call.End()) {
				page.Records = append(page.Records, call)
			}
		case mark.Wants(call.Time) || HostIsAlive(f.log.path, call.ID):
			mark.KeepOpen(record.OpenCall{Call: call.ID})
		}
		return true
	})
}

// closeOrphans adds the calls that dead hosts left in flight, whose end no batch will bring.
func closeOrphans(db *database, orphans []record.ID, mark *CallBookmark, page *record.Page[record.Call]) error {
	for _, id := range orphans {
		if !mark.IsOpen(id) {
			continue
		}
		mark.Close(id)
		calls, err := selectCall(db, id)
		if err != nil {
			return err
		}
		for _, call := range calls {
			call.Outcome = record.Interrupted
			page.Records = append(page.Records, call)
		}
	}
	return nil
}

func selectCall(db *database, id record.ID) ([]record.Call, error) {
	return list(db, (*row).call, "SELECT "+callColumns+" FROM calls WHERE id = ?", int64(id))
}

// Decisions returns the next decisions, and moves the bookmark past them.
func (f *Feed) Decisions(mark *record.Bookmark) (record.Page[record.Decision], error) {
	return nextRows(f, decisionTable, decisionColumns, (*row).decision, mark)
}

// Alerts does the same for alerts.
func (f *Feed) Alerts(mark *record.Bookmark) (record.Page[record.Alert], error) {
	return nextRows(f, alertTable, alertColumns, (*row).alert, mark)
}

// Connections does the same for connections. A record comes again when its counts have changed.
func (f *Feed) Connections(mark *record.Bookmark) (record.Page[record.Connection], error) {
	return nextRows(f, connectionTable, connectionColumns, (*row).connection, mark)
}

// nextRows reads a table whose stamp is its time. It reports no loss, because what removes these rows removes their calls too.
func nextRows[T any](f *Feed, table numberedTable, columns string, read func(*row) T, mark *record.Bookmark) (record.Page[T], error) {
	var page record.Page[T]
	began := time.Now()
	err := f.read(func(db *database) error {
		state, err := table.state(db, mark.Row)
		if err != nil {
			return err
		}
		mark.Resume(state)
		rows := 0
		sql := "SELECT rowid, time, " + columns + " FROM " + table.name + " WHERE rowid > ? ORDER BY rowid"
		err = db.each(sql, []any{mark.Row}, func(r *row) bool {
			mark.Row, mark.Stamp = r.int(), r.int()
			if mark.Wants(time.Unix(0, mark.Stamp)) {
				page.Records = append(page.Records, read(r))
			}
			rows++
			page.More = rows == feedPageRows
			return !page.More
		})
		if !page.More {
			mark.CaughtUp(began)
		}
		return err
	})
	return page, err
}

// Call returns a call as it is stored. It has only its ID if it is not stored yet, or no longer.
func (f *Feed) Call(id record.ID) (record.Call, error) {
	calls := []record.Call{{ID: id}}
	err := f.read(func(db *database) error {
		stored, err := selectCall(db, id)
		calls = append(stored, calls...)
		return err
	})
	return calls[0], err
}

// Session returns a session, or the zero value if it is not stored.
func (f *Feed) Session(id string) (session record.Session, err error) {
	err = f.read(func(db *database) error {
		return db.each("SELECT "+sessionColumns+" FROM sessions WHERE id = ?", []any{id}, func(r *row) bool {
			session = r.session()
			return false
		})
	})
	return session, err
}
