package shell

// This file works out what a line's result says. result.go gives it its form.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/shell/run"
)

// These are the exit statuses that timeout gives, and that bash gives for a program that was killed.
const (
	statusTimedOut = 124
	statusKilled   = 137
)

// A lineOutcome is what a line has done since the last look.
type lineOutcome struct {
	stdout, stderr run.Output
	exitCode       int
	// faults are sentences on what went wrong, beyond the exit status. Notes are sentences on anything else.
	faults, notes []string
	// cwd is empty if the line ran where its client does, as a model takes it to.
	cwd     string
	jobID   string
	running bool
	ports   []run.Port
	// keys are the rest of the structured result.
	keys object
}

func (o lineOutcome) failed() bool { return o.exitCode != 0 || len(o.faults) > 0 }

// outcome is the result of a look at a line.
func (s *Server) outcome(j *job, r request) json.RawMessage {
	o := s.look(j, r)
	if slices.ContainsFunc([]string{o.stdout.Head, o.stdout.Tail, o.stderr.Head, o.stderr.Tail}, isNotUTF8) {
		o.notes = append(o.notes, "Some bytes of the output are not UTF-8, and each is shown as U+FFFD. To see them, use od or iconv.")
	}
	return r.lineResult(o, j.run.CreateOutputFile)
}

// look reports what a line has done since the last look, and forgets it if it has ended.
func (s *Server) look(j *job, r request) lineOutcome {
	ended := j.ended()
	taken := j.run.Take()
	o := lineOutcome{stdout: taken.Stdout, stderr: taken.Stderr, running: !ended, ports: j.run.Ports()}
	o.keys = object{"command_type": j.run.Line.Category}
	if dir := j.run.Checker.Call.Dir; dir != r.Place.Dir {
		o.cwd = dir
	}
	for _, denial := range slices.Backward(taken.Denials) {
		o.faults = slices.Insert(o.faults, 0, denial.Message)
		r.withNeeds(o.keys, denial.Missing)
		s.log("second check of %s: %s", brief(j.command), denial.Message)
	}
	s.addStatus(&o, j, taken)

	for _, sentence := range withheldFrom(taken) {
		s.log("%s: %s", brief(j.command), sentence)
	}
	if taken.SoughtPortOwners {
		taken.Notes = append(taken.Notes, s.portOwners(j.session)...)
	}
	if j.checkpoint != nil {
		o.notes = j.checkpoint.Record()
	}
	if note := noteOn(taken, r.Policy.Protected); note != "" {
		o.notes = append(o.notes, note)
	}
	o.notes = append(o.notes, s.takeNews(j)...)
	if ended {
		s.forget(j)
	}
	return o
}

func isNotUTF8(s string) bool { return !utf8.ValidString(s) }

// addStatus works out the exit status. A job that still runs reports each failure once, and its last result reports them all.
func (s *Server) addStatus(o *lineOutcome, j *job, taken run.Result) {
	s.mu.Lock()
	o.jobID = j.id
	failures := taken.FailedJobs
	if j.looks == 0 || !o.running {
		o.exitCode = taken.ExitCode
	} else if len(failures) <= j.toldFailures {
		failures = nil
	}
	j.looks++
	j.toldFailures = len(taken.FailedJobs)
	s.mu.Unlock()

	if len(failures) > 0 {
		o.exitCode = cmp.Or(o.exitCode, failures[0])
		o.faults = append(o.faults, describeFailures(failures))
	}
	if taken.Stopped != nil {
		o.faults = append(o.faults, fmt.Sprintf("The command was stopped because %v.", taken.Stopped))
		s.log("stopped %s because %v", brief(j.command), taken.Stopped)
		o.exitCode = statusKilled
		if errors.Is(taken.Stopped, run.ErrTimeLimit) {
			o.exitCode = statusTimedOut
		}
	}
}

func describeFailures(statuses []int) string {
	if len(statuses) == 1 {
		return fmt.Sprintf("A command that the line ran in the background failed with exit status %d.", statuses[0])
	}
	distinct := strings.Trim(fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(statuses)))), "[]")
	return fmt.Sprintf("%d commands that the line ran in the background failed, with exit status %s.",
		len(statuses), strings.ReplaceAll(distinct, " ", " or "))
}
