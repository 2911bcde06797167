//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const writesAllowed = "[approvals]\nauto_approve = ['write']\n"

// awaitOutcome waits until the audit gives this outcome to the call whose arguments hold the text.
func awaitOutcome(t *testing.T, h *rig.Home, text, outcome string) (row gjson.Result) {
	t.Helper()
	rig.Eventually(t, "the outcome "+outcome+" for "+text, func() bool {
		rows := h.Rows("audit")
		at := slices.IndexFunc(rows, func(row gjson.Result) bool { return strings.Contains(row.Get("arguments").Str, text) })
		if at >= 0 {
			row = rows[at]
		}
		return row.Get("outcome").Str == outcome
	})
	return row
}

func TestAFailedLineFailsOnEveryRoute(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "")
	for _, line := range []string{"exit 128", "(exit 37) &"} {
		stdout, _, ok := h.Try("call", "execute_command", `{"command":"`+line+`"}`)
		wantEqual(t, "the success of call with "+line, ok, false)
		wantIn(t, stdout, "failed with exit status")
		wantIn(t, awaitOutcome(t, h, line, "error").Get("result").Str, `"success":false`)
	}
}

func TestAJobThatFailsLaterReachesTheModelAndTheAudit(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, writesAllowed+"[security]\ncommand_timeout = 1\n")
	c := h.Connect()
	started := c.Succeeds(beginLine(c, "touch x; (until test -f go; do sleep 0.1; done; echo broken; exit 37) &"), `"running":true`)
	unwanted := c.Succeeds(beginLine(c, "touch y; sleep 100 &"), "get_job_output")
	c.Call("get_job_output", object{"job_id": shellResult(unwanted).Get("job_id").Str, "kill": true})
	awaitOutcome(t, h, "exit 37", "ok")
	h.Write("work/go", "")
	wantIn(t, awaitOutcome(t, h, "exit 37", "error").Get("result").Str, "failed with exit status 37")
	awaitOutcome(t, h, "sleep 100", "ok")

	job := shellResult(started).Get("job_id").Str
	wantIn(t, c.Succeeds(beginLine(c, "true"), job).Text(), "failed with exit status 37")
	wantEqual(t, "the next result", c.Reply(beginLine(c, "true")).Text(), "[mcpconsole] exit status 0")
	wantIn(t, c.Fails(c.BeginCall("get_job_output", object{"job_id": job}), `"exit_code":37`).Text(), "broken")
}

func TestADenialIsToldFromARequestThatWaits(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "[approvals]\nscripted = true\nhold = '1s'\n")
	c := h.Connect()
	wantIn(t, shellResult(c.Fails(beginLine(c, "touch x"), "Repeat this call")).Raw, `"waiting":true`, `"requires_approval":true`)
	h.Deny("no")
	denied := c.Fails(beginLine(c, "touch x"), "Do not repeat")
	wantEqual(t, "the keys of a denial", shellResult(denied).Get("@keys").Raw, `["denied","error","output","success"]`)
}

func TestBothFormsOfAResultRaiseOneAlertAndStoreNoSecret(t *testing.T) {
	t.Parallel()
	const key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	h, _ := serve(t, "")
	h.Write("work/notes.txt", "token "+key+"\n")
	c := h.Connect()
	c.Succeeds(beginLine(c, "cat notes.txt"), key)
	wantEqual(t, "a stored secret", strings.Contains(awaitOutcome(t, h, "cat", "ok").Raw, key[8:]), false)
	wantEqual(t, "the number of alerts", len(h.AwaitRows("audit", "--alerts")), 1)
}

func TestLongWorkReportsItsLastLineMasked(t *testing.T) {
	t.Parallel()
	const key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	rig.Program(t, "pwsh")
	h := rig.NewHome(t, "[powershell.ops]\ntimeout = 3\nscripts = [{ path = '@ROOT/tools.ps1', cmdlets = ['Get-Steps', 'Get-Stuck'] }]\n")
	h.Write("tools.ps1", `
function Get-Steps { 1..16 | ForEach-Object { 'token `+key+`'; Start-Sleep -Milliseconds 250 }; 'finished' }
function Get-Stuck { 'so far'; Start-Sleep 600 }`)
	h.Write("work/notes.txt", "token "+key+"\n")
	h.Serve()
	slowCalls := map[string]object{"execute_command": {"command": "cat notes.txt; sleep 2; echo finished"}, "ops__getSteps": {}}
	for tool, arguments := range slowCalls {
		c := h.Connect()
		c.Succeeds(c.Begin("tools/call", object{"name": tool, "arguments": arguments, "_meta": object{"progressToken": 1}}), "finished")
		progress := c.Next("the last line as progress", func(frame gjson.Result) bool {
			return strings.HasPrefix(frame.Get("params.message").Str, "token ")
		})
		wantEqual(t, "a secret in the progress of "+tool, strings.Contains(progress.Raw, key[8:]), false)
	}
	c := h.Connect()
	wantIn(t, c.Fails(c.BeginCall("ops__getStuck", object{}), "time limit of 3s").Raw, "so far")
}
