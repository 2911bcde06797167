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
			ID: "r1", Client: "codex", Server: "codex", Tool: patchTool,
			Arguments: []byte(`{"command":"*** Begin Patch\n*** Add File: a\n+one\n*** Add File: b\n+two\n*** End Patch\n"}`),
			Effects:   []approvals.Effect{{Words: "Creates a", Diff: "@@ -0,0 +1 @@\n+one\n"}},
		}
		c.set(func() { c.state.Pending = []approvals.Request{request} })
		c.shows("*** Add File: b")
		request.ID = "r2"
		request.Effects = append(request.Effects, approvals.Effect{Words: "Creates b", Diff: "@@ -0,0 +1 @@\n+two\n"})
		c.set(func() { c.state.Pending = []approvals.Request{request} })
		c.shows("6 lines, shown as the diff", "Creates b")
	})
}
