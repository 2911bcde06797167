package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/protect"
)

// Import plans to add to the configuration the servers of the named file or,
// with none named, of every client's own files. A project's file is read only
// when it is named.
func Import(m Machine, named string) (*Plan, error) {
	h, err := m.readHosting()
	if err != nil {
		return nil, err
	}
	if h.saved.Format != document.TOML {
		return nil, fmt.Errorf("%s is JSON, and import writes TOML; leave out --config, or name a .toml file", h.saved.File)
	}
	plan := &Plan{}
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
	edit := m.edit(h.saved, after, func(_ string, j *journal) { j.Imports = h.journal.Imports })
	if m.System != "windows" && isOpenToOthers(edit.Path) && edit.addsSecret() {
		edit.private = true
		plan.remark("%s will hold a secret, so it becomes readable by you alone.", edit.Path)
	}
	plan.Edits = []Edit{edit}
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
	stored, err := document.ReadBytes(path)
	if err != nil {
		return err
	}
	f, err := parseFile(path, stored)
	if err != nil {
		return err
	}
	c := h.machine.owner(path)
	c.key = "" // The user says that the file has servers, so look under every client's key.
	if entries := h.machine.entries(c, f.Node); len(entries) > 0 {
		h.importEntries(plan, entries)
		return nil
	}
	t := h.machine.wholeFile(f.Node)
	if t == nil || c.name != "" {
		return fmt.Errorf("%s lists no servers; they belong under mcpServers, servers, mcp_servers or [mcp.NAME]", path)
	}
	h.importOne(plan, t)
	return t.err
}

// importAll imports every client's own files, and returns the names of the clients that have servers.
func (h *hosting) importAll(plan *Plan) (found []string, err error) {
	var searched []string
	for _, name := range Names() {
		c, paths, err := h.machine.locate(name, "")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			f, err := readFile(path)
			if err != nil {
				plan.remark("Skipped %s: %v", c.title, err)
				continue
			}
			entries := slices.DeleteFunc(h.machine.entries(c, f.Node), h.isConsole)
			if len(entries) > 0 && !slices.Contains(found, name) {
				found = append(found, name)
			}
			h.importEntries(plan, entries)
		}
		searched = append(searched, paths...)
		h.machine.mentionProject(plan, c, "is a project's file, so it is imported only when named: mcpconsole import %s")
	}
	if len(found) == 0 {
		plan.remark("Found no servers to import in: %s", strings.Join(searched, ", "))
	}
	return found, nil
}

// mentionProject remarks on the client's file in the working directory, without reading it.
func (m Machine) mentionProject(plan *Plan, c client, format string) {
	if path := filepath.Join(m.Directory, c.projectFile); m.Directory != "" && m.project(c, path) != "" && exists(path) {
		plan.remark("%s "+format, path, c.projectFile)
	}
}

func (h *hosting) importEntries(plan *Plan, entries []entry) {
	for _, e := range entries {
		switch {
		case h.isConsole(e):
			plan.remark("%s is the console itself, and is not imported.", e)
		case e.disabled:
			plan.remark("%s is turned off, and is not imported.", e)
		case e.project != "" && !protect.IsDir(e.project):
			plan.remark("%s is not imported: its project no longer exists.", e)
		default:
			h.importOne(plan, h.machine.translate(e))
		}
	}
}

func (h *hosting) importOne(plan *Plan, t *translation) {
	name := h.find(t)
	if name != "" {
		plan.remark("%s is already hosted, as %s.", t, name)
		t.report(plan, t.warnings)
		return
	}
	if t.err == nil {
		name, t.err = h.add(t)
	}
	if t.err != nil {
		plan.remark("%s is not imported: %v", t, t.err)
		return
	}
	if name != t.Name && name != config.ShellServer {
		t.note("it is called %s here", name)
	}
	if t.project != "" {
		t.note("it belonged to one project, and will be offered to every client")
	}
	if fault := h.fault(name); fault != "" {
		t.note("it cannot start yet: %s", fault)
	}
	t.report(plan, slices.Concat(t.notes, t.warnings))
}

func (t *translation) report(plan *Plan, notes []string) {
	for i, note := range notes {
		if !slices.Contains(notes[:i], note) {
			plan.remark("%s: %s.", t, note)
		}
	}
}

func isOpenToOthers(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Perm()&0o077 != 0
}
