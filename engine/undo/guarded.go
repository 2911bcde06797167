package undo

// This file says which paths a guarded call must leave alone, and which changes to them can do no harm.
// Only those paths are guarded: a hook that the user already has may still run a script of the project that the call has changed.

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
)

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
	if c.before.kind == nothing && s.isCopyOfOwn(project, c) {
		return true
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

// isCopyOfOwn reports a new file in a further work tree, such as trees/x/.husky/pre-commit, that is the same as the project's own.
func (s *Store) isCopyOfOwn(project string, c change) bool {
	workTree := findRepository(filepath.Dir(c.path)).workTree
	if c.gitDir != "" || c.after.kind != regular || c.after.omitted != held || workTree == "" || workTree == project {
		return false
	}
	ownPath := filepath.Join(project, relative(workTree, c.path))
	reader := fileReader{Settings: s.options.Settings()}
	own, err := reader.read(ownPath)
	pending, pendingErr := s.changesWhere("guarded AND path = ?", ownPath) // The call may have written both.
	return errors.Join(err, pendingErr) == nil && pending == nil && own.omitted == held && own.sameContent(c.after)
}
