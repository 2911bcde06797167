package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/bridge"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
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

// reloadState is what became of the last saved configuration.
type reloadState struct {
	fault   error
	waiting *operator.Reload
	saved   *config.Config // that waiting is about
}

// FollowConfig reloads whenever a file of the configuration is saved, until the engine closes.
func (e *Engine) FollowConfig() {
	files := e.Config().Files
	for e.ctx.Err() == nil {
		ctx, rewatch := context.WithCancel(e.ctx)
		watched := append([]string{e.Config().Path}, files...)
		err := config.Watch(ctx, watched, func() {
			if saved := e.Reload(); saved != nil && !slices.Equal(saved.Files, files) {
				files = saved.Files
				rewatch()
			}
		})
		if err == nil {
			<-ctx.Done()
		}
		failed := ctx.Err() == nil
		if rewatch(); failed {
			e.setReload(reloadState{fault: fmt.Errorf("changes to the configuration will not be noticed: %w", err)})
			return
		}
	}
}

// Reload reads the configuration again, and returns it unless it is broken. A
// change that starts a program or widens a permission waits for the operator.
func (e *Engine) Reload() *config.Config {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if e.ctx.Err() != nil {
		return nil
	}
	saved, err := config.Load(e.options.Source)
	if err != nil {
		e.setReload(reloadState{fault: fmt.Errorf("the running configuration stays in place: %w", err)})
		return nil
	}
	switch change := config.Compare(e.Config(), saved); {
	case change.Widens:
		e.report("the saved configuration starts a program or widens a permission; open the console to accept it")
		e.setReload(reloadState{waiting: &operator.Reload{ID: approvals.NewID(), Diff: change.Diff}, saved: saved})
	case reflect.DeepEqual(e.Config(), saved):
		e.setReload(reloadState{})
	default:
		e.adopt(saved)
	}
	return saved
}

func (e *Engine) adopt(saved *config.Config) {
	running := e.Config()
	e.apply(saved, config.Compare(running, saved).Restart)
	e.report("the configuration was reloaded")
	var state reloadState
	if saved.HTTP != e.options.Config.HTTP || saved.Audit != e.options.Config.Audit {
		state.fault = errors.New("the changes to [http] or [audit] take effect when the host is started again")
	}
	e.setReload(state)
}

func (e *Engine) setReload(state reloadState) {
	if state.fault != nil {
		e.report("%v", state.fault)
	}
	e.mu.Lock()
	e.reload = state
	e.mu.Unlock()
	e.changes.urgent()
}

func (e *Engine) decideReload(id string, accept bool) error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	e.mu.Lock()
	state := e.reload
	e.mu.Unlock()
	switch {
	case state.waiting == nil || state.waiting.ID != id || e.ctx.Err() != nil:
		return errors.New("that change is no longer waiting: it was decided, or the file was saved again")
	case accept:
		e.adopt(state.saved)
	default:
		e.setReload(reloadState{})
	}
	return nil
}
