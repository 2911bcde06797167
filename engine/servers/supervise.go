package servers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

const (
	firstBackoff = 250 * time.Millisecond
	// maxBackoff is for a URL, which is tried for ever because networks come back.
	maxBackoff = 30 * time.Second
	// maxFailures is how many runs in a row may end before they have answered a call or run for steadyUptime.
	maxFailures  = 5
	steadyUptime = 30 * time.Second
)

var errStopped = errors.New("it was stopped")

// supervise starts backends one after another, until ctx ends or trying again is pointless.
func (i *Instance) supervise(ctx context.Context) {
	for failures := 1; ctx.Err() == nil; failures++ {
		started := time.Now()
		backend, err := i.start(ctx)
		if err == nil {
			i.enter(ctx, status{State: operator.Ready}, backend)
			go i.resume(backend)
			select {
			case <-ctx.Done():
				backend.Close(errStopped)
				return
			case <-backend.Done():
				err = backend.Err()
			}
			if i.answered.Load() || time.Since(started) > steadyUptime {
				failures = 1
			}
		}

		next, retry := i.afterFailure(err, backend != nil, failures)
		next.Crash, next.LastStderr = i.lastWords(err)
		if next.Crash != "" {
			next.Reason = next.Crash + afterCrash + next.Reason
		}
		if !retry && i.mayRunOnlyOnce() {
			next.Reason += ". " + cannotRunTwice
			i.Problem(secondProcessTopic, cannotRunTwice+".")
		}
		i.enter(ctx, next, nil)
		if backend != nil {
			backend.Close(err)
		}
		if !retry {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(firstBackoff<<min(failures-1, 10), maxBackoff)):
		}
		if next.State == operator.Restarting {
			i.server.restarts.Add(1)
			next.State = operator.Starting
			i.enter(ctx, next, nil)
		}
	}
}

// afterFailure returns the state that follows a run which failed to start or has ended, and whether to try again.
func (i *Instance) afterFailure(err error, served bool, failures int) (next status, retry bool) {
	next = status{State: operator.Failed, Reason: i.host.Policy().Mask(err.Error())}
	_, exited := errors.AsType[*upstream.ExitError](err)
	i.exitedAtStart = !served && exited
	switch {
	case i.server.kind == operator.RemoteServer && i.server.Settings().Fault == "":
		if failures == 1 {
			next.State = operator.Restarting
		}
		return next, true
	case !served && !exited:
		return next, false
	case failures >= maxFailures:
		next.Reason += fmt.Sprintf(", in a crash loop of %d runs", failures)
		return next, false
	}
	next.State = operator.Restarting
	return next, true
}

const secondProcessTopic = "second process"

const cannotRunTwice = "It runs for one session, but exits when it is started for another. " +
	"If it cannot run twice, as when it locks a file or a port, set shared = true for it"

// mayRunOnlyOnce reports whether a session's own process has failed to start while another process of the server runs.
func (i *Instance) mayRunOnlyOnce() bool {
	anotherServes := slices.ContainsFunc(i.server.Instances(), func(other *Instance) bool { return other.Backend() != nil })
	return i.Owner() != nil && i.exitedAtStart && anotherServes && !i.server.Settings().UsesProject()
}

// start launches a backend and reads its tools.
func (i *Instance) start(ctx context.Context) (Backend, error) {
	i.answered.Store(false)
	i.stderr.Store(nil)
	i.launched.Store(new(i.server.launchKey()))
	i.scripts.Store(i.findScripts())
	backend, err := i.launch(ctx)
	if err != nil {
		return nil, err
	}
	i.server.examineInfo(backend.Info().ServerInfo)
	for kind := range i.lists {
		i.lists[kind].markStale()
	}
	slow := time.AfterFunc(listTimeout, func() { i.Problem("tools/list", "It has shaken hands, but has not answered tools/list yet.") })
	defer slow.Stop()
	i.refresh(ctx, backend, wire.Tools)
	if backend.Err() != nil || ctx.Err() != nil {
		backend.Close(errStopped)
		return nil, backend.Err()
	}
	return backend, nil
}

// resume does what can wait until a backend serves.
func (i *Instance) resume(backend Backend) {
	i.announceLists()
	for _, uri := range i.watchers.uris() {
		_ = backend.Watch(i.host.ctx, uri) // Nobody waits for the answer.
	}
	for kind := range wire.Lists {
		i.catchUp(wire.ListKind(kind))
	}
}
