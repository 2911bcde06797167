package servers

// This file says what a bridge offers its client while no host runs.

import (
	"os"
	"path/filepath"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/store"
	"mcpconsole/engine/wire"
)

// hostFiles are the files that the last host was given with --config and --env.
type hostFiles struct {
	Config string `json:"config,omitempty"`
	Env    string `json:"env,omitempty"`
}

func lastHost(home config.Home) *store.File[hostFiles] {
	return &store.File[hostFiles]{Path: home.Path("last-host.json")}
}

// PrepareOffline tells the bridges that later find no host which configuration this one ran.
// It also forgets the servers that are no longer in that configuration, and those of configurations that are gone.
func (s *Set) PrepareOffline() {
	p := s.host.Policy()
	files := hostFiles{Config: scopeOf(p)}
	if p.Source.EnvFile != "" {
		files.Env, _ = filepath.Abs(p.Source.EnvFile) // The configuration was read from it, so this does not fail.
	}
	if err := replace(lastHost(p.Source.Home), files); err != nil {
		s.host.Report("the configuration's path could not be saved for when no host runs: " + err.Error())
	}

	directory := p.Source.Home.Path(knownDirectory)
	inUse := map[string]bool{}
	for _, server := range s.All() {
		inUse[server.known.file.Path] = true
	}
	entries, _ := os.ReadDir(directory) // The directory is missing until a server has run.
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		if inUse[path] || filepath.Ext(path) != ".json" {
			continue
		}
		saved, _ := (&store.File[savedOffer]{Path: path}).Load()
		if _, err := os.Stat(saved.Scope); saved.Scope == files.Config || saved.Scope != "" && err != nil {
			_ = os.Remove(path) // The file is never shown again, so it only takes room.
		}
	}
}

// Offline returns instances that never start. They have the shell's tools, and the known lists of the other servers.
// The configuration is the one that source names, or else the last host's. If it cannot be read, there is only the shell.
func Offline(source config.Source, selection catalog.Selection, place project.Place) (instances []*Instance) {
	if source.File == "" {
		files, _ := lastHost(source.Home).Load() // Without the file, the home's own configuration is meant.
		if _, err := os.Stat(files.Config); files.Config == "" || err == nil {
			source.File, source.EnvFile = files.Config, files.Env
		}
	}
	cfg, err := config.Load(source)
	if err != nil {
		if cfg, err = config.Load(config.Source{UserHome: source.UserHome}); err != nil {
			return nil
		}
	}
	p := policy.New(cfg, source)
	h := &host{Options: Options{Policy: func() *policy.Policy { return p }}}
	for _, settings := range p.Hosted {
		if settings.Disabled || !selection.Has(settings.Name) || !settings.Scope.Covers(place.Root, place.Dir) {
			continue
		}
		server := newServer(h, settings)
		for kind, list := range server.restore(server.offlineOffer()) {
			server.Main().lists[kind].list.Store(list)
		}
		instances = append(instances, server.Main())
	}
	return instances
}

func (s *Server) offlineOffer() savedOffer {
	if s.kind == operator.ShellServer {
		p := s.host.Policy()
		info := shell.New(shell.Options{Policy: s.host.Policy}).Info(p)
		var tools []string
		for _, tool := range info.Tools {
			tools = append(tools, string(tool))
		}
		identity := wire.Fields{"name": info.Name, "version": info.Version}
		return savedOffer{Identity: string(wire.Encode(identity)), Lists: map[string][]string{wire.Lists[wire.Tools].Method: tools}}
	}
	// The bridge may lack the host's variables, so only the settings as they are written are compared.
	if saved, _ := s.known.file.Load(); saved.Launch.Settings == s.launchKey().Settings {
		return saved
	}
	return savedOffer{}
}
