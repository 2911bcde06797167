package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/local"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/redact"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/run"
)

const (
	// jobTimeout is how long a reply waits for background jobs.
	jobTimeout = 2 * time.Second
	// writeExclusive lets a quick write end before the session's next line starts, so that `mkdir d` and
	// `touch d/f` work when a client sends both at once. A slow write holds the next line up no longer than this.
	writeExclusive = time.Second
)

func (s *Server) prepareCommand(r request) local.Work { return s.prepareLine(r, false) }
func (s *Server) prepareRead(r request) local.Work    { return s.prepareLine(r, true) }

func (s *Server) prepareLine(r request, readOnly bool) local.Work {
	rules := r.Policy.Shell
	command := r.text("command")
	setting := s.setting(r.Call, r.text("cwd"))
	line := rules.Line(command, setting)
	if line.Refusal == "" && readOnly && line.Category != record.VerdictRead {
		line.Refusal = judge.NotARead(line.Verdict)
	}
	work := local.Work{Effect: rules.EffectOf(command, setting.Dir, line.Verdict)}
	if line.Refusal != "" {
		s.log("%s (refused %s)", line.Refusal, brief(command))
		work.Run = r.refused(line.Refusal).Run
		return work
	}
	if line.Category == record.VerdictWrite {
		work.Exclusive = writeExclusive
	}
	work.Effects = func(ctx context.Context) []approvals.Effect {
		return s.effectsOf(ctx, r.Call, rules.Judge, line, setting)
	}
	work.Refusal = r.gateRefusal
	work.Run = func(ctx context.Context, permit local.Permit) (json.RawMessage, error) {
		if setting.Dir != s.emptyDirectory() && !protect.IsDir(setting.Dir) {
			return r.refusal(fmt.Sprintf("The directory %s does not exist.", setting.Dir)), nil
		}
		options := s.runOptions(r, line, setting, permit)
		options.Checker.ReadOnly = readOnly
		return s.execute(ctx, r, options, permit)
	}
	return work
}

func (s *Server) runOptions(r request, line judge.Line, setting judge.Call, permit local.Permit) run.Options {
	rules := r.Policy.Shell
	// The line runs only once all its needs are met.
	setting.Granted = slices.Concat(permit.Granted, line.Needs)
	options := run.Options{
		Line: line, Checker: judge.Checker{Judge: rules.Judge, Call: setting, ReadsSecrets: line.ReadsSecrets},
		Connect: permit.Connect, Unconfined: permit.Unconfined, MaxOutput: rules.Security.MaxOutput, Timeout: rules.Security.CommandTimeout,
	}
	options.MayOutlive = func() bool {
		isStanding := permit.Scope != approvals.Once && approvals.Uncovered(line.Needs, r.Rights()) == nil
		return isStanding && (permit.Outlive == nil || permit.Outlive())
	}
	// Nobody is asked about a line with no needs, so nobody has agreed to let it run for long.
	if len(line.Needs) > 0 && !rules.Security.HardTimeout {
		options.MaxTime = local.MaxTime(options.Timeout)
	}
	options.HostEnviron = r.Policy.Source.Environ
	if permit.Checkpoint != nil {
		options.Checker.Hold = permit.Checkpoint.Hold
	}
	options.Checker.Revise = func(call *judge.Call) *judge.Judge { return s.options.Policy().Revise(r.Policy, r.Place, call) }
	if rules.Confined {
		options.Pool = &s.pool
	}
	return options
}

func (s *Server) execute(ctx context.Context, r request, options run.Options, permit local.Permit) (json.RawMessage, error) {
	j, err := s.startJob(r, options, permit.Checkpoint)
	if err != nil {
		return r.refusal(err.Error()), nil
	}
	if permit.Checkpoint != nil {
		permit.Checkpoint.Started(j.run)
	}
	defer permit.ReportOutput(r.Policy, j.run.Latest)()
	if !s.runForeground(ctx, j, permit, errors.New("its call was cancelled")) {
		s.forget(j)
		return nil, context.Cause(ctx)
	}
	return s.outcome(j, r), nil
}

// runForeground runs a line, and makes a job of what it leaves running. If ctx ends first, it stops the line and reports false.
func (s *Server) runForeground(ctx context.Context, j *job, permit local.Permit, cancelled error) bool {
	ignoreCancellation := context.AfterFunc(ctx, func() { j.run.Stop(cancelled) })
	j.run.Foreground()
	if !j.ended() {
		select {
		case <-j.run.Done():
		case <-j.run.Settled():
		case <-time.After(jobTimeout):
		}
	}
	if !ignoreCancellation() {
		<-j.run.Done()
		return false
	}
	if !j.ended() {
		s.detach(j, permit.FailedLater)
	}
	return true
}

func brief(command string) string {
	const maxLength = 200
	command = redact.Line(command)
	if len(command) > maxLength {
		command = strings.ToValidUTF8(command[:maxLength], "") + "…"
	}
	return "`" + strings.ReplaceAll(command, "\n", "↵") + "`"
}
