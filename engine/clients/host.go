package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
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
}

func (m Machine) host() (*host, error) {
	path, err := m.configFile()
	if err != nil {
		return nil, err
	}
	h := &host{machine: m}
	if h.saved, err = readFile(path); err != nil {
		return nil, err
	}
	if h.journal, err = readJournal(m.Home); err != nil {
		return nil, err
	}
	h.journal = h.journal.clone()
	return h, h.adopt(h.saved.Node)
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
func (h *host) alone(t *translation) (config.Server, error) {
	empty := &document.Node{Source: &document.Source{File: h.saved.File, Format: document.TOML}, Kind: document.Table}
	name := config.SafeName(t.Name)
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
	wanted, err := h.alone(t)
	if t.fail(err); err != nil {
		return ""
	}
	for _, server := range h.config.Servers {
		if server.Name != imported && !sameTarget(server, wanted) {
			continue
		}
		for _, tool := range slices.Sorted(maps.Keys(wanted.Tools)) {
			if server.Tools[tool] != config.Deny {
				t.warnings = append(t.warnings, fmt.Sprintf("the client hid the tool %s, and %s offers it; add tools = { %s = \"deny\" }", tool, server.Name, document.TOMLKey(tool)))
			}
		}
		return server.Name
	}
	return ""
}

// sameTarget reports whether two servers are the same program or address, with the same credentials.
func sameTarget(a, b config.Server) bool {
	// With a variable unset, two different servers can look alike.
	complete := a.Fault == "" && b.Fault == "" || a.Name == b.Name
	return complete && a.Command == b.Command && slices.Equal(a.Args, b.Args) && maps.Equal(a.Env, b.Env) && a.Cwd == b.Cwd &&
		a.URL == b.URL && maps.Equal(a.Headers, b.Headers) && reflect.DeepEqual(a.PowerShell, b.PowerShell)
}

// add puts t in the draft, and returns the name that it is hosted under.
func (h *host) add(t *translation) (name string, err error) {
	var draft *document.Node
	if t.table == "" {
		name = config.ShellServer
		draft, err = h.addShell(t)
	} else {
		name = h.freeName(t.entry)
		draft, err = h.draft.Add([]string{t.table, name}, t.fields...)
	}
	if err == nil {
		err = h.adopt(draft)
	}
	if err == nil {
		// A name that is given again no longer stands for what once had it.
		maps.DeleteFunc(h.journal.Imports, func(_, old string) bool { return old == name && t.table != "" })
		h.journal.Imports[t.digest()] = name
	}
	return name, err
}

func (h *host) freeName(e entry) string {
	base := config.SafeName(e.Name)
	name := base
	for count := 2; ; count++ {
		if !slices.ContainsFunc(h.config.Servers, func(s config.Server) bool { return strings.EqualFold(config.SafeName(s.Name), name) }) {
			return name
		}
		if name = base + "-" + strconv.Itoa(count); count == 2 && e.project != "" {
			name = base + "-" + config.SafeName(filepath.Base(e.project))
		}
	}
}

// fault says why a hosted server cannot start, if it cannot.
func (h *host) fault(name string) string {
	server, _ := h.config.Server(name)
	return h.withoutPlace(server.Fault)
}
