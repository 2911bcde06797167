package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/effects"
	"mcpconsole/engine/shell/programs"
)

// claude is the dialect of Claude Code.
type claude struct{}

// claudeBookkeeping names the tools that touch nothing but the conversation. The calls of a subagent fire hooks of their own.
const claudeBookkeeping = `Agent Task ListAgents SendMessage TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput KillShell
	TodoWrite ToolSearch Skill AskUserQuestion EnterPlanMode ExitPlanMode ScheduleWakeup CronList CronDelete ReportFindings StructuredOutput
	ListMcpResourcesTool WaitForMcpServers`

// kindOf also serves Codex, which took its events from Claude Code.
func (claude) kindOf(name string) Kind {
	return map[string]Kind{
		"sessionstart": SessionStart, "sessionend": SessionEnd, "userpromptsubmit": TurnStart, "stop": TurnEnd, "subagentstop": TurnEnd,
		"pretooluse": BeforeTool, "permissionrequest": Permission, "posttooluse": AfterTool, "posttoolusefailure": AfterTool,
	}[strings.ToLower(name)]
}

func (claude) complete(event *Event, fields object) {
	event.Started = event.Getenv("CLAUDE_PROJECT_DIR")
	event.Server = cmp.Or(fields.object("mcp_server").text("name"), serverIn(event.Tool))
	if event.Tool == "ReadMcpResourceTool" {
		event.Server = fields.object("tool_input").text("server")
	}
	event.Failed = strings.EqualFold(event.Name, "PostToolUseFailure")
	if event.Failed {
		event.Result = fields.text("error")
	} else if !isAmong("Write Edit MultiEdit NotebookEdit", event.Tool) { // Their results repeat the file, which the model is not shown.
		event.Result = allText(event.response, "type", "filePath", "base64", "bashEditDiff")
	}
}

// serverIn returns the server in a name such as mcp__files__read_file, or "" if the tool is the agent's own.
func serverIn(tool string) string {
	rest, ok := strings.CutPrefix(tool, "mcp__")
	if !ok {
		return ""
	}
	server, _, _ := strings.Cut(rest, "__")
	return cmp.Or(server, tool)
}

func (claude) actionOf(event *Event, input object) (Action, error) {
	for _, key := range []string{"file_path", "notebook_path", "path"} {
		if path, ok := input[key].(string); ok {
			input[key] = strings.TrimSpace(path) // So does Claude Code.
		}
	}
	switch event.Tool {
	case "Bash":
		return command(input, "run_in_background")
	case "Monitor":
		if input["command"] == nil {
			break
		}
		return command(input.with("background", true), "background")
	case "PowerShell":
		return Action{Kind: OtherCommand, Line: input.text("command")}, input.require("command")
	case "Read":
		return readFile(event, input, "file_path")
	case "LS":
		return look(event, input, "path", programs.Access{Mode: programs.List}), nil
	case "Glob":
		return glob(event, input, "path")
	case "Grep":
		return search(event, input, "path", input.text("glob")), nil
	case "Write":
		return writeFile(event, input)
	case "Edit", "MultiEdit":
		return claudeEdits(event, input)
	case "NotebookEdit":
		edit := effects.Edit{Path: event.path(input.text("notebook_path")), New: input.text("new_source")}
		return edits("notebook_path", edit), input.require("notebook_path")
	case "WebFetch":
		return Action{Kind: Fetch, URLs: []string{input.text("url")}}, input.require("url")
	case "WebSearch":
		return Action{Kind: WebSearch}, nil
	}
	if isAmong(claudeBookkeeping, event.Tool) {
		return Action{Kind: Ungated}, nil
	}
	return Action{}, nil
}

func claudeEdits(event *Event, input object) (Action, error) {
	steps, _ := input["edits"].([]any)
	if len(steps) == 0 || event.Tool == "Edit" {
		steps = []any{map[string]any(input)}
	}
	action := edits("file_path")
	for _, item := range steps {
		step, _ := item.(map[string]any)
		if err := object(step).require("old_string", "new_string"); err != nil {
			return action, err
		}
		action.Edits = append(action.Edits, replacement(event.path(input.text("file_path")), step, object(step).flag("replace_all")))
	}
	return action, input.require("file_path")
}

func (claude) ShellOf(*Event, string, string) Shell {
	return Shell{Replaceable: true, KeepsDirectory: true}
}

func (claude) Replacement(command string, replaced [][]string) string {
	return withUnreached(command, replaced)
}

// MayHaveRuleOn is always true, since the hook's allowance ends every other question of Claude Code's about an ordinary file.
func (claude) MayHaveRuleOn(*Event) bool { return true }

// claudeRefusal finds in the transcript that Claude Code has refused a call which the hook had allowed. No hook fires after that.
func claudeRefusal(call *Event, began time.Time, turnEnded bool) *Event {
	record := claudeResult(call, began)
	if record == nil && turnEnded {
		// Claude Code writes its transcript a moment late, and a message that was queued during the call starts a turn at once.
		const writingDelay = 250 * time.Millisecond
		time.Sleep(writingDelay)
		record = claudeResult(call, began)
	}
	if field(record, "toolDenialKind") == "" {
		return nil
	}
	return call.reported(field(record, "message.content.0.content"), true)
}

// claudeResult returns the transcript's record of a call's result, or nil if there is none yet.
func claudeResult(call *Event, began time.Time) []byte {
	for record := range endOfTranscript(call, maxCallDistance).records() {
		if written := gjson.GetBytes(record, "timestamp"); written.Exists() && written.Time().Before(began) {
			break
		}
		if field(record, "message.content.0.tool_use_id") == call.Call {
			return record
		}
	}
	return nil
}

// OwnDirectories finds them from the transcript, which is projects/PROJECT/SESSION.jsonl in Claude Code's own directory.
func (claude) OwnDirectories(event *Event) []string {
	project := filepath.Dir(event.Transcript)
	projects := filepath.Dir(project)
	if !filepath.IsAbs(project) || filepath.Base(projects) != "projects" || !filepath.IsLocal(event.Session) {
		return nil
	}
	temporary := filepath.Join(cmp.Or(event.Getenv("CLAUDE_CODE_TMPDIR"), event.Getenv("TMPDIR"), "/tmp"), fmt.Sprint("claude-", os.Getuid()))
	return []string{
		filepath.Join(project, "memory"), filepath.Join(project, event.Session), filepath.Join(filepath.Dir(projects), "plans"),
		filepath.Join(temporary, filepath.Base(project)),
	}
}

func (claude) write(event *Event, answer Answer) object {
	switch {
	case event.Kind == BeforeTool && answer.Decision != Abstain:
		output := object{"permissionDecision": answer.Decision, "permissionDecisionReason": cmp.Or(answer.Words, "mcpconsole allowed it")}
		if answer.Changes != nil {
			output["updatedInput"] = changedInput(event, answer.Changes)
		}
		return specific(event, output)
	case event.Kind == Permission && answer.Decision == Allow:
		return specific(event, object{"decision": object{"behavior": Allow}})
	case event.Kind == Permission && answer.Decision == Deny:
		return specific(event, object{"decision": object{"behavior": Deny, "message": answer.Words}})
	case event.Kind == AfterTool && answer.Decision == Deny && event.response != nil:
		// The output that replaces a tool's own must have the same shape.
		blank := mapStrings(event.response, []string{"type", "mode"}, func(string) string { return "" })
		return specific(event, object{"updatedToolOutput": blank, "additionalContext": answer.Words})
	case event.Kind == AfterTool && answer.Words != "":
		return specific(event, object{"additionalContext": answer.Words})
	}
	return nil
}

// specific wraps the output that belongs to one kind of event.
func specific(event *Event, output object) object {
	return object{"hookSpecificOutput": output.with("hookEventName", event.Name)}
}
