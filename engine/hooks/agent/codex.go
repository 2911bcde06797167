package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"mcpconsole/engine/shell/programs"
)

// codex is the dialect of Codex.
//
// Its newer models use code mode, in which they write a script that calls the tools. The script can do nothing else, and fires no
// hook. Each call that it makes fires the usual ones.
type codex struct{}

const (
	// codexBookkeeping names the tools that touch nothing but the conversation. The calls of a subagent fire hooks of their own.
	codexBookkeeping = `update_plan request_user_input request_user_input_async send_message_to_user_async tool_search list_mcp_resources
		list_mcp_resource_templates list_agent_models spawn_agent send_input send_message followup_task wait_agent resume_agent close_agent
		interrupt_agent list_agents get_goal create_goal update_goal get_context_remaining sleep curr_time`
	// codexNamespaces hold some of those tools. A hook is given the namespace and the name with nothing between them.
	codexNamespaces = "collaboration multi_agent_v1 goals clock message_user"

	codexShell = "Bash"
	codexPatch = "apply_patch"
)

func (codex) kindOf(name string) Kind {
	if name == "Interrupt" {
		return TurnEnd
	}
	return claude{}.kindOf(name)
}

// complete leaves Started empty, because Codex starts a hook in the conversation's directory, whatever directory the model has named.
func (codex) complete(event *Event, fields object) {
	input := fields.object("tool_input")
	event.Server = serverIn(event.Tool)
	if event.Tool == "read_mcp_resource" {
		event.Server = input.text("server")
	}
	event.Remote = fields.flag("tool_target_is_remote")
	event.Result = allText(event.response, "type", "image_url")
	switch {
	case event.Tool == codexPatch: // A patch that Codex has found in a command is still that command's call.
		event.Call = cmp.Or(fields.text("parent_tool_use_id"), event.Call)
	case event.Tool == codexShell && input.require("command") == nil:
		input["command"] = strings.TrimPrefix(input.text("command"), shellGuard)
		if event.Kind == BeforeTool {
			omitted, _ := omittedArguments(event)
			maps.Copy(input, omitted)
		}
		event.Input, _ = json.Marshal(input) // It was JSON before.
	}
	if event.Kind == AfterTool {
		event.Failed = fields.object("tool_response").flag("isError") || hasFailed(event)
	}
}

func (codex) actionOf(event *Event, input object) (Action, error) {
	switch event.Tool {
	case codexShell:
		return codexCommand(event, input)
	case codexPatch:
		action, err := parsePatch(event.Dir, input.text("command"))
		return action, cmp.Or(input.require("command"), err)
	case "view_image":
		read := programs.Access{Path: codexPath(event.Dir, input.text("path")), Mode: programs.Read}
		return Action{Kind: Files, Reads: []programs.Access{read}}, input.require("path")
	case "request_permissions":
		return Action{}, errors.New("it widens the sandbox for later commands. Use require_escalated on the command that needs more")
	}
	for _, namespace := range append(strings.Fields(codexNamespaces), "") {
		if name, ok := strings.CutPrefix(event.Tool, namespace); ok && isAmong(codexBookkeeping, name) {
			return Action{Kind: Ungated}, nil
		}
	}
	return Action{}, nil
}

func codexCommand(event *Event, input object) (Action, error) {
	if patch, dir, ok := patchIn(input.text("command")); ok {
		return parsePatch(codexPath(event.Dir, dir), patch)
	}
	if input.flag("tty") {
		return Action{}, errors.New("what is typed into a terminal passes no hook. Repeat the call without tty")
	}
	action, err := command(input, "")
	if shell := input.text("shell"); shell != "" && !isBashOrZsh(shell) {
		action.Kind = OtherCommand
	}
	return action, err
}

// codexPath makes a path absolute as Codex does, which takes ".." out before it follows links, and gives "~" no meaning.
func codexPath(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (codex) Replacement(command string, _ [][]string) string { return command }

func (codex) OwnDirectories(*Event) []string { return nil }

func (c codex) write(event *Event, answer Answer) object {
	switch {
	case event.Kind == BeforeTool && answer.Decision != Deny && answer.Changes == nil:
		line := c.guarded(event)
		if line == "" {
			return nil // Codex takes a plain "allow" for a failure of the hook.
		}
		// This "allow" ends none of Codex's own questions.
		answer = Answer{Decision: Allow, Changes: map[string]string{"command": line}}
	case event.Kind == AfterTool && answer.Decision == Deny:
		return object{"decision": "block", "reason": answer.Words}
	}
	return claude{}.write(event, answer)
}
