//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const (
	// slowCmdlets note their names in a file as they end. While the file "hold" exists, a new worker does not finish loading.
	slowCmdlets = `
while (Test-Path "$PSScriptRoot/hold") { [Threading.Thread]::Sleep(20) }
function note([string]$Name, [int]$Wait) {
	[Threading.Thread]::Sleep($Wait); [IO.File]::AppendAllText("$PSScriptRoot/order", "$Name "); "did $Name"
}
function Get-Slow([string]$Name, [int]$Wait) { note $Name $Wait }
function Get-Moved { Set-Location $PSScriptRoot; 'moved' }
function Set-Slow {
	[CmdletBinding(SupportsShouldProcess)] param([string]$Name, [int]$Wait, [int]$PreviewWait)
	if ($PSCmdlet.ShouldProcess($Name)) { note $Name $Wait } else { note "preview-$Name" 0; note "previewed-$Name" $PreviewWait }
}`
	slowTable = scripted + `[powershell.ops]
scripts = [{ path = '@ROOT/ops/tools.ps1', cmdlets = ['Get-Slow', 'Get-Moved', 'Set-Slow'] }]
timeout = '4s'
`
	// Each slow call takes more than half of the limit, so that no two fit in one limit.
	slowLimit = 4 * time.Second
	slowWait  = 2200
)

func slowHome(t *testing.T) (*rig.Home, *rig.Client) {
	t.Parallel()
	rig.Program(t, "pwsh")
	h := rig.NewHome(t, slowTable)
	h.Write("ops/tools.ps1", slowCmdlets)
	h.Serve()
	h.Server("ops", "state", "ready")
	return h, h.Connect("--server", "ops")
}

// beginSlow sends one slow call for each name, and returns a function that waits for all to succeed.
func beginSlow(c *rig.Client, wait int, names ...string) (allSucceed func()) {
	var ids []int
	for _, name := range names {
		ids = append(ids, c.BeginCall("getSlow", object{"name": name, "wait": wait}))
	}
	return func() {
		for i, id := range ids {
			c.Succeeds(id, "did "+names[i])
		}
	}
}

// beginPreview opens a console, and asks for the -WhatIf output of the request that waits.
func beginPreview(h *rig.Home, before func()) *rig.Terminal {
	console := h.Console(160, 50)
	console.Shows(promptTitle, armed)
	before()
	console.Type("W")
	return console
}

func TestQueuedCmdletsRunInOrderWithTheirWholeTime(t *testing.T) {
	h, c := slowHome(t)
	slow := beginSlow(c, slowWait, "a", "b", "c")
	quick := beginSlow(c, 0, strings.Fields("d e f g h i j k")...)
	slow()
	quick()
	wantEqual(t, "the order", h.Read("ops/order"), "a b c d e f g h i j k ")
}

func TestTheStartOfAWorkerDoesNotCountAgainstTheTimeLimit(t *testing.T) {
	h, c := slowHome(t)
	h.Write("ops/hold", "")
	// This call takes the worker that is ready, and loses it. Its replacement and the other session's worker load for too long.
	stuck := c.BeginCall("getSlow", object{"name": "stuck", "wait": 600_000})
	replaced := beginSlow(c, 0, "a", "b", "c")
	c.Fails(stuck, "time limit of 4s")
	fresh := beginSlow(h.Connect("--server", "ops"), 0, "other")
	time.Sleep(slowLimit + time.Second)
	wantEqual(t, "removing the hold", os.Remove(h.Path("ops/hold")), nil)
	replaced()
	fresh()
	wantEqual(t, "the order", strings.Replace(h.Read("ops/order"), "other ", "", 1), "a b c ")
}

func TestAnApprovedCmdletWaitsForTheRunningOneWithoutLosingTime(t *testing.T) {
	h, c := slowHome(t)
	write := c.BeginCall("setSlow", object{"name": "write", "wait": 3000})
	h.Pending(1)
	reads := beginSlow(c, 3000, "a", "b")
	h.Approve("once")
	c.Succeeds(write, "did write")
	reads()
	wantEqual(t, "the order", h.Read("ops/order"), "a write b ")
}

func TestAPreviewAndACallDoNotUseUpEachOthersTime(t *testing.T) {
	h, c := slowHome(t)
	write := c.BeginCall("setSlow", object{"name": "write", "wait": slowWait, "previewWait": slowWait})
	var slow func()
	beginPreview(h, func() {
		first := beginSlow(c, 0, "first")
		slow = beginSlow(c, slowWait, "a")
		first()
	})
	rig.Eventually(t, "the preview's start", func() bool { return strings.Contains(h.Read("ops/order"), "preview-write") })
	h.Approve("once")
	slow()
	c.Succeeds(write, "did write")
	wantIn(t, h.Read("ops/order"), "previewed-write ")
}

func TestASessionHearsThatAPreviewCostItsWorker(t *testing.T) {
	h, c := slowHome(t)
	beginSlow(c, 0, "earlier")()
	write := c.BeginCall("setSlow", object{"name": "write", "previewWait": 600_000})
	beginPreview(h, func() {}).Shows("time limit of 4s")
	h.Approve("once")
	c.Fails(write, "has been replaced since its last call")
	beginSlow(c, 0, "later")()
}

func TestAQueuedCmdletDoesNotRunInALocationThatWasLost(t *testing.T) {
	h, c := slowHome(t)
	c.Succeeds(c.BeginCall("getMoved", object{}), "moved")
	stuck := c.BeginCall("getSlow", object{"name": "stuck", "wait": 600_000})
	queued := c.BeginCall("getSlow", object{"name": "queued"})
	c.Fails(stuck, "time limit of 4s")
	c.Fails(queued, "has been replaced since its last call")
	wantEqual(t, "what ran", h.Read("ops/order"), "")
}

func TestTimeInTheQueueDoesNotCountAgainstALine(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "[approvals]\nauto_approve = ['write']\n[security]\ncommand_timeout = 2\nwhitelisted_directories = ['@ROOT']\n")
	c := h.Connect("--server", "shell")
	// Each write holds up the next for as long as it runs, so the last starts well after the limit.
	var ids []int
	for name := range strings.FieldsSeq("a b c d e f") {
		ids = append(ids, c.BeginCall("execute_command", object{"command": "echo " + name + " >> " + h.Path("order") + "; sleep 0.6"}))
	}
	for _, id := range ids {
		c.Succeeds(id, `"success":true`)
	}
	wantEqual(t, "the order", h.Read("order"), "a\nb\nc\nd\ne\nf\n")
}
