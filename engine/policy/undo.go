package policy

// This file says what a checkpoint must hold for an action, and what the action needs where none can hold it.

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

// MayChangeFiles reports whether a judged action needs a checkpoint.
func (p *Policy) MayChangeFiles(action Action, plan Plan) bool {
	if plan.Complete || plan.Verdict != record.VerdictWrite {
		return plan.ChangesFiles && plan.Verdict != record.VerdictRefused
	}
	address, err := url.Parse(p.For(action.Server).URL)
	if err != nil || address.Host == "" {
		return true
	}
	host, _, _ := net.SplitHostPort(config.CanonicalHostPort(net.JoinHostPort(address.Hostname(), "80")))
	return host == config.Localhost
}

// ReachOf says what such an action may change.
func (p *Policy) ReachOf(place project.Place, action Action, plan Plan) undo.Reach {
	reach := undo.Reach{Paths: plan.Changes, Unbounded: !plan.Complete || plan.Verdict == record.VerdictUnlisted}
	if place.Root != "" {
		reach.Projects = []string{place.Root}
	}
	if !plan.Complete {
		reach.Paths = p.toolChanges(place, action)
	}
	// What git or an unlisted program changes in another repository is known only from a copy of all of it.
	var others []string
	for _, named := range reach.Paths {
		if named.Extent >= undo.GitState {
			others = append(others, named.Path)
		}
	}
	if plan.Complete && reach.Unbounded {
		reach.History = true
		others = append(others, plan.Dir)
		for _, need := range plan.Needs {
			if need.Kind == approvals.Program {
				others = append(others, need.Dir)
			}
		}
	}
	for _, dir := range others {
		if slices.ContainsFunc(reach.Projects, func(known string) bool { return approvals.Within(known, dir) }) {
			continue
		}
		if root := project.Around(dir, p.Source.UserHome).Root; project.HasGit(root) {
			reach.Projects = append(reach.Projects, root)
		}
	}
	return reach
}

// toolChanges are the paths in a tool's arguments. Only its name says what it does to them.
func (p *Policy) toolChanges(place project.Place, action Action) (changes []undo.Path) {
	paths, _ := p.Protected.PathsIn(p.protectedCall(p.For(action.Server), place, action))
	for _, path := range slices.Clone(paths) {
		paths = append(paths, protect.Matching(path)...)
	}
	for _, path := range paths {
		named := undo.Path{Path: path, Loses: nameHas(action, "write", "set-content", "out-file")}
		switch {
		case isNamedForDeleting(action):
			named = undo.Path{Path: path, Extent: undo.AllBelow, Loses: true}
		case nameHas(action, "move", "rename"):
			named.Extent = undo.AllBelow
		case nameHas(action, "copy", "extract", "expand", "unzip"):
			named.Extent = undo.SomeBelow
		}
		changes = append(changes, named)
	}
	return changes
}

func nameHas(action Action, words ...string) bool {
	name := strings.ToLower(action.Tool.Name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// isNamedForDeleting reports whether the name of a hosted tool or a cmdlet says that it deletes.
func isNamedForDeleting(action Action) bool {
	return !action.Effect.Complete && nameHas(action, "delete", "remove", "rmdir", "unlink", "trash", "erase", "purge", "clear")
}

// withUndoNeeds makes sure that no grant lets through a deletion which could not be undone, and that a person has been told if
// nothing could be. An action that the configuration itself allows gets no further need.
func (p *Policy) withUndoNeeds(action Action, effect Effect) []approvals.Need {
	why := ""
	switch {
	case !p.Undo.Enabled:
		why = undo.ErrDisabled.Error()
	case action.NoCheckpoint != nil:
		why = "no checkpoint can be taken"
	case len(action.Lost) > 0:
		why = "the checkpoint cannot hold " + action.Lost[0].Path + ", " + action.Lost[0].Why
	}
	if why == "" || !p.MayChangeFiles(action, Plan{Effect: effect}) || approvals.Uncovered(effect.Needs, p.autoApproved()) == nil {
		return effect.Needs
	}
	needs := slices.Clone(effect.Needs)
	marked := false
	for at, need := range needs {
		if need.Kind == approvals.Category && need.Subject == approvals.Delete {
			marked = true
			if !need.Irreversible {
				needs[at].Irreversible = true
				needs[at].Why += ", and " + why
			}
		}
	}
	namesFiles := slices.ContainsFunc(needs, func(need approvals.Need) bool { return need.Dir != approvals.NoPaths })
	if !marked && (len(action.Lost) > 0 || isNamedForDeleting(action) && namesFiles) {
		needs = append(needs, approvals.Need{Kind: approvals.Category, Subject: approvals.Delete, Irreversible: true, Why: why})
	}
	if p.Undo.Enabled && action.NoCheckpoint != nil {
		needs = append(needs, approvals.Need{Kind: approvals.Category, Subject: approvals.NoUndo, Why: action.NoCheckpoint.Error()})
	}
	return needs
}
