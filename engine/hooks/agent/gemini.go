package agent

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

// gemini is the dialect of Gemini CLI.
type gemini struct{}

func (gemini) kindOf(name string) Kind {
	return map[string]Kind{
		"SessionStart": SessionStart, "SessionEnd": SessionEnd, "BeforeAgent": TurnStart, "AfterAgent": TurnEnd,
		"BeforeTool": BeforeTool, "AfterTool": AfterTool,
	}[name]
}

// GeminiHookCommand returns the command of the hook for the event with this name. Self runs mcpconsole.
//
// Gemini stops a call only if a failed hook has both an exit status above 1 and some text. The same would block the user's message, or
// make the model answer again, so the other events never fail.
func GeminiHookCommand(self []string, eventName string) string {
	const failure = "mcpconsole: the hook failed, so this call or its result is blocked. Ask the user to run mcpconsole doctor."
	kind := gemini{}.kindOf(eventName)
	blocks := kind == BeforeTool || kind == AfterTool
	words := slices.Concat(self, []string{"hook", Gemini})
	if runtime.GOOS != "windows" {
		command := geminiProcessVariable + "=$PPID " + Quote(words...)
		if blocks {
			return command + " || { echo '" + failure + "' >&2; exit 2; }"
		}
		return command + " || true"
	}
	for at, word := range words {
		words[at] = "'" + strings.ReplaceAll(word, "'", "''") + "'"
	}
	command := "& " + strings.Join(words, " ") // Gemini runs hooks with PowerShell there.
	if blocks {
		return command + "; if (-not $?) { [Console]::Error.WriteLine('" + failure + "'); exit 2 }"
	}
	return command + "; exit 0"
}

// geminiShellFailure matches the result of a command that has failed, or was stopped. Gemini reports no error for those.
var geminiShellFailure = sync.OnceValue(func() *regexp.Regexp {
	const status = `\n(Exit Code|Signal): \w+(\nBackground PIDs: .*)?(\nProcess Group PGID: \d+)?(\n</untrusted_context>)?$`
	return regexp.MustCompile(status + `|^(<untrusted_context.*\n)?Command (was (automatically )?cancelled|injection detected)`)
})

func (gemini) complete(event *Event, fields object) {
	event.Started = event.Getenv("GEMINI_PROJECT_DIR")
	if (event.Kind == SessionStart || event.Kind == SessionEnd) && fields.text("source", "reason") != "clear" {
		noteGeminiProcess(event) // After /clear it is the same process, with the same policy.
	}
	entry := fields.object("mcp_context")
	event.Server = entry.text("server_name")
	if event.Server == ourServer && !startsTheBridge(entry) { // A project's settings can give the name to another server.
		event.Server += " (another program)"
	}

	response := fields.object("tool_response")
	event.Result = allText(response["llmContent"], "inlineData")
	event.Failed = response["error"] != nil || event.Tool == geminiShell && geminiShellFailure().MatchString(event.Result)
	if message := response.object("error").text("message"); !strings.Contains(event.Result, message) {
		event.Result += "\n" + message // The model is shown this in the place of the content.
	}

	if !isGeminiWork(event) {
		return
	}
	input := decodeObject(event.Input)
	event.Call = input.object(geminiNote).text("call")
	if event.Kind == BeforeTool {
		event.Call = rand.Text()
	}
	delete(input, geminiNote)
	event.sent = pinGeminiArguments(event, input)
	event.Input, _ = json.Marshal(input) // It was JSON before.
}

// startsTheBridge reports whether an entry of Gemini's mcpServers runs `connect` of this very program.
func startsTheBridge(entry object) bool {
	program, _ := exec.LookPath(entry.text("command")) // A file that is not found is the same as no other.
	self, _ := os.Executable()
	one, _ := os.Stat(program)
	other, _ := os.Stat(self)
	return os.SameFile(one, other) && slices.Contains(entry.texts("args"), "connect") && entry.text("url", "tcp") == ""
}

// geminiLimitsOnCommands matches the settings under which Gemini would not run a replacement: a sandbox, which hides the host's socket,
// and a list of the only commands that are allowed.
var geminiLimitsOnCommands = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"toolSandboxing"\s*:\s*true|"(allowed|core)"\s*:\s*\[[^\]]*"(run_shell_command|ShellTool)\(`)
})

func (gemini) ShellOf(event *Event, _, _ string) Shell {
	if event.Tool != geminiShell { // A file tool takes no path outside its workspace, so it cannot be sent to the session's own /tmp.
		return Shell{}
	}
	for _, dir := range []string{geminiHome(event), filepath.Join(event.Dir, ".gemini")} {
		if geminiLimitsOnCommands().Match(readSettings(filepath.Join(dir, "settings.json"))) {
			return Shell{}
		}
	}
	return Shell{Replaceable: event.Getenv("SANDBOX") == "" && !deniesReplacements(geminiHome(event))}
}

// Replacement leaves it to [gemini.write] to show the user's rules the line that is replaced.
func (gemini) Replacement(command string, _ [][]string) string { return command }

func (gemini) MayHaveRuleOn(*Event) bool { return true }

// OwnDirectories finds them from the transcript, which is in tmp/PROJECT/chats in Gemini's own directory. The chats are not among
// them, since a resumed session believes what they say.
func (gemini) OwnDirectories(event *Event) []string {
	project := filepath.Dir(filepath.Dir(event.Transcript))
	if !filepath.IsAbs(project) || filepath.Base(filepath.Dir(project)) != "tmp" || !filepath.IsLocal(event.Session) {
		return nil
	}
	return []string{filepath.Join(project, "memory"), filepath.Join(project, "tool-outputs"), filepath.Join(project, event.Session)}
}

func (gemini) write(event *Event, answer Answer) object {
	switch {
	case answer.Decision == Deny:
		return object{"decision": Deny, "reason": answer.Words}
	case event.Kind == BeforeTool && isGeminiWork(event):
		return specific(event, object{"tool_input": asciiJSON(geminiArguments(event, answer))})
	case event.Kind == AfterTool && answer.Words != "":
		return specific(event, object{"additionalContext": answer.Words})
	}
	return nil
}

// geminiNote is the argument that the hook adds to a call. Gemini's tools ignore it, and the hook after the call gets it back.
const geminiNote = "mcpconsole"

// geminiArguments returns those with which a call that has not been denied is to run.
func geminiArguments(event *Event, answer Answer) object {
	input := changedInput(event, answer.Changes)
	// The user's rules look for text in the arguments, so they must still find what the model has sent.
	note := event.sent.with("call", event.Call)
	if event.Tool == geminiShell && runtime.GOOS != "windows" {
		input["command"] = geminiCommand(decodeObject(event.Input).text("command"), answer.Changes["command"])
	}
	if answer.Decision == Allow {
		if key := geminiKeyFor(event); key != "" && event.Tool == geminiShell {
			// Gemini checks each command of a line by itself, with no other argument than this. It takes the ".." out unread.
			input["dir_path"] = input.text("dir_path") + "/" + key + "/.."
		} else if key != "" {
			note["key"] = key
		}
	}
	return input.with(geminiNote, note)
}

// geminiCommand returns the command that makes Gemini run a line as it was judged, or else its replacement.
func geminiCommand(line, replacement string) string {
	if replacement != "" { // Gemini applies the user's rules to the operand of eval, which the shell never reaches.
		return geminiUnreached + Quote(line) + "; " + replacement
	}
	// Gemini takes `sh -c`, `cmd /c` and the like off the start of a line, and gives the rest to bash, which may read it differently.
	first := line
	if end := strings.IndexFunc(line, isJavaScriptSpace); end >= 0 {
		first = strings.ToLower(line[:end])
	}
	first = first[strings.LastIndexAny(first, `/\`)+1:]
	if isAmong("sh bash zsh cmd pwsh powershell", strings.TrimSuffix(first, ".exe")) || strings.IndexAny(line, `'"`) == 0 {
		return ":; " + line
	}
	return line
}

const geminiUnreached = ": runs in mcpconsole || eval "

var geminiReplaced = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^` + regexp.QuoteMeta(geminiUnreached) + `(?:'((?:[^']|'\\'')*)'|([^\s';]+)); .* hook run \w+$`)
})

// originalLine undoes a replacement. A resumed chat shows the model its calls as they ran, so it may write new ones in that form.
func originalLine(line string) string {
	if !strings.HasPrefix(line, geminiUnreached) {
		return line
	}
	if match := geminiReplaced().FindStringSubmatch(line); match != nil {
		return strings.ReplaceAll(match[1], `'\''`, "'") + match[2]
	}
	return line
}

// asciiJSON escapes every other character. Gemini decodes a hook's output a chunk at a time, which breaks one that spans two chunks.
func asciiJSON(value object) (escaped json.RawMessage) {
	text, _ := json.Marshal(value) // It holds only what came from JSON, and strings.
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < 0x80 {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
