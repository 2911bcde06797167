package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// A host is the console's configuration, as it is or as an import would leave it.
type host struct {
	machine Machine
	saved   file
	draft   *document.Node
	config  *config.Config // of draft
	journal journal
	// servers are those of config and of added, which joins draft in one edit at the end.
	servers roster
	added   []document.Addition
	// digests has the keys of journal.Imports that led to each name at the start.
	digests map[string][]string
}

func (m Machine) host() (*host, error) {
	path, err := m.configFile()
	if err != nil {
		return nil, err
	}
	h := &host{machine: m, servers: newRoster(), digests: map[string][]string{}}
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
	if err := h.adopt(h.saved.Node); err != nil {
		return nil, err
	}
	for _, server := range h.config.Servers {
		h.servers.add(server)
	}
	return h, nil
}

// adopt makes draft the configuration, if it loads.
func (h *host) adopt(draft *document.Node) error {
	loaded, err := config.LoadDraft(h.machine.Source, draft)
	if err == nil {
		h.draft, h.config = draft, loaded
	}
	return err
}

func (h *host) isConsole(e entry) bool {
	return e.isConsole(h.machine.Connect[0], h.config.HTTP.Listen)
}

// alone returns the server that a translation describes.
func (h *host) alone(t *translation, name string) (config.Server, error) {
	empty := &document.Node{Source: &document.Source{File: h.saved.File, Format: document.TOML}, Kind: document.Table}
	draft, err := empty.Add([]string{t.table, name}, t.fields...)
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

// withoutPlace drops from a fault its line in a file that is not saved yet.
func (h *host) withoutPlace(fault string) string {
	if rest, ok := strings.CutPrefix(fault, h.saved.File+", line "); ok {
		_, fault, _ = strings.Cut(rest, ": ")
	}
	return fault
}

// find returns the name under which the console hosts what t describes, or nothing.
func (h *host) find(t *translation) string {
	if t.err != nil {
		return ""
	}
	imported := h.journal.Imports[t.digest()]
	if t.table == "" {
		if draft, err := h.addShell(t); err == nil && draft == h.draft || imported != "" && cmp.Or(h.draft.Get("security"), h.draft.Get("commands")) != nil {
			return config.ShellServer
		}
		return ""
	}
	wanted, err := h.alone(t, config.SafeName(t.Name))
	if t.fail(err); err != nil {
		return ""
	}
	server, ok := h.servers.byName[imported]
	if !ok {
		server = h.servers.like(wanted)
	}
	if server.Name == "" {
		return ""
	}
	for _, tool := range slices.Sorted(maps.Keys(wanted.Tools)) {
		if server.Tools[tool] != config.Deny {
			t.warnings = append(t.warnings, fmt.Sprintf("the client hid the tool %s, and %s offers it; add tools = { %s = \"deny\" }", tool, server.Name, document.TOMLKey(tool)))
		}
	}
	if wanted.Approval == config.AskAlways && server.Approval != config.AskAlways {
		t.warnings = append(t.warnings, fmt.Sprintf("the client offered only some of its tools, and %s offers all; deny the others in its tools", server.Name))
	}
	return server.Name
}

// add takes t on, and returns the name that it is hosted under.
func (h *host) add(t *translation) (string, error) {
	if t.table == "" {
		draft, err := h.addShell(t)
		if err == nil {
			err = h.adopt(draft)
		}
		if err == nil {
			h.journal.Imports[t.digest()] = config.ShellServer
		}
		return config.ShellServer, err
	}
	server, err := h.alone(t, h.servers.freeName(t.entry))
	if err != nil {
		return "", err
	}
	h.servers.add(server)
	h.added = append(h.added, document.Addition{Keys: []string{t.table, server.Name}, Fields: t.fields})
	// A name that is given again no longer stands for what once had it.
	for _, digest := range h.digests[server.Name] {
		if h.journal.Imports[digest] == server.Name {
			delete(h.journal.Imports, digest)
		}
	}
	h.journal.Imports[t.digest()] = server.Name
	return server.Name, nil
}

// finish puts the added servers in the draft.
func (h *host) finish() error {
	draft, err := h.draft.AddAll(h.added)
	if err != nil {
		return err
	}
	return h.adopt(draft)
}

// fault says why a hosted server cannot start, if it cannot.
func (h *host) fault(name string) string {
	return h.withoutPlace(h.servers.byName[name].Fault)
}
