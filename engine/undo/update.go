package undo

// This file brings a tree's copy up to date. Each difference that it finds becomes a change of the calls that are running.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

// A transaction stores at most this much, so that other projects and processes get their turn.
const (
	maxBatchFiles = 4096
	maxBatchBytes = 16 << 20
)

// errOvertaken says that another process, or another call, has changed the tree's copy in a way that the scan did not expect.
var errOvertaken = errors.New("the checkpoint was changed while it was being taken")

// A request says what an update is to look at, beyond what the watcher has reported.
type request struct {
	// recheck are paths to look at in any case, if the call would lose them. A watcher misses writes through a memory map.
	recheck []Path
	// within, if set, says to look at every file if that would take no longer than this.
	within time.Duration
	// added, if set, are new paths for the tree of a call's named paths. Only they are looked at, and what is there is no change.
	added []Path
	// onlyGuarded leaves out all files but those that guarded calls must not change.
	onlyGuarded bool
}

// An update is one attempt to bring a tree up to date.
type update struct {
	*scan
	store *Store
	// calls are those that run in the tree, and touched are those of them that have got a change.
	calls   map[record.ID]*runningCall
	touched map[record.ID]bool
}

func (s *Store) update(ctx context.Context, t *tree, r request) (err error) {
	if err := t.acquire(ctx); err != nil {
		return err
	}
	defer t.release()
	limits := s.options.Settings().Undo
	if !r.onlyGuarded && t.refusal.limits == limits && time.Now().Before(t.refusal.until) {
		return t.refusal.err
	}
	started := time.Now()
	for range 3 {
		u := &update{scan: s.newScan(ctx, t), store: s, touched: map[record.ID]bool{}}
		if r.onlyGuarded {
			u.wanted = u.guards
		}
		if err = u.run(r); err == nil && !r.onlyGuarded {
			return nil
		}
		t.stopWatching() // The events that were read are lost.
		if !errors.Is(err, errOvertaken) {
			break
		}
	}
	if _, tooLarge := errors.AsType[tooLargeError](err); tooLarge && t.root != "" {
		err = fmt.Errorf("the project is too large: %w", err)
		t.refusal = refusal{err, limits, time.Now().Add(20 * time.Since(started))}
	}
	return err
}

func (u *update) run(r request) error {
	if err := u.identifyTree(); err != nil {
		return err
	}
	if err := u.reader.use(u.loadCalls); err != nil {
		return err
	}
	u.callsRun = len(u.calls) > 0
	// Only a scan that begins after a call is over can have seen all its changes.
	var over []record.ID
	for id, call := range u.calls {
		if call.interrupted && !r.onlyGuarded {
			over = append(over, id)
		}
	}
	if err := u.findCandidates(r); err != nil {
		return err
	}
	for rest := u.candidates; len(rest) > 0; {
		size := u.batchSize(rest)
		if err := u.storeBatch(rest[:size], size == len(rest)); err != nil {
			return err
		}
		rest = rest[size:]
	}
	if len(over) == 0 {
		return nil
	}
	defer u.store.changed()
	return u.store.writer.write(func(db *database) (err error) {
		for _, id := range over {
			err = errors.Join(err, db.stopRunning(id, u.tree.id))
		}
		return err
	})
}

// identifyTree finds the tree in the database, or adds it. Any process may have dropped it to make room.
func (u *update) identifyTree() error {
	t := u.tree
	var id, used int64
	err := u.reader.use(func(db *database) error {
		return db.row("SELECT id, used FROM trees WHERE root = ? AND call = ?", []any{t.root, t.call}, &id, &used)
	})
	if now := time.Now(); err == nil && now.Sub(time.Unix(0, used)) > time.Minute {
		err = u.store.writer.write(func(db *database) error {
			const query = "INSERT INTO trees (root, call, used) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET used = excluded.used RETURNING id"
			return db.row(query, []any{t.root, t.call, now.UnixNano()}, &id)
		})
	}
	if id != t.id || used == 0 {
		t.stopWatching()
	}
	t.id = id
	return err
}

func (u *update) findCandidates(r request) error {
	t := u.tree
	switch {
	case r.added != nil:
		return u.visitNamed(r.added, true)
	case t.root == "":
		return u.visitNamed(t.named, false)
	}
	if changed, complete := t.changedPaths(); complete && r.within <= t.scanTime {
		// The other names of a file that has got a new one can be anywhere.
		if err := u.visitChanged(changed, r.recheck); err != nil || !u.newLink {
			return err
		}
		u.candidates = nil
		u.bytes = 0
	} else if !complete {
		t.startAfresh()
	}
	started := time.Now()
	defer func() { t.scanTime = time.Since(started) }()
	return u.visitPath(t.root, manner{})
}

func (u *update) batchSize(candidates []candidate) (size int) {
	for bytes := int64(0); size < min(len(candidates), maxBatchFiles) && bytes < min(maxBatchBytes, u.MaxSize/8+1); size++ {
		bytes += candidates[size].seen.size
	}
	return size
}

// storeBatch reads the files inside the transaction, so that no process can replace a newer state of one with an older.
// The last batch also counts each call's changes, which saves a small write a transaction.
func (u *update) storeBatch(batch []candidate, isLast bool) error {
	if err := u.ctx.Err(); err != nil {
		return context.Cause(u.ctx)
	}
	var size int64
	err := u.store.writer.write(func(db *database) error {
		if err := errors.Join(db.checkTree(u.tree.id), u.loadCalls(db)); err != nil {
			return err
		}
		chunks := &chunkWriter{db: db, taken: map[string]bool{}}
		entries, err := u.readAll(batch, chunks)
		for at := 0; err == nil && at < len(batch); at++ {
			err = u.replace(db, batch[at], entries[at])
		}
		for id := range u.touched {
			if err == nil && isLast {
				err = db.countChanges(id)
			}
		}
		if err == nil {
			size, err = db.size()
		}
		return err
	})
	if isLast && len(u.touched) > 0 {
		u.store.changed()
	}
	if err == nil && size > u.MaxSize {
		return u.store.trim(u.tree.id)
	}
	return err
}

func (db *database) checkTree(id int64) error {
	found := false
	if err := db.row("SELECT 1 FROM trees WHERE id = ?", []any{id}, &found); err != nil || found {
		return err
	}
	return errOvertaken
}

func (u *update) readAll(batch []candidate, chunks *chunkWriter) ([]entry, error) {
	root, err := os.OpenRoot(u.tree.root)
	if err == nil { // Without a root there is nothing below it to read.
		defer root.Close()
	}
	entries := make([]entry, len(batch))
	var taken atomic.Int64
	read := func() (err error) {
		reader := fileReader{Settings: u.Settings, within: root, keep: chunks.keep}
		defer reader.close()
		for at := taken.Add(1) - 1; err == nil && at < int64(len(batch)); at = taken.Add(1) - 1 {
			// The listing decides what is gone, since a file system that ignores case finds a renamed file under its old name too.
			if batch[at].seen.kind != nothing {
				entries[at], err = reader.read(batch[at].path)
			}
		}
		return err
	}
	// Most batches are of one file, which needs no other goroutine.
	var helpers errgroup.Group
	for range min(len(batch), runtime.GOMAXPROCS(0), maxReaders) - 1 {
		helpers.Go(read)
	}
	return entries, cmp.Or(read(), helpers.Wait())
}

// replace stores the state of one path.
func (u *update) replace(db *database, c candidate, now entry) error {
	old, err := db.stored(u.tree.id, c.path)
	if now.kind == directory && c.seen.kind == directory {
		now.omitted = c.seen.omitted
	}
	if err != nil || old == now {
		return err
	}
	switch {
	case old.kind == directory && now.kind != directory:
		err = u.removeBelow(db, c.path)
	case old.kind == directory && old.omitted == held && now.omitted == ignored && len(u.calls) > 0:
		return errOvertaken
	case old.kind == directory && old.omitted == held && now.omitted == ignored:
		err = db.exec("DELETE FROM files WHERE "+belowSQL, below(u.tree.id, c.path)...)
	}
	if err == nil && u.isChange(c, old, now) {
		err = u.blame(db, c.path, old, now)
	}
	if err != nil {
		return err
	}
	dir, name := filepath.Dir(c.path), filepath.Base(c.path)
	if now.kind == nothing {
		return db.exec("DELETE FROM files WHERE tree = ? AND dir = ? AND name = ?", u.tree.id, dir, name)
	}
	// A copy of a file of secrets is as secret, whatever it is called.
	if first := now.firstChunk(); first != nil && protect.IsSecretName(name) {
		if err := db.exec("INSERT OR IGNORE INTO secrets VALUES (?)", first); err != nil {
			return err
		}
	}
	return db.exec("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", u.tree.id, dir, name, int64(now.omitted), now)
}

// isChange reports whether a difference is one that an undo should take back.
func (u *update) isChange(c candidate, old, now entry) bool {
	switch {
	case old.kind != nothing:
		return !old.same(now)
	case filepath.Base(c.path) == "packed-refs" && now.size <= emptyPackedRefsSize: // git makes one when it deletes any branch.
		return false
	case u.tree.isHistory(): // New objects do no harm, and other commits may come to need them.
		return false
	}
	return now.kind != nothing && (!c.uncovered || u.mayBePlanted(c.path, now))
}

// mayBePlanted reports a guarded file that has come into sight, and that a guarded call may have written while it was out of sight.
func (u *update) mayBePlanted(path string, now entry) bool {
	const clockTick = 20 * time.Millisecond
	wroteIt := func(call *runningCall) bool {
		return now.changed == 0 || now.changed >= call.began.Add(-clockTick).UnixNano()
	}
	return now.kind != directory && u.tree.root != "" && u.guards(path, now) && slices.ContainsFunc(u.guardedCalls(), wroteIt)
}

// removeBelow records that all in a directory has gone with it.
func (u *update) removeBelow(db *database, dir string) (err error) {
	if len(u.calls) > 0 {
		listErr := db.storedWhere("files WHERE "+belowSQL, below(u.tree.id, dir), func(path string, old entry) {
			if err == nil {
				err = u.blame(db, path, old, entry{})
			}
		})
		err = errors.Join(err, listErr)
	}
	return errors.Join(err, db.exec("DELETE FROM files WHERE "+belowSQL, below(u.tree.id, dir)...))
}
