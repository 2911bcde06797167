package run

// This file keeps track of a line's background statements, for $!, kill, wait and jobs. Such a job is a goroutine and not a process,
// so it has a name in place of a process ID.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"mvdan.cc/sh/v3/interp"
)

const (
	// nextJobVariable names the job that is being started, and lastJobVariable stands in for $!.
	nextJobVariable = "__next_job"
	lastJobVariable = "__last_job"
	// jobCost is about what is kept of each job until the line ends.
	jobCost = 1 << 10
)

// jobCount numbers the jobs of all lines, so that a name that was saved in a file never stands for a job of a later line.
var jobCount atomic.Int64

// jobWord matches a job's name, also as a process group, the ID of a line that goes on in the background, and the forms %1 and %%.
var jobWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(-?g\d+|job-\w+|%.*)$`) })

func isJobName(word string) bool { return jobWord().MatchString(word) && !strings.HasPrefix(word, "%") }

// jobKey is the key under which a context holds the job that it belongs to.
type jobKey struct{}

type job struct {
	ctx  context.Context
	kill context.CancelFunc
	name string
	// done is closed when the job has ended, and killed is final by then.
	done   chan struct{}
	killed bool
	// claim reports whether the job may start. It may not if what started it has been stopped meanwhile.
	claim func() bool
	// interpreterID is what the interpreter's own wait takes. The table's lock guards it.
	interpreterID string
	// status is 0 unless the job has failed by itself. awaited is true if the line takes that status with wait. The same lock guards both.
	status  int
	awaited bool
}

func (j *job) isRunning() bool {
	select {
	case <-j.done:
		return false
	default:
		return j.ctx.Err() == nil
	}
}

// A jobTable holds a line's jobs in the order in which they started.
type jobTable struct {
	mu     sync.Mutex
	all    []*job
	byName map[string]*job
	// failed holds a token if a job has failed since the token was last taken.
	failed chan struct{}
}

func (t *jobTable) add(j *job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName == nil {
		t.byName = map[string]*job{}
	}
	t.all = append(t.all, j)
	t.byName[j.name] = j
}

// find returns the job that a word stands for, or nil.
func (t *jobTable) find(word string) *job {
	t.mu.Lock()
	defer t.mu.Unlock()
	spec, isSpec := strings.CutPrefix(word, "%")
	if !isSpec {
		return t.byName[strings.TrimPrefix(word, "-")]
	}
	number, _ := strconv.Atoi(spec)
	switch spec {
	case "", "%", "+":
		number = len(t.all)
	case "-":
		number = max(1, len(t.all)-1)
	}
	if number < 1 || number > len(t.all) {
		return nil
	}
	return t.all[number-1]
}

// addJob makes the job that the next statement starts. It has been counted among the line's parts.
func (r *Run) addJob(ctx context.Context, hc interp.HandlerContext) error {
	j := &job{name: fmt.Sprintf("g%d", jobCount.Add(1)), done: make(chan struct{})}
	// The handler's own context is no parent, since it would keep the variables of a subshell until the line ends.
	parent := r.ctx
	if outer, ok := ctx.Value(jobKey{}).(*job); ok {
		parent = outer.ctx
	}
	j.ctx, j.kill = context.WithCancel(context.WithValue(context.WithValue(parent, jobKey{}, j), depthKey{}, ctx.Value(depthKey{})))
	j.claim = context.AfterFunc(parent, func() { r.endJob(j) })
	r.jobs.add(j)
	// The assignment also fails if the job around this one has just been killed, which must not end the whole line.
	if r.assign(ctx, hc, nextJobVariable, j.name) != nil && ctx.Err() == nil {
		r.stop(errLostJob)
	}
	return nil
}

var errLostJob = errors.New("it changed the shell's own variable " + nextJobVariable)

func (r *Run) endJob(j *job) {
	j.killed = j.ctx.Err() != nil
	close(j.done)
	r.addToCount(&r.parts, -1)
}

// runAsJob does the work of the job that was added last, in the job's goroutine.
func (r *Run) runAsJob(hc interp.HandlerContext, work func(context.Context) error) error {
	j := r.jobs.find(hc.Env.Get(nextJobVariable).String())
	if j == nil {
		r.stop(errLostJob)
	}
	if j == nil || !j.claim() {
		return statusTerminated
	}
	defer r.endJob(j)
	err := r.recovering(func() error { return cmp.Or(r.continueUnder(j.ctx, hc), work(j.ctx)) })
	if status := builtinStatus(err); status != 0 && j.ctx.Err() == nil {
		r.jobs.mu.Lock()
		j.status = status
		r.jobs.mu.Unlock()
		select {
		case r.jobs.failed <- struct{}{}:
		default:
		}
	}
	return err
}

// builtinStatus returns the exit status in the error of one of the interpreter's builtins, which shows it only in its text.
func builtinStatus(err error) (status int) {
	if err != nil {
		_, _ = fmt.Sscanf(err.Error(), "builtin exit status %d", &status) // Any other error has stopped the whole line.
	}
	return status
}

// JobFailed gives a token when a background statement has failed. [Run.FailedJobs] says whether that failure still stands.
func (r *Run) JobFailed() <-chan struct{} { return r.jobs.failed }

// FailedJobs returns the statuses of the background statements that have failed, in the order in which those started.
func (r *Run) FailedJobs() (statuses []int) {
	r.jobs.mu.Lock()
	defer r.jobs.mu.Unlock()
	for _, j := range r.jobs.all {
		if j.status != 0 && !j.awaited {
			statuses = append(statuses, j.status)
		}
	}
	return statuses
}

// publishJob sets $! to the job that has just started.
func (r *Run) publishJob(ctx context.Context, hc interp.HandlerContext, interpreterID string) error {
	j := r.jobs.find(hc.Env.Get(nextJobVariable).String())
	if j == nil {
		return errLostJob
	}
	r.jobs.mu.Lock()
	j.interpreterID = interpreterID
	r.jobs.mu.Unlock()
	return r.assign(ctx, hc, lastJobVariable, j.name)
}

// wait implements the builtin of that name.
func (r *Run) wait(ctx context.Context, hc interp.HandlerContext, args []string, s streams) (status error) {
	if len(args) == 1 || strings.HasPrefix(args[1], "-") {
		return hc.Builtin(ctx, args)
	}
	for _, word := range args[1:] {
		j := r.jobs.find(word)
		if j == nil {
			s.printError("wait: %s is not a job of this line", word)
			status = statusNotFound
			continue
		}
		r.jobs.mu.Lock()
		j.awaited = true
		r.jobs.mu.Unlock()
		select {
		case <-j.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		r.jobs.mu.Lock()
		id := j.interpreterID
		r.jobs.mu.Unlock()
		status = statusTerminated
		if !j.killed {
			status = hc.Builtin(ctx, []string{"wait", id})
		}
	}
	return status
}

// listJobs implements jobs -p.
func (r *Run) listJobs(args []string, s streams) error {
	if len(args) != 2 || !slices.Contains([]string{"-p", "-pr", "-rp"}, args[1]) {
		s.printError("jobs: this shell supports only jobs -p, which names the jobs of this line")
		return statusBadUsage
	}
	r.jobs.mu.Lock()
	jobs := slices.Clone(r.jobs.all)
	r.jobs.mu.Unlock()
	for _, j := range jobs {
		if j.isRunning() {
			fmt.Fprintln(s.out, j.name)
		}
	}
	return nil
}

// endingSignals are those for which kill ends a job.
var endingSignals = strings.Fields("TERM INT QUIT KILL 15 2 3 9")

// KillerOf returns the function that ends the line's job for which a word stands, or nil if no such job runs.
func (r *Run) KillerOf(word string) func() {
	if j := r.jobs.find(word); j != nil && j.isRunning() {
		return j.kill
	}
	return nil
}

// killJobs does the part of a kill command that names jobs. It returns the command for the remaining processes, or nil if there are none.
func (r *Run) killJobs(args []string, s streams) (rest []string, status error) {
	signal := "TERM"
	first := 1
	switch {
	case !slices.ContainsFunc(args, jobWord().MatchString):
		return args, nil
	case len(args) > 3 && (args[1] == "-s" || args[1] == "-n"):
		signal = args[2]
		first = 3
	case len(args) > 2 && args[1] != "--" && strings.HasPrefix(args[1], "-"):
		signal = args[1][1:]
		first = 2
	}
	if args[first] == "--" {
		first++
	}
	signal = strings.TrimPrefix(strings.ToUpper(signal), "SIG")
	rest = slices.Clone(args[:first])
	for _, word := range args[first:] {
		if !jobWord().MatchString(word) {
			rest = append(rest, word)
			continue
		}
		kill := r.KillerOf(word)
		if kill == nil && r.KillerElsewhere != nil && !strings.HasPrefix(word, "%") {
			kill = r.KillerElsewhere(word)
		}
		switch {
		case kill == nil:
			s.printError("kill: the job %s has ended, or is not one of this session's", word)
			status = interp.ExitStatus(1)
		case slices.Contains(endingSignals, signal):
			kill()
		case signal != "0":
			s.printError("kill: a job can only be ended. To send %s to one of its programs, use pkill.", signal)
			status = interp.ExitStatus(1)
		}
	}
	if len(rest) == first {
		return nil, status
	}
	return rest, status
}
