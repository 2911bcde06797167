// Package run carries out a judged line with the embedded interpreter. Every
// exec, open and glob goes through the line's checker first.
//
// Start with [Prepare] and [Run.Foreground].
package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/confine"
	"mcpconsole/engine/shell/judge"
)

const (
	// maxProcesses bounds the programs of one line that run at once, and separately its jobs and pipeline stages.
	maxProcesses = 256
	// A read that has printed maxDiscarded bytes beyond the output limit is stopped. A write is left to finish.
	maxDiscarded = 16 << 20
)

// Options describe one run of a line.
type Options struct {
	// Line is rewritten, and cannot be run again.
	Line    judge.Line
	Checker judge.Checker
	// Pool confines the programs, unless it is nil.
	Pool *confine.Pool
	// Unconfined frees the unlisted programs alone.
	Unconfined bool
	MaxOutput  int
	Timeout    time.Duration
}

// A Run is a line that has started.
type Run struct {
	Options
	runner         *interp.Runner
	ctx            context.Context
	stop           context.CancelCauseFunc
	stdout, stderr *capture
	done           chan struct{}
	// buffering guards the interpreter's buffers, which several programs may fill at once.
	buffering sync.Mutex
	statuses  statuses
	memory    memoryAccount
	// hooks holds the added redirections by path, and functions names the line's own functions. Neither changes once the line runs.
	hooks     map[string]hook
	functions []string

	mu sync.Mutex
	// parts counts the statements that run in goroutines of their own, and children the programs.
	parts, children int
	settled         sync.Cond
	result          Result
}

// A Result is how a line stands.
type Result struct {
	Stdout, Stderr string
	// Cut is true if output was dropped.
	Cut      bool
	ExitCode int
	// Stopped says why the line was ended early, if it was.
	Stopped error
	// Denials are the second checks that failed.
	Denials []*judge.Denial
	// FailedConfined is true if an unlisted program failed while confined.
	FailedConfined bool
}

// ErrTimeLimit is wrapped by the cause that ends a line at its time limit.
var ErrTimeLimit = errors.New("the time limit")

var nullInput = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// Prepare makes a line ready. The caller must then call [Run.Foreground].
func Prepare(options Options) (*Run, error) {
	ctx, stop := context.WithCancelCause(context.Background())
	r := &Run{Options: options, ctx: ctx, stop: stop, done: make(chan struct{}), hooks: map[string]hook{}}
	r.memory.limit = maxMemory
	r.settled.L = &r.mu
	var err error
	if r.runner, err = r.prepare(); err != nil {
		stop(err)
		r.release()
		return nil, err
	}
	return r, nil
}

func (r *Run) prepare() (runner *interp.Runner, err error) {
	overflowed := func() {
		if r.Line.Category == "read" {
			r.stop(errors.New("it kept printing far past the output limit"))
		}
	}
	if r.stdout, err = newCapture(r.MaxOutput, overflowed); err != nil {
		return nil, err
	}
	widen(r.stdout.writer)
	if r.stderr, err = newCapture(r.MaxOutput, overflowed); err != nil {
		return nil, err
	}
	stdin, err := nullInput()
	if err != nil {
		return nil, err
	}
	// The interpreter keeps its pipes in the TMPDIR that it starts with, which should not be one that programs write in.
	env := &startingEnviron{Environ: expand.ListEnviron(r.Checker.Environ()...), tmp: os.DevNull, statuses: &r.statuses}
	if r.Line.HasPipes {
		if r.Checker.Pipes, err = os.MkdirTemp(filepath.Dir(r.Checker.Call.Scratch[0]), "pipes-"); err != nil {
			return nil, err
		}
		env.tmp = r.Checker.Pipes
	}
	runner, err = interp.New(interp.Env(env), interp.Dir(r.Checker.Call.Dir), interp.StdIO(stdin, r.stdout.writer, r.stderr.writer),
		interp.CallHandler(r.call), interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.exec }),
		interp.OpenHandler(r.open), interp.ReadDirHandler2(r.readDir), interp.StatHandler(r.stat), interp.AccessHandler(r.access))
	if err != nil {
		return nil, err
	}
	runner.Reset()
	env.tmp = ""
	runner.Funcs = rewrite(r.Line.File)
	r.addMeters(r.Line.File)
	for _, body := range runner.Funcs {
		r.addMeters(body)
	}
	return runner, nil
}

type startingEnviron struct {
	expand.Environ
	tmp      string
	statuses *statuses
}

func (e *startingEnviron) Get(name string) expand.Variable {
	switch {
	case name == "TMPDIR" && e.tmp != "":
		return expand.Variable{Set: true, Kind: expand.String, Str: e.tmp}
	case name == "OSTYPE":
		return expand.Variable{Set: true, Kind: expand.String, Str: strings.Replace(runtime.GOOS, "linux", "linux-gnu", 1)}
	case name == pipeStatus:
		return expand.Variable{Set: true, Kind: expand.Indexed, List: e.statuses.latest()}
	}
	return e.Environ.Get(name)
}

// Each is how a pipeline's stages get their copy.
func (e *startingEnviron) Each(visit func(string, expand.Variable) bool) {
	if visit("OSTYPE", e.Get("OSTYPE")) && visit(pipeStatus, e.Get(pipeStatus)) {
		e.Environ.Each(visit)
	}
}

// Foreground runs the line, and returns when all but its background statements have ended.
// Those go on until they end, reach the time limit or are stopped.
func (r *Run) Foreground() {
	ctx := r.ctx
	limit := time.AfterFunc(r.Timeout, func() { r.stop(fmt.Errorf("it reached %w of %v", ErrTimeLimit, r.Timeout)) })
	wake := context.AfterFunc(ctx, func() {
		r.releasePipes()
		r.count(&r.parts, 0)
	})
	status := r.guarded(func() error { return r.runner.Run(ctx, r.Line.File) })
	var code interp.ExitStatus
	if status != nil && !errors.As(status, &code) {
		r.stop(status)
	}
	r.mu.Lock()
	r.result.ExitCode = int(code)
	lingers := r.parts > 0 || r.Line.HasPipes
	r.mu.Unlock()
	finish := func() {
		r.finish(ctx)
		limit.Stop()
		wake()
		r.stop(nil)
		r.release()
		close(r.done)
	}
	if lingers {
		go finish()
	} else {
		finish()
	}
}

// finish waits for whatever outlives the foreground.
func (r *Run) finish(ctx context.Context) {
	r.settle(ctx)
	// The interpreter removes the pipe of a process substitution when that ends, and gives no other sign.
	for pause := time.Millisecond; r.releasePipes() && context.Cause(ctx) == nil; pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
	}
	r.settle(ctx)
	r.mu.Lock()
	r.result.Stopped = context.Cause(ctx)
	r.mu.Unlock()
}

func (r *Run) settle(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.children > 0 || r.parts > 0 && context.Cause(ctx) == nil {
		r.settled.Wait()
	}
}

// guarded keeps a fault of the interpreter, which panics on some forms that it lacks, from ending the host.
func (r *Run) guarded(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("this shell does not support part of the line (%v)", fault)
			r.stop(err)
		}
	}()
	return work()
}

func (r *Run) count(counter *int, change int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	*counter += change
	r.settled.Broadcast()
	return *counter
}

func (r *Run) release() {
	r.stdout.finish()
	r.stderr.finish()
	if r.Checker.Pipes != "" {
		r.releasePipes()
		os.RemoveAll(r.Checker.Pipes)
	}
}

// Done is closed when every process of the line is gone, and its output is in.
func (r *Run) Done() <-chan struct{} { return r.done }

// Stop ends the line and all its processes, and waits for that. Cause reads on from "stopped because".
func (r *Run) Stop(cause error) {
	r.stop(cause)
	<-r.done
}

// Take returns the result so far, with the output and denials that came since the last call.
func (r *Run) Take() Result {
	r.mu.Lock()
	result := r.result
	r.result.Denials = nil
	r.mu.Unlock()
	var outCut, errCut bool
	result.Stdout, outCut = r.stdout.take()
	result.Stderr, errCut = r.stderr.take()
	result.Cut = outCut || errCut
	return result
}

// deny notes a failed second check. What may never run ends the whole line.
func (r *Run) deny(err error) {
	const maxDenials = 10
	denial, ok := errors.AsType[*judge.Denial](err)
	if !ok {
		r.stop(err)
		return
	}
	r.mu.Lock()
	if len(r.result.Denials) < maxDenials && !slices.ContainsFunc(r.result.Denials, func(d *judge.Denial) bool { return d.Message == denial.Message }) {
		r.result.Denials = append(r.result.Denials, denial)
	}
	r.mu.Unlock()
	if len(denial.Missing) == 0 {
		r.stop(errors.New("a command in it was refused"))
	}
}

// reserve counts bytes against the line's memory, and stops the line if it then holds too much. See [memoryAccount.reserve].
func (r *Run) reserve(bytes int, env expand.Environ) error {
	err := r.memory.reserve(bytes, env)
	if err != nil {
		r.stop(err)
	}
	return err
}
