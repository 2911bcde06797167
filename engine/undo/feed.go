package undo

import (
	"time"

	"mcpconsole/engine/record"
)

const feedPageRows = 1000

// A Feed reads the changes that every process records in a store, a page at a time, from a bookmark that can outlive this process.
// It has a connection of its own, so it delays no checkpoint. It serves one goroutine.
type Feed struct{ reader connection }

// OpenFeed opens the store in a directory at its first use. A store that does not exist reads as empty.
func OpenFeed(dir string) *Feed { return &Feed{connection{dir: dir}} }

// Close closes the store.
func (f *Feed) Close() { f.reader.close() }

// A FedChange is a change, with what the store knows of its call. Its path is not masked.
type FedChange struct {
	record.Change
	Call record.Call
}

func (db *database) changesState(bookmarked int64) (state record.TableState, err error) {
	const query = `SELECT id, coalesce((SELECT min(id) FROM changes), 0),
		coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'changes'), 0),
		coalesce((SELECT call FROM changes WHERE id = ?), 0) FROM identity`
	err = db.row(query, []any{bookmarked}, &state.Store, &state.Oldest, &state.Newest, &state.Stamp)
	return state, err
}

// End returns the bookmark that follows all that is recorded now.
func (f *Feed) End() (record.Bookmark, error) {
	mark := record.Bookmark{Done: time.Now()}
	err := f.reader.use(func(db *database) error {
		state, err := db.changesState(0)
		if err == nil {
			mark.Store, mark.Row = state.Store, state.Newest
			state, err = db.changesState(mark.Row)
			mark.Stamp = state.Stamp
		}
		return err
	})
	return mark, err
}

// Changes returns the next changes, and moves the bookmark past them. A call's changes can be revised for as long as it runs,
// so they come when it has ended.
func (f *Feed) Changes(mark *record.Bookmark) (page record.Page[FedChange], err error) {
	began := time.Now()
	err = f.reader.use(func(db *database) error {
		// One snapshot keeps a call from ending between the reading of its changes and of its state.
		if err := db.exec("BEGIN"); err != nil {
			return err
		}
		defer func() { _ = db.exec("ROLLBACK") }() // Nothing was written.
		state, err := db.changesState(mark.Row)
		if err != nil {
			return err
		}
		// A change that its own call takes back leaves a gap in the numbers too, which shows as a loss while no older row is there.
		hadRow := mark.Stamp != 0
		loss := mark.Resume(state)
		if hadRow {
			page.Loss = loss
		}
		if err := db.readEnded(mark, &page); err != nil || page.More {
			return err
		}
		rows, err := db.fedChanges("changes.id > ?", []any{mark.Row}, func(c FedChange, running bool) {
			switch {
			case !mark.Wants(c.Call.Time) || mark.IsOpen(c.Call.ID):
			case running:
				mark.KeepOpen(record.OpenCall{Call: c.Call.ID, After: c.ID - 1})
			default:
				page.Records = append(page.Records, c)
			}
			mark.Row, mark.Stamp = c.ID, int64(c.Call.ID)
		})
		if page.More = rows == feedPageRows; !page.More {
			mark.CaughtUp(began)
		}
		return err
	})
	return page, err
}

// readEnded adds a page of the changes that were passed over, from the first open call that has ended.
func (db *database) readEnded(mark *record.Bookmark, page *record.Page[FedChange]) error {
	for _, open := range mark.Open {
		var running bool
		if err := db.row("SELECT EXISTS (SELECT 1 FROM running WHERE call = ?)", []any{open.Call}, &running); err != nil {
			return err
		}
		if running {
			continue
		}
		// The plus sign has SQLite walk the numbers from where the last page ended, and not sort all the call's changes for each page.
		const condition = "+changes.call = ? AND changes.id > ? AND changes.id <= ?"
		rows, err := db.fedChanges(condition, []any{open.Call, open.After, mark.Row}, func(c FedChange, _ bool) {
			page.Records = append(page.Records, c)
			open.After = c.ID
		})
		if rows == feedPageRows {
			mark.KeepOpen(open)
		} else {
			mark.Close(open.Call)
		}
		page.More = true
		return err
	}
	return nil
}

// fedChanges visits a page of the changes that meet a condition, and returns how many there were.
func (db *database) fedChanges(condition string, values []any, visit func(c FedChange, running bool)) (rows int, err error) {
	query := `SELECT changes.id, git_dir, path, before, after, doubt, calls.id, time, session, client, project, server, tool,
		EXISTS (SELECT 1 FROM running WHERE call = calls.id) FROM changes CROSS JOIN calls ON calls.id = changes.call
		WHERE ` + condition + " ORDER BY changes.id LIMIT ?"
	var c change
	var call record.Call
	var began int64
	var running bool
	columns := []any{
		&c.id, &c.gitDir, &c.path, &c.before, &c.after, &c.doubt,
		&call.ID, &began, &call.Session, &call.Client, &call.Project, &call.Server, &call.Tool, &running,
	}
	err = db.each(query, append(values, feedPageRows), columns, func() {
		rows++
		c.doubt = min(max(c.doubt, sure), interleaved)
		call.Time = time.Unix(0, began)
		visit(FedChange{c.describe(call.Project, func(path string) string { return path }), call}, running)
	})
	return rows, err
}
