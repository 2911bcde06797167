// Package powershell offers listed PowerShell commands as tools. Start with [New].
//
// Each session has a pwsh of its own, which runs worker.ps1. That script only
// reports facts, binds data and writes JSON. What becomes a tool, which arguments
// are acceptable and what the operator is shown are all decided here.
package powershell

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
)

// minLoadTimeout is allowed for loading even when calls have a shorter time limit.
const minLoadTimeout = time.Minute

// Options configure a Server.
type Options struct {
	Server config.Server
	// Log receives whole lines, from several goroutines.
	Log io.Writer
	// Timeout, if set, returns the `timeout` that is in force. It is called when the worker is ready for a call or a preview.
	Timeout func() time.Duration
	// OneSession is true if the server is started for a single session.
	OneSession bool
}

// A Server is one [powershell.NAME] table.
type Server struct {
	options Options
	pool    *pool
	// tools are those of the first worker, which clients were told of.
	tools atomic.Pointer[map[string]*tool]
	info  atomic.Pointer[local.Info]
}

var _ local.Server = (*Server)(nil)

// New returns a server that has started nothing yet.
func New(options Options) *Server {
	if options.Log == nil {
		options.Log = io.Discard
	}
	if options.Timeout == nil {
		options.Timeout = func() time.Duration { return 0 }
	}
	s := &Server{options: options}
	s.pool = newPool(s.prepare)
	s.pool.oneSession = options.OneSession
	s.tools.Store(&map[string]*tool{})
	return s
}

func (s *Server) prepare(ctx context.Context) (*worker, error) {
	w, err := startWorker(s.options.Server, s.options.Log)
	if err != nil {
		return nil, err
	}
	limit := s.options.Server.StartLimit(minLoadTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("PowerShell was not ready after %v", limit))
	defer cancel()
	if err := w.load(ctx, s.options.Server.PowerShell); err != nil {
		w.stop()
		if printed := w.output.lastLines(); printed != "" {
			err = fmt.Errorf("%w. It last printed:\n%s", err, printed)
		}
		return nil, err
	}
	return w, nil
}

// Start loads the modules and scripts.
func (s *Server) Start(ctx context.Context) error {
	w, err := s.pool.first(ctx)
	if err != nil {
		return err
	}
	identity := s.options.Server.PowerShell.Identity
	info := &local.Info{Name: cmp.Or(identity.Name, s.options.Server.Name), Version: identity.Version, Problems: w.problems}
	tools := map[string]*tool{}
	for _, t := range w.tools {
		tools[t.name] = t
		info.Tools = append(info.Tools, t.definition)
	}
	s.tools.Store(&tools)
	s.info.Store(info)
	return nil
}

// Info describes the listed commands. A change of policy that concerns them restarts the server.
func (s *Server) Info(*policy.Policy) local.Info { return *s.info.Load() }

// Prepare checks and binds a call's arguments. It does not involve PowerShell.
func (s *Server) Prepare(call local.Call) (local.Work, error) {
	t := (*s.tools.Load())[call.Tool]
	if t == nil {
		return local.Work{}, fmt.Errorf("there is no tool named %.80q: only the listed cmdlets can be called", call.Tool)
	}
	bound, err := t.bind(call.Arguments)
	if err != nil {
		return local.Work{}, err
	}
	bound.session = call.Session
	if !s.options.Server.PowerShell.CwdGiven {
		bound.start = call.Place
	}
	bound.location = s.pool.location(call.Session, bound.start.Dir)
	// A session has one worker, which runs its calls one after another.
	work := local.Work{Effect: policy.Effect{Command: bound.String(), Dir: bound.location, Names: bound.paths()}, Exclusive: math.MaxInt64}
	work.Run = func(ctx context.Context, permit local.Permit) (json.RawMessage, error) {
		var r reply
		err := s.converse(ctx, bound, forCall, func(ctx context.Context, w *worker) (err error) {
			signOfLife, stop := w.activity.report(permit, call.Policy)
			defer stop()
			w.call(ctx, t.listed, bound.values(), "")
			r, err = w.receive(ctx, signOfLife)
			return err
		})
		// The command ran, so reaching the time limit is its result, which also tells the model of the restart.
		if timedOut, ok := errors.AsType[*timeLimitError](err); ok {
			r = timedOut.partial
			// PowerShell's own last error says only that the pipeline was stopped.
			if r.Failed {
				r.Errors = r.Errors[:len(r.Errors)-1]
			}
			r.Errors = append(r.Errors, fault{Message: err.Error()})
		} else if err != nil {
			return nil, err
		}
		return t.result(r, local.DisplayOf(call.Client)), nil
	}
	if t.shouldProcess {
		work.Preview = func(ctx context.Context) (string, error) { return s.preview(ctx, bound) }
	}
	return work, nil
}

// preview runs the call with -WhatIf, and returns all that it printed, returned and raised.
// That runs the command's own code, which is harmless only if the code honours ShouldProcess.
func (s *Server) preview(ctx context.Context, call invocation) (preview string, err error) {
	err = s.converse(ctx, call, forPreview, func(ctx context.Context, w *worker) error {
		w.call(ctx, call.tool.listed, call.whatIf().values(), w.output.expectPreview())
		r, err := w.receive(ctx, nil)
		if err != nil {
			return err
		}
		preview = w.output.preview(ctx)
		if r.Output != "" {
			preview += string(call.tool.output(r, &shortener{}, maxResultLength)) + "\n"
		}
		preview = cmp.Or(strings.TrimSpace(preview+call.tool.failure(r)), "With -WhatIf, "+call.tool.command+" printed nothing.")
		return nil
	})
	return preview, err
}

// converse lets talk make one request of the session's worker, and clears up after a request that got no reply. The time limit
// starts with that request, so no wait for the worker counts against it.
func (s *Server) converse(ctx context.Context, call invocation, why purpose, talk func(context.Context, *worker) error) error {
	t := call.tool
	var failure error
	err := s.pool.use(ctx, call.session, why, func(w *worker) (broken bool) {
		// A later worker reads the files again, and what it finds may not be what was approved.
		now := w.tool(t.name)
		if now == nil || now.command != t.command || now.shouldProcess != t.shouldProcess || !bytes.Equal(now.definition, t.definition) {
			failure = fmt.Errorf("%s has changed since the server started. Restart the server to use it", t.listed)
			return false
		}
		if w.where(call.start.Dir) != call.location {
			failure = errors.New("the session's location changed while this call waited, so its paths may mean other files. " +
				"Nothing was run: repeat the call")
			return false
		}
		if failure = context.Cause(ctx); failure != nil {
			return false
		}
		if failure = w.settle(ctx); failure == nil {
			failure = w.begin(ctx, call.start.Dir)
		}
		if errors.Is(failure, errCannotBegin) {
			return false
		}
		ctx, cancel := w.activity.withTimeLimit(ctx, s.options.Timeout())
		defer cancel()
		if failure == nil {
			failure = talk(ctx, w)
		}
		if failure == nil {
			return false
		}
		// A cancelled call that stops in good order costs the session nothing. One that
		// ran out of time may have left anything running, so its worker goes regardless.
		if ctx.Err() != nil {
			partial, stopped := w.interrupt()
			if timedOut, ok := errors.AsType[*timeLimitError](failure); ok {
				timedOut.partial = partial
			} else if stopped {
				return false
			}
		}
		fmt.Fprintf(s.options.Log, "Replacing the worker that ran %s: %v\n", t.command, failure)
		failure = fmt.Errorf("%w. PowerShell is restarted for this session, with its variables, environment and location as at the start",
			failure)
		return true
	})
	return cmp.Or(err, failure)
}

// PIDs are the workers that run now: those of sessions, and last the spare.
func (s *Server) PIDs() []int { return s.pool.pids() }

// EndSession ends the session's worker, without waiting for it.
func (s *Server) EndSession(session string) { s.pool.forget(session) }

// Close ends every worker, and all that they started.
func (s *Server) Close() { s.pool.close() }
