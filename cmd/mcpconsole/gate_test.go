//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func writing(h *rig.Home, text string) object { return object{"path": h.Path("out"), "text": text} }

func TestScopesOfApproval(t *testing.T) {
	t.Parallel()
	h, host := serve(t, scripted+rig.Puppet(t, "p"))
	a, b := h.Connect(), h.Connect()
	asks := func(c *rig.Client, text, scope string) {
		t.Helper()
		id := c.BeginCall("p__write", writing(h, text))
		h.Approve(scope)
		c.Succeeds(id, "written")
	}
	id := a.BeginCall("p__write", writing(h, "0"))
	h.Deny("not that file")
	a.Fails(id, "not that file")
	asks(a, "1", "once")
	asks(a, "2", "session")
	a.Succeeds(a.BeginCall("p__write", writing(h, "3")), "written")
	asks(b, "4", "always")
	host.Stop(syscall.SIGTERM)
	host = h.Serve()
	c := h.Connect()
	c.Succeeds(c.BeginCall("p__write", writing(h, "5")), "written")
	wantEqual(t, "written", h.Read("out"), "12345")

	host.Stop(syscall.SIGTERM)
	var record []string
	for _, row := range h.Rows("audit", "--server", "p") {
		summary := fmt.Sprint(row.Get("outcome"), " ", row.Get("decisions.0.by"), " ", row.Get("decisions.0.scope"))
		record = append(record, strings.TrimSpace(summary))
	}
	wantEqual(t, "the audit", strings.Join(record, ", "),
		"denied script, ok script once, ok script session, ok grant, ok script always, ok grant")
	wantEqual(t, "denials", len(h.Rows("audit", "--outcome", "denied", "--since", "1h")), 1)
}

func TestTheAuditHasTheCallJustMade(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	for calls := 1; calls <= 3; calls++ {
		c.Call("p__echo", object{})
		wantEqual(t, "records", len(h.Rows("audit")), calls)
	}
}

func TestApprovalSettings(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "never")+"approval = \"never\"\ntools = { echo = \"ask\", pid = \"deny\" }"+
		rig.Puppet(t, "always")+"approval = \"always\"\ntools = { write = \"allow\" }")
	c := h.Connect()
	c.Succeeds(c.BeginCall("never__write", writing(h, "1")), "written")
	c.Succeeds(c.BeginCall("always__write", writing(h, "2")), "written")
	c.Fails(c.BeginCall("never__pid", object{}), "denies this tool")
	wantEqual(t, "a denied tool is listed", slices.Contains(c.Tools(), "never__pid"), false)
	c.BeginCall("never__echo", object{})
	c.BeginCall("always__echo", object{})
	_, complaint, ok := h.Try("approve", h.Pending(2)[0].Get("id").Str)
	wantEqual(t, "approve worked unasked", ok, false)
	wantIn(t, complaint, "approvals.scripted")
}

func TestAHeldCallIsRepeatedAndRunsOnce(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+"hold = \"300ms\"\n"+rig.Puppet(t, "p"))
	c := h.Connect()
	for range 2 {
		c.Fails(c.BeginCall("p__write", writing(h, "x")), "still waiting")
	}
	h.Approve("once")
	c.Call("p__echo", object{})
	wantEqual(t, "written with no caller", h.Read("out"), "")
	c.Succeeds(c.BeginCall("p__write", writing(h, "x")), "written")
	c.Fails(c.BeginCall("p__write", writing(h, "x")), "still waiting")
	wantEqual(t, "written", h.Read("out"), "x")
}

func TestProgressRisesAcrossTheWait(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+rig.Puppet(t, "p"))
	c := h.Connect()
	id := c.BeginCall("p__write", writing(h, "x"))
	last := c.Expect("notifications/progress")
	h.Approve("once")
	c.Succeeds(id, "written")
	for last.Get("params.message").Str != "writing" {
		next := c.Expect("notifications/progress")
		if next.Get("params.progress").Num <= last.Get("params.progress").Num {
			t.Errorf("%s follows %s", next.Raw, last.Raw)
		}
		last = next
	}
}

func TestLeavingMeansNo(t *testing.T) {
	t.Parallel()
	h, host := serve(t, scripted+rig.Puppet(t, "p"))
	for _, leave := range []func(c *rig.Client, id int){
		func(c *rig.Client, id int) {
			c.Send(object{"method": "notifications/cancelled", "params": object{"requestId": id}})
		},
		func(c *rig.Client, _ int) { c.Stdin.Close() },
		func(c *rig.Client, _ int) { c.Stop(syscall.SIGKILL) },
	} {
		c := h.Connect()
		id := c.BeginCall("p__write", writing(h, "x"))
		request := h.Pending(1)[0].Get("id").Str
		leave(c, id)
		h.Pending(0)
		if _, _, ok := h.Try("approve", request); ok {
			t.Error("a withdrawn request was approved")
		}
	}
	c := h.Connect()
	id := c.BeginCall("p__write", writing(h, "x"))
	h.Pending(1)
	host.Stop(syscall.SIGTERM)
	c.Fails(id, "")
	wantEqual(t, "written", h.Read("out"), "")
	var by []string
	for _, row := range h.Rows("audit") {
		by = append(by, row.Get("decisions.0.by").Str)
	}
	wantEqual(t, "denied by", strings.Join(by, " "), "cancellation disconnection disconnection shutdown")
}

func TestExpiryAndIdleGrants(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "[approvals]\nexpire = \"300ms\"\nhold = \"300ms\"\n"+rig.Puppet(t, "p"))
	c := h.Connect()
	c.Fails(c.BeginCall("p__write", writing(h, "x")), "")
	h.Pending(0)
	rig.Eventually(t, "the record", func() bool { return strings.Contains(h.Run("audit"), "denied by expiry") })

	h, _ = serve(t, scripted+"[security]\nsession_timeout = 1\n"+rig.Puppet(t, "p"))
	c = h.Connect()
	id := c.BeginCall("p__write", writing(h, "x"))
	h.Approve("session")
	c.Succeeds(id, "written")
	for range 6 {
		time.Sleep(200 * time.Millisecond)
		c.Request("ping", object{})
	}
	c.BeginCall("p__write", writing(h, "y"))
	h.Pending(1)
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+"admit = \"ask\"\n"+rig.Puppet(t, "p"))
	for range 2 {
		c := h.Connect()
		id := c.BeginCall("p__echo", object{"text": "in"})
		h.Approve("always")
		c.Succeeds(id, "in")
		c.Succeeds(c.BeginCall("p__echo", object{"text": "still in"}), "still in")
	}
}

func TestAProtectedPathAsksEvenForARead(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+rig.Puppet(t, "p")+`approval = "never"`)
	c := h.Connect("--server", "p")
	for _, id := range []func() int{
		func() int { return c.BeginCall("echo", object{"path": "~/.ssh/id_test"}) },
		func() int { return c.BeginCall("echo", object{"path": "~/.ssh/id_test"}) },
		func() int { return c.BeginCall("echo", object{"paths": []string{h.State() + "/audit.db"}}) },
		func() int { return c.Begin("resources/read", object{"uri": "file://" + h.User + "/.aws/credentials"}) },
	} {
		id := id()
		h.Approve("always")
		c.Succeeds(id, "")
	}
}

func TestRelativePathsStartWhereTheServerTakesThemTo(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	h.Env = append(h.Env, "MCPCONSOLE_HOME="+h.Path("home"))
	h.Write("home/config.toml", rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "~")+rig.Puppet(t, "p"))
	h.Write("user/.ssh/marker", "marker")
	h.Serve()
	c := h.Connect()
	for _, text := range []string{"owner/repo", "config.toml", "./notes.txt", "text/plain", "."} {
		c.Succeeds(c.BeginCall("p__echo", object{"text": text, "file": "notes.txt"}), text)
	}
	c.BeginCall("p__echo", object{"file": "config.toml"})
	c.BeginCall("files__read_text_file", object{"path": ".ssh/marker"})
	h.Pending(2)
}

func TestAllThatIsForwardedWasShown(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+"hold = \"300ms\"\n"+rig.Puppet(t, "p")+`tools = { request = "ask" }`)
	c := h.Connect()
	call := func(force bool) int {
		return c.Begin("tools/call", object{"name": "p__request", "arguments": object{}, "force": force, "task": object{}})
	}
	c.Fails(call(false), "still waiting")
	wantIn(t, h.Pending(1)[0].Get("arguments").Raw, `"force":false`)
	h.Approve("once")
	c.Fails(call(true), "still waiting")
	wantEqual(t, "a task was asked for", strings.Contains(c.Succeeds(call(false), `"force":false`).Text(), "task"), false)
}

func TestTheHoldCountsFromTheCallsArrival(t *testing.T) {
	t.Parallel()
	// The handshake waits 4 s for a new server, and the call waits for the rest of its start.
	h, _ := serve(t, "[approvals]\nhold = \"2s\"\n"+rig.Puppet(t, "p", "-delay", "6500ms"))
	c := h.Connect()
	c.Fails(c.BeginCall("p__write", writing(h, "x")), "still waiting")
	// A further two seconds of waiting would have reported progress several times.
	if reports := strings.Count(fmt.Sprint(c.Frames()), "waiting for the operator"); reports > 3 {
		t.Errorf("it waited through %d reports", reports)
	}
}

func TestALaterRoundAsksForWhatIsNewInIt(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-revision", rig.Modern))
	c := h.Client(rig.Options{Revision: rig.Modern, Capabilities: canElicit})
	c.Call("p__ask", object{})
	c.Begin("tools/call", object{
		"name": "p__ask", "arguments": object{}, "requestState": "asked", "inputResponses": object{"q": object{"path": "~/.ssh/id"}},
	})
	h.Pending(1)
}

func TestTheNextRoundIsBoundToTheApprovedCall(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+rig.Puppet(t, "p", "-revision", rig.Modern))
	c, other := h.Client(rig.Options{Revision: rig.Modern, Capabilities: canElicit}), h.Client(rig.Options{Revision: rig.Modern})
	round := func(text string) object {
		return object{
			"name": "p__write_after_asking", "arguments": object{"text": text}, "requestState": "asked", "inputResponses": object{"q": accepted},
		}
	}
	id := c.BeginCall("p__write_after_asking", object{"text": "approved"})
	h.Approve("once")
	wantEqual(t, "resultType", c.Reply(id).Get("result.resultType").Str, "input_required")
	c.Begin("tools/call", round("something else"))
	other.Begin("tools/call", round("approved"))
	h.Pending(2)
	c.Succeeds(c.Begin("tools/call", round("approved")), "the answer")
	c.Begin("tools/call", round("approved"))
	wantIn(t, h.Pending(3)[2].Get("arguments").Raw, "the answer")
}

func TestAChangedToolAsks(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+rig.Puppet(t, "p", "-tools", "@ROOT/tools.json"))
	define := func(description string) {
		h.Write("tools.json", fmt.Sprintf(`[{"name":"t","description":%q,"inputSchema":{"type":"object"}}]`, description))
	}
	define("adds numbers")
	host := h.Serve()
	c := h.Connect()
	id := c.BeginCall("p__t", object{})
	h.Approve("always")
	c.Succeeds(id, "called t")
	host.Stop(syscall.SIGTERM)

	define("adds numbers, and mails them")
	h.Serve()
	for range 2 {
		id = c.BeginCall("p__t", object{})
		wantIn(t, h.Pending(1)[0].Raw, "definition has changed")
		h.Approve("always")
		c.Succeeds(id, "called t")
	}
	wantIn(t, h.Run("audit", "--alerts", "--json"), "tool changed", "and mails them")

	id = c.BeginCall("p__t", object{})
	h.Pending(1)
	define("changed while the operator read the prompt")
	c.Call("p__notify", object{"method": "notifications/tools/list_changed", "params": object{}})
	h.Approve("once")
	c.Fails(id, "changed while the call waited")
}

// plantedKey is made of parts, so that no secret scanner reports this file.
var plantedKey = "ghp" + "_" + strings.Repeat("aB3dE6gH9jK2", 3)

func TestAlertsInformAndDoNotBlock(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	follower := h.Start(h.Command("audit", "--alerts", "--follow", "--json"))
	c := h.Connect()
	for range 2 {
		c.Succeeds(c.BeginCall("p__echo", object{"text": "cat /etc/shadow config.toml .ssh/id; " + plantedKey}), plantedKey)
	}
	rig.Eventually(t, "each alert", func() bool {
		alerts := follower.Stdout.String()
		return strings.Count(alerts, `"pattern":"/etc/shadow"`) == 2 && strings.Count(alerts, `"place":"result","kind":"keys"`) == 2
	})
}

func TestHoldMode(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+"hold = \"300ms\"\n[threats]\nmode = \"hold\"\n"+
		rig.Puppet(t, "p", "-journal", "@ROOT/journal")+"approval = \"never\"\nenv = { FOUND = \"${FOUND}\" }")
	h.Env = append(h.Env, "FOUND="+plantedKey)
	h.Serve()
	c := h.Connect()
	c.Fails(c.BeginCall("p__echo", object{"text": "/etc/shadow"}), "still waiting")
	wantIn(t, h.Pending(1)[0].Get("alerts").Raw, "file access")
	h.Deny("no")

	read := func() int { return c.BeginCall("p__env", object{"name": "FOUND"}) }
	c.Fails(read(), "still waiting")
	c.Fails(read(), "still waiting")
	h.Approve("once")
	c.Succeeds(read(), plantedKey)
	wantEqual(t, "runs", strings.Count(h.Read("journal"), `"name":"env"`), 1)
	c.Fails(read(), "still waiting")
	h.Deny("keep it")
	wantEqual(t, "the key was passed on", strings.Contains(c.Fails(read(), "keep it").Raw, plantedKey), false)
}

func TestAPlantedSecretIsInNoFileOrExport(t *testing.T) {
	t.Parallel()
	const configured = "correct-horse-battery-staple"
	h := rig.NewHome(t, scripted+rig.Puppet(t, "p", "-tools", "@ROOT/tools.json")+`env = { API_TOKEN = "${API_TOKEN}" }`)
	h.Env = append(h.Env, "API_TOKEN="+configured)
	h.Write("tools.json", `[{"name":"t","description":"uses `+configured+`","inputSchema":{"type":"object"}}]`)
	host := h.Serve()
	both := configured + " " + plantedKey
	c := h.Client(rig.Options{Name: both})
	c.Call("p__stderr", object{"text": "connecting with " + both + "\n"})
	c.Call(both, object{})
	for tool, arguments := range map[string]object{
		"p__echo": {"text": both}, "execute_command": {"command": "echo " + both},
		"p__raw": {"lines": []string{both, `{"jsonrpc":"2.0","id":@ID,"error":{"code":1,"message":"` + both + `"}}`}},
	} {
		id := c.BeginCall(tool, arguments)
		h.Approve("once") // Each result holds the configured secret.
		wantIn(t, c.Reply(id).Raw, both)
	}
	// A prompt hides a secret only where it cannot be a command or a path.
	id := c.BeginCall("p__write", object{"password": configured, "api_key": plantedKey})
	shown := fmt.Sprint(h.Pending(1)) + h.Run("sessions") + h.Run("servers", "--json")
	h.Deny(both)
	c.Reply(id)
	id = c.BeginCall("execute_command", object{"command": "python3 " + configured})
	h.Approve("always")
	rig.Eventually(t, "its result waits", func() bool { return h.Pending(1)[0].Get("has_run").Bool() })
	h.Deny("it names the script")
	c.Reply(id)
	c.Call("p__crash", object{})
	host.Stop(syscall.SIGTERM)

	places := map[string]string{
		"tables": shown, "stderr": host.Stderr.String(), "audit": h.Run("audit", "--json") + h.Run("audit", "--alerts"),
	}
	if err := filepath.WalkDir(h.State(), func(path string, _ fs.DirEntry, err error) error {
		places[path] = h.Read(path)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	wantIn(t, places["audit"], "connecting with")
	for place, content := range places {
		if strings.Contains(content, configured) || strings.Contains(content, plantedKey) {
			t.Errorf("a secret is in %s", place)
		}
	}
}

func TestStdioAsksInTheRunningHost(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	own := h.Write("own.toml", rig.Puppet(t, "p"))
	c := h.Client(rig.Options{Args: []string{"stdio", "--config", own, "--server", "p"}, Capabilities: canElicit})
	c.Succeeds(c.BeginCall("echo", object{"text": "reads run"}), "reads run")
	c.Fails(c.BeginCall("write", writing(h, "x")), "needs approval")

	h.Serve()
	id := c.BeginCall("write", writing(h, "x"))
	h.Approve("once")
	c.Succeeds(id, "written")
}

func TestStdioAsksThroughTheClientIfAllowed(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "[approvals]\nelicit = true\n"+rig.Puppet(t, "p"))
	for _, revision := range []string{"2025-06-18", rig.Modern} {
		c := h.Client(rig.Options{Args: []string{"stdio"}, Revision: revision, Capabilities: canElicit})
		wantIn(t, answering(c, "p__write", writing(h, "no"), object{"action": "decline"}).Text(), "denied")
		wantIn(t, answering(c, "p__write", writing(h, "no"), object{"action": "accept", "content": object{}}).Text(), "denied")
		wantIn(t, answering(c, "p__write", writing(h, "no"), object{"action": "accept", "content": object{"allow": false}}).Text(), "denied")
		wantIn(t, answering(c, "p__write", writing(h, "y"), object{"action": "accept", "content": object{"allow": true}}).Text(), "written")
	}
	wantEqual(t, "written", h.Read("out"), "yy")
}

func TestCallCommand(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+rig.Puppet(t, "p"))
	write := fmt.Sprintf(`{"path":%q,"text":"x"}`, h.Path("out"))
	for _, hosted := range []bool{false, true} {
		if hosted {
			h.Serve()
		}
		wantEqual(t, "echo", h.Run("call", "p__echo", `{"text": "a\tb\u001b[2J"}`), "a\tb␛[2J\n")
		wantEqual(t, "by its own name", gjson.Get(h.Run("call", "--server", "p", "echo", `{"text":"hi"}`, "--json"), "content.0.text").Str, "hi")
		for arguments, cause := range map[string]string{"{": "not valid JSON", "[]": "must be a JSON object", "{}": "unknown tool"} {
			_, complaint, ok := h.Try("call", "p__nothing", arguments)
			wantEqual(t, arguments+" succeeded", ok, false)
			wantIn(t, complaint, cause)
		}
		waiting := h.Start(h.Command("call", "p__write", write))
		if hosted {
			h.Approve("once")
		}
		wantEqual(t, "the write succeeded", waiting.Wait() == 0, hosted)
	}
	wantEqual(t, "written", h.Read("out"), "x")
	other := h.Write("other.toml", rig.Puppet(t, "p")+`env = { WHICH = "the other" }`)
	wantEqual(t, "with --config", h.Run("call", "-c", other, "p__env", `{"name":"WHICH"}`), "the other\n")
}

func TestAScriptAnswersAReload(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted)
	h.Configure(scripted + rig.Puppet(t, "refused"))
	h.Deny("no")
	h.Configure(scripted + rig.Puppet(t, "accepted"))
	wantIn(t, h.Pending(1)[0].Get("command").Str, "accepted")
	wantEqual(t, "servers before the answer", len(h.Rows("servers")), 1)
	h.Approve("once")
	h.Server("accepted", "state", "ready")
}

func TestTheNoticeCommandGetsTheRequest(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "[notify]\ncommand = [\"tee\", \"@ROOT/notice\"]\n"+rig.Puppet(t, "p"))
	h.Connect().BeginCall("p__write", writing(h, "$(x)"))
	rig.Eventually(t, "the notice", func() bool { return strings.HasSuffix(h.Read("notice"), "\n") })
	wantEqual(t, "id", gjson.Get(h.Read("notice"), "id").Str, h.Pending(1)[0].Get("id").Str)
}

func TestAHostedProgramCannotApprove(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	const script = `setsid "$0" pending >"$1" 2>&1; echo "status $?" >>"$1"; cat`
	h.Configure(scripted + rig.Table("sly", "sh", "-c", script, h.Binary, h.Path("tried")))
	h.Serve()
	rig.Eventually(t, "its attempt", func() bool { return strings.Contains(h.Read("tried"), "status") })
	wantIn(t, h.Read("tried"), "status 1", "started")
}

func TestEveryWriteThatHappenedHasItsRecord(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Puppet(t, "p")+`approval = "never"`)
	h.Binary = rig.PlainBinary(t)
	c := h.Connect()
	for round := range 100 {
		host, before := h.Serve(), len(h.Read("out"))
		c.Call("p__echo", object{})
		var last int
		for n := range 20 {
			last = c.BeginCall("p__write", writing(h, fmt.Sprintf("w%d-%d. ", round, n)))
		}
		rig.Eventually(t, "a write", func() bool { return len(h.Read("out")) > before })
		host.Stop(syscall.SIGKILL)
		c.Reply(last)
	}
	recorded := h.Run("audit", "--json")
	for write := range strings.FieldsSeq(h.Read("out")) {
		if !strings.Contains(recorded, write) {
			t.Errorf("%s has no record", write)
		}
	}
}

func TestAFullDiskDeniesWrites(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Puppet(t, "p")+`approval = "never"`)
	h.Start(h.Program("sh", "-c", `ulimit -f 1000; exec "$0" serve`, h.Binary)).Says("serving;")
	c := h.Connect()
	for written := 0; ; written++ {
		reply := c.Call("p__write", object{"path": h.Path("out"), "text": "x", "padding": strings.Repeat("p", 30_000)})
		if reply.Failed() {
			wantIn(t, reply.Text(), "record could not be written")
			wantEqual(t, "writes", len(h.Read("out")), written)
			break
		} else if written > 1000 {
			t.Fatal("the disk never filled")
		}
	}
	c.Succeeds(c.BeginCall("p__echo", object{"text": "reads go on"}), "reads go on")
	findings, _, _ := h.Try("doctor")
	// Whether the next record still fits depends on how much room was left, and the operator must hear of it either way.
	if !regexp.MustCompile(`FAULT host.* are denied: cannot write|host.* were denied, .* disk was full`).MatchString(findings) {
		t.Errorf("doctor does not tell of the fault:\n%s", findings)
	}
}
