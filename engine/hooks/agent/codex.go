package agent

import "cmp"

// codex is the dialect of Codex.
type codex struct{}

// codexBookkeeping names the tools that touch nothing but the conversation. The calls of a subagent fire hooks of their own.
const codexBookkeeping = `update_plan request_user_input tool_search list_mcp_resources list_mcp_resource_templates list_agent_models
	spawn_agent send_input send_message followup_task wait_agent resume_agent close_agent list_agents get_goal create_goal update_goal`

func (codex) kindOf(name string) Kind { return claude{}.kindOf(name) }

func (codex) complete(event *Event, fields object) {
	event.Server = serverIn(event.Tool)
	if event.Tool == "read_mcp_resource" {
		event.Server = fields.object("tool_input").text("server")
	}
	event.Remote = fields.flag("tool_target_is_remote")
	event.Result = allText(event.response, "type", "image_url")
}

func (codex) actionOf(event *Event, input object) (Action, error) {
	switch event.Tool {
	case "Bash":
		if patch, dir, ok := patchIn(input.text("command")); ok {
			from := *event
			from.Dir = event.path(dir)
			return parsePatch(&from, patch)
		}
		return command(input, "")
	case "apply_patch":
		action, err := parsePatch(event, input.text("command"))
		return action, cmp.Or(input.require("command"), err)
	case "view_image":
		return readFile(event, input, "path")
	}
	if isAmong(codexBookkeeping, event.Tool) {
		return Action{Kind: Ungated}, nil
	}
	return Action{}, nil
}

// ShellOf never offers to replace a command, because Codex's sandbox refuses the host's socket.
func (codex) ShellOf(*Event, string, string) Shell { return Shell{} }

func (codex) Replacement(command string, _ [][]string) string { return command }

func (codex) MayHaveRuleOn(*Event) bool { return false }

func (codex) OwnDirectories(*Event) []string { return nil }

func (codex) write(event *Event, answer Answer) object {
	switch {
	case event.Kind == BeforeTool && answer.Decision == Allow && answer.Changes == nil:
		return nil // Codex takes a plain "allow" for a failure of the hook.
	case event.Kind == AfterTool && answer.Decision == Deny:
		return object{"decision": "block", "reason": answer.Words}
	}
	return claude{}.write(event, answer)
}
