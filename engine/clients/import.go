package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// Import plans to add to the configuration the servers of the named file or,
// with none named, of every client's own files. A project's file is read only
// when it is named.
func Import(m Machine, named string) (*Plan, error) {
	h, err := m.host()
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
	after, err := h.saved.becoming(h.draft)
	if err != nil {
		return nil, err
	}
	edit := m.edit(h.saved, after, func(_ string, j *journal) { j.Imports = h.journal.Imports })
	if info, err := os.Stat(edit.Path); err == nil && m.System != "windows" && info.Mode().Perm()&0o077 != 0 && edit.addsSecret() {
		edit.private = true
		plan.remark("%s will hold a secret, so it becomes readable by you alone.", edit.Path)
	}
	plan.Edits = []Edit{edit}
	plan.Next = "The client still runs its own copies, ungated, until you run `mcpconsole install CLIENT`."
	if len(installable) > 0 {
		plan.Next = "Each client still runs its own copies, ungated, until you run: mcpconsole install " + strings.Join(installable, "; mcpconsole install ")
	}
	return plan, nil
}

func (h *host) importNamed(plan *Plan, path string) error {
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
	c.key = "" // the user knows that it has servers, so look under every key
	if entries := h.machine.entries(c, f.Node); len(entries) > 0 {
		h.importEntries(plan, entries)
	} else if t := h.machine.wholeFile(f.Node); t != nil && c.name == "" {
		h.importOne(plan, t)
		return t.err
	} else {
		return fmt.Errorf("%s lists no servers; they belong under mcpServers, servers, mcp_servers or [mcp.NAME]", path)
	}
	return nil
}

// importAll returns the clients that have servers.
func (h *host) importAll(plan *Plan) (found []string, err error) {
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

func (h *host) importEntries(plan *Plan, entries []entry) {
	for _, e := range entries {
		switch {
		case h.isConsole(e):
			plan.remark("%s is the console itself, and is not imported.", e)
		case e.disabled:
			plan.remark("%s is turned off, and is not imported.", e)
		case e.project != "" && !isDirectory(e.project):
			plan.remark("%s is not imported: its project no longer exists.", e)
		default:
			h.importOne(plan, h.machine.translate(e))
		}
	}
}

func (h *host) importOne(plan *Plan, t *translation) {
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
		t.notes = append(t.notes, "it is called "+name+" here")
	}
	if t.project != "" {
		t.notes = append(t.notes, "it belonged to one project, and will be offered to every client")
	}
	if fault := h.fault(name); fault != "" {
		t.notes = append(t.notes, "it cannot start yet: "+fault)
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

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
