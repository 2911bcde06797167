//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// A pretendAgent fires hooks as an agent does, for what a real one cannot be made to do quickly.
type pretendAgent struct {
	h       *rig.Home
	name    string
	session string
	// dir is where its shell is, and env holds its further variables.
	dir   string
	env   []string
	calls int
}

func newPretendAgent(h *rig.Home, name string) *pretendAgent {
	project := filepath.Dir(h.Write("user/project/hello.txt", "hello\n"))
	return &pretendAgent{h: h, name: name, session: "first", dir: project, env: []string{"CLAUDE_PROJECT_DIR=" + project}}
}

func (a *pretendAgent) path(name string) string { return filepath.Join(a.h.User, "project", name) }

// A firing is a hook that has been started.
type firing struct {
	*rig.Process
	fields object
}

func (a *pretendAgent) fire(event string, fields object) *firing {
	input := object{"hook_event_name": event, "session_id": a.session, "cwd": a.dir}
	maps.Copy(input, fields)
	text, err := json.Marshal(input)
	if err != nil {
		a.h.T.Fatal(err)
	}
	cmd := a.h.Command("hook", a.name)
	cmd.Dir = a.path("")
	cmd.Env = append(cmd.Env, a.env...)
	cmd.Stdin = strings.NewReader(string(text))
	return &firing{a.h.Start(cmd), fields}
}

// begin fires the hook before a call.
func (a *pretendAgent) begin(tool string, input object) *firing {
	a.calls++
	if a.name == "gemini" {
		return a.fire("BeforeTool", object{"tool_name": tool, "tool_input": input})
	}
	return a.fire("PreToolUse", object{"tool_name": tool, "tool_input": input, "tool_use_id": fmt.Sprint("call-", a.calls)})
}

func (a *pretendAgent) bash(line string) *firing { return a.begin("Bash", object{"command": line}) }

// answer waits for the hook, and returns what it has printed.
func (a *pretendAgent) answer(f *firing) gjson.Result {
	a.h.T.Helper()
	wantEqual(a.h.T, "the hook's exit status", f.Wait(), 0)
	return gjson.Parse(f.Stdout.String())
}

// allowed fails the test unless the hook allows its call, and returns the arguments with which the call is to run.
func (a *pretendAgent) allowed(f *firing) object {
	a.h.T.Helper()
	answer := a.answer(f)
	if strings.Contains(answer.Raw, `"deny"`) {
		a.h.T.Fatalf("the hook has denied %v: %s", f.fields, answer.Raw)
	}
	if changed, ok := answer.Get("hookSpecificOutput.updatedInput").Value().(map[string]any); ok {
		f.fields["tool_input"] = changed
	}
	return f.fields["tool_input"].(object)
}

// denied fails the test unless the hook denies its call with all of these words.
func (a *pretendAgent) denied(f *firing, parts ...string) {
	a.h.T.Helper()
	answer := a.answer(f)
	wantEqual(a.h.T, "the decision", cmp.Or(answer.Get("hookSpecificOutput.permissionDecision").Str, answer.Get("decision").Str), "deny")
	wantIn(a.h.T, cmp.Or(answer.Get("hookSpecificOutput.permissionDecisionReason").Str, answer.Get("reason").Str), parts...)
}

// report fires the hook after a call, and returns its answer.
func (a *pretendAgent) report(f *firing, response any) gjson.Result {
	a.h.T.Helper()
	fields := maps.Clone(f.fields)
	fields["tool_response"] = response
	return a.answer(a.fire("PostToolUse", fields))
}

// start runs an allowed command in bash. Like Claude Code, it notes the directory in which a command that succeeds has ended.
func (a *pretendAgent) start(f *firing) (process *rig.Process, output *rig.Buffer) {
	a.h.T.Helper()
	cmd := a.h.Program("bash", "-c", `eval "$1" </dev/null && pwd -P >"$2"`, "bash", a.allowed(f)["command"].(string), a.h.Path("cwd"))
	cmd.Dir = a.dir
	cmd.Env = append(cmd.Env, a.env...)
	output = &rig.Buffer{}
	cmd.Stdout = output
	cmd.Stderr = output
	return a.h.Start(cmd), output
}

// run runs an allowed command to its end, and reports it.
func (a *pretendAgent) run(f *firing) (output string, status int) {
	a.h.T.Helper()
	process, printed := a.start(f)
	if status = process.Wait(); status == 0 {
		a.dir = strings.TrimSpace(a.h.Read("cwd"))
	}
	a.report(f, object{"stdout": printed.String(), "stderr": ""})
	return printed.String(), status
}
