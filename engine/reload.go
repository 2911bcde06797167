package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
)

// reloadState is what became of the last saved configuration.
type reloadState struct {
	fault error
	// waiting, if set, asks the operator whether to put saved in force.
	waiting *operator.Reload
	saved   *config.Config
	// unseen names the disabled servers whose settings have changed without the operator being asked. It outlasts a reload.
	unseen []string
}

func (r *reloadState) waitsFor(id string) bool { return r.waiting != nil && r.waiting.ID == id }

// FollowConfig reloads whenever a file of the configuration is saved, until the engine closes. It does not block.
func (e *Engine) FollowConfig() { e.follow(e.Policy().Files) }

func (e *Engine) follow(files []string) {
	ctx, stop := context.WithCancel(e.ctx)
	err := config.Watch(ctx, append([]string{e.Policy().Path}, files...), func() {
		saved := e.reloadSaved()
		if saved != nil && ctx.Err() == nil && !slices.Equal(saved.Files, files) {
			e.follow(saved.Files)
			stop()
		}
	})
	if err != nil {
		stop()
		e.setReload(reloadState{fault: fmt.Errorf("changes to the configuration will not be noticed: %w", err)})
	}
}

// reloadSaved reads the configuration again, and returns it unless it is broken.
func (e *Engine) reloadSaved() *config.Config {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if e.ctx.Err() != nil {
		return nil
	}
	running := e.Policy()
	saved, err := loadSaved(running)
	if err != nil {
		e.setReload(reloadState{fault: fmt.Errorf("the running configuration stays in place: %w", err)})
		return nil
	}
	e.offer(running, saved)
	return saved
}

// offer puts a saved configuration in force, or has it wait for the operator if it starts a program or widens a permission.
// It is called with e.reloading held.
func (e *Engine) offer(running *policy.Policy, saved *config.Config) {
	if reflect.DeepEqual(running.Config, saved) {
		e.setReload(reloadState{})
		return
	}
	next := running.Next(saved)
	if policy.Widens(running, next) {
		e.report("the saved configuration starts a program or widens a permission; open the console to accept it")
		waiting := &operator.Reload{ID: approvals.NewID(), Diff: config.Compare(running.Config, saved).Diff}
		e.setReload(reloadState{waiting: waiting, saved: saved})
	} else {
		e.putInForce(next, changedWhileDisabled(running.Config, saved)...)
	}
}

// changedWhileDisabled names the disabled servers that saved adds or changes. Such a change starts nothing, and so never asks.
func changedWhileDisabled(running, saved *config.Config) (names []string) {
	for _, server := range saved.Servers {
		old, _ := running.Server(server.Name)
		old.Disabled = true
		if server.Disabled && !reflect.DeepEqual(old, server) {
			names = append(names, server.Name)
		}
	}
	return names
}

// enablesUnseen reports whether a configuration turns on a server with settings that the operator may not know.
func (e *Engine) enablesUnseen(next *config.Config) bool {
	unseen := e.reload.Load().unseen
	return slices.ContainsFunc(next.Servers, func(s config.Server) bool { return !s.Disabled && slices.Contains(unseen, s.Name) })
}

func loadSaved(running *policy.Policy) (*config.Config, error) {
	// An editor may leave the file missing or empty for a moment, which must not stop every server.
	if info, err := os.Stat(running.Path); (err != nil || info.Size() == 0) && len(running.Servers) > 0 {
		return nil, fmt.Errorf("%s is missing or empty", running.Path)
	}
	return config.Load(running.Source)
}

// putInForce is called with e.reloading held. unseen adds to the servers of [reloadState].
func (e *Engine) putInForce(next *policy.Policy, unseen ...string) {
	old := e.policy.Swap(next)
	e.applyToExport(old.Config, next.Config)
	e.applyToServers(config.Compare(old.Config, next.Config).Restart)
	e.report("the configuration was reloaded")
	var state reloadState
	for _, server := range next.Servers {
		if server.Disabled && (slices.Contains(unseen, server.Name) || slices.Contains(e.reload.Load().unseen, server.Name)) {
			state.unseen = append(state.unseen, server.Name)
		}
	}
	if next.HTTP != e.options.Config.HTTP || next.Audit != e.options.Config.Audit {
		state.fault = errors.New("the changes to [http] or [audit] take effect when the host is started again")
	}
	e.storeReload(state)
}

func (e *Engine) applyToServers(restart []string) {
	e.servers.Apply(restart)
	if !e.options.Guest {
		e.servers.PrepareOffline()
	}
}

// setReload is for an outcome that leaves the running configuration in place.
func (e *Engine) setReload(state reloadState) {
	state.unseen = e.reload.Load().unseen
	e.storeReload(state)
}

func (e *Engine) storeReload(state reloadState) {
	if state.fault != nil {
		e.report(state.fault.Error())
	}
	e.reload.Store(&state)
	e.changes.Now()
}

func (e *Engine) decideReload(id string, accept bool) error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	switch state := e.reload.Load(); {
	case !state.waitsFor(id) || e.ctx.Err() != nil:
		return errors.New("that change is no longer waiting: it was decided, or the file was saved again")
	case accept:
		e.putInForce(e.Policy().Next(state.saved))
	default:
		e.setReload(reloadState{})
	}
	return nil
}
