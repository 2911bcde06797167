package clients

import (
	"fmt"
	"path/filepath"
	"slices"

	"mcpconsole/engine/config/document"
)

// consoleName is the name of the console's program, and of its entry in a client's file.
const consoleName = "mcpconsole"

// Install plans to point a client at the console, and to take out of its files
// the entries that the console hosts. It changes the named file or, with none
// named, the user's own.
func Install(m Machine, name, named string) (*Plan, error) {
	c, paths, err := m.locate(name, named)
	if err != nil {
		return nil, err
	}
	h, err := m.readHosting()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Next: fmt.Sprintf("Restart %s, and keep the console running. `uninstall`, with the same arguments, undoes this.", c.title)}
	for _, path := range paths {
		if err := h.install(plan, c, path); err != nil {
			return nil, err
		}
	}
	if named == "" {
		m.mentionProject(plan, c,
			"is a project's file, and its servers stay ungated until you import it and run: mcpconsole install "+c.name+" %s")
	}
	return plan, nil
}

func (h *hosting) install(plan *Plan, c client, path string) error {
	before, err := readFile(path)
	if err != nil {
		return err
	}
	var hosted []*document.Node
	var removed [][]string
	connected := false
	for _, e := range h.machine.entries(c, before.Node) {
		ours := slices.Equal(e.Keys(), c.consoleKeys())
		switch {
		case len(e.Keys()) == 2 && !turnedOff(e.Node) && slices.Equal(e.commandLine(), h.machine.Connect):
			connected = true
		case ours && !h.isConsole(e):
			return e.Errorf("another server is called %s; rename it, and run this again", consoleName)
		case ours, !h.isConsole(e) && !e.disabled && h.hosts(plan, e):
			hosted = append(hosted, e.Node)
			removed = append(removed, e.Keys())
		}
	}
	root, err := before.Remove(hosted...)
	if err != nil {
		return err
	}
	if !connected {
		if root, err = root.Add(c.consoleKeys(), c.consoleEntry(h.machine.Connect)...); err != nil {
			return err
		}
	}
	if excluded(root, consoleName) {
		plan.remark("%s will not start the console until mcp.allowed and mcp.excluded in %s permit %q.", c.title, path, consoleName)
	}
	if root == before.Node {
		plan.remark("%s already points at the console.", path)
		return nil
	}
	after, err := before.withContent(root)
	if err != nil {
		return err
	}
	plan.Edits = append(plan.Edits, h.machine.edit(before, after, func(backup string, j *journal) {
		if backup != "" {
			backup = filepath.Base(backup)
		}
		j.Installs[path] = slices.Concat(j.Installs[path], []installation{{backup, digest(after.stored), removed}})
	}))
	return nil
}

// hosts reports whether the console hosts an entry. If it does not, a remark in the plan says why.
func (h *hosting) hosts(plan *Plan, e entry) bool {
	t := h.machine.translate(e)
	name := h.find(t)
	switch {
	case t.err != nil:
		plan.remark("%s stays, ungated, because the console cannot host it: %v", e, t.err)
	case name == "":
		plan.remark("%s stays, ungated, because the console does not host it. Run `mcpconsole import`, and then this again.", e)
	case h.fault(name) != "":
		t.warn("the console cannot start it yet: %s", h.fault(name))
	}
	t.report(plan, t.warnings)
	return name != ""
}

func (c client) consoleKeys() []string { return []string{c.key, consoleName} }

func (c client) consoleEntry(connect []string) (fields []field) {
	if c.needsType {
		set(&fields, "type", "stdio")
	}
	set(&fields, "command", connect[0])
	set(&fields, "args", connect[1:])
	return fields
}

// Uninstall plans to undo Install. A file that has not changed since gets its
// old bytes back. Any other file keeps its later changes, and gets back the
// entries that Install removed.
func Uninstall(m Machine, name, named string) (*Plan, error) {
	c, paths, err := m.locate(name, named)
	if err != nil {
		return nil, err
	}
	past, err := readJournal(m.Home)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Next: fmt.Sprintf("Restart %s. Its servers no longer pass through the console.", c.title)}
	for _, path := range paths {
		before, err := readFile(path)
		if err != nil {
			return nil, err
		}
		after, err := m.undo(plan, c, before, past.Installs[path])
		if err != nil {
			return nil, err
		}
		if after.Node == before.Node {
			plan.remark("%s does not point at the console.", path)
			continue
		}
		plan.Edits = append(plan.Edits, m.edit(before, after, func(_ string, j *journal) { delete(j.Installs, path) }))
	}
	return plan, nil
}

func (m Machine) undo(plan *Plan, c client, f file, steps []installation) (file, error) {
	if len(steps) == 0 {
		root, err := m.withoutConsole(c, f.Node)
		if err != nil || root == f.Node {
			return f, err
		}
		plan.remark("There is no record here of installing into %s, so no server returns to it. "+
			"If you installed with --home, give that again.", f.File)
		return f.withContent(root)
	}
	for _, step := range slices.Backward(steps) {
		old, err := m.backup(step, f.File)
		if err != nil {
			return f, err
		}
		if digest(f.stored) == step.Digest {
			f = old
			continue
		}
		root, err := m.withoutConsole(c, f.Node)
		if err != nil {
			return f, err
		}
		var returning []document.Addition
		for _, keys := range step.Removed {
			if root.Get(keys...) != nil {
				plan.remark("%s has a newer %s, which stays. The old one is in %s.",
					f.File, keys[len(keys)-1], m.Home.Path("backups", step.Backup))
			} else if entry := old.Get(keys...); entry != nil {
				returning = append(returning, entry.AsAddition())
			}
		}
		root, err = root.AddAll(returning)
		if err == nil && root != f.Node {
			f, err = f.withContent(root)
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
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

func (m Machine) withoutConsole(c client, root *document.Node) (*document.Node, error) {
	if n := root.Get(c.consoleKeys()...); n != nil && (entry{Node: n}).isConsole(m.Connect[0], "") {
		return root.Remove(n)
	}
	return root, nil
}
