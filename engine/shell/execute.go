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
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/shell/run"
)

// jobPatience is how long a reply waits for background jobs.
const jobPatience = 2 * time.Second

func (s *Server) planCommand(r request) (local.Plan, error) { return s.planLine(r, false), nil }
func (s *Server) planRead(r request) (local.Plan, error)    { return s.planLine(r, true), nil }

func (s *Server) planLine(r request, readOnly bool) local.Plan {
	command, setting := r.text("command"), s.setting(r.Session, r.text("cwd"), r.Granted)
	line := s.judge.Line(command, setting)
	if line.Refusal == "" && readOnly && string(line.Category) != programs.Reading.String() {
		line.Refusal = judge.NotARead(line.Verdict)
	}
	if line.Refusal != "" {
		s.log("refused %s: %s", brief(command), line.Refusal)
		plan := refused(line.Refusal)
		plan.Command = command
		return plan
	}
	plan := local.Plan{Verdict: line.Category, Command: command, Needs: line.Needs,
		OffersUnconfined: s.pool != nil && string(line.Category) == programs.Unlisted.String()}
	if len(line.Needs) > 0 {
		plan.Preview = func(ctx context.Context) (string, error) { return s.preview(ctx, line.Verdict, setting.Dir), nil }
	}
	plan.Refusal = func(message string, missing []approvals.Need) json.RawMessage {
		return result(withNeeds(refusal(message), r, missing), true)
	}
	plan.Run = func(ctx context.Context, permit local.Permit) (json.RawMessage, error) {
		// Running at all means that every need of the plan was met.
		setting.Granted = slices.Concat(permit.Granted, line.Needs)
		if setting.Dir != s.emptyDirectory() && !isDirectory(setting.Dir) {
			return result(refusal(fmt.Sprintf("The directory %s does not exist.", setting.Dir)), true), nil
		}
		security := s.options.Config.Security
		return s.execute(ctx, r, run.Options{Line: line, Checker: judge.Checker{Judge: s.judge, Call: setting, ReadOnly: readOnly},
			Pool: s.pool, Unconfined: permit.Unconfined, MaxOutput: security.MaxOutput, Timeout: security.CommandTimeout})
	}
	return plan
}

// withNeeds adds the keys by which cmd-line-mcp says what to ask for.
func withNeeds(content object, r request, missing []approvals.Need) object {
	for _, need := range slices.Backward(missing) {
		switch need.Kind {
		case approvals.ReadDir, approvals.WriteDir:
			content["requires_directory_approval"], content["directory"] = true, need.Subject
		case approvals.Category:
			content["requires_approval"], content["command_type"] = true, need.Subject
		default:
			content["requires_approval"] = true
			if content["command_type"] == nil {
				content["command_type"] = programs.Unlisted.String()
			}
		}
		content["session_id"] = cmp.Or(r.text("session_id"), r.Session)
	}
	return content
}

func (s *Server) execute(ctx context.Context, r request, options run.Options) (json.RawMessage, error) {
	j, err := s.startJob(r, options)
	if err != nil {
		return nil, err
	}
	spare := context.AfterFunc(ctx, func() { j.run.Stop(errors.New("its call was cancelled")) })
	if j.run.Foreground(); !j.ended() {
		select {
		case <-j.run.Done():
		case <-time.After(jobPatience):
		}
	}
	if !spare() {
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
	for _, denial := range slices.Backward(taken.Denials) {
		notes = append(notes, denial.Message)
		withNeeds(content, r, denial.Missing)
		s.log("second check of %s: %s", brief(j.command), denial.Message)
	}
	slices.Reverse(notes)
	if taken.Stopped != nil {
		notes = append(notes, fmt.Sprintf("The command was stopped because %v.", taken.Stopped))
		s.log("stopped %s because %v", brief(j.command), taken.Stopped)
		if taken.ExitCode = 137; errors.Is(taken.Stopped, run.ErrTimeLimit) {
			taken.ExitCode = 124
		}
	}
	if content["exit_code"] = taken.ExitCode; taken.Cut {
		content["truncated"] = true
	}
	failed := len(notes) > 0
	content["success"] = taken.ExitCode == 0 && !failed
	if taken.FailedConfined {
		content["note"] = "The program ran confined to the permitted directories, and without the network unless that was granted. " +
			"If it lacked either, use approve_directory, or approve_command_type with network."
	}
	if failed && taken.Stderr != "" && !strings.HasSuffix(taken.Stderr, "\n") {
		taken.Stderr += "\n"
	}
	content["error"] = taken.Stderr + strings.Join(notes, "\n")
	if id := s.idOf(j); id != "" {
		content["job_id"], content["running"] = id, !ended
	}
	if ended {
		s.forget(j)
	}
	return result(content, failed)
}

func brief(command string) string {
	const longest = 200
	if len(command) > longest {
		command = strings.ToValidUTF8(command[:longest], "") + "…"
	}
	return "`" + strings.ReplaceAll(command, "\n", "↵") + "`"
}
