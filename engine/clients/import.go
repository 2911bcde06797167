package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/protect"
)

// Import plans to add to the configuration the servers of the named file or,
// with none named, of every client's own files. The servers of a project's
// file are imported only when it is named.
func Import(m Machine, named string) (*Plan, error) {
	h, err := m.readHosting()
	if err != nil {
		return nil, err
	}
	if h.saved.Format != document.TOML {
		return nil, fmt.Errorf("%s is JSON, and import writes TOML; leave out --config, or name a .toml file", h.saved.File)
	}
	plan := newPlan("")
	var installable []string
	if named != "" {
		err = h.importNamed(plan, named)
	} else {
		installable, err = h.importAll(plan)
	}
	if err == nil {
		err = h.finish()
	}
	if err != nil || h.draft == h.saved.Node {
		return plan, err
	}
	after, err := h.saved.withContent(h.draft)
	if err != nil {
		return nil, err
	}
	edit := m.edit(h.saved, after, h.secrets, func(_ string, j *journal) { j.Imports = h.journal.Imports })
	if mustBecomePrivate(m.System, edit.Path, edit.Diff) {
		edit.private = true
		plan.remark("%s will hold a secret, so it becomes readable by you alone.", edit.Path)
	}
	// A client must stop short of a new server before the console offers it.
	if err := h.hideFromInstalled(plan); err != nil {
		return nil, err
	}
	plan.Edits = append(plan.Edits, edit)
	plan.Next = "The client still runs its own copies, ungated, until you run `mcpconsole install CLIENT`."
	if len(installable) > 0 {
		plan.Next = "Each client still runs its own copies, ungated, until you run: mcpconsole install " +
			strings.Join(installable, "; mcpconsole install ")
	}
	return plan, nil
}

func (h *hosting) importNamed(plan *Plan, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := document.ReadBytes(path); err != nil {
		return err
	}
	c := h.machine.owner(path)
	h.namedProjects = []string{h.machine.project(c, path)}
	s, err := h.readSetup(c, true, path)
	if err != nil {
		return err
	}
	if entries := slices.DeleteFunc(s.entries, func(t *translation) bool { return t.File != path }); len(entries) > 0 {
		h.importEntries(plan, entries)
		return nil
	}
	t := h.machine.wholeFile(h.files[path].Node)
	if t == nil || c.name != "" {
		return fmt.Errorf("%s lists no servers; they belong under mcpServers, servers, mcp_servers or mcp", path)
	}
	h.importEntries(plan, []*translation{t})
	return t.err
}

// importAll imports every client's own files, and returns the names of the clients that have servers.
func (h *hosting) importAll(plan *Plan) (found []string, err error) {
	var searched []string
	var entries []*translation
	for _, name := range Names() {
		c, paths, err := h.machine.locate(name, "")
		if err != nil {
			return nil, err
		}
		searched = append(searched, paths...)
		h.machine.mentionProject(plan, c, "is a project's file, so it is imported only when named: mcpconsole import %s")
		if !slices.ContainsFunc(paths, exists) {
			continue
		}
		s, err := h.readSetup(c, false)
		if err != nil {
			plan.remark("Skipped %s: %v", c.title, err)
			continue
		}
		own := slices.DeleteFunc(s.entries, func(t *translation) bool { return h.isConsole(t.entry) })
		if len(own) > 0 {
			found = append(found, name)
		}
		entries = append(entries, own...)
	}
	h.importEntries(plan, entries)
	if len(found) == 0 {
		plan.remark("Found no servers to import in: %s", homedir.AbbreviateAll(strings.Join(searched, ", "), h.machine.UserHome))
	}
	return found, nil
}

// mentionProject remarks on the client's files in the working directory.
func (m Machine) mentionProject(plan *Plan, c client, format string) {
	for _, name := range c.projectFiles {
		if path := filepath.Join(m.Directory, name); m.Directory != "" && m.project(c, path) != "" && exists(path) {
			plan.remark("%s "+format, path, name)
		}
	}
}

// importEntries adds each server once, however many of the entries run it.
func (h *hosting) importEntries(plan *Plan, entries []*translation) {
	var targets []string
	groups := map[string][]*translation{}
	for _, t := range entries {
		if !h.needsServer(plan, t) {
			continue
		}
		key := target(t.wanted)
		if groups[key] == nil {
			targets = append(targets, key)
		}
		groups[key] = append(groups[key], t)
	}
	for _, key := range targets {
		err := h.importGroup(plan, groups[key])
		for _, t := range groups[key] {
			t.fail(err)
			if err != nil {
				plan.remark("%s is not imported: %v", t, err)
			}
		}
	}
}

// needsServer reports whether a table has to be added for an entry. It deals with any other entry, and says what became of it.
func (h *hosting) needsServer(plan *Plan, t *translation) bool {
	h.match(t)
	switch {
	case h.isConsole(t.entry):
		plan.remark("%s is the console itself, and is not imported.", t)
	case t.project != "" && !protect.IsDir(t.project):
		plan.remark("%s is not imported: its project no longer exists.", t)
	case h.isOff(t):
		plan.remark("%s is turned off, and is not imported.", t)
	case cmp.Or(t.err, h.obstacle(t)) != nil:
		plan.remark("%s is not imported: %v", t, cmp.Or(t.err, h.obstacle(t)))
	case h.isHosted(t):
		plan.remark("%s is already hosted, as %s.", t, t.copies[0].Name)
		h.reportShortfall(plan, t)
	case t.table != shellTables:
		return true
	default:
		t.fail(h.addSettings(t))
		if t.err != nil {
			plan.remark("%s is not imported: %v", t, t.err)
			break
		}
		t.report(plan, slices.Concat(t.notes, t.warnings))
	}
	return false
}

// isHosted reports whether one of an entry's copies is meant for it. A copy for other projects alone is not.
func (h *hosting) isHosted(t *translation) bool {
	return slices.ContainsFunc(t.copies, func(hosted config.Server) bool {
		if t.scope == "" {
			return len(hosted.Scope.Projects) == 0 || h.journal.Imports[t.digest()] == hosted.Name && t.wanted.URL == ""
		}
		return isOffered(hosted, h.places[t.scope])
	})
}

// reportShortfall says why an entry will stay in its client though the console hosts it, if it will.
func (h *hosting) reportShortfall(plan *Plan, t *translation) {
	if err := h.shortfall(t, nil); err != nil {
		plan.remark("%s will stay in the client, because %v.", t, err)
	}
	t.report(plan, t.warnings)
}

func (t *translation) report(plan *Plan, notes []string) {
	for _, note := range notes {
		plan.remark("%s: %s.", t, note)
	}
}
