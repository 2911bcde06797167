package tui

import (
	"path/filepath"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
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

func TestAnAgentsCallIsListedByItsCommandOrItsFiles(t *testing.T) {
	file := func(name string) string { return string(wire.Quote(filepath.Join(webapp, name))) }
	for _, c := range [][3]string{
		{"Bash", `{"command":"npm test","description":"Run the tests"}`, "npm test"},
		{"Edit", `{"file_path":` + file("a.js") + `,"old_string":"cut sho`, "a.js"},
		{"Read", `{"file_path":"/etc/hosts"}`, "/etc/hosts"},
		{"apply_patch", `{"command":"*** Begin Patch\n*** Delete File: a \"b\"\n*** Add File: c\n+*** Add File: d\n+cut sho`, `a "b", c`},
	} {
		call := record.Call{Client: "codex", Server: "codex", Project: filepath.Clean(webapp), Tool: c[0], Arguments: c[1]}
		if got := callSummary(call); got != c[2] {
			t.Errorf("%s is listed as %q, and not %q", c[1], got, c[2])
		}
	}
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
