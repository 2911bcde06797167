package servers

// This file keeps what each server last offered, so that clients are shown it while the server starts, and while no host runs.
// It is only ever shown. A call waits for the server, and is judged by the list that the server then gives.

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/store"
	"mcpconsole/engine/wire"
)

// knownDirectory holds a file for each server of each configuration.
const knownDirectory = "tools"

// A launchKey says which program an offer came from.
type launchKey struct {
	// Settings is a digest of the server's table as it is written.
	Settings string `json:"settings"`
	// Program is a digest of its command line with the variables filled in, and of the times at which its scripts were changed.
	Program string `json:"program"`
}

// A savedOffer is the content of a server's file. Its JSON is kept in strings, so that it comes back byte for byte.
type savedOffer struct {
	Server string `json:"server"`
	// Scope is the path of the configuration, unless that is the home's own.
	Scope  string    `json:"scope,omitempty"`
	Launch launchKey `json:"launch"`

	Identity     string `json:"identity"`
	Capabilities string `json:"capabilities"`
	Instructions string `json:"instructions,omitempty"`
	// Lists has the lists that have been read, by their methods.
	Lists map[string][]string `json:"lists"`
	// Digests are those of the tools that held a key before they were masked, for comparing with their pins.
	Digests map[string]string `json:"digests,omitempty"`
}

// known is what a server last offered before any session had used it.
type known struct {
	// saving holds a value while the file is written, which may wait for other processes.
	saving chan struct{}
	file   store.File[savedOffer]

	mu      sync.Mutex
	launch  launchKey
	info    *wire.ServerInfo // nil if the server has never been seen
	lists   [wire.ListKinds]*catalog.List
	unsaved bool
}

// scopeOf tells apart the files of configurations that may use one name for different programs.
func scopeOf(p *policy.Policy) string {
	if p.Path == p.Source.Home.ConfigFile {
		return ""
	}
	return p.Path
}

var scriptExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".sh", ".jar", ".dll", ".ps1", ".psm1", ".psd1"}

func (s *Server) launchKey() launchKey {
	settings := s.Settings()
	words := append([]string{settings.Command, settings.URL}, settings.Args...)
	if settings.PowerShell != nil {
		for _, source := range slices.Concat(settings.PowerShell.Modules, settings.PowerShell.Scripts) {
			words = append(words, source.Path, source.Name, strings.Join(source.Cmdlets, ","))
		}
	}
	sum := sha256.New()
	for _, word := range words {
		fmt.Fprintf(sum, "%q ", word)
		// Other files among the arguments, such as a database, change with every run.
		if word == "" || word != settings.Command && !slices.Contains(scriptExtensions, filepath.Ext(word)) {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(settings.Cwd, word)
		}
		if file, err := os.Stat(word); err == nil && file.Mode().IsRegular() {
			fmt.Fprintln(sum, file.ModTime().UnixNano(), file.Size())
		}
	}
	program := fmt.Sprintf("%x", sum.Sum(nil))
	// A PoshMCP file has no table.
	return launchKey{Settings: cmp.Or(s.host.Policy().LaunchDigest(s.name), program), Program: program}
}

// recall gives the main instance the saved lists of the program that is about to start, in place of those of any other.
func (s *Server) recall() {
	launch := s.launchKey()
	if s.kind == operator.ShellServer || !s.known.turnTo(launch) {
		return
	}
	saved, _ := s.known.file.Load() // A file that cannot be read is replaced when the server has started.
	if saved.Launch != launch || s.Settings().Fault != "" {
		saved = savedOffer{}
	}
	main := s.Main()
	for kind, list := range s.restore(saved) {
		if list != nil {
			s.examine(wire.ListKind(kind), list, main.List(wire.ListKind(kind)))
		}
		main.lists[kind].list.Store(list)
	}
	s.examineInstructions(saved.Instructions)
	main.announceLists()
}

// restore makes a saved offer the known one, and returns its lists.
func (s *Server) restore(saved savedOffer) (lists [wire.ListKinds]*catalog.List) {
	if saved.Lists == nil {
		return lists
	}
	for kind, about := range wire.Lists {
		if texts, read := saved.Lists[about.Method]; read {
			var definitions [][]byte
			for _, text := range texts {
				definitions = append(definitions, []byte(text))
			}
			lists[kind] = catalog.Build(wire.ListKind(kind), s.Settings().Prefix, definitions)
		}
	}
	for _, tool := range lists[wire.Tools].Entries() {
		tool.Digest = cmp.Or(saved.Digests[tool.Name], tool.Digest)
	}
	s.known.mu.Lock()
	defer s.known.mu.Unlock()
	s.known.lists = lists
	s.known.info = &wire.ServerInfo{
		Identity: wire.Members([]byte(saved.Identity)), Capabilities: wire.Members([]byte(saved.Capabilities)), Instructions: saved.Instructions,
	}
	return lists
}

// turnTo forgets what is known of any other program, and reports whether this one is another.
func (k *known) turnTo(launch launchKey) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.launch == launch {
		return false
	}
	k.launch = launch
	k.info = nil
	k.lists = [wire.ListKinds]*catalog.List{}
	return true
}

// knownInfo returns what the instance's server says of itself or, while it starts, what it said last time. It may be nil.
func (i *Instance) knownInfo() *wire.ServerInfo {
	if info := i.Info(); info != nil {
		return &info.ServerInfo
	}
	k := &i.server.known
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.info
}

// remember keeps a list that has just been read. What a session's own process lists may be that session's secret, so it is not kept.
func (i *Instance) remember(backend Backend, kind wire.ListKind, list *catalog.List) {
	s := i.server
	if i != s.Main() || s.kind == operator.ShellServer {
		return
	}
	info := backend.Info().ServerInfo
	s.known.turnTo(*i.launched.Load())
	s.known.mu.Lock()
	defer s.known.mu.Unlock()
	old := s.known.lists[kind]
	if old != nil && old.Same(list) && reflect.DeepEqual(s.known.info, &info) {
		return
	}
	s.known.info = &info
	s.known.lists[kind] = list
	if !s.known.unsaved {
		s.known.unsaved = true
		go s.saveKnown()
	}
}

// saveKnown returns once the file holds what is known.
func (s *Server) saveKnown() {
	k := &s.known
	k.saving <- struct{}{}
	defer func() { <-k.saving }()
	k.mu.Lock()
	launch, info, lists, unsaved := k.launch, k.info, k.lists, k.unsaved
	k.unsaved = false
	k.mu.Unlock()
	if !unsaved || info == nil {
		return
	}
	saved := s.offerToSave(info, lists)
	saved.Launch = launch
	if err := replace(&k.file, saved); err != nil {
		s.host.Report(fmt.Sprintf("%s: its tools could not be saved for its next start: %v", s.name, err))
	}
}

// offerToSave masks only what is surely a key, since a model is to read the rest.
func (s *Server) offerToSave(info *wire.ServerInfo, lists [wire.ListKinds]*catalog.List) savedOffer {
	p := s.host.Policy()
	mask := p.Scanner.MaskKeys
	saved := savedOffer{
		Server: s.name, Scope: scopeOf(p), Lists: map[string][]string{}, Instructions: mask(info.Instructions),
		Identity: mask(string(info.Identity.JSON())), Capabilities: mask(string(info.Capabilities.JSON())),
	}
	digests := map[string]string{}
	for kind, list := range lists {
		var texts []string
		for _, entry := range list.Entries() {
			if entry.Withheld != "" || mask(entry.Name) != entry.Name {
				continue
			}
			text := mask(string(entry.Definition))
			if text != string(entry.Definition) && entry.Digest != "" {
				digests[entry.Name] = entry.Digest
			}
			texts = append(texts, text)
		}
		if list != nil {
			saved.Lists[wire.Lists[kind].Method] = texts
		}
	}
	if len(digests) > 0 {
		saved.Digests = digests
	}
	return saved
}

// replace saves a value that can be learned again, unless the file has it already. It overwrites a damaged file.
func replace[T any](file *store.File[T], value T) error {
	old, err := file.Load()
	if err != nil {
		_ = os.Remove(file.Path) // If this fails, Save says what is wrong with the file.
	} else if reflect.DeepEqual(old, value) {
		return nil
	}
	return file.Save(value)
}
