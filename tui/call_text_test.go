package tui

import (
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func lineCall(client, server, tool, line, result string) record.Detail {
	return record.Detail{Call: record.Call{
		ID: 1, Time: time.Now(), Client: client, Server: server, Tool: tool, Method: "tools/call", Outcome: record.Error,
		Duration: 10 * time.Millisecond, Waited: 8 * time.Second, Arguments: `{"command":"` + line + `"}`, Result: result,
	}}
}

func TestAShellCallReadsAsText(t *testing.T) {
	line := "make " + strings.Repeat("VERBOSE=1 ", 8) + `\"the end\"`
	for _, call := range []record.Detail{
		lineCall("editor", "shell", "execute_command", line,
			`{"structuredContent":{"error":"no rule\n","exit_code":2,"output":"one\ntwo\u001b[2J…`),
		lineCall("codex", "codex", "Bash", line, `{"structuredContent":{"exit_code":2},"content":[{"text":"no rule\none\ntwo\u001b[2J…`),
	} {
		narrow.run(t, func(c *console) {
			c.set(func() { c.calls = []record.Detail{call} })
			c.shows("make VERBOSE=1", `"the end"  ✗ error`, "10ms")
			c.press(enter)
			c.shows("exit status 2 · took 10ms · waited 8.0s for an answer", "│ no rule", "│ one", "│ two␛[2J…", "Only the start")
			c.lacks("structuredContent")
			c.press("b")
			c.shows("structuredContent")
		})
	}
}

func TestNoFaultLosesItsPointOrGoesUnmentioned(t *testing.T) {
	path := "/srv/" + strings.Repeat("a-long-directory/", 20) + "config.toml"
	narrow.run(t, func(c *console) {
		c.set(func() {
			for _, name := range []string{"first", "second", "third", "fourth", "fifth"} {
				c.state.Faults = append(c.state.Faults, path+": the "+name+" key is unknown; "+strings.Repeat("and so on, ", 20)+"so remove it")
			}
		})
		c.shows("…/config.toml: the first key is unknown", "the third key is unknown", "so remove it", "2 more messages: press ?")
		c.press("?")
		c.shows("/srv/a-long-directory")
	})
}

func TestTheOperatorsOwnCallOffersNothingForItsSession(t *testing.T) {
	narrow.run(t, func(c *console) {
		secret := approvals.Need{Kind: approvals.SecretFile, Subject: webapp + "/.env"}
		request := approvals.Request{
			ID: "r1", Client: "operator", Project: webapp, Command: "cat .env", ByHand: true, Needs: []approvals.Need{secret},
		}
		c.set(func() { c.state.Pending = []approvals.Request{request} })
		c.wait(time.Second)
		c.shows("Reads the secrets in ./.env", "always the secrets in ./.env")
		c.lacks("this session")
		c.press("s")
		c.sent()
		c.wait(time.Second)
		c.press("y")
		once := approvals.Decision{Allow: true, Scope: approvals.Once, By: approvals.ByConsole}
		c.sent(operator.Command{Action: operator.Decide, ID: "r1", Decision: once})
	})
}

func TestAnInvalidResultIsStillTheToolsResult(t *testing.T) {
	narrow.run(t, func(c *console) {
		call := lineCall("editor", "notes", "count", "", `{"content":[{"type":"text","text":"many"}]}`)
		call.Outcome = record.Invalid
		c.set(func() { c.calls = []record.Detail{call} })
		c.press(enter)
		c.shows("Result", "│ many", "took 10ms")
		c.lacks("Reason")
	})
}

func TestAServersProblemKeepsItsPoint(t *testing.T) {
	const problem = `A call of "slow" got no reply within the time limit of 2s, and was cancelled. If it needs longer, raise timeout.`
	for _, screen := range []scenario{narrow, wide} {
		screen.run(t, func(c *console) {
			c.set(func() {
				c.state.Servers = []operator.Server{{Name: "notes", State: operator.Ready, Problems: []string{problem}}}
			})
			c.press("1")
			c.shows(`! A call of "slow" got no`, "timeout.")
		})
	}
}

func TestADeniedPathKeepsItsFileName(t *testing.T) {
	wide.run(t, func(c *console) {
		denied := []operator.Denial{{Subject: "/srv/" + strings.Repeat("a-long-directory/", 5) + "keys.json"}}
		c.set(func() { c.state.Servers[0].Sandbox = &operator.Sandbox{Denied: denied} })
		c.shows("! was denied", "keys.json")
	})
}

func TestALongTitleGoesOnInThePromptsFirstRow(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.askInProject(approvals.Request{ID: "r1", Client: "editor", Server: "knowledge-base", Tool: "search_everything", HasRun: true})
		c.shows("… has called search_everything of knowledge-base; its result waits")
		if n := strings.Count(c.screen(), "editor in "); n != 1 {
			t.Errorf("the client is named %d times:\n%s", n, c.screen())
		}
	})
}

func TestAnAnswerIsConfirmedByItsCommand(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir /srv/x\nls"))
		c.wait(armWait)
		c.press("n")
		c.shows("Denied: mkdir /srv/x ls")
	})
}
