package undo

// This file takes back what a call does to files that later run with nobody asked, such as git's hooks or an agent's settings.
// Taking back is an undo like any other, so the operator accepts the change by undoing that.

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A TakenBack tells of changes that a guarded call has made, and that were taken back.
type TakenBack struct {
	Call record.ChangeSet
	// Undo is what took them back. A step that is impossible has failed, so that its change still stands.
	Undo operator.UndoPlan
	// Tracked is true if git tracks one of the files, so that a commit would now include taking it back.
	Tracked bool
	// Persistent is true if the call makes such changes again as fast as they are taken back.
	Persistent bool
	// Err, if set, says why the call's changes could not be checked or taken back.
	Err error

	store   *Store
	changes []change
}

// Each visits the changes, with their diffs.
func (t TakenBack) Each(hunks Hunks, visit func(record.Change, operator.Diff)) {
	for _, c := range t.changes {
		diff, err := t.store.diffOf(c, hunks, false) // Nobody can accept code that they may not read, even if it is in a file of secrets.
		if err != nil {
			diff.Notes = append(diff.Notes, err.Error())
		}
		visit(c.describe(t.Call.Project, t.store.options.Settings().Mask), diff)
	}
}

// Programs are those that a call has started. What they cannot have done is somebody else's change, and is not taken back.
type Programs interface {
	// Frozen lists the directories that they cannot change.
	Frozen() []string
	// Activity is the same at two moments if none of them has run in between. It is empty if that is unknown.
	Activity() string
}

// guardState is what a checkpoint remembers between two looks at a guarded call's changes.
type guardState struct {
	programs Programs
	frozen   map[string]fs.FileInfo
	// activity is that of the programs just before the last look. It is empty if that look left a change standing.
	activity string
	// repeats counts the looks in a row that took something back.
	repeats int
	// failed keeps a failure from being reported again and again.
	failed bool
}

// Watch tells the checkpoint of the call's programs.
func (c *Checkpoint) Watch(programs Programs) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.programs = programs
	c.frozen = map[string]fs.FileInfo{}
	for _, dir := range programs.Frozen() {
		if info, err := os.Lstat(dir); err == nil {
			c.frozen[dir] = info
		}
	}
}

func (c *Checkpoint) currentActivity() string {
	if c.programs == nil || c.tookBack == nil {
		return ""
	}
	return c.programs.Activity()
}

// isFrozen reports a path that the programs cannot change. A directory that was replaced from outside is no longer read-only inside.
func (c *Checkpoint) isFrozen(path string) bool {
	for dir := range ancestors(path) {
		if was := c.frozen[dir]; was != nil {
			now, _ := os.Lstat(dir)
			return os.SameFile(was, now)
		}
	}
	return false
}

// guard takes back what the call has done to guarded files so far. Failure is that of recording its changes, and earlier is the
// activity of its programs before the previous look. The caller holds c.mu.
func (c *Checkpoint) guard(failure error, earlier string) {
	const maxRounds, maxRepeats = 3, 4
	if c.tookBack == nil {
		return
	}
	if _, tooLarge := errors.AsType[tooLargeError](failure); tooLarge { // Filling the project must not hide a change.
		failure = c.updateProjects(request{onlyGuarded: true})
	}
	isOthers := func(path string) bool {
		t := treeHolding(c.projects, path)
		return t != nil && c.claims.on(t, path) == unclaimed && (c.isFrozen(path) || earlier != "" && earlier == c.currentActivity())
	}
	// Opening a directory again may bring more to light.
	for round := range maxRounds {
		taken := c.store.takeBack(c.id, isOthers)
		taken.Err = errors.Join(taken.Err, failure)
		if len(taken.changes) == 0 && taken.Err == nil {
			if round == 0 {
				c.repeats = 0
			}
			return
		}
		if len(taken.changes) > 0 || !c.failed {
			c.repeats++
			taken.Persistent = c.repeats >= maxRepeats
			c.tookBack(taken)
		}
		c.failed = taken.Err != nil
		if c.failed {
			break
		}
		failure = c.updateProjects(request{})
	}
	c.activity = ""
}

// guardInterrupted does the same for the calls whose hosts died first.
func (s *Store) guardInterrupted() error {
	var calls []record.ID
	var id record.ID
	err := s.reader.use(func(db *database) error {
		return db.each("SELECT DISTINCT call FROM changes WHERE guarded", nil, []any{&id}, func() { calls = append(calls, id) })
	})
	for _, call := range calls {
		if !s.isInterrupted(call) {
			continue
		}
		if taken := s.takeBack(call, func(string) bool { return false }); len(taken.changes) > 0 && s.options.TookBack != nil {
			s.options.TookBack(taken)
		}
	}
	return err
}

func (s *Store) takeBack(call record.ID, isOthers func(path string) bool) (taken TakenBack) {
	const condition = "call = ? AND guarded ORDER BY path"
	changes, err := s.changesWhere(condition, call)
	if changes == nil {
		return TakenBack{Err: err}
	}
	unlock, err := s.lockUndoing()
	if err != nil {
		return TakenBack{Err: err}
	}
	defer unlock()
	p := s.newPlan(true)
	p.discards = true
	err = s.reader.use(func(db *database) (err error) {
		p.calls, err = db.changeSets(record.Filter{}, call, call, 0)
		return err
	})
	if err != nil || p.calls == nil {
		return TakenBack{Err: err}
	}
	taken = TakenBack{Call: p.calls[0], store: s}
	others := map[int64]bool{}
	for _, c := range changes {
		others[c.id] = isOthers(c.path)
		if !others[c.id] && !s.isHarmless(taken.Call.Project, c) {
			taken.changes = append(taken.changes, c)
			p.add(c, taken.Call.Project)
		}
	}
	p.decideAll()
	taken.changes = slices.DeleteFunc(taken.changes, func(c change) bool { return p.byPath[c.path].action == "" })
	rules := newIgnoreRules(taken.Call.Project)
	taken.Tracked = slices.ContainsFunc(taken.changes, func(c change) bool { return rules.trackedAround(c.path).from(c.path).path == c.path })
	if len(taken.changes) > 0 {
		summary := "taken back until you accept it: " + taken.Call.Summary
		about := record.ChangeSet{Session: record.GuardSession, Client: "mcpconsole", Summary: summary}
		if taken.Undo, taken.Err = s.carryOut(context.Background(), p, about); taken.Err != nil {
			return taken
		}
	}
	taken.Err = s.writer.write(func(db *database) (err error) {
		for _, c := range changes {
			switch {
			case p.byPath[c.path] != nil:
				err = errors.Join(err, db.settleGuarded(c, taken.Call.Project))
			case others[c.id]:
				err = errors.Join(err, db.exec("DELETE FROM changes WHERE id = ? AND after = ?", c.id, c.after), db.countChanges(call))
			default:
				err = errors.Join(err, db.exec("UPDATE changes SET guarded = false WHERE id = ? AND after = ?", c.id, c.after))
			}
		}
		return err
	})
	return taken
}

// settleGuarded forgets a change that has been taken back, since the undo's own record shows it from now on. If a program has made it
// again at once, it becomes a change of every guarded call that still runs, so that the last of them takes it back for good.
func (db *database) settleGuarded(c change, project string) error {
	c.after = entry{}
	const stored = "SELECT entry FROM files WHERE tree IN (SELECT id FROM trees WHERE call = 0) AND dir = ? AND name = ?"
	err := db.row(stored, []any{filepath.Dir(c.path), filepath.Base(c.path)}, &c.after)
	var calls []record.ID
	var id record.ID
	const concerned = "SELECT ?1 UNION SELECT call FROM running JOIN calls ON id = call WHERE guarded AND project = ?2"
	err = errors.Join(err, db.each(concerned, []any{c.call, project}, []any{&id}, func() { calls = append(calls, id) }))
	c.guarded = true
	for _, c.call = range calls {
		err = errors.Join(err, db.exec("DELETE FROM changes WHERE call = ? AND git_dir = ? AND path = ?", c.call, c.gitDir, c.path),
			db.addChange(c), db.countChanges(c.call))
	}
	return err
}
