package clients

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"mcpconsole/engine/config/document"
)

// Uninstall plans to undo Install, in every file that it changed. A file that has not changed since gets its
// old bytes back. Any other file keeps its later changes, loses what Install added, and gets back what it removed.
func Uninstall(m Machine, name, named string) (*Plan, error) {
	c, owners, err := m.locate(name, named)
	if err != nil {
		return nil, err
	}
	past, err := readJournal(m.Home)
	if err != nil {
		return nil, err
	}
	// opencode prefers a file that may have been made since, so the entry can be in any of its files.
	if named == "" && c.key == opencodeKey {
		owners = append(owners, m.opencodeLayers()...)
	}
	plan := newPlan(fmt.Sprintf("Restart %s. Its servers no longer pass through the console.", c.title))
	// The files that hold servers come first, so that a failure does not leave the client without them.
	var done, hookFiles []string
	if named == "" {
		hookFiles = m.hookFiles(c)
		if c.hooks != nil && c.hooks.ownDirectory != nil {
			plan.obsolete = c.hooks.ownDirectory(m)
		}
	}
	for _, path := range slices.Concat(owners, hookFiles, slices.Sorted(maps.Keys(past.Installs))) {
		undone, kept := splitSteps(past.Installs[path], path, owners)
		if slices.Contains(done, path) || len(undone) == 0 && !slices.Contains(owners, path) && !slices.Contains(hookFiles, path) {
			continue
		}
		done = append(done, path)
		before, err := readFile(path)
		if err != nil {
			return nil, err
		}
		after, err := m.undo(plan, c, before, undone)
		if err == nil && slices.Contains(hookFiles, path) {
			after, err = m.withoutHooks(c, after)
		}
		if err != nil {
			return nil, err
		}
		if after.Node != before.Node {
			plan.Edits = append(plan.Edits, m.edit(before, after, nil, func(_ string, j *journal) { j.setInstalls(path, kept) }))
		}
	}
	if len(plan.Edits) == 0 {
		plan.remark("%s does not point at the console.", owners[0])
	}
	return plan, nil
}

// splitSteps divides the changes to a file into those that uninstalling the owners undoes, and the others.
// A file that has an entry of the console itself keeps every change until that entry goes, since the entry may rely on them.
func splitSteps(steps []installation, path string, owners []string) (undone, kept []installation) {
	owner := func(step installation) string { return cmp.Or(step.Owner, path) }
	if slices.Contains(owners, path) {
		return steps, nil
	}
	if slices.ContainsFunc(steps, func(step installation) bool { return owner(step) == path }) {
		return nil, steps
	}
	for _, step := range steps {
		if slices.Contains(owners, owner(step)) {
			undone = append(undone, step)
		} else {
			kept = append(kept, step)
		}
	}
	return undone, kept
}

func (m Machine) undo(plan *Plan, c client, f file, steps []installation) (file, error) {
	if len(steps) == 0 {
		root, err := m.withoutAdditions(f.Node, f.Node, []addition{{Keys: []string{c.key, consoleName}}})
		if err != nil || root == f.Node {
			return f, err
		}
		plan.remark("There is no record here of installing into %s, so no server returns to it. "+
			"If you installed with --home, give that again.", f.File)
		return f.withContent(root)
	}
	for _, step := range slices.Backward(steps) {
		if step.Owner == "" {
			step.Added = []addition{{Keys: []string{c.key, consoleName}}}
		}
		var err error
		if f, err = m.undoStep(plan, f, step); err != nil {
			return f, err
		}
	}
	return f, nil
}

func (m Machine) undoStep(plan *Plan, f file, step installation) (file, error) {
	old, err := m.backup(step, f.File)
	if err != nil || digest(f.stored) == step.Digest {
		return old, err
	}
	root, err := m.withoutAdditions(f.Node, old.Node, step.Added)
	if err != nil {
		return f, err
	}
	var returning []document.Addition
	for _, keys := range step.Removed {
		if root.Get(keys...) != nil {
			plan.remark("%s has a newer %s, which stays. The old one is in %s.", f.File, keys[len(keys)-1], m.Home.Path("backups", step.Backup))
		} else if entry := old.Get(keys...); entry != nil {
			returning = append(returning, entry.AsAddition())
		}
	}
	if root, err = root.AddAll(returning); err != nil || root == f.Node {
		return f, err
	}
	return f.withContent(root)
}

func (m Machine) backup(step installation, path string) (file, error) {
	if step.Backup == "" {
		return parseFile(path, nil)
	}
	stored, err := document.ReadBytes(m.Home.Path("backups", step.Backup))
	if err != nil {
		return file{}, fmt.Errorf("the backup is needed to restore the servers: %w", err)
	}
	return parseFile(path, stored)
}

// withoutAdditions takes additions out of root. It spares a server that has taken the place of the console's entry.
func (m Machine) withoutAdditions(root, old *document.Node, additions []addition) (_ *document.Node, err error) {
	for _, added := range slices.Backward(additions) {
		if e := (entry{Node: added.in(root)}); added.Item == "" && e.hasTarget() && !e.isConsole(m.Connect[0], "") {
			continue
		}
		if root, err = added.takenOut(root, old); err != nil {
			return nil, err
		}
	}
	return root, nil
}
