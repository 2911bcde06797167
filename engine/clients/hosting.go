package clients

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/project"
	"mcpconsole/engine/remote"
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
	// secrets are the texts that the import has copied from other files.
	secrets []string

	// files holds each client's file that has been read, so that all who read it share its nodes.
	files map[string]file
	// namedProjects are those of the files that were named, and projects caches knownProjects.
	namedProjects []string
	projects      []knownProject
	// places are where what is offered can differ, by the project's key. orderedPlaces caches everyPlace.
	places        map[string]project.Place
	orderedPlaces []project.Place
}

func (m Machine) readHosting() (*hosting, error) {
	path, err := m.MainFile()
	if err != nil {
		return nil, err
	}
	h := &hosting{machine: m, servers: newServerIndex(filepath.Dir(path)), digests: map[string][]string{}}
	h.files = map[string]file{}
	h.places = map[string]project.Place{}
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
		for _, key := range slices.Concat(server.Scope.Projects, server.Scope.Except) {
			h.notePlace(key)
		}
	}
	return h, nil
}

func (h *hosting) read(path string) (file, error) {
	if f, ok := h.files[path]; ok {
		return f, nil
	}
	f, err := readFile(path)
	if err == nil {
		h.files[path] = f
	}
	return f, err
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

// loadAlone returns the server that a table describes, by loading a configuration that holds nothing else.
func (h *hosting) loadAlone(table targetTable, name string, fields []field) (config.Server, error) {
	empty := &document.Node{Source: &document.Source{File: h.saved.File, Format: document.TOML}, Kind: document.Table}
	draft, err := empty.Add([]string{string(table), name}, fields...)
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

// match finds the hosted servers that run what t describes.
func (h *hosting) match(t *translation) {
	t.copies = nil
	if t.err != nil {
		return
	}
	imported := h.journal.Imports[t.digest()]
	if t.table == shellTables {
		draft, err := h.addShell(t)
		nothingToAdd := err == nil && draft == h.draft
		hasShellSettings := cmp.Or(h.draft.Get("security"), h.draft.Get("commands")) != nil
		if nothingToAdd || imported != "" && hasShellSettings {
			t.copies = []config.Server{{Name: config.ShellServer}}
		}
		return
	}
	if t.wanted.Name == "" {
		t.wanted, t.err = h.loadAlone(t.table, config.SafeName(t.Name), t.fields)
	}
	if t.err != nil {
		return
	}
	t.copies = h.servers.running(t.wanted, t.mayAlsoHave)
	// The user may have edited the copy since it was imported.
	if edited, ok := h.servers.byName[imported]; ok && !slices.ContainsFunc(t.copies, named(imported)) {
		t.copies = append(t.copies, edited)
	}
}

func named(name string) func(config.Server) bool {
	return func(s config.Server) bool { return s.Name == name }
}

// mayAlsoHave reports whether a hosted server can have a variable that the entry does not name, and still be the same server.
func (t *translation) mayAlsoHave(name, value string) bool {
	return name == claudeProjectVariable || value == t.machine.Getenv(name) ||
		slices.ContainsFunc(t.inherited, func(f field) bool { return f.Key == name })
}

// addSettings imports the settings of cmd-line-mcp.
func (h *hosting) addSettings(t *translation) error {
	draft, err := h.addShell(t)
	if err == nil {
		err = h.setDraft(draft)
	}
	if err == nil {
		h.journal.Imports[t.digest()] = config.ShellServer
	}
	return err
}

// addServer adds a table that the given entries led to.
func (h *hosting) addServer(server config.Server, fields []field, from []*translation) {
	h.servers.add(server)
	h.added = append(h.added, document.Addition{Keys: []string{string(from[0].table), server.Name}, Fields: fields})
	// The name may have belonged to an earlier import that the user has since removed, so the journal forgets that one.
	for _, digest := range h.digests[server.Name] {
		if h.journal.Imports[digest] == server.Name {
			delete(h.journal.Imports, digest)
		}
	}
	for _, t := range from {
		h.secrets = append(h.secrets, t.secrets...)
		if _, known := h.servers.byName[h.journal.Imports[t.digest()]]; !known {
			h.journal.Imports[t.digest()] = server.Name
		}
	}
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
func (h *hosting) fault(server config.Server) string {
	program := server.Command
	if server.PowerShell != nil {
		program = server.PowerShell.Program
	}
	switch {
	case server.Fault != "":
		return h.withoutPlace(server.Fault)
	case server.URL != "" && server.OAuth.ClientID != "" && !remote.HasLogin(server, h.machine.Home):
		return "it needs `mcpconsole login " + server.Name + "`"
	case program == "":
		return ""
	}
	env := []string{"PATH=" + cmp.Or(server.InProject("").Env["PATH"], h.machine.Getenv("PATH"), h.machine.Getenv("Path"))}
	if _, err := proc.Command(program, nil, append(env, "PATHEXT="+h.machine.Getenv("PATHEXT")), ""); err != nil {
		return err.Error()
	}
	return ""
}
