package judge

// This file says which paths a line changes, so that a checkpoint can hold them first.

import (
	"slices"
	"strings"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/undo"
)

// destroys reports whether an access removes or empties a path, and keeps its content nowhere that outlasts the session.
func (a *analysis) destroys(access programs.Access) bool {
	to, _ := a.locate(access.To, programs.Create)
	moved := to != "" && !a.isTemporary(protect.ResolveIn(a.subject.dir, to))
	return access.Discards || access.Mode == programs.Remove && !moved
}

// willChange notes a path that a checkpoint must hold. One that is not fully known yet is noted once the line runs.
func (a *analysis) willChange(p undo.Path) {
	if a.isTemporary(p.Path) {
		return
	}
	a.verdict.ChangesFiles = true
	if !strings.Contains(displayText(p.Path), "…") || exists(p.Path) {
		a.verdict.Changes = append(a.verdict.Changes, p)
	}
}

// willChangeBy notes the path of a use that changes it. Overwrites is false if the old content stays.
func (a *analysis) willChangeBy(use Use, overwrites bool) {
	if !use.Mode.Changes() || strings.HasPrefix(use.Path, "/dev/") && !strings.HasPrefix(use.Path, "/dev/shm/") {
		return
	}
	p := undo.Path{Path: use.Path, Loses: use.Destroys}
	switch {
	case use.Mode == programs.Remove, use.Mode == programs.Alter && use.Tree:
		p.Extent = undo.AllBelow
	case use.Tree && protect.IsDir(use.Path):
		p.Extent = undo.SomeBelow
	case use.Tree:
		p.Extent = undo.AllBelow
		p.Loses = p.Loses || overwrites && exists(use.Path)
	case use.Mode != programs.Alter && !protect.IsDir(use.Path):
		p.Loses = p.Loses || overwrites
	}
	a.willChange(p)
}

// noteChanges notes the paths that a finished stage changes.
func (a *analysis) noteChanges(stage Stage) {
	touches := len(stage.Run.Args) > 0 && stage.Run.Args[0] == "touch"
	for _, use := range stage.Paths {
		a.willChangeBy(use, !use.Appends && (use.Redirected || !touches))
	}
}

// takeOverChanges notes what a command that another program runs would change, such as one in `sh -c`. It may be meant for another
// machine, so only paths that could be changed here count. Those that later run ungated do not, as in mayChangeArgument.
func (a *analysis) takeOverChanges(inner *analysis) {
	inner.noteChanges(inner.stage)
	for _, p := range inner.verdict.Changes {
		if _, ungated := a.Protected.RunsUngated(p.Path); !ungated && a.isPermitted(p.Path, true) {
			a.willChange(p)
		}
	}
}

// willChangeUnknown notes a change to a path of which nothing is known. If find supplies it, it lies in the tree that find searches.
func (a *analysis) willChangeUnknown(access programs.Access) {
	if !access.Mode.Changes() {
		return
	}
	a.verdict.ChangesFiles = true
	if a.subject.found != "" {
		a.willChange(undo.Path{Path: a.subject.found, Extent: undo.AllBelow, Loses: a.destroys(access)})
	}
}

// mayChangeArgument notes a path that is given to a program which the tables do not describe.
func (a *analysis) mayChangeArgument(c Command, path string) {
	if _, ungated := a.Protected.RunsUngated(path); ungated { // Nobody has allowed that change, so the path must not count as named.
		return
	}
	if programs.Deletes(c.Args) {
		a.willChange(undo.Path{Path: path, Extent: undo.AllBelow, Loses: true})
	} else if !protect.IsDir(path) {
		a.willChange(undo.Path{Path: path, Extent: undo.SomeBelow})
	}
}

// willChangeRepository notes what a git command changes.
func (a *analysis) willChangeRepository(c Command, repo Repository) {
	if !repo.Changes && repo.Loss == programs.NoLoss && repo.Subcommand != "worktree" {
		return
	}
	words := c.Args[min(repo.Position, len(c.Args)):]
	p := undo.Path{Path: repo.Root, Extent: undo.Tracked, Loses: repo.Loss != programs.NoLoss}
	switch untracked, ignored := programs.GitRemoves(repo.Subcommand, words); {
	case ignored:
		p.Extent = undo.UntrackedAndIgnored
		p.Loses = repo.Subcommand == "clean"
	case untracked:
		p.Extent = undo.Untracked
	case !programs.GitChangesWorkTree(repo.Subcommand, words):
		p.Extent = undo.GitState
	}
	a.willChange(p)
	if at := slices.Index(words, "remove"); at >= 0 && repo.Subcommand == "worktree" {
		for _, word := range words[at+1:] {
			if !strings.HasPrefix(word, "-") {
				a.willChange(undo.Path{Path: protect.ResolveIn(protect.ResolveIn(c.Dir, repo.Dir), word), Extent: undo.AllBelow, Loses: true})
			}
		}
	}
}

// beforeChange has the call's checkpoint hold what a step is about to change.
func (c *Checker) beforeChange(a *analysis) error {
	if c.Hold == nil || len(a.verdict.Changes) == 0 {
		return nil
	}
	if err := c.Hold(a.verdict.Changes); err != nil {
		return &Denial{Message: "Not permitted: " + err.Error()}
	}
	return nil
}
