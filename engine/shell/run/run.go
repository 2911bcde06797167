// Package run runs a judged line with the embedded interpreter. Every
// exec, open and glob goes through the line's checker first.
//
// Start with [Prepare] and [Run.Foreground].
package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/record"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
)

const (
	// maxProcesses bounds the programs of one line that run at once, and separately its jobs and pipeline stages.
	maxProcesses = 256
	// A read that has printed maxDiscarded bytes beyond the output limit is stopped. A write is left to finish.
	maxDiscarded = 16 << 20
	// outputPipeSize lets a pipe hold a whole result, so that the program need not wait for a reader.
	outputPipeSize = 128 << 10
)

// Options describe one run of a line.
type Options struct {
	// Line is rewritten by [Prepare], so it cannot be run again.
	Line    judge.Line
	Checker judge.Checker
	// Pool confines the programs, unless it is nil.
	Pool *confine.Pool
	// Sandbox is the session's. Connect decides on its programs' connections; if it is nil, they are refused.
	Sandbox *sandbox.Sandbox
	Connect func(ctx context.Context, program, hostPort string) (done func(sent, received int64, err error), refusal error)
	// HostEnviron is the host's own environment, in which the user's logins are found. No sandboxed program gets it.
	HostEnviron []string
	// Listening, if set, is told when a background job's port opens or closes on the host. It must not block.
	Listening func(port Port, open bool)
	// Stdout and Stderr, if set, are given the output as it comes. If only Stdout is, it takes both streams in their order.
	Stdout, Stderr io.Writer
	// IsJob is true if the caller does not wait for the line, so that all of it runs in the background.
	IsJob bool
	// KillerElsewhere, if set, is [Run.KillerOf] for the session's other lines. It also takes the ID of a whole line.
	KillerElsewhere func(word string) func()
	// Space is shared by the lines of one session.
	Space *Space
	// Unconfined exempts the unlisted programs, and only those, from confinement.
	Unconfined bool
	MaxOutput  int
	// CreateOutputFile, if set, makes a file in which to save a stream that is longer than MaxOutput.
	CreateOutputFile func() (*os.File, error)
	// MayOutlive, if set, is asked whether what a sandboxed program has left running may keep the line's rights.
	MayOutlive func() bool
	// Timeout does not apply to the background jobs of a line that a person or a grant allowed.
	Timeout time.Duration
	// MaxTime, if it is longer than Timeout, is how long a line may run while it keeps writing output.
	MaxTime time.Duration
}

// A Run is a line that has started.
type Run struct {
	Options
	runner         *interp.Runner
	ctx            context.Context
	stop           context.CancelCauseFunc
	stdout, stderr *capture
	done, settled  chan struct{}
	// buffering guards every [limitedBuffer], since several programs may write to one at once.
	buffering sync.Mutex
	statuses  statuses
	jobs      jobTable
	memory    memoryAccount
	bounds    bounds
	// hooks holds the added redirections by path, and functions names the line's own functions. Only eval and source add to
	// them once the line runs, under the lock of loader.
	hooks     map[string]hook
	functions []string
	loader    loader
	// substitutions holds a [computation] for each $(…) and <(…) of the line. It is nil for those that the interpreter runs.
	substitutions sync.Map
	features      features
	// started is the time from which SECONDS counts.
	started time.Time
	// inspecting is true in a run made by [Inspect].
	inspecting bool
	// hasJobs is true if the line has a background statement.
	hasJobs   bool
	frozen    []string
	timeLimit timeLimit
	// failedOutside is true if a redirection, or a program outside the sandbox, has failed since the last [Run.Take].
	failedOutside atomic.Bool

	mu sync.Mutex
	// parts counts the jobs and pipeline stages that run in goroutines of their own. children counts the programs.
	parts, children int
	// leftovers counts the programs that have exited, and whose descendants go on.
	leftovers    int
	countChanged sync.Cond
	result       Result
	// failed holds the last few sandboxed programs that failed, and failedConfined is true if one that only Landlock confined did.
	failed         []*sandbox.Program
	failedConfined bool
	ports          []Port
	// failedWithoutLogin is true if one of those sandboxed programs, or a program that it started, had no login.
	failedWithoutLogin bool
}

// A Result is the state of a line that has ended or still runs.
type Result struct {
	Stdout, Stderr Output
	// ExitCode is that of the line's foreground.
	ExitCode int
	// FailedJobs are the statuses of all the background statements that failed, unless the line killed them or took their status.
	FailedJobs []int
	// Stopped says why the line was ended early, if it was.
	Stopped error
	// Denials are the steps that the checker rejected.
	Denials []*judge.Denial
	// LeftOut names the first few secret files that xargs left out of its commands, and MoreLeftOut is true if there were others.
	LeftOut     []string
	MoreLeftOut bool
	// Withheld lists the paths, and Unreached the connections, for want of which a sandboxed program failed.
	Withheld  []sandbox.Denial
	Unreached []Connection
	// LoginNotes are sentences that say why a program that failed could not use the user's login.
	LoginNotes []string
	// Notes are further sentences on how the sandbox made the line differ from one in bash.
	Notes []string
	// SoughtPortOwners is true if a program such as lsof ran, which cannot see that a sandboxed job holds a port.
	SoughtPortOwners bool
	// FailedConfined is true if an unlisted program failed where there is no sandbox, with an error that confinement causes.
	FailedConfined bool
}

// ErrTimeLimit is wrapped by the cause that ends a line at its time limit.
var ErrTimeLimit = errors.New("the time limit")

var nullInput = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// Prepare makes a line ready. The caller must then call [Run.Foreground].
func Prepare(options Options) (*Run, error) {
	ctx, stop := context.WithCancelCause(context.Background())
	r := &Run{Options: options, ctx: ctx, stop: stop, done: make(chan struct{}), hooks: map[string]hook{}}
	r.settled = make(chan struct{})
	r.jobs.failed = make(chan struct{}, 1)
	r.Checker.Predicted = r.Line.Needs
	r.memory.limit = maxMemory
	r.hasJobs = judge.HasJobs(r.Line.File)
	r.frozen = r.findFrozen()
	if isBounded(r.Line, r.tmp()) {
		r.bounds.limit = maxUse
	}
	r.countChanged.L = &r.mu
	err := r.recovering(func() (err error) {
		r.runner, err = r.prepare()
		return err
	})
	if err != nil {
		stop(err)
		r.closeStreams()
		return nil, err
	}
	return r, nil
}

func (r *Run) prepare() (runner *interp.Runner, err error) {
	overflowed := func() {
		if r.Line.Category == record.VerdictRead {
			r.stop(errors.New("it kept printing far past the output limit"))
		}
	}
	options := captureOptions{limit: r.MaxOutput, overflowed: overflowed, createFile: r.CreateOutputFile, copyTo: r.Stdout}
	if r.Stdout != nil {
		options.createFile = nil
	}
	if r.stdout, err = newCapture(options, outputPipeSize); err != nil {
		return nil, err
	}
	options.copyTo = r.Stderr
	if r.stderr, err = newCapture(options, 0); err != nil {
		return nil, err
	}
	stderr := r.stderr.writer
	if r.Stdout != nil && r.Stderr == nil {
		stderr = r.stdout.writer
	}
	stdin, err := nullInput()
	if err != nil {
		return nil, err
	}
	// The interpreter keeps its pipes in the TMPDIR that it starts with. That must not be a directory that programs can write in.
	env := &startingEnviron{Environ: expand.ListEnviron(r.Checker.Environ()...), tmp: os.DevNull}
	if r.Line.HasPipes {
		if r.Checker.Pipes, err = os.MkdirTemp(filepath.Dir(r.Checker.Call.Scratch[0]), "pipes-"); err != nil {
			return nil, err
		}
		env.tmp = r.Checker.Pipes
	}
	runner, err = interp.New(interp.Env(env), interp.Dir(r.Checker.Call.Dir), interp.StdIO(stdin, r.stdout.writer, stderr),
		interp.CallHandler(r.call), interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.exec }),
		interp.OpenHandler(r.open), interp.ReadDirHandler2(r.readDir), interp.StatHandler(r.stat), interp.AccessHandler(r.access))
	if err != nil {
		return nil, err
	}
	runner.Reset()
	env.tmp = ""
	r.Line.File.Name = addedVariables()[nameVariable].Str // The interpreter takes ${@:0} from here.
	r.features = featuresOf(r.Line)
	r.started = time.Now()
	runner.Funcs = r.rewrite(r.Line.File, "@part")
	r.addMeters(r.Line.File)
	for _, body := range runner.Funcs {
		r.addMeters(body)
	}
	if r.Line.Loads {
		runner.Funcs[declareLoaded] = &r.loader.slot
	}
	return runner, nil
}

// Foreground runs the line, and returns when all but its background statements have ended.
// Those go on until they end or are stopped.
func (r *Run) Foreground() {
	ctx := r.ctx
	r.timeLimit.start(r.Timeout, r.checkTime)
	r.Space.join(r)
	cancelWatch := r.watchUse()
	wake := context.AfterFunc(ctx, func() {
		r.unblockPipes()
		r.addToCount(&r.parts, 0)
	})
	status := r.recovering(func() error { return r.runWithExitTrap(ctx) })
	var code interp.ExitStatus
	if status != nil && !errors.As(status, &code) {
		r.stop(status)
	}
	r.mu.Lock()
	r.result.ExitCode = int(code)
	hasBackground := r.parts > 0 || r.leftovers > 0 || r.Line.HasPipes
	// Nobody is asked about a line with no needs, so nobody has agreed to let it run without end.
	if r.parts > 0 && r.hasJobs && len(r.Line.Needs) > 0 {
		r.timeLimit.stop()
	}
	r.mu.Unlock()
	finish := func() {
		r.finish(ctx)
		r.timeLimit.stop()
		cancelWatch()
		r.Space.leave(r, context.Cause(ctx))
		wake()
		r.stop(nil)
		r.closeStreams()
		close(r.done)
	}
	if hasBackground {
		go finish()
	} else {
		finish()
	}
}

// finish waits for the jobs and process substitutions that outlive the foreground.
func (r *Run) finish(ctx context.Context) {
	r.awaitParts(ctx)
	// The interpreter removes the pipe of a process substitution when that ends, and gives no other sign.
	for pause := time.Millisecond; r.unblockPipes() && context.Cause(ctx) == nil; pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
	}
	r.awaitParts(ctx)
	r.awaitLeftovers()
	r.mu.Lock()
	r.result.Stopped = context.Cause(ctx)
	r.mu.Unlock()
}

// awaitParts waits until no program runs, and until the jobs and stages have ended or the line is stopped.
func (r *Run) awaitParts(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.children > 0 || r.parts > 0 && context.Cause(ctx) == nil {
		r.countChanged.Wait()
	}
}

// recovering calls work, and turns a panic into the end of the line. The interpreter panics on some syntax that it does not
// support, and that must not end the host.
func (r *Run) recovering(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("this shell does not support part of the line (%v)", fault)
			r.stop(err)
		}
	}()
	return work()
}

// addToCount changes parts, children or leftovers, and returns the new value.
func (r *Run) addToCount(counter *int, change int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	*counter += change
	r.countChanged.Broadcast()
	return *counter
}

func (r *Run) closeStreams() {
	r.stdout.finish()
	r.stderr.finish()
	if r.Checker.Pipes != "" {
		r.unblockPipes()
		os.RemoveAll(r.Checker.Pipes)
	}
}

// StopCopying ends the copies to [Options.Stdout] and [Options.Stderr], once they have all that was written so far.
func (r *Run) StopCopying() {
	for _, stream := range []*capture{r.stdout, r.stderr} {
		stream.stopCopying()
	}
}

// Dir is the directory in which the foreground has ended.
func (r *Run) Dir() string { return r.runner.Dir }

// Done is closed when every process of the line is gone, and its output is in.
func (r *Run) Done() <-chan struct{} { return r.done }

// Stop ends the line and all its processes, and waits for that. Cause continues the sentence "It was stopped because".
func (r *Run) Stop(cause error) {
	r.stop(cause)
	<-r.done
}

// Take returns the result so far, with the output and denials that came since the last call.
func (r *Run) Take() Result {
	r.mu.Lock()
	result := r.result
	r.result.Denials = nil
	r.result.LeftOut = nil
	r.result.MoreLeftOut = false
	r.result.Unreached = nil
	r.result.LoginNotes = nil
	r.result.Notes = nil
	r.result.SoughtPortOwners = false
	failedWithoutLogin := r.failedWithoutLogin
	r.failedWithoutLogin = false
	failed, failedConfined := r.failed, r.failedConfined
	r.failed, r.failedConfined = nil, false
	r.mu.Unlock()
	result.FailedJobs = r.FailedJobs()
	result.Stdout = r.stdout.take()
	result.Stderr = r.stderr.take()
	stdout, stderr := result.Stdout.String(), result.Stderr.String()
	result.Withheld = withheld(failed, stderr, stdout)
	if r.failedOutside.Swap(false) && r.Sandbox != nil {
		for _, path := range r.Sandbox.OnlyInside(stderr+"\n"+stdout, r.Checker.Call.Dir) {
			result.Notes = append(result.Notes, fmt.Sprintf(onlyInside, path))
		}
	}
	if failedWithoutLogin && wantsLogin().MatchString(stderr+stdout) {
		result.LoginNotes = append(result.LoginNotes, withoutLogin)
	}
	result.FailedConfined = failedConfined && looksConfined().MatchString(stderr+stdout)
	return result
}

// Latest returns the last few kilobytes of the stream that was written last, and when that was. The time is zero if there is no output.
func (r *Run) Latest() (recent string, at time.Time) {
	recent, at = r.stdout.latest()
	if other, otherAt := r.stderr.latest(); otherAt.After(at) {
		return other, otherAt
	}
	return recent, at
}

// Stopped says why a line that is done was ended early, if it was.
func (r *Run) Stopped() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.result.Stopped
}

// Follow passes each line of output to show, from the start of what has not been taken yet. Show must not block.
func (r *Run) Follow(show func(line string)) {
	r.stdout.follow(show)
	r.stderr.follow(show)
}

// deny records the checker's denial of one step. A denial that no grant could lift stops the whole line.
func (r *Run) deny(err error) {
	const maxDenials = 10
	denial, ok := errors.AsType[*judge.Denial](err)
	if !ok {
		r.stop(err)
		return
	}
	r.mu.Lock()
	repeated := slices.ContainsFunc(r.result.Denials, func(d *judge.Denial) bool { return d.Message == denial.Message })
	if len(r.result.Denials) < maxDenials && !repeated {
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
