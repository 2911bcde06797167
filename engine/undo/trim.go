package undo

// This file keeps the store within undo.max_age and undo.max_size.

import (
	"crypto/sha256"
	"errors"
	"math"
	"slices"
	"time"

	"mcpconsole/engine/record"
)

// size is the bytes of the database that are in use.
func (db *database) size() (bytes int64, err error) {
	var pages, free, pageSize int64
	err = errors.Join(db.row("PRAGMA page_count", nil, &pages), db.row("PRAGMA freelist_count", nil, &free),
		db.row("PRAGMA page_size", nil, &pageSize))
	return (pages - free) * pageSize, err
}

// A trimming forgets what the limits no longer allow, within one transaction.
type trimming struct {
	db *database
	// keepTree is the one that is being brought up to date, and keepFrom is the first call that must stay.
	keepTree int64
	keepFrom int64
	// forgot is true if chunks may have lost their last use.
	forgot bool
}

// trim forgets what has expired. If the store is too large, it also forgets enough of what is oldest that the next checkpoints
// need not. It fails if even that leaves no room for the given tree.
func (s *Store) trim(keepTree int64) error {
	limits := s.options.Settings().Undo
	var size int64
	t := &trimming{keepTree: keepTree, keepFrom: s.keepFrom.Load()}
	if t.keepFrom == 0 {
		t.keepFrom = math.MaxInt64
	}
	err := s.writer.write(func(db *database) (err error) {
		t.db = db
		expiry := time.Now().Add(-limits.MaxAge)
		err = errors.Join(t.forgetTrees(expiry), t.forgetCalls(record.FirstIDAt(expiry), math.MaxInt32))
		if size, err = t.sweep(err); size <= limits.MaxSize {
			return err
		}
		t.forgot = true // Files that changed between calls have left chunks behind too.
		// The copy of a project can be taken again, but a project that is in use would need it again at once.
		idleTrees := func() error { return t.forgetTrees(time.Now().Add(-idleTime)) }
		otherTrees := func() error { return t.forgetTrees(time.Now()) }
		for _, forget := range []func() error{idleTrees, t.forgetOlderCalls, otherTrees} {
			for size, err = t.sweep(err); err == nil && size > limits.MaxSize/5*4; size, err = t.sweep(err) {
				err = forget()
				if !t.forgot {
					break
				}
			}
		}
		return err
	})
	if err == nil {
		err = s.writer.use(func(db *database) error {
			return db.script("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
		})
	}
	if err == nil && size > limits.MaxSize {
		return tooLargeError{"its checkpoint would take more than undo.max_size"}
	}
	return err
}

// forgetTrees drops the copies that were last used before a time, and those that a call left behind when its checkpoint failed.
func (t *trimming) forgetTrees(before time.Time) error {
	var trees []int64
	var id int64
	const query = "SELECT id FROM trees WHERE id != ? AND id NOT IN (SELECT tree FROM running) AND used < iif(call = 0, ?, ?)"
	values := []any{t.keepTree, before.UnixNano(), time.Now().Add(-idleTime).UnixNano()}
	err := t.db.each(query, values, []any{&id}, func() { trees = append(trees, id) })
	for _, id := range trees {
		t.forgot = true
		err = errors.Join(err, t.db.exec("DELETE FROM files WHERE tree = ?", id), t.db.exec("DELETE FROM trees WHERE id = ?", id))
	}
	return err
}

// forgetCalls drops up to limit of the oldest calls before a given one, apart from those that still run.
func (t *trimming) forgetCalls(before record.ID, limit int) error {
	var calls []int64
	var id int64
	const query = "SELECT id FROM calls WHERE id < ? AND id NOT IN (SELECT call FROM running) ORDER BY id LIMIT ?"
	err := t.db.each(query, []any{min(int64(before), t.keepFrom), limit}, []any{&id}, func() { calls = append(calls, id) })
	for _, id := range calls {
		t.forgot = true
		err = errors.Join(err, t.db.exec("DELETE FROM changes WHERE call = ?", id), t.db.exec("DELETE FROM calls WHERE id = ?", id))
	}
	return err
}

// forgetOlderCalls drops a share of the calls, since finding out what that has freed means reading the whole store.
func (t *trimming) forgetOlderCalls() error {
	var count int
	if err := t.db.row("SELECT count(*) FROM calls", nil, &count); err != nil {
		return err
	}
	return t.forgetCalls(math.MaxInt64, count/8+1)
}

// sweep removes the chunks that no file uses any more, and returns the size of the store. It passes on an earlier error.
func (t *trimming) sweep(earlier error) (int64, error) {
	if earlier != nil {
		return 0, earlier
	}
	if !t.forgot {
		return t.db.size()
	}
	t.forgot = false
	// The first bytes of a hash take less memory. A chunk that shares them with a used one merely stays.
	used := map[[6]byte]bool{}
	var e entry
	const query = "SELECT entry FROM files UNION ALL SELECT before FROM changes UNION ALL SELECT after FROM changes"
	err := t.db.each(query, nil, []any{&e}, func() {
		if e.kind == regular {
			for hash := range slices.Chunk([]byte(e.content), sha256.Size) {
				used[[6]byte(hash)] = true
			}
		}
	})
	var unused []int64
	var id int64
	var hash []byte
	if err == nil {
		err = t.db.each("SELECT id, substr(hash, 1, 6) FROM chunks", nil, []any{&id, &hash}, func() {
			if !used[[6]byte(hash)] {
				unused = append(unused, id)
			}
		})
	}
	for at := 0; err == nil && at < len(unused); at++ {
		err = t.db.exec("DELETE FROM chunks WHERE id = ?", unused[at])
	}
	const unusedSecrets = "DELETE FROM secrets WHERE substr(hash, 1, 6) NOT IN (SELECT substr(hash, 1, 6) FROM chunks)"
	return t.sweep(errors.Join(err, t.db.exec(unusedSecrets)))
}
