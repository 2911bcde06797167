package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
)

func (s *Server) prepareCategory(r request) local.Work {
	category := r.text("command_type")
	need := func(subject string) approvals.Need {
		return approvals.Need{Kind: approvals.Category, Subject: subject, Why: reasonForAsking(r, false)}
	}
	switch category {
	case "read":
		return answer(record.VerdictRead, r.reply(nil, true, "Read commands need no approval."))
	case approvals.Write: // To cmd-line-mcp, rm is a write command.
		return r.asking(record.VerdictWrite, "write commands", object{}, need(approvals.Write), need(approvals.Delete))
	case approvals.System:
		return r.asking(record.VerdictSystem, "system commands", object{}, need(category))
	case approvals.Network:
		return r.asking(record.VerdictSystem, "commands that use the network", object{}, need(approvals.System), need(category))
	}
	const unknown = "There is no command type %q. Ask for write, system or network; an unlisted program asks when you run it."
	return r.declined(object{}, fmt.Sprintf(unknown, category))
}

func (s *Server) prepareDirectory(r request) local.Work {
	if r.text("directory") == "" {
		return r.declined(object{"directory": ""}, "Name a directory.")
	}
	dir, verdict := r.Policy.Shell.Judge.Directory(s.resolve(r.Call, r.text("directory")), r.flag("write"), s.setting(r.Call, ""))
	keys := object{"directory": dir}
	if verdict.Refusal != "" {
		return r.declined(keys, verdict.Refusal)
	}
	for i, need := range verdict.Needs {
		if need.Kind == approvals.EachTime {
			return r.declined(keys, dir+" holds credentials, and cannot be granted ahead of time. "+
				"A command that names it asks the operator each time.")
		}
		verdict.Needs[i].Why = reasonForAsking(r, true)
	}
	// A program writes only where it has been allowed to run, so a directory alone would not help it.
	if program := strings.Fields(r.text("program")); len(program) > 0 && r.flag("write") {
		verdict.Needs = append(verdict.Needs, approvals.Need{
			Kind: approvals.Program, Subject: judge.GrantName(program), Dir: dir, Why: reasonForAsking(r, true),
		})
	}
	return r.asking(record.VerdictRead, dir, keys, verdict.Needs...)
}

func reasonForAsking(r request, remembersByDefault bool) string {
	if remember, given := r.arguments["remember"].(bool); remember || !given && remembersByDefault {
		return "the assistant asks in advance, and would like it for the session"
	}
	return "the assistant asks in advance, for one use"
}

func (r request) reply(keys object, success bool, message string) json.RawMessage {
	content := object{"success": success, "message": message}
	maps.Copy(content, keys)
	return r.result(content, message, !success)
}

func (r request) declined(keys object, message string) local.Work {
	return answer(record.VerdictRefused, r.reply(keys, false, message))
}

// asking is a call that only raises a prompt, and reports the operator's answer.
func (r request) asking(verdict record.Verdict, what string, keys object, needs ...approvals.Need) local.Work {
	return local.Work{
		Effect: policy.Effect{Verdict: verdict, Needs: needs, GrantOnly: true, Complete: true},
		Refusal: func(outcome record.Outcome, message string, _ []approvals.Need) json.RawMessage {
			return r.reply(withDecision(maps.Clone(keys), outcome), false, message)
		},
		Run: func(_ context.Context, permit local.Permit) (json.RawMessage, error) {
			lasting, asked := map[approvals.Scope]string{
				approvals.Once: "for one call", approvals.Session: "for this session", approvals.Always: "from now on"}[permit.Scope]
			if !asked {
				return r.reply(keys, true, "Already permitted: "+what+"."), nil
			}
			return r.reply(keys, true, "The operator approved "+what+" "+lasting+"."), nil
		},
	}
}
