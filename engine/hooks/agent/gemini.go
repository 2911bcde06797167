package agent

import (
	"path/filepath"
	"strings"

	"mcpconsole/engine/shell/programs"
)

// gemini is the dialect of Gemini CLI.
type gemini struct{}

// geminiBookkeeping names the tools that touch nothing but the conversation. The calls of a subagent fire hooks of their own.
const geminiBookkeeping = `update_topic write_todos ask_user enter_plan_mode exit_plan_mode invoke_agent complete_task activate_skill
	get_internal_docs list_background_processes read_background_output list_mcp_resources tracker_create_task tracker_update_task
	tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`

func (gemini) kindOf(name string) Kind {
	return map[string]Kind{
		"SessionStart": SessionStart, "SessionEnd": SessionEnd, "BeforeAgent": TurnStart, "AfterAgent": TurnEnd,
		"BeforeTool": BeforeTool, "AfterTool": AfterTool,
	}[name]
}

func (gemini) complete(event *Event, fields object) {
	event.Started = event.Getenv("GEMINI_PROJECT_DIR")
	event.Server = fields.object("mcp_context").text("server_name")
	response := fields.object("tool_response")
	event.Result = allText(response["llmContent"], "inlineData")
	event.Failed = response["error"] != nil || event.Tool == "run_shell_command" && strings.Contains(event.Result, "\nExit Code: ")
}

func (gemini) actionOf(event *Event, input object) (Action, error) {
	switch event.Tool {
	case "run_shell_command":
		action, err := command(input, "is_background")
		action.Dir = filepath.Clean(event.path(input.text("dir_path")))
		return action, err
	case "read_file":
		return readFile(event, input, "file_path")
	case "read_many_files":
		action := Action{Kind: Files, Filters: input.texts("include")}
		for _, pattern := range action.Filters {
			action.Reads = append(action.Reads, matching(event, "", pattern, programs.Read))
		}
		return action, nil
	case "list_directory":
		return look(event, input, "dir_path", programs.Access{Mode: programs.List}), nil
	case "glob":
		return glob(event, input, "dir_path")
	case "grep_search", "search_file_content":
		return search(event, input, "dir_path", input.text("include_pattern", "include")), nil
	case "write_file":
		return writeFile(event, input)
	case "replace":
		edit := replacement(event.path(input.text("file_path")), input, input.flag("allow_multiple") || input["expected_replacements"] != nil)
		return edits("file_path", edit), input.require("file_path", "old_string", "new_string")
	case "web_fetch":
		action := Action{Kind: Fetch}
		for word := range strings.FieldsSeq(input.text("prompt") + " " + input.text("url")) {
			if strings.Contains(word, "://") {
				action.URLs = append(action.URLs, word)
			}
		}
		return action, nil
	case "google_web_search":
		return Action{Kind: WebSearch}, nil
	}
	if isAmong(geminiBookkeeping, event.Tool) {
		return Action{Kind: Ungated}, nil
	}
	return Action{}, nil
}

func (gemini) ShellOf(*Event, string, string) Shell { return Shell{Replaceable: true} }

func (gemini) Replacement(command string, replaced [][]string) string {
	return withUnreached(command, replaced)
}

func (gemini) MayHaveRuleOn(*Event) bool { return true }

// OwnDirectories finds them from the transcript, which is in tmp/PROJECT/chats in Gemini's own directory.
func (gemini) OwnDirectories(event *Event) []string {
	project := filepath.Dir(filepath.Dir(event.Transcript))
	if !filepath.IsAbs(project) || filepath.Base(filepath.Dir(project)) != "tmp" {
		return nil
	}
	return []string{project}
}

func (gemini) write(event *Event, answer Answer) object {
	switch {
	case answer.Decision == Deny:
		return object{"decision": Deny, "reason": answer.Words}
	case answer.Decision == Allow && answer.Changes != nil:
		return specific(event, object{"tool_input": changedInput(event, answer.Changes)}).with("decision", Allow)
	case answer.Decision == Allow:
		return object{"decision": Allow}
	case event.Kind == AfterTool && answer.Words != "":
		return specific(event, object{"additionalContext": answer.Words})
	}
	return nil
}
