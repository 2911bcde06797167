package powershell

// This file follows a running call's signs of life, for its time limit and for the client's progress.

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
)

// An activity is what a worker has shown of its running call. It is safe for concurrent use.
type activity struct {
	mu sync.Mutex
	// recent is the end of the call's output, and lastOutput is when that came. lastSign also counts progress.
	recent               string
	lastOutput, lastSign time.Time
}

func (a *activity) addOutput(lines string) {
	const maxRecent = 8 << 10
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent += lines
	a.recent = a.recent[max(0, len(a.recent)-maxRecent):]
	a.lastOutput = time.Now()
	a.lastSign = a.lastOutput
}

func (a *activity) latest() (recent string, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.recent, a.lastOutput
}

// A timeLimitError ends a call that has run for too long.
type timeLimitError struct {
	words string
	// partial is what the call had done by then, if the worker could still say.
	partial reply
}

func (e *timeLimitError) Error() string { return e.words }

// withTimeLimit begins a call. Its context ends once the call has shown no sign of life for limit, or has run for [local.MaxTime].
func (a *activity) withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	began := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent = ""
	a.lastOutput = time.Time{}
	a.lastSign = began
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	maxTime := local.MaxTime(limit)
	var timer *time.Timer
	timer = time.AfterFunc(limit, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch quiet, used := time.Since(a.lastSign), time.Since(began); {
		case quiet >= limit:
			cancel(&timeLimitError{words: fmt.Sprintf("it wrote no output or progress within the time limit of %v", limit)})
		case used >= maxTime:
			cancel(&timeLimitError{words: fmt.Sprintf("it reached the time limit of %v for a command that keeps writing", maxTime)})
		case ctx.Err() == nil:
			timer.Reset(min(limit-quiet, maxTime-used))
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// report returns the function that takes a call's signs of life, and passes them on to the client until stop is called. The
// client hears of output only until the call reports progress of its own.
func (a *activity) report(permit local.Permit, rules *policy.Policy) (signOfLife func(reply), stop func()) {
	report := func(progressRecord) {}
	if permit.Progress != nil {
		report = rising(permit.Progress)
		permit.Progress = func(_, _ float64, line string) { report(progressRecord{Activity: line, Status: noStatus, Percent: -1}) }
	}
	stop = sync.OnceFunc(permit.ReportOutput(rules, a.latest))
	return func(r reply) {
		if r.Progress == nil {
			a.addOutput(r.Recent)
			return
		}
		stop()
		a.mu.Lock()
		a.lastSign = time.Now()
		a.mu.Unlock()
		report(*r.Progress)
	}, stop
}

// noStatus is the status that PowerShell gives to progress which has none.
const noStatus = "Processing"

// A progressRecord is one Write-Progress.
type progressRecord struct {
	Activity, Status string
	Percent          int // -1 when unknown
	Completed        bool
}

// rising adapts Write-Progress to MCP. MCP's progress must always increase, while a script's may repeat, start over or give no
// percentage.
func rising(report func(done, total float64, message string)) func(progressRecord) {
	var previous progressRecord
	hundredths := -1
	return func(record progressRecord) {
		if record.Completed || record == previous {
			return
		}
		previous = record
		hundredths = max(hundredths+1, 100*record.Percent)
		done, total := float64(hundredths)/100, 100.0
		if record.Percent < 0 || done > total {
			total = 0
		}
		report(done, total, strings.TrimSuffix(record.Activity+": "+record.Status, ": "+noStatus))
	}
}
