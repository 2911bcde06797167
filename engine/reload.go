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
// A change that starts a program or widens a permission waits for the operator.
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
	if reflect.DeepEqual(running.Config, saved) {
		e.setReload(reloadState{})
		return saved
	}
	next := running.Next(saved)
	if policy.Widens(running, next) {
		e.report("the saved configuration starts a program or widens a permission; open the console to accept it")
		waiting := &operator.Reload{ID: approvals.NewID(), Diff: config.Compare(running.Config, saved).Diff}
		e.setReload(reloadState{waiting: waiting, saved: saved})
	} else {
		e.putInForce(next)
	}
	return saved
}

func loadSaved(running *policy.Policy) (*config.Config, error) {
	// An editor may leave the file missing or empty for a moment, which must not stop every server.
	if info, err := os.Stat(running.Path); (err != nil || info.Size() == 0) && len(running.Servers) > 0 {
		return nil, fmt.Errorf("%s is missing or empty", running.Path)
	}
	return config.Load(running.Source)
}

// putInForce is called with e.reloading held.
func (e *Engine) putInForce(next *policy.Policy) {
	old := e.policy.Swap(next)
	e.applyToServers(config.Compare(old.Config, next.Config).Restart)
	e.report("the configuration was reloaded")
	var state reloadState
	if next.HTTP != e.options.Config.HTTP || next.Audit != e.options.Config.Audit {
		state.fault = errors.New("the changes to [http] or [audit] take effect when the host is started again")
	}
	e.setReload(state)
}

func (e *Engine) applyToServers(restart []string) {
	e.servers.Apply(restart)
	if !e.options.Guest {
		e.servers.PrepareOffline()
	}
}

func (e *Engine) setReload(state reloadState) {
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
