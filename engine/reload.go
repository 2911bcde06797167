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
)

// reloadState is what became of the last saved configuration.
type reloadState struct {
	fault   error
	waiting *operator.Reload
	saved   *config.Config // that waiting is about
}

// FollowConfig reloads whenever a file of the configuration is saved, until the engine closes. It does not block.
func (e *Engine) FollowConfig() { e.follow(e.Config().Files) }

func (e *Engine) follow(files []string) {
	ctx, stop := context.WithCancel(e.ctx)
	err := config.Watch(ctx, append([]string{e.Config().Path}, files...), func() {
		if saved := e.reloadSaved(); saved != nil && ctx.Err() == nil && !slices.Equal(saved.Files, files) {
			e.follow(saved.Files)
			stop()
		}
	})
	if err != nil {
		stop()
		e.setReload(reloadState{fault: fmt.Errorf("changes to the configuration will not be noticed: %w", err)})
	}
}

// reloadSaved reads the configuration again, and returns it unless it is broken. A
// change that starts a program or widens a permission waits for the operator.
func (e *Engine) reloadSaved() *config.Config {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if e.ctx.Err() != nil {
		return nil
	}
	// An editor may leave it missing or empty for a moment, which must not stop every server.
	if info, err := os.Stat(e.Config().Path); (err != nil || info.Size() == 0) && len(e.Config().Servers) > 0 {
		e.setReload(reloadState{fault: fmt.Errorf("the running configuration stays in place: %s is missing or empty", e.Config().Path)})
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

func (e *Engine) reloadWaits(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reload.waiting != nil && e.reload.waiting.ID == id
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
