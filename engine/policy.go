package engine

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/threat"
)

// policy is a configuration with what is built from it. A reload replaces it whole.
type policy struct {
	*config.Config
	secrets []string // of every configuration so far, since old text is still on screen
	scanner *threat.Scanner
	shell   shell.Options
}

// ShellOptions are those of the shell that a configuration describes.
func ShellOptions(cfg *config.Config, source config.Source) shell.Options {
	return shell.Options{
		Config: cfg, Directory: source.Directory, UserHome: source.UserHome, Environ: source.Environ,
		Protected: protect.New(protectedPaths(cfg, source)),
	}
}

func protectedPaths(cfg *config.Config, source config.Source) protect.Options {
	var scripts []string
	for _, server := range cfg.Servers {
		for _, word := range append([]string{server.Command}, server.Args...) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(server.Cwd, word)
			}
			if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
				scripts = append(scripts, word)
			}
		}
		if ps := server.PowerShell; ps != nil {
			for _, source := range slices.Concat(ps.Modules, ps.Scripts) {
				if source.Path != "" {
					scripts = append(scripts, source.Path)
				}
			}
		}
	}
	console := append([]string{source.Home.State, source.Home.ConfigFile}, cfg.Files...)
	return protect.Options{UserHome: source.UserHome, Console: console, Scripts: scripts}
}

// shellPolicy is all of a configuration that a shell depends on.
func (e *Engine) shellPolicy(cfg *config.Config) []any {
	return []any{cfg.Security, cfg.Commands, cfg.Identity, cfg.Approvals.AutoApprove, protectedPaths(cfg, e.options.Source)}
}

// apply puts a configuration in force, and restarts only the named servers and the shell if its policy changed.
func (e *Engine) apply(cfg *config.Config, restart []string) {
	next := &policy{Config: cfg, secrets: cfg.Secrets, shell: ShellOptions(cfg, e.options.Source)}
	old := e.policy.Load()
	if old != nil {
		next.secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.secrets, cfg.Secrets))))
	}
	next.scanner = threat.New(cfg.Threats, next.secrets)
	e.policy.Store(next)

	wanted := append([]config.Server{{Name: config.ShellServer, Approval: config.AskNever, Shared: true}}, cfg.Servers...)
	wanted = slices.DeleteFunc(wanted, func(s config.Server) bool { return e.options.Only != "" && s.Name != e.options.Only })
	var names []string
	for _, settings := range wanted {
		names = append(names, settings.Name)
	}

	var servers, fresh []*server
	retired := slices.Clone(e.allServers())
	for _, settings := range wanted {
		prefix := catalog.Prefix(settings.Name, names)
		at := slices.IndexFunc(retired, func(s *server) bool { return s.name == settings.Name && s.prefix == prefix })
		if at < 0 {
			fresh = append(fresh, newServer(e, settings, prefix))
			servers = append(servers, fresh[len(fresh)-1])
			continue
		}
		s := retired[at]
		servers, retired = append(servers, s), slices.Delete(retired, at, at+1)
		if slices.Contains(restart, s.name) {
			fresh = append(fresh, s)
		}
		if s.reconfigure(settings); s.isShell() && !reflect.DeepEqual(e.shellPolicy(old.Config), e.shellPolicy(cfg)) {
			s.main.renewShell()
		}
	}
	e.servers.Store(&servers)
	if !e.options.Guest {
		bridge.KeepOnly(e.options.Source.Home, names)
	}

	var stopping sync.WaitGroup
	for _, s := range retired {
		stopping.Go(s.stop)
	}
	stopping.Wait()
	for _, s := range fresh {
		s.restart()
	}
	e.changes.urgent()
}
