package undo

// This file takes back what a call does to files that later run with nobody asked, such as git's hooks or an agent's settings.
// Taking back is an undo like any other, so the operator accepts the change by undoing that.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

// guardSession is the session under which taking back is recorded, so that undoing the operator's own undos accepts nothing.
const guardSession = "guard"

// A TakenBack tells of changes that a guarded call has made, and that were taken back.
type TakenBack struct {
	Call record.ChangeSet
	// Undo is what took them back. A step that is impossible has failed, so that its change still stands.
	Undo operator.UndoPlan
	// Err, if set, says why the call's changes could not be checked or taken back.
	Err error

	store   *Store
	changes []change
}

// Each visits the changes, with their diffs.
func (t TakenBack) Each(hunks Hunks, visit func(record.Change, operator.Diff)) {
	for _, c := range t.changes {
		diff, err := t.store.diffOf(c, hunks)
		if err != nil {
			diff.Notes = append(diff.Notes, err.Error())
		}
		visit(c.describe(t.Call.Project, t.store.options.Settings().Mask), diff)
	}
}

// hookPlaces returns the files and directories that git runs as a project's hooks, other than by their usual names.
func hookPlaces(project string) (places []string) {
	repo := findRepository(project)
	if repo.commonDir == "" {
		return nil
	}
	dirs := []string{filepath.Join(repo.commonDir, "hooks")}
	settings, _ := protect.GitSettings(readSmallFile(filepath.Join(repo.commonDir, "config")))
	for _, setting := range settings {
		value := strings.Trim(setting.Value, `"`)
		switch setting.Key {
		case "core.hookspath":
			dirs = append(dirs, protect.ResolveIn(repo.workTree, value))
		case "include.path", "includeif.path":
			places = append(places, protect.ResolveIn(repo.commonDir, value))
		}
	}
	for _, dir := range dirs {
		names, _ := namesIn(protect.Resolve(dir)) // Most projects have no hooks.
		for _, name := range names {
			places = append(places, protect.ResolveIn(dir, name))
		}
		if dir = protect.Resolve(dir); dir != repo.workTree {
			places = append(places, dir)
		}
	}
	return places
}

// guards reports whether a path is one that a guarded call must not change.
func (u *update) guards(path string, after entry) bool {
	if len(u.guardedCalls()) == 0 || after.kind == directory && after.omitted != unreadable {
		return false
	}
	if u.holdsUngated(path) {
		return true
	}
	// git takes any directory with these entries for a repository, whatever its name is.
	if dir := filepath.Dir(path); filepath.Base(path) == "config" && isGitDir(dir) {
		return true
	}
	return slices.ContainsFunc(u.guardedCalls(), func(call *runningCall) bool {
		return slices.ContainsFunc(call.claims.hookPlaces, func(place string) bool { return approvals.Within(place, path) })
	})
}

func (u *update) guardedCalls() (calls []*runningCall) {
	for _, call := range u.calls {
		if call.claims.guarded {
			calls = append(calls, call)
		}
	}
	return calls
}

// Freeze notes that the call's programs cannot change these directories, so that a change in one is somebody else's.
func (c *Checkpoint) Freeze(dirs []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil {
			c.frozen[dir] = info
		}
	}
}

// isFrozen reports a change that the call cannot have made. A directory that was replaced from outside is no longer read-only inside.
func (c *Checkpoint) isFrozen(path string) bool {
	for dir := range ancestors(path) {
		if was := c.frozen[dir]; was != nil {
			now, _ := os.Lstat(dir)
			return os.SameFile(was, now) && c.claims.on(treeHolding(c.projects, path), path) == unclaimed
		}
	}
	return false
}

// guard takes back what the call has done to guarded files so far. Failure is that of recording its changes. The caller holds c.mu.
func (c *Checkpoint) guard(failure error) {
	if c.tookBack == nil {
		return
	}
	if _, tooLarge := errors.AsType[tooLargeError](failure); tooLarge { // Filling the project must not hide a change.
		failure = c.updateProjects(request{onlyGuarded: true})
	}
	// Opening a directory again may bring more to light.
	for range 3 {
		taken := c.store.takeBack(c.id, c.isFrozen)
		taken.Err = errors.Join(taken.Err, failure)
		if len(taken.changes) == 0 && (taken.Err == nil || c.guardFailed) {
			return
		}
		c.guardFailed = taken.Err != nil
		c.tookBack(taken)
		if taken.Err != nil {
			return
		}
		failure = c.updateProjects(request{})
	}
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

func (s *Store) takeBack(call record.ID, exempt func(path string) bool) (taken TakenBack) {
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
	for _, c := range changes {
		if !exempt(c.path) && !s.isHarmless(taken.Call.Project, c) {
			taken.changes = append(taken.changes, c)
			p.add(c, taken.Call.Project)
		}
	}
	p.decideAll()
	taken.changes = slices.DeleteFunc(taken.changes, func(c change) bool { return p.byPath[c.path].action == "" })
	if len(taken.changes) > 0 {
		about := record.ChangeSet{Session: guardSession, Client: "mcpconsole", Summary: "taken back until you accept it: " + taken.Call.Summary}
		if taken.Undo, taken.Err = s.carryOut(context.Background(), p, about); taken.Err != nil {
			return taken
		}
	}
	taken.Err = s.writer.write(func(db *database) (err error) {
		for _, c := range changes {
			if st := p.byPath[c.path]; st != nil {
				err = errors.Join(err, db.settleGuarded(c, taken.Call.Project))
			} else {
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

// isHarmless reports a change to a guarded path that can make nothing run.
func (s *Store) isHarmless(project string, c change) bool {
	if c.after.kind == nothing {
		// Removing settings lifts what they forbid, but only the project's own are in force. Git and tests remove others all the time.
		top, _, _ := strings.Cut(relative(project, c.path), separator)
		inWorkTreeOfGit := strings.Contains(c.path, filepath.Join(dotGit, "worktrees")+separator)
		if c.before.kind == directory || !strings.HasPrefix(top, ".") || !approvals.Within(project, c.path) || inWorkTreeOfGit {
			return true
		}
	}
	var versions [2]strings.Builder
	for at, e := range []entry{c.before, c.after} {
		const maxSize = 1 << 20
		if e.kind != nothing && (e.kind != regular || e.omitted != held || e.size > maxSize || s.copyContent(&versions[at], e) != nil) {
			return false
		}
	}
	return protect.HarmlessChange(project, c.path, versions[0].String(), versions[1].String())
}
