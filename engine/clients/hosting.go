package clients

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// hosting is the console's configuration, together with what an import has added to it so far.
type hosting struct {
	machine Machine
	saved   file           // the configuration file as it is on disk
	draft   *document.Node // the same file with the import's edits
	config  *config.Config // what draft loads to
	journal journal
	// added holds the new servers. finish puts them all in draft at once, because every edit parses the file again.
	added []document.Addition
	// servers holds those of config and of added.
	servers serverIndex
	// digests lists, for each server's name, the keys of journal.Imports that led to it before this import.
	digests map[string][]string
}

func (m Machine) readHosting() (*hosting, error) {
	path, err := m.configFile()
	if err != nil {
		return nil, err
	}
	h := &hosting{machine: m, servers: newServerIndex(), digests: map[string][]string{}}
	if h.saved, err = readFile(path); err != nil {
		return nil, err
	}
	if h.journal, err = readJournal(m.Home); err != nil {
		return nil, err
	}
	h.journal = h.journal.clone()
	for digest, name := range h.journal.Imports {
		h.digests[name] = append(h.digests[name], digest)
	}
	if err := h.setDraft(h.saved.Node); err != nil {
		return nil, err
	}
	for _, server := range h.config.Servers {
		h.servers.add(server)
	}
	return h, nil
}

// setDraft makes draft the configuration, if it loads.
func (h *hosting) setDraft(draft *document.Node) error {
	loaded, err := config.LoadDraft(h.machine.Source, draft)
	if err == nil {
		h.draft = draft
		h.config = loaded
	}
	return err
}

func (h *hosting) isConsole(e entry) bool {
	return e.isConsole(h.machine.Connect[0], h.config.HTTP.Listen)
}

// loadAlone returns the server that t describes, by loading a configuration that holds nothing else.
func (h *hosting) loadAlone(t *translation, name string) (config.Server, error) {
	empty := &document.Node{Source: &document.Source{File: h.saved.File, Format: document.TOML}, Kind: document.Table}
	draft, err := empty.Add([]string{string(t.table), name}, t.fields...)
	if err != nil {
		return config.Server{}, errors.New("it gives a variable or a header twice")
	}
	loaded, err := config.LoadDraft(h.machine.Source, draft)
	if err != nil {
		return config.Server{}, errors.New(h.withoutPlace(err.Error()))
	}
	server, _ := loaded.Server(name)
	return server, nil
}

// withoutPlace drops the file and line from a message, because they refer to a draft that the user cannot open.
func (h *hosting) withoutPlace(fault string) string {
	if rest, ok := strings.CutPrefix(fault, h.saved.File+", line "); ok {
		_, fault, _ = strings.Cut(rest, ": ")
	}
	return fault
}

// find returns the name under which the console hosts what t describes, or "" if it does not.
func (h *hosting) find(t *translation) string {
	if t.err != nil {
		return ""
	}
	imported := h.journal.Imports[t.digest()]
	if t.table == shellTables {
		draft, err := h.addShell(t)
		nothingToAdd := err == nil && draft == h.draft
		hasShellSettings := cmp.Or(h.draft.Get("security"), h.draft.Get("commands")) != nil
		if nothingToAdd || imported != "" && hasShellSettings {
			return config.ShellServer
		}
		return ""
	}
	wanted, err := h.loadAlone(t, config.SafeName(t.Name))
	if err != nil {
		t.fail(err)
		return ""
	}
	server, ok := h.servers.byName[imported]
	if !ok {
		server = h.servers.sameTarget(wanted)
	}
	if server.Name == "" {
		return ""
	}
	for _, tool := range slices.Sorted(maps.Keys(wanted.Tools)) {
		if server.Tools[tool] != config.Deny {
			t.warn(`the client hid the tool %s, and %s offers it; add tools = { %s = "deny" }`, tool, server.Name, document.TOMLKey(tool))
		}
	}
	if wanted.Approval == config.AskAlways && server.Approval != config.AskAlways {
		t.warn("the client offered only some of its tools, and %s offers all; deny the others in its tools", server.Name)
	}
	return server.Name
}

// add imports what t describes, and returns the name that it is hosted under.
func (h *hosting) add(t *translation) (string, error) {
	if t.table == shellTables {
		draft, err := h.addShell(t)
		if err == nil {
			err = h.setDraft(draft)
		}
		if err == nil {
			h.journal.Imports[t.digest()] = config.ShellServer
		}
		return config.ShellServer, err
	}
	server, err := h.loadAlone(t, h.servers.freeName(t.entry))
	if err != nil {
		return "", err
	}
	h.servers.add(server)
	h.added = append(h.added, document.Addition{Keys: []string{string(t.table), server.Name}, Fields: t.fields})
	// The name may have belonged to an earlier import that the user has since removed, so the journal forgets that one.
	for _, digest := range h.digests[server.Name] {
		if h.journal.Imports[digest] == server.Name {
			delete(h.journal.Imports, digest)
		}
	}
	h.journal.Imports[t.digest()] = server.Name
	return server.Name, nil
}

// finish puts the added servers in the draft.
func (h *hosting) finish() error {
	draft, err := h.draft.AddAll(h.added)
	if err != nil {
		return err
	}
	return h.setDraft(draft)
}

// fault says why a hosted server cannot start, if it cannot.
func (h *hosting) fault(name string) string {
	return h.withoutPlace(h.servers.byName[name].Fault)
}
