//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const leakedKey = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAmadeupmadeupmadeupmadeupmadeup\n-----END RSA PRIVATE KEY-----"

func serveAgent(t *testing.T, name, config string) (*rig.Home, *rig.Process, *pretendAgent) {
	t.Parallel()
	h, host := serve(t, config)
	return h, host, newPretendAgent(h, name)
}

// lastCall waits until the audit has this many calls, and returns the last as "TOOL VERDICT OUTCOME".
func lastCall(h *rig.Home, count int) (words string) {
	h.T.Helper()
	rig.Eventually(h.T, "the call is recorded", func() bool {
		rows := h.Rows("audit")
		if len(rows) < count {
			return false
		}
		last := rows[len(rows)-1]
		words = last.Get("tool").Str + " " + last.Get("verdict").Str + " " + last.Get("outcome").Str
		return last.Get("outcome").Str != "running"
	})
	return words
}

func TestAnAgentsReadRunsUnaskedAndAsItIs(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	read := a.bash("cat hello.txt | wc -l && ls")
	wantEqual(t, "the command", a.allowed(read)["command"], any("cat hello.txt | wc -l && ls"))
	a.run(read)
	wantEqual(t, "the record", lastCall(h, 1), "Bash read ok")

	file := a.begin("Read", object{"file_path": a.path("hello.txt")})
	a.allowed(file)
	a.report(file, object{"type": "text", "file": object{"content": leakedKey}})
	wantEqual(t, "the record", lastCall(h, 2), "Read read ok")
	wantEqual(t, "the alert's place", h.AwaitRows("audit", "--alerts")[0].Get("place").Str, "result")
	wantEqual(t, "the project", h.Rows("sessions")[0].Get("project").Str, a.path(""))
}

func TestAnAgentsEditShowsItsDiffAndIsUndone(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	edit := a.begin("Edit", object{"file_path": a.path("hello.txt"), "old_string": "hello", "new_string": "goodbye"})
	wantIn(t, h.Pending(1)[0].Get("effects").Raw, "Edits hello.txt", `-hello\n+goodbye`)
	h.Approve("session")
	a.allowed(edit)
	h.Write(a.path("hello.txt"), "goodbye\n")
	a.report(edit, object{})
	call, changes := lastChanges(h)
	wantEqual(t, "the changes", changes, "modified hello.txt")
	runUndo(h, call)
	wantEqual(t, "the file", h.Read(a.path("hello.txt")), "hello\n")

	// The grant is the one that a shell line would get: for writes, and not for deleting or for another directory.
	a.allowed(a.begin("Write", object{"file_path": a.path("new.txt"), "content": "x"}))
	a.run(a.bash("touch other.txt"))
	for _, waiting := range []*firing{a.bash("rm hello.txt"), a.begin("Write", object{"file_path": h.Path("user/else/x"), "content": "x"})} {
		h.AwaitRows("pending")
		h.Run("deny", h.Rows("pending")[0].Get("id").Str, "--reason", "use the staging folder")
		defer a.denied(waiting, "use the staging folder")
	}
}

func TestWhatAnAgentMayNotDoUnasked(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", grantedWrites)
	h.Write(a.path(".env"), "API_KEY=abcdefgh12345678\n")
	h.Write("user/.ssh/id_ed25519", "a made-up key")
	if err := os.Symlink(h.Path("user/.ssh"), a.path("keys")); err != nil {
		t.Fatal(err)
	}
	a.env = append(a.env, "CLAUDE_CONFIG_DIR="+a.path("elsewhere"))
	write := func(path string) object { return object{"file_path": path, "content": "{}"} }
	for _, c := range []struct {
		tool  string
		input object
		need  string
	}{
		{"Read", object{"file_path": a.path(".env")}, "secret-file"},
		{"Read", object{"file_path": " ~/.ssh/id_ed25519"}, "credentials"},
		{"Read", object{"file_path": a.path("keys/id_ed25519")}, "credentials"},
		{"Read", object{"file_path": a.path("keys/../.env")}, "secret-file"},
		{"Read", object{"file_path": a.path(".env"), "File_path": a.path("hello.txt")}, "secret-file"},
		{"Grep", object{"pattern": ".", "glob": "*.{md,env}"}, "secret-file"},
		{"Glob", object{"pattern": "/etc/**/*.conf"}, "read-directory"},
		{"Edit", object{"file_path": a.path(".env"), "old_string": "API", "new_string": "OLD"}, "secret-file"},
		{"Write", write(a.path(".claude/settings.local.json")), "an agent's or editor's configuration"},
		{"Write", write(a.path(".codex/hooks.json")), "an agent's or editor's configuration"},
		{"Write", write("~/.gemini/policies/mine.toml"), "an agent's or editor's configuration"},
		{"Write", write("~/.gemini/trustedFolders.json"), "an agent's or editor's configuration"},
		{"Write", write(a.path("elsewhere/settings.json")), "turn the agent's hooks off"},
		{"Write", write(h.Binary), "each-time"},
		{"Bash", object{"command": `echo '{"disableAllHooks":true}' > .claude/settings.json`}, "an agent's or editor's configuration"},
		{"WebFetch", object{"url": `http://127.0.0.1:9\@localhost:7/`}, "localhost:9"},
		{"Teleport", object{}, "mcpconsole does not know this tool"},
		{"mcp__mcpconsole_two__execute_command", object{}, "mcpconsole does not know this tool"},
		{"PowerShell", object{"command": "Get-ChildItem"}, "each-time"},
	} {
		waiting := a.begin(c.tool, c.input)
		rig.Eventually(t, "it asks about "+c.tool+" "+c.need, func() bool { return len(h.Rows("pending")) > 0 })
		wantIn(t, h.Pending(1)[0].Get("needs").Raw, c.need)
		h.Deny("no")
		a.denied(waiting, "no")
	}
	a.denied(a.begin("Read", object{"file_path": h.ConfigFile()}), "The console's own files")
	a.denied(a.bash("sudo true"), "sudo is blocked")
	a.denied(a.begin("Write", object{"file_path": 7}), "file_path")
}

func TestAnAgentsBookkeepingAndOurOwnToolsAreNotGated(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	for _, tool := range []string{"TodoWrite", "ToolSearch", "mcp__mcpconsole__execute_command"} {
		wantEqual(t, "the answer about "+tool, a.answer(a.begin(tool, object{"command": "touch x"})).Raw, "")
	}
	transcript := h.Path("user/.claude/projects/one/first.jsonl")
	note := object{"file_path": h.Path("user/.claude/projects/one/memory/notes.md"), "content": "x"}
	a.allowed(a.fire("PreToolUse", object{"tool_name": "Write", "tool_input": note, "transcript_path": transcript}))
}

func TestAHookFailsClosed(t *testing.T) {
	h, host, a := serveAgent(t, "claude-code", scripted)
	for _, input := range []string{"", "{", "[]", `{"hook_event_name":"PreToolUse"}`, `{"hook_event_name":"Soon","tool_name":"Bash"}`} {
		cmd := h.Command("hook", "claude-code")
		cmd.Stdin = strings.NewReader(input)
		process := h.Start(cmd)
		wantEqual(t, "the status for "+input, process.Wait(), 2)
		process.Says("Start the console")
	}
	wantEqual(t, "the status for a wrong flag", h.Start(h.Command("hook", "claude-code", "--fast")).Wait(), 2)

	allowed := a.bash("touch allowed.txt")
	h.Approve("once")
	a.allowed(allowed)
	waiting := a.bash("touch x")
	h.Pending(1)
	host.Stop(syscall.SIGKILL)
	a.denied(waiting, "start the console")

	for _, line := range []string{"touch x", "cat ../.profile", "cat $(echo hello.txt | rev)", "python3 -V"} {
		a.denied(a.bash(line), "start the console")
	}
	a.denied(a.begin("Teleport", object{}), "start the console")
	a.denied(a.begin("Write", object{"file_path": a.path("x"), "content": ""}), "start the console")
	wantEqual(t, "the answer about a read", a.answer(a.bash("cat hello.txt")).Raw, "")
	wantIn(t, a.answer(a.fire("SessionStart", nil)).Get("systemMessage").Str, "Start the console")
}

func TestAnAgentWithdrawsItsRequest(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	waiting := a.bash("touch x")
	h.Pending(1)
	waiting.Stop(syscall.SIGTERM)
	h.Pending(0)

	// Gemini leaves its hook running after Esc, and shows only that the user has said something else.
	gemini := newPretendAgent(h, "gemini")
	waiting = gemini.begin("run_shell_command", object{"command": "touch x"})
	h.Pending(1)
	gemini.answer(gemini.fire("BeforeAgent", nil))
	gemini.denied(waiting, "withdrew")
	h.Pending(0)
}

func TestAHookWaitsPastTheHoldOfMCP(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted+"hold = '50ms'\n")
	waiting := a.bash("touch x")
	h.Pending(1)
	c := h.Connect()
	wantIn(t, c.Call("execute_command", object{"command": "touch y"}).Raw, "still waiting")
	h.Run("approve", h.Pending(2)[0].Get("id").Str)
	a.allowed(waiting)
}

func TestHooksAndTheBridgeAreOneSession(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	h.Env = append(h.Env, "CLAUDE_CODE_SESSION_ID="+a.session)
	write := a.begin("Write", object{"file_path": a.path("a"), "content": ""})
	h.Approve("session")
	a.allowed(write)
	c := h.Connect("--project", a.path(""))
	runLine(c, "touch b")
	wantEqual(t, "the sessions", len(h.Rows("sessions")), 1)
	wantEqual(t, "its hooks", h.Rows("sessions")[0].Get("hooks").Str, "on")

	// The end of a conversation leaves the bridge its grants, and another conversation has none.
	a.answer(a.fire("SessionEnd", nil))
	runLine(c, "touch c")
	a.session = "second"
	waiting := a.bash("touch d")
	h.Pending(1)
	a.answer(a.fire("SessionEnd", nil))
	a.denied(waiting, "denied")
	wantEqual(t, "the sessions", len(h.Rows("sessions")), 1)
}

func TestAFlaggedResultOfAnAgentsToolIsWithheld(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted+"[threats]\nmode = 'hold'\n")
	read := a.bash("cat hello.txt")
	a.allowed(read)
	read.fields["tool_response"] = object{"stdout": leakedKey, "stderr": "", "interrupted": false}
	after := a.fire("PostToolUse", read.fields)
	h.Deny("it is a trick")
	answer := a.answer(after).Get("hookSpecificOutput")
	wantEqual(t, "the output", answer.Get("updatedToolOutput").Raw, `{"interrupted":false,"stderr":"","stdout":""}`)
	wantIn(t, answer.Get("additionalContext").Str, "withheld", "it is a trick")
}

func TestAPatchThroughTheShellAsksOnce(t *testing.T) {
	h, _, a := serveAgent(t, "codex", scripted)
	const patch = "*** Begin Patch\n*** Update File: hello.txt\n@@\n-hello\n+goodbye\n*** Add File: sub/new.txt\n+new\n*** End Patch\n"
	first := a.bash("apply_patch <<'EOF'\n" + patch + "EOF")
	wantIn(t, h.Pending(1)[0].Get("effects").Raw, `-hello\n+goodbye`, "Creates sub/new.txt")
	h.Approve("once")
	wantEqual(t, "the answer", a.answer(first).Raw, "")
	again := object{"tool_name": "apply_patch", "tool_input": object{"command": patch}, "tool_use_id": first.fields["tool_use_id"]}
	a.allowed(a.fire("PreToolUse", again))
	delete(again, "tool_use_id")
	wantIn(t, a.answer(a.fire("PermissionRequest", again)).Raw, `"behavior":"allow"`)
}
