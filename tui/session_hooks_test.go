package tui

import (
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func TestASessionSaysWhyItsHooksAreOff(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.set(func() {
			c.state.Sessions = []operator.Session{{
				Session: record.Session{ID: "s1", Client: "gemini-cli-mcp-client", Project: webapp}, Hooks: operator.HooksOverridden,
				HookFindings: []operator.HookFinding{{State: operator.HooksOverridden, Words: "A file\x1b[2J turns them off."}},
			}}
		})
		c.press("2")
		c.shows("HOOKS", "CALLS", "! hooks overridden")
		c.press("j", enter)
		c.shows("Session s1", "overridden", "A file␛[2J turns them off.")
		c.bordersIntact()
	})
}

func TestAPatchIsNotRepeatedBesideItsWholeDiffs(t *testing.T) {
	narrow.run(t, func(c *console) {
		request := approvals.Request{
			ID: "r1", Client: "codex", Server: "codex", Tool: patchTool, OwnTool: true,
			Arguments: []byte(`{"command":"*** Begin Patch\n*** Add File: a\n+one\n*** Add File: b\n+two\n*** End Patch\n"}`),
			Effects:   []approvals.Effect{{Words: "Creates a", Diff: "@@ -0,0 +1 @@\n+one\n"}},
		}
		c.set(func() { c.state.Pending = []approvals.Request{request} })
		c.shows("*** Add File: b")
		request.ID = "r2"
		request.Effects = append(request.Effects, approvals.Effect{Words: "Creates b", Diff: "@@ -0,0 +1 @@\n+two\n"})
		c.set(func() { c.state.Pending = []approvals.Request{request} })
		c.shows("Creates b")
		c.lacks("*** Add File", "command:")
	})
}

func TestAnAgentsEditIsShownAsItsDiffAlone(t *testing.T) {
	for _, isCut := range []bool{false, true} {
		narrow.run(t, func(c *console) {
			c.ask(approvals.Request{
				ID: "r1", Client: "gemini", Server: "gemini", Tool: "replace", OwnTool: true,
				Arguments: []byte(`{"file_path":"/srv/a","old_string":"one","new_string":"two","allow_multiple":true,"instruction":"Count on"}`),
				Effects:   []approvals.Effect{{Words: "Edits /srv/a", Diff: "@@ -1 +1 @@\n-one\n+two\n", DiffCut: isCut}},
			})
			c.shows("Edits /srv/a", "1 + two", `instruction: "Count on"`)
			if !isCut {
				c.lacks("file_path", "old_string", "new_string", "allow_multiple")
				c.press("d")
			}
			c.shows(`file_path: "/srv/a"`, `new_string: "two"`, "allow_multiple: true")
		})
	}
}

func TestAnAgentsOwnToolsAreToldFromItsCallsOverMCP(t *testing.T) {
	narrow.run(t, func(c *console) {
		grant := approvals.Grant{ID: "g1", Need: approvals.Need{Kind: approvals.Category, Subject: approvals.Write, Dir: webapp}}
		c.set(func() {
			c.calls = []record.Detail{lineCall("codex", "codex", "Bash", "ls", "{}")}
			c.state.Sessions = []operator.Session{
				{Session: record.Session{ID: "s1", Client: "codex", Transport: record.ViaHook, Project: webapp}, Grants: []approvals.Grant{grant}},
				{Session: record.Session{ID: "s2", Client: "claude-code", Transport: record.ViaHook, Revision: "2025-11-25"}},
			}
		})
		c.shows("10ms  (own tool)")
		c.press("3")
		c.shows("files here, for codex", "to codex, session s1")
		c.press("2")
		c.shows("codex (own tools)")
		c.lacks("claude-code (own")
		c.press(enter)
		c.shows("only its own tools")
	})
}
