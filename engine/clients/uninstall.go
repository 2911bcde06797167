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
	// opencode prefers a file that may have been made since, so the journal knows better than the client's list of files.
	for _, path := range slices.Sorted(maps.Keys(past.Installs)) {
		if named == "" && c.key == opencodeKey && slices.Contains(m.opencodeLayers(), path) && !slices.Contains(owners, path) {
			owners = append(owners, path)
		}
	}
	// split returns the changes to a file that are to be undone, and the others.
	split := func(path string) (owned, others []installation) {
		for _, step := range past.Installs[path] {
			if slices.Contains(owners, cmp.Or(step.Owner, path)) {
				owned = append(owned, step)
			} else {
				others = append(others, step)
			}
		}
		return owned, others
	}
	paths := slices.Clone(owners)
	for _, path := range slices.Sorted(maps.Keys(past.Installs)) {
		if owned, _ := split(path); len(owned) > 0 && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	plan := newPlan(fmt.Sprintf("Restart %s. Its servers no longer pass through the console.", c.title))
	for _, path := range paths {
		before, err := readFile(path)
		if err != nil {
			return nil, err
		}
		owned, others := split(path)
		after, err := m.undo(plan, c, before, owned)
		if err != nil {
			return nil, err
		}
		if after.Node != before.Node {
			plan.Edits = append(plan.Edits, m.edit(before, after, nil, func(_ string, j *journal) {
				j.Installs[path] = others
				if len(others) == 0 {
					delete(j.Installs, path)
				}
			}))
		} else if path == paths[0] {
			plan.remark("%s does not point at the console.", path)
		}
	}
	return plan, nil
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
