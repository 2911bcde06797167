package undo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// A Checkpoint records the changes of one call, from [Store.Begin] to [Checkpoint.End]. It is safe for concurrent use.
type Checkpoint struct {
	store  *Store
	id     record.ID
	claims *claims
	// projects are the trees of the call's projects, and beyond is that of the other paths that it names.
	projects []*tree
	beyond   *tree
	isUndo   bool
	tookBack func(TakenBack)

	mu     sync.Mutex
	survey *survey
	began  time.Time
	ended  bool
	guardState
}

// Begin takes a checkpoint of all that a call may change, and returns once that is safely on disk. About names the call.
// Lost is what the call is known to destroy although the checkpoint cannot hold it.
func (s *Store) Begin(ctx context.Context, about record.ChangeSet, reach Reach) (_ *Checkpoint, lost []Gap, err error) {
	if !s.options.Settings().Enabled && !about.IsUndo {
		return nil, nil, ErrDisabled
	}
	reach = reach.atWorkTrees()
	c := &Checkpoint{
		store: s, id: about.Call, claims: newClaims(reach, reach.TookBack != nil), beyond: newTree("", about.Call),
		isUndo: about.IsUndo, tookBack: reach.TookBack,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.mu.Lock()
	s.open[c.id] = c
	s.mu.Unlock()
	for range 2 {
		if lost, err = c.take(ctx, about, reach); !errors.Is(err, errOvertaken) {
			break
		}
	}
	if err != nil {
		c.finish(err)
		return nil, nil, err
	}
	return c, lost, nil
}

func (c *Checkpoint) take(ctx context.Context, about record.ChangeSet, reach Reach) (lost []Gap, err error) {
	if c.projects, err = c.store.updateProjects(ctx, reach); err != nil {
		return nil, err
	}
	c.survey = c.store.newSurvey(c.projects)
	beyond, lost, err := c.survey.cover(ctx, reach.Paths)
	c.beyond.named = beyond
	if err == nil && beyond != nil {
		err = c.store.update(ctx, c.beyond, request{added: beyond})
	}
	if err != nil {
		return nil, err
	}
	c.began = time.Now()
	return lost, c.store.writer.writeDurably(func(db *database) error {
		const query = "INSERT INTO calls (id, time, session, client, project, server, tool, summary, is_undo) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
		err := db.exec(query, c.id, c.began.UnixNano(), about.Session, about.Client, about.Project, about.Server, about.Tool,
			about.Summary, about.IsUndo)
		for _, t := range c.projects {
			err = errors.Join(err, c.startRunning(db, c.survey.ids[t], reach.Paths))
		}
		if beyond != nil {
			err = errors.Join(err, c.startRunning(db, c.beyond.id, beyond))
		}
		return err
	})
}

func (c *Checkpoint) startRunning(db *database, tree int64, paths []Path) error {
	// A word of a command can be taken for a path although it is a secret.
	mask := c.store.options.Settings().Mask
	paths = slices.DeleteFunc(slices.Clone(paths), func(p Path) bool { return mask(p.Path) != p.Path && !exists(p.Path) })
	const query = "INSERT INTO running VALUES (?, ?, false, ?, ?, ?) ON CONFLICT DO UPDATE SET claims = excluded.claims"
	return errors.Join(db.checkTree(tree), db.exec(query, c.id, tree, c.claims.unbounded, c.claims.guarded, storedPaths(paths)))
}

// Extend adds paths that became known only as the call ran, and returns once they are held. Lost is as for [Store.Begin].
func (c *Checkpoint) Extend(ctx context.Context, paths []Path) (lost []Gap, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return nil, errors.New("the call's checkpoint has ended")
	}
	c.claims.add(paths)
	beyond, lost, err := c.survey.cover(ctx, slices.DeleteFunc(slices.Clone(paths), c.holdsApart))
	if err != nil || beyond == nil {
		return lost, err
	}
	if err := c.store.update(ctx, c.beyond, request{added: beyond}); err != nil {
		return nil, err
	}
	return lost, c.holdApart(beyond)
}

// holdsApart reports whether the tree of the call's named paths has all of one.
func (c *Checkpoint) holdsApart(p Path) bool {
	return slices.ContainsFunc(c.beyond.named, func(known Path) bool {
		return known.Extent == AllBelow && approvals.Within(known.Path, p.Path) && (known.Loses || !p.Loses)
	})
}

func (c *Checkpoint) holdApart(paths []Path) error {
	c.beyond.named = append(c.beyond.named, paths...)
	return c.store.writer.writeDurably(func(db *database) error { return c.startRunning(db, c.beyond.id, c.beyond.named) })
}

// Detach records the changes so far of a call that goes on in the background, and keeps recording until End is called.
func (c *Checkpoint) Detach() error {
	err := c.store.writer.write(func(db *database) error { return db.exec("UPDATE running SET background = true WHERE call = ?", c.id) })
	_, recordErr := c.recordSoFar()
	c.store.inBackground(func() {
		const minInterval = time.Second
		for interval, running := minInterval, true; running; {
			select {
			case <-c.store.ctx.Done():
				return
			case <-time.After(interval):
			}
			started := time.Now()
			running, _ = c.recordSoFar() // End tries again, and reports it.
			interval = max(minInterval, 20*time.Since(started))
		}
	})
	return errors.Join(err, recordErr)
}

func (c *Checkpoint) recordSoFar() (running bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return false, nil
	}
	earlier := c.activity
	c.activity = c.currentActivity()
	err = errors.Join(c.updateBeyond(), c.updateProjects(request{}))
	c.guard(err, earlier)
	return true, err
}

// End records the call's changes. If that fails, the next checkpoint of the project does. Later calls of End do nothing.
func (c *Checkpoint) End() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return nil
	}
	var thorough request
	if c.claims.unbounded {
		// A program can change files in ways that no watcher sees. Looking at them all is worth a delay that nobody would notice.
		thorough.within = time.Since(c.began) / 10
	}
	err := errors.Join(c.updateBeyond(), c.updateProjects(thorough))
	c.guard(err, "")
	if err == nil {
		err = c.holdCreatedDirectories()
	}
	if err == nil {
		err = c.store.writer.write(c.stopRunning)
		c.store.changed()
	}
	c.finish(err)
	return err
}

// stopRunning ends the call in all its trees, and forgets it if it has changed nothing.
func (c *Checkpoint) stopRunning(db *database) (err error) {
	for _, tree := range append(slices.Collect(maps.Values(c.survey.ids)), c.beyond.id) {
		if tree != 0 {
			err = errors.Join(err, db.stopRunning(c.id, tree))
		}
	}
	return errors.Join(err, db.exec("DELETE FROM calls WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM changes WHERE call = ?1)", c.id))
}

// The updates after a call go on although the call may have been cancelled, or the host may be shutting down.
func (c *Checkpoint) updateProjects(r request) (err error) {
	for _, t := range c.projects {
		failure := c.store.update(context.Background(), t, r)
		if _, tooLarge := errors.AsType[tooLargeError](failure); !tooLarge || !t.isHistory() { // A history that has grown has lost nothing.
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (c *Checkpoint) updateBeyond() error {
	if c.beyond.named == nil {
		return nil
	}
	return c.store.update(context.Background(), c.beyond, request{})
}

// holdCreatedDirectories takes in the ignored directories that the call named and has created, so that an undo can remove them.
func (c *Checkpoint) holdCreatedDirectories() error {
	const maxCreatedFiles, maxCreatedBytes = 10_000, 100 << 20
	created, err := c.store.changesWhere("call = ? AND (is_directory OR git_dir = '')", c.id)
	var paths []Path
	sc := c.store.newScan(context.Background(), newTree("", 0))
	sc.maxBytes = min(sc.maxBytes, maxCreatedBytes)
	for _, change := range created {
		t := treeHolding(c.projects, change.path)
		isNew := change.before.kind != directory && (change.after.omitted == ignored || change.after.omitted == history)
		if !isNew || t == nil || c.claims.on(t, change.path) == unclaimed {
			continue
		}
		p := Path{Path: change.path, Extent: AllBelow}
		if sc.visitNamed([]Path{p}, false) == nil && len(sc.candidates) <= maxCreatedFiles {
			paths = append(paths, p)
		}
	}
	if err != nil || paths == nil {
		return err
	}
	// An update with nothing to look at gives the tree its id.
	if err := c.store.update(context.Background(), c.beyond, request{added: []Path{}}); err != nil {
		return err
	}
	if err := c.holdApart(paths); err != nil {
		return err
	}
	return c.updateBeyond()
}

// finish leaves what could not be recorded to the next update. The caller holds c.mu.
func (c *Checkpoint) finish(err error) {
	c.ended = true
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	delete(c.store.open, c.id)
	if err != nil && !c.began.IsZero() {
		c.store.unrecorded[c.id] = true
	}
}

func (s *Store) checkpointOf(call record.ID) *Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[call]
}

// isInterrupted reports whether a call that is still listed as running has nobody left to record its end.
func (s *Store) isInterrupted(call record.ID) bool {
	s.mu.Lock()
	open, unrecorded := s.open[call] != nil, s.unrecorded[call]
	s.mu.Unlock()
	return !open && (unrecorded || !s.options.Alive(call))
}

// stopRunning ends a call in one tree.
func (db *database) stopRunning(call record.ID, tree int64) error {
	return errors.Join(
		db.exec("DELETE FROM running WHERE call = ? AND tree = ?", call, tree),
		db.exec("DELETE FROM files WHERE tree = (SELECT id FROM trees WHERE id = ? AND call != 0)", tree),
		db.exec("DELETE FROM trees WHERE id = ? AND call != 0", tree),
		db.countChanges(call),
	)
}

// settleInterrupted completes the records of the calls whose hosts have died.
func (s *Store) settleInterrupted() error {
	var trees []*tree
	var call, owner record.ID
	var root string
	var paths storedPaths
	err := s.reader.use(func(db *database) error {
		const query = "SELECT running.call, trees.call, root, iif(root = '', claims, x'') FROM running JOIN trees ON id = tree ORDER BY root"
		return db.each(query, nil, []any{&call, &owner, &root, &paths}, func() {
			switch {
			case !s.isInterrupted(call):
			case root != "":
				trees = append(trees, s.treeAt(root))
			default:
				t := newTree("", owner)
				t.named = paths
				trees = append(trees, t)
			}
		})
	})
	for _, t := range slices.Compact(trees) {
		err = errors.Join(err, s.update(s.ctx, t, request{}))
	}
	return err
}
