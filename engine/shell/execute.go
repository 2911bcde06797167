package shell

import (
	"cmp"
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
		s.log("refused %s: %s", brief(command), line.Refusal)
		work.Run = refused(line.Refusal).Run
		return work
	}
	if line.Category == record.VerdictWrite {
		work.Exclusive = writeExclusive
	}
	work.Effects = func(ctx context.Context) []approvals.Effect { return s.effectsOf(ctx, r.Call, line, setting) }
	work.Refusal = func(message string, missing []approvals.Need) json.RawMessage {
		return result(withNeeds(refusal(message), r, missing), true)
	}
	work.Run = func(ctx context.Context, permit local.Permit) (json.RawMessage, error) {
		if setting.Dir != s.emptyDirectory() && !protect.IsDir(setting.Dir) {
			return result(refusal(fmt.Sprintf("The directory %s does not exist.", setting.Dir)), true), nil
		}
		// The line runs only once all its needs are met.
		setting.Granted = slices.Concat(permit.Granted, line.Needs)
		options := run.Options{
			Line: line, Checker: judge.Checker{Judge: rules.Judge, Call: setting, ReadOnly: readOnly, ReadsSecrets: line.ReadsSecrets},
			Connect: permit.Connect, Unconfined: permit.Unconfined, MaxOutput: rules.Security.MaxOutput, Timeout: rules.Security.CommandTimeout,
		}
		options.MayOutlive = func() bool {
			isStanding := permit.Scope != approvals.Once && approvals.Uncovered(line.Needs, r.Rights()) == nil
			return isStanding && (permit.Outlive == nil || permit.Outlive())
		}
		options.HostEnviron = r.Policy.Source.Environ
		if permit.Checkpoint != nil {
			options.Checker.Hold = permit.Checkpoint.Hold
		}
		options.Checker.Revise = func(call *judge.Call) *judge.Judge { return s.options.Policy().Revise(r.Policy, r.Place, call) }
		if rules.Confined {
			options.Pool = &s.pool
		}
		return s.execute(ctx, r, options, permit.Checkpoint)
	}
	return work
}

// withNeeds adds the keys by which cmd-line-mcp says what to ask for.
func withNeeds(content object, r request, missing []approvals.Need) object {
	for _, need := range slices.Backward(missing) {
		switch need.Kind {
		case approvals.ReadDir, approvals.WriteDir:
			content["requires_directory_approval"] = true
			content["directory"] = need.Subject
		case approvals.Category:
			content["requires_approval"] = true
			content["command_type"] = judge.CommandType(need)
		default:
			content["requires_approval"] = true
			if content["command_type"] == nil {
				content["command_type"] = record.VerdictUnlisted
			}
		}
		content["session_id"] = cmp.Or(r.text("session_id"), r.Session)
	}
	return content
}

func (s *Server) execute(ctx context.Context, r request, options run.Options, checkpoint local.Checkpoint) (json.RawMessage, error) {
	j, err := s.startJob(r, options, checkpoint)
	if err != nil {
		return nil, err
	}
	if checkpoint != nil {
		checkpoint.Started(j.run)
	}
	ignoreCancellation := context.AfterFunc(ctx, func() { j.run.Stop(errors.New("its call was cancelled")) })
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
		s.forget(j)
		return nil, context.Cause(ctx)
	}
	if !j.ended() {
		s.detach(j)
	}
	return s.outcome(j, r), nil
}

// outcome reports what a line has done since the last look, and forgets it if it has ended.
func (s *Server) outcome(j *job, r request) json.RawMessage {
	ended := j.ended()
	taken := j.run.Take()
	var notes []string
	content := object{"output": taken.Stdout, "command_type": j.run.Line.Category}
	// A model takes it that a line runs where its client does.
	if dir := j.run.Checker.Call.Dir; dir != r.Place.Dir {
		content["cwd"] = dir
	}
	for _, denial := range slices.Backward(taken.Denials) {
		notes = append(notes, denial.Message)
		withNeeds(content, r, denial.Missing)
		s.log("second check of %s: %s", brief(j.command), denial.Message)
	}
	slices.Reverse(notes)
	if taken.Stopped != nil {
		notes = append(notes, fmt.Sprintf("The command was stopped because %v.", taken.Stopped))
		s.log("stopped %s because %v", brief(j.command), taken.Stopped)
		taken.ExitCode = 137
		if errors.Is(taken.Stopped, run.ErrTimeLimit) {
			taken.ExitCode = 124
		}
	}
	content["exit_code"] = taken.ExitCode
	if taken.Cut {
		content["truncated"] = true
	}
	failed := len(notes) > 0
	content["success"] = taken.ExitCode == 0 && !failed
	for _, sentence := range withheldFrom(taken) {
		s.log("%s failed. %s", brief(j.command), sentence)
	}
	if taken.SoughtPortOwners {
		taken.Notes = append(taken.Notes, s.portOwners(j.session)...)
	}
	note := noteOn(taken, r.Policy.Protected)
	if j.checkpoint != nil {
		note = strings.TrimSpace(strings.Join(append(j.checkpoint.Record(), note), " "))
	}
	if note != "" {
		content["note"] = note
	}
	if failed && taken.Stderr != "" && !strings.HasSuffix(taken.Stderr, "\n") {
		taken.Stderr += "\n"
	}
	content["error"] = taken.Stderr + strings.Join(notes, "\n")
	if id := s.idOf(j); id != "" {
		content["job_id"] = id
		content["running"] = !ended
		if ports := j.run.Ports(); len(ports) > 0 {
			content["ports"] = ports
		}
	}
	if ended {
		s.forget(j)
	}
	return result(content, failed)
}

const howToWrite = `If the program must write there, also set that tool's "write" to true and its "program" to the command, ` +
	`such as "make test".`

// noteOn says how a run differed from what bash would have done, other than by a refusal.
func noteOn(taken run.Result, protected *protect.Set) string {
	sentences := slices.Clone(taken.Notes)
	if len(taken.LeftOut) > 0 {
		files := strings.Join(taken.LeftOut, ", ")
		if taken.MoreLeftOut {
			files += " and others"
		}
		sentences = append(sentences, "xargs left out these files, because they hold secrets: "+files+".",
			"To include one, spell its name out in a line, so that the operator can be asked.")
	}
	sentences = append(sentences, withheldFrom(taken)...)
	mayAsk := false
	for _, denial := range taken.Withheld {
		if place, closed := protected.Find(denial.Path); !closed {
			mayAsk = true
		} else if place.Console {
			sentences = append(sentences, denial.Path+" belongs to mcpconsole, and no approval of a directory shows it to a program.")
		} else {
			sentences = append(sentences, denial.Path+" is where credentials are kept, and no approval of a directory shows it to a program.")
		}
	}
	if mayAsk {
		sentences = append(sentences, "To ask for a directory, use approve_directory.", howToWrite)
	}
	if taken.FailedConfined {
		sentences = append(sentences, "The program ran confined to the permitted directories, and without the network unless that was granted.",
			"If it lacked a directory, use approve_directory.", howToWrite, "If it lacked the network, use approve_command_type with network.")
	}
	return strings.Join(sentences, " ")
}

// withheldFrom says what the sandbox kept from the programs that failed.
func withheldFrom(taken run.Result) (sentences []string) {
	for _, denial := range taken.Withheld {
		if denial.ReadOnly {
			sentences = append(sentences, fmt.Sprintf("The sandbox does not let programs change %s.", denial.Path))
		} else {
			sentences = append(sentences, fmt.Sprintf("The sandbox hides %s.", denial.Path))
		}
	}
	for _, c := range taken.Unreached {
		sentence := c.Reason // A refusal is a sentence that names the host.
		if !c.Refused {
			sentence = fmt.Sprintf("The connection to %s failed: %s", c.HostPort, c.Reason)
		}
		sentences = append(sentences, strings.TrimSuffix(sentence, ".")+".")
	}
	return append(sentences, taken.LoginNotes...)
}

func brief(command string) string {
	const maxLength = 200
	command = redact.Line(command)
	if len(command) > maxLength {
		command = strings.ToValidUTF8(command[:maxLength], "") + "…"
	}
	return "`" + strings.ReplaceAll(command, "\n", "↵") + "`"
}
