//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestTwoRulesForOneToolAreNotReloaded(t *testing.T) {
	t.Parallel()
	server := rig.Puppet(t, "m")
	h, host := serve(t, server+`tools = { m__write = "deny" }`)
	c := h.Connect()
	h.Configure(server + `tools = { m__write = "deny", write = "allow" }`)
	host.Says("two rules for one tool")
	c.Fails(c.BeginCall("m__write", writing(h, "1")), "denies this tool")
}

func TestJobsAndTemporaryFilesOutliveAReload(t *testing.T) {
	t.Parallel()
	const settings = scripted + "auto_approve = ['write', 'system']\n"
	h, host := serve(t, settings)
	c := h.Connect()
	job := c.Call("execute_command", object{"command": `echo kept > "$TMPDIR/note"; sleep 100 &`}).Get("result.structuredContent.job_id").Str
	h.Configure(settings + rig.Puppet(t, "p") + "[security]\ncommand_timeout = 500")
	h.Approve("once")
	host.Says("the configuration was reloaded")

	c.Succeeds(c.BeginCall("get_job_output", object{"job_id": job}), `"running":true`)
	c.Succeeds(c.BeginCall("execute_read_command", object{"command": `cat "$TMPDIR/note"`}), "kept")
	c.Succeeds(c.BeginCall("get_configuration", object{}), `"command_timeout":500`)
}

func TestAWaitingLineIsJudgedByThePolicyInForceWhenItRuns(t *testing.T) {
	t.Parallel()
	h, host := serve(t, scripted)
	c := h.Connect()
	harmless := c.BeginCall("execute_command", object{"command": "echo hello > greeting && cat greeting"})
	h.Pending(1)
	blocked := c.BeginCall("execute_command", object{"command": "mkdir d"})
	h.Pending(2)
	h.Configure(scripted + "[commands]\nblocked = ['mkdir']")
	host.Says("the configuration was reloaded")
	h.Run("approve", h.Pending(2)[0].Get("id").Str, "--for", "session")
	c.Succeeds(harmless, "hello")
	c.Fails(blocked, "mkdir")
	c.Succeeds(c.BeginCall("execute_read_command", object{"command": "test -d d || echo absent"}), "absent")
}

func TestCheckSaysWhatTheGateWouldDo(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+"auto_approve = ['write']\n[threats]\nmode = 'hold'")
	wantIn(t, h.Run("check", "mkdir d"), "with no prompt")
	wantIn(t, h.Run("check", "echo /etc/shadow"), "asks to", "raised an alert")
	wantIn(t, h.Run("check", "uname -a; ps"), "asks to")

	c := h.Connect()
	id := c.BeginCall("execute_command", object{"command": "uname -a; ps"})
	h.Approve("always")
	c.Reply(id)
	wantIn(t, h.Run("check", "uname -a; ps"), "with no prompt")
}

func TestARuleThatCannotBeSavedIsAuditedAsDenied(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+rig.Puppet(t, "p"))
	c := h.Connect()
	id := c.BeginCall("p__write", writing(h, "1"))
	request := h.Pending(1)[0].Get("id").Str
	damage(t, h, "rules.json")
	_, stderr, _ := h.Try("approve", request, "--for", "always")
	wantIn(t, stderr, "rules.json is damaged")
	c.Fails(id, "denied")
	row := h.Rows("audit")[0]
	wantEqual(t, "the record", fmt.Sprint(row.Get("outcome"), row.Get("decisions.#.allow")), "denied [false]")
}

func TestALateOnceCanBeSeenInSessions(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+"hold = '50ms'\n"+rig.Puppet(t, "p"))
	c := h.Connect()
	c.Fails(c.BeginCall("p__write", writing(h, "1")), "still waiting")
	h.Approve("once")
	wantIn(t, h.Rows("sessions")[0].Get("grants").Raw, "repeat the call write", "for one call")
}

func TestWritesSentBackToBackKeepTheirOrder(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "")
	home.Configure("[approvals]\nauto_approve = ['write']\n" + rig.Puppet(t, "p", "-journal", home.Path("journal")) + "approval = 'never'")
	home.Serve()
	c := home.Connect()
	var ids []int
	var want strings.Builder
	for n := range 30 {
		word := fmt.Sprint(n, ";")
		want.WriteString(word)
		tool := []string{"p__write", "p__write", "p__echo"}[n%3]
		line := object{"command": fmt.Sprintf("printf '%s' >> lines", word)}
		ids = append(ids, c.BeginCall(tool, writing(home, word)), c.BeginCall("execute_command", line))
	}
	for _, id := range ids {
		c.Succeeds(id, "")
	}
	var got strings.Builder
	for line := range strings.Lines(home.Read("journal")) {
		got.WriteString(gjson.Get(line, "params.arguments.text").Str)
	}
	wantEqual(t, "what the server received", got.String(), want.String())
	c.Succeeds(c.BeginCall("execute_read_command", object{"command": "cat lines"}), want.String())
}

func TestAServerMayBecomePowerShellUnderItsSessions(t *testing.T) {
	t.Parallel()
	h, host := serve(t, scripted+rig.Puppet(t, "x"))
	c := h.Connect()
	c.Succeeds(c.BeginCall("x__echo", object{"text": "before"}), "before")
	h.Configure(scripted + "[powershell.x]\nmodules = [{ name = 'Microsoft.PowerShell.Utility', cmdlets = ['Get-Culture'] }]")
	h.Approve("once")
	host.Says("the configuration was reloaded")
	c.Succeeds(c.BeginCall("x__getCulture", object{}), "")
}

// damage overwrites a file of the state directory with half a JSON document.
func damage(t *testing.T, h *rig.Home, name string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(h.State(), name), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
}
