package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
)

// An object is a result, in the keys of cmd-line-mcp.
type object = map[string]any

type parameter struct {
	name, kind, description string
	required                bool
}

type tool struct {
	name, description string
	parameters        []parameter
	readOnly          bool
	prepare           func(*Server, request) local.Work
}

var (
	sessionID  = parameter{name: "session_id", kind: "string", description: "Any label; it is echoed back. Rights belong to the connection."}
	lineToRun  = parameter{name: "command", kind: "string", required: true, description: "A command line in bash syntax."}
	workingDir = parameter{name: "cwd", kind: "string", description: "The directory to start in. A cd lasts only for its own call."}
	remember   = parameter{name: "remember", kind: "boolean",
		description: "Whether you would like it to last for the session. The operator decides."}
)

var tools = sync.OnceValue(func() []tool {
	return []tool{{
		name: "execute_command", prepare: (*Server).prepareCommand, parameters: []parameter{lineToRun, workingDir, sessionID},
		description: "Run a command line: pipes, &&, ;, redirections, here-documents, globs, variables and loops all work. " +
			"Writes, system commands, unlisted programs and new directories wait for the operator, so just make the call.",
	}, {
		name: "execute_read_command", prepare: (*Server).prepareRead, readOnly: true, parameters: []parameter{lineToRun, workingDir, sessionID},
		description: "Run a command line that only reads, such as ls, cat, grep, find, sed -n, awk, jq or git log, with pipes and globs. " +
			"In permitted directories it runs at once. Anything else is refused.",
	}, {
		name: "approve_command_type", prepare: (*Server).prepareCategory,
		description: "Ask the operator ahead of time for a kind of command, and report the answer.",
		parameters: []parameter{
			{name: "command_type", kind: "string", required: true, description: "write, system or network."}, sessionID, remember,
		},
	}, {
		name: "approve_directory", prepare: (*Server).prepareDirectory,
		description: "Ask the operator ahead of time for a directory and all under it, and report the answer.",
		parameters: []parameter{
			{name: "directory", kind: "string", required: true, description: "A path; ~ is the home directory."},
			{name: "write", kind: "boolean", description: "Ask to change it as well as read it."},
			{name: "program", kind: "string", description: "With write: an unlisted program, such as `make test`, that is to write there."},
			sessionID, remember,
		},
	}, {
		name: "list_directories", prepare: report((*Server).directories), readOnly: true, parameters: []parameter{sessionID},
		description: "List the directories that commands may use now.",
	}, {
		name: "list_available_commands", prepare: report((*Server).commands), readOnly: true,
		description: "List the read, write, system and blocked programs.",
	}, {
		name: "get_command_help", prepare: report((*Server).help), readOnly: true, description: "Explain what this shell can do, with examples.",
	}, {
		name: "get_configuration", prepare: report((*Server).configuration), readOnly: true, description: "Show the shell's policy.",
	}, {
		name: "get_job_output", prepare: (*Server).prepareJobOutput, readOnly: true,
		description: "Get what a background job has printed since you last looked, and whether it still runs.",
		parameters: []parameter{
			{name: "job_id", kind: "string", required: true, description: "As the call that started the job gave it."},
			{name: "kill", kind: "boolean", description: "End the job first."}, sessionID,
		},
	}}
})

func (t tool) requires(p parameter, security config.Security) bool {
	if p == sessionID {
		return security.RequireSessionID && t.name != "list_directories" && t.name != "get_job_output"
	}
	return p.required
}

func definitions(rules *policy.Policy) (all []json.RawMessage) {
	for _, t := range tools() {
		properties := object{}
		required := []string{}
		for _, p := range t.parameters {
			property := object{"type": p.kind, "description": p.description}
			if t.requires(p, rules.Security) {
				required = append(required, p.name)
			} else if p == sessionID {
				property = object{"anyOf": []object{{"type": "string"}, {"type": "null"}}, "description": p.description}
			}
			properties[p.name] = property
		}
		all = append(all, encode(object{
			"name": t.name, "description": t.description, "annotations": object{"readOnlyHint": t.readOnly},
			"inputSchema": object{"type": "object", "properties": properties, "required": required},
		}))
	}
	return all
}

// A request is a call whose arguments have the right types.
type request struct {
	local.Call
	arguments object
}

func (r request) text(name string) string {
	text, _ := r.arguments[name].(string)
	return text
}

func (r request) flag(name string) bool { return r.arguments[name] == true }

// Prepare works out what a call would do, and runs none of it.
func (s *Server) Prepare(call local.Call) (local.Work, error) {
	all := tools()
	i := slices.IndexFunc(all, func(t tool) bool { return t.name == call.Tool })
	if i < 0 {
		return local.Work{}, fmt.Errorf("the shell has no tool %q", call.Tool)
	}
	r := request{Call: call}
	if err := json.Unmarshal(call.Arguments, &r.arguments); err != nil && len(call.Arguments) > 0 {
		return local.Work{}, errors.New("the arguments must be a JSON object")
	}
	for _, p := range all[i].parameters {
		value := r.arguments[p.name]
		text, isText := value.(string)
		_, isFlag := value.(bool)
		switch {
		case (value == nil || p == sessionID && value == "") && all[i].requires(p, call.Policy.Security):
			return r.refused(fmt.Sprintf("%s needs the argument %s. %s", call.Tool, p.name, p.description)), nil
		case value != nil && (isText != (p.kind == "string") || isFlag != (p.kind == "boolean")):
			return r.refused(fmt.Sprintf("The argument %s must be a %s.", p.name, p.kind)), nil
		case p != lineToRun && (strings.Contains(text, "\x00") || len(text) > 4096):
			return r.refused(fmt.Sprintf("The argument %s is too long, or holds a NUL byte.", p.name)), nil
		}
	}
	return all[i].prepare(s, r), nil
}

func answer(verdict record.Verdict, result json.RawMessage) local.Work {
	return local.Work{
		Effect: policy.Effect{Verdict: verdict, Complete: true},
		Run:    func(context.Context, local.Permit) (json.RawMessage, error) { return result, nil },
	}
}

func report(content func(*Server, request) object) func(*Server, request) local.Work {
	return func(s *Server, r request) local.Work {
		structured := encode(content(s, r))
		return answer(record.VerdictRead, toolResult(structured, string(structured), false))
	}
}
