package agent

// This file says what Gemini's tools would do.

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

const geminiShell = "run_shell_command"

// geminiWork names the tools that use the machine or the network, and whose arguments are known.
const geminiWork = geminiShell + ` read_file list_directory glob grep_search search_file_content write_file replace web_fetch
	google_web_search`

// geminiBookkeeping names the tools that touch nothing but the conversation and Gemini's own files.
const geminiBookkeeping = `update_topic write_todos ask_user enter_plan_mode exit_plan_mode complete_task activate_skill
	get_internal_docs list_background_processes read_background_output list_mcp_resources tracker_create_task tracker_update_task
	tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`

// geminiSubagents are the built-in ones whose calls fire hooks. Any other name may be that of a browser, or of an agent on another machine.
const geminiSubagents = "codebase_investigator cli_help generalist"

func isGeminiWork(event *Event) bool { return event.Server == "" && isAmong(geminiWork, event.Tool) }

// pinGeminiArguments rewrites the arguments that Gemini would have to interpret, and returns them as they were. Gemini may look for a
// relative path beside the file that is open in an editor, or in any directory of its workspace. It takes an absolute one as it is.
func pinGeminiArguments(event *Event, input object) (sent object) {
	pin := func(key, value string) {
		if old := input.text(key); old != "" && old != value {
			sent = sent.with(key, old)
		}
		input[key] = value
	}
	switch event.Tool {
	case "read_file", "write_file", "replace":
		if path := input.text("file_path"); path != "" {
			pin("file_path", geminiPath(event, withoutAtSign(event, path)))
		}
	case "list_directory", "glob", "grep_search", "search_file_content", geminiShell:
		pin("dir_path", geminiPath(event, input.text("dir_path")))
	}
	if line := input.text("command"); event.Tool == geminiShell && line != "" {
		line = strings.TrimFunc(originalLine(line), isJavaScriptSpace) // So does Gemini, which also puts a space after a last backslash.
		if strings.HasSuffix(line, `\`) {
			line += " "
		}
		pin("command", line)
	}
	return sent
}

// geminiPath makes a path absolute as Node does, to which "~" is a name like any other, and ".." does not depend on links.
func geminiPath(event *Event, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(event.Dir, path)
}

// withoutAtSign removes the "@" with which users name a file in a message, unless a file's name really starts with it.
func withoutAtSign(event *Event, path string) string {
	rest, ok := strings.CutPrefix(path, "@")
	if !ok {
		return path
	}
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	if _, err := os.Stat(filepath.Join(event.Dir, first)); err == nil {
		return path
	}
	return cmp.Or(strings.TrimLeft(rest, `/\`), path)
}

func isJavaScriptSpace(char rune) bool {
	return char == '\ufeff' || char != '\u0085' && unicode.IsSpace(char)
}

func (gemini) actionOf(event *Event, input object) (Action, error) {
	action, err := geminiActionOf(event, input)
	if err != nil || event.Tool == "list_directory" {
		return action, err
	}
	for _, access := range action.Accesses() {
		// Gemini decodes a path as if it were a URL, and in places does so again after it has followed the links.
		for _, path := range []string{access.Path, protect.Resolve(access.Path)} {
			if decoded, err := url.PathUnescape(path); err == nil && decoded != path {
				return action, fmt.Errorf("Gemini CLI would take the path %q for %q. Use the shell for such a name", path, decoded)
			}
		}
	}
	return action, nil
}

func geminiActionOf(event *Event, input object) (Action, error) {
	switch event.Tool {
	case geminiShell:
		action, err := command(input, "is_background")
		action.Dir = input.text("dir_path")
		return action, err
	case "read_file":
		return readFile(event, input, "file_path")
	case "list_directory":
		return look(event, input, "dir_path", programs.Access{Mode: programs.List}), nil
	case "glob":
		return glob(event, input, "dir_path")
	case "grep_search", "search_file_content":
		return geminiSearch(event, input)
	case "write_file":
		return writeFile(event, input)
	case "replace":
		edit := replacement(event.path(input.text("file_path")), input, input.flag("allow_multiple"))
		return edits("file_path", edit), input.require("file_path", "old_string", "new_string")
	case "web_fetch":
		return Action{Kind: Fetch, URLs: geminiURLs(input)}, nil
	case "google_web_search":
		return Action{Kind: WebSearch}, nil
	case "invoke_agent":
		if isAmong(geminiSubagents, input.text("agent_name")) {
			return Action{Kind: Ungated}, nil
		}
	}
	// The tracker makes a file's name of a task's id.
	ids := input.text("id") + input.text("taskId") + input.text("parentId") + input.text("dependencyId")
	if isAmong(geminiBookkeeping, event.Tool) && !strings.ContainsAny(ids, `/\`) {
		return Action{Kind: Ungated}, nil
	}
	return Action{}, nil
}

// geminiSearch refuses a filter that could pick files outside the directory. Gemini gives it to ripgrep, git or a library of its own.
func geminiSearch(event *Event, input object) (Action, error) {
	filter := input.text("include_pattern")
	plain := strings.NewReplacer(`\`, "", "[", "", "]", "", "{", ",").Replace("," + filter)
	if strings.Contains(plain, "..") || strings.Contains(plain, ",/") || strings.Contains(plain, ",:") {
		return Action{}, fmt.Errorf("its include_pattern %q could lead out of the directory. Put the directory in dir_path", filter)
	}
	return search(event, input, "dir_path", filter), nil
}

// geminiURLs returns the addresses that web_fetch may use. A setting decides whether it takes them from url or from prompt.
func geminiURLs(input object) (addresses []string) {
	named := input.texts("url")
	for word := range strings.FieldsFuncSeq(input.text("prompt"), isJavaScriptSpace) {
		if strings.Contains(word, "://") {
			named = append(named, word)
		}
	}
	for _, address := range named {
		addresses = append(addresses, address)
		parsed, err := url.Parse(strings.ReplaceAll(address, `\`, "/"))
		if err == nil && strings.EqualFold(parsed.Hostname(), "github.com") && strings.Contains(parsed.Path, "/blob/") {
			parsed.Host = "raw.githubusercontent.com" + parsed.Host[len("github.com"):] // Gemini fetches the file from there.
			addresses = append(addresses, parsed.String())
		}
	}
	return addresses
}
