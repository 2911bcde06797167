//go:build unix

package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/protect"
)

// A conversation has the files that Codex keeps, in a scratch home.
type conversation struct {
	testing.TB
	Agent
	home, project string
}

func newConversation(t testing.TB) *conversation {
	home := protect.Resolve(t.TempDir())
	return &conversation{TB: t, Agent: Agent{Codex, codex{}}, home: home, project: filepath.Join(home, "project")}
}

func (c *conversation) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *conversation) encode(value any) string {
	text, err := json.Marshal(value)
	c.must(err)
	return string(text)
}

func (c *conversation) append(name, text string) {
	path := filepath.Join(c.home, name)
	c.must(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	c.must(err)
	_, err = file.WriteString(text)
	c.must(err)
	c.must(file.Close())
}

func (c *conversation) record(kind string, payload object) {
	c.append("transcript", `{"timestamp":`+c.encode(time.Now())+`,"type":"`+kind+`","payload":`+c.encode(payload)+"}\n")
}

func (c *conversation) settings(network string, writable ...string) object {
	entries := []object{
		{"path": object{"type": "special", "value": object{"kind": "root"}}, "access": "read"},
		{"path": object{"type": "special", "value": object{"kind": "slash_tmp"}}, "access": "write"},
	}
	for _, path := range writable {
		entries = append(entries, object{"path": object{"type": "path", "path": path}, "access": "write"})
	}
	profile := object{"type": "managed", "network": network, "file_system": object{"type": "restricted", "entries": entries}}
	return object{"turn_id": "turn", "cwd": c.project, "approval_policy": "on-request", "permission_profile": profile}
}

func (c *conversation) usual() object { return c.settings("restricted", c.project) }

func (c *conversation) fullAccess() object {
	return c.usual().with("permission_profile", object{"type": "disabled"})
}

func (c *conversation) event(name, id, line string) *Event {
	event, err := c.Read([]byte(c.encode(object{
		"hook_event_name": name, "session_id": "session", "turn_id": "turn", "transcript_path": filepath.Join(c.home, "transcript"),
		"cwd": c.project, "tool_name": "Bash", "tool_use_id": id, "tool_input": object{"command": line},
	})), []string{"HOME=" + c.home})
	c.must(err)
	return event
}

func (c *conversation) want(want Shell, line string) {
	c.Helper()
	if got := c.ShellOf(c.event("PreToolUse", "call", line), line, c.project); got != want {
		c.Errorf("the shell of %q is %+v, want %+v", line, got, want)
	}
}

var (
	sandboxed   = Shell{Sandboxed: true}
	replaceable = Shell{Replaceable: true}
	unconfined  = Shell{}
)

func TestOnlyAnOfflineSandboxInTheProjectCounts(t *testing.T) {
	c := newConversation(t)
	c.want(unconfined, "make")
	c.append("project/file", "")
	c.must(os.Symlink(c.home, filepath.Join(c.project, "link")))
	for _, test := range []struct {
		settings object
		want     Shell
	}{
		{c.usual(), sandboxed},
		{c.settings("restricted"), sandboxed},
		{c.settings("restricted", c.project+"/sub"), sandboxed},
		{c.fullAccess(), replaceable},
		{c.settings("enabled", c.project), unconfined},
		{c.settings("restricted", c.project, c.project+"2"), unconfined},
		{c.settings("restricted", c.project+"/link"), unconfined},
		{c.usual().with("network", object{"allowed_domains": []string{"example.com"}}), unconfined},
		{c.usual().with("permission_profile", object{"type": "external"}), unconfined},
		{c.usual().with("permission_profile", nil), unconfined},
		{c.usual().with("approval_policy", "untrusted"), unconfined},
		{c.usual().with("turn_id", "another"), unconfined},
	} {
		c.record("turn_context", test.settings)
		c.want(test.want, "make")
	}
}

func TestTheSettingsAreFoundInALongTurnAndCannotBeImitated(t *testing.T) {
	c := newConversation(t)
	c.record("turn_context", c.fullAccess())
	for size := 1; size < 8<<20; size *= 7 {
		c.record("response_item", object{"output": strings.Repeat("x", size), "nested": object{"type": "turn_context", "payload": c.usual()}})
	}
	c.want(replaceable, "make")
	c.record("turn_context", c.usual())
	c.want(sandboxed, "make")

	// A record counts once it is whole.
	c.append("transcript", `{"type":"event_msg","payload":{"type":"thread_settings_applied",`)
	c.want(sandboxed, "make")
	c.append("transcript", `"thread_settings":`+c.encode(c.fullAccess())+"}}\n")
	c.want(unconfined, "make")
}

func TestACommandThatMayLeaveTheSandboxOrMeetARuleIsUnconfined(t *testing.T) {
	c := newConversation(t)
	c.append(".codex/rules/default.rules", `# The user's own.
prefix_rule(pattern=["npm", ["test", "run"]], justification="a # and a )", match=[["npm", "test"], "npm run"],)
prefix_rule(pattern=["/bin/bash", "-lc", "make > \"log\""], decision="allow")
host_executable(name="git", paths=["/usr/bin/git"])`)
	c.append("project/.codex/rules/own.rules", "prefix_rule(\n  pattern = ['git', 'push'],\n  decision = 'prompt',\n)\n")
	c.record("turn_context", c.usual())
	for _, line := range []string{"npm test", `"npm" 'run' x`, "ls && /usr/bin/npm test", `make > "log"`, "git push", "rm -rf x"} {
		c.want(unconfined, line)
	}
	for _, line := range []string{"npm", "npm install", "make", "git pull", "rm -r x", "echo npm test"} {
		c.want(sandboxed, line)
	}
	c.record("turn_context", c.fullAccess())
	c.want(replaceable, "npm test")
	c.want(unconfined, "make && git push")
	if !c.MayHaveRuleOn(c.event("PermissionRequest", "", "git push")) || c.MayHaveRuleOn(c.event("PermissionRequest", "", "npm test")) {
		t.Error("only a rule that prompts is a reason to ask")
	}

	c.record("turn_context", c.usual())
	c.record("response_item", object{"type": "function_call", "call_id": "call", "arguments": `{"sandbox_permissions":"require_escalated"}`})
	c.want(unconfined, "make")
}

func TestRulesThatAreNotUnderstoodMayApplyToAnything(t *testing.T) {
	for _, text := range []string{
		`tools = ["a"]`, `prefix_rule(pattern=tools)`, `prefix_rule(["a"])`, `prefix_rule(pattern=["a" + "b"])`, `prefix_rule(pattern=["a"`,
		`prefix_rule(pattern=['a\'b'])`, `prefix_rule(pattern=["""a"""])`, `other(pattern=["a"])`, "for x in y:\n  pass", `prefix_rule(pattern=[`,
	} {
		for _, decision := range []ruleDecision{allowRule, promptRule, forbidRule} {
			if !parseRules(text).mayDecide([][]string{{"make"}}, decision) {
				t.Errorf("%q cannot be %s", text, decision)
			}
		}
	}
}

func TestALineWhoseShellIsNotKnownIsGuarded(t *testing.T) {
	c := newConversation(t)
	c.record("response_item", object{"type": "function_call", "call_id": "call", "arguments": "{}"})
	for line, want := range map[string]bool{
		"rg -n 'a|b' src 2>/dev/null | head -5; git log -3": false, `echo "a b" && ls`: false,
		"echo a &>/dev/null b": true, `echo "a\"b"`: true, "echo $'a'": true, "echo 'a'b": true, "echo '’'": true, "ls\rls": true,
	} {
		for _, answer := range []Answer{{}, {Decision: Allow}} {
			printed, err := c.Write(c.event("PreToolUse", "exec-1", line), answer)
			c.must(err)
			got := decodeObject(printed).object("hookSpecificOutput").object("updatedInput").text("command")
			if want && got != shellGuard+line || !want && printed != nil {
				t.Errorf("the answer for %q is %s", line, printed)
			}
		}
		if printed, _ := c.Write(c.event("PreToolUse", "call", line), Answer{Decision: Allow}); printed != nil {
			t.Errorf("the answer for %q in a known shell is %s", line, printed)
		}
		if !c.DoesTheSame(c.event("PreToolUse", "exec-1", line), c.event("PermissionRequest", "", shellGuard+line)) {
			t.Errorf("the guard makes another call of %q", line)
		}
	}
}

func TestALongCommandIsOverOnlyWhenItsOutputCanNoLongerBeWithheld(t *testing.T) {
	c := newConversation(t)
	began := time.Now()
	call := c.event("PreToolUse", "call", "make")
	c.record("response_item", object{"type": "function_call_output", "call_id": "other", "output": "refused"})
	c.record("response_item", object{"type": "function_call_output", "call_id": "call", "output": "1\nProcess running with session ID 2"})
	if report := c.MissedReport(call, began, true); report != nil {
		t.Errorf("a running command has the report %+v", report)
	}
	c.record("event_msg", object{"type": "item_completed", "item": object{"id": "call", "status": "failed", "aggregated_output": "no"}})
	if report := c.MissedReport(call, began, false); report != nil {
		t.Errorf("a command whose hook may yet fire has the report %+v", report)
	}
	if report := c.MissedReport(call, began, true); report == nil || !report.Failed || report.Result != "no" {
		t.Errorf("the report at the end of the turn is %+v", report)
	}
}

func TestOnlyCodexsBookkeepingIsUngated(t *testing.T) {
	for tool, want := range map[string]ActionKind{
		"update_plan": Ungated, "spawn_agent": Ungated, "collaborationlist_agents": Ungated, "clocksleep": Ungated,
		"js_repl": Unknown, "write_stdin": Unknown, "request_plugin_install": Unknown, "othersleep": Unknown, "clock": Unknown,
	} {
		if action, err := (codex{}).actionOf(&Event{Tool: tool}, nil); err != nil || action.Kind != want {
			t.Errorf("%s is of the kind %d (%v), want %d", tool, action.Kind, err, want)
		}
	}
}

// BenchmarkCodexShell reads a call late in a turn of 64 MiB, for a user with 500 rules.
func BenchmarkCodexShell(b *testing.B) {
	c := newConversation(b)
	c.append(".codex/rules/default.rules", strings.Repeat(`prefix_rule(pattern=["npm", "run", "build"], decision="allow")`+"\n", 500))
	c.record("turn_context", c.usual())
	for range 4096 {
		c.record("response_item", object{"output": strings.Repeat("x", 16<<10)})
	}
	c.record("response_item", object{"type": "function_call", "call_id": "call", "arguments": "{}"})
	b.Run("first call after a restart", func(b *testing.B) {
		for b.Loop() {
			clear(knownTurns.byKey)
			c.want(sandboxed, "make")
		}
	})
	b.Run("later calls", func(b *testing.B) {
		for b.Loop() {
			c.want(sandboxed, "make")
		}
	})
}
