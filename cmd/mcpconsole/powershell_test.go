//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const (
	cmdlets = `
function Get-Greeting([string]$Name) { "hello $Name" }
function Get-Worker { $PID }
function Get-Asked { 'asked' }
function Get-Denied { 'denied' }
function Get-Stuck { [Threading.Thread]::Sleep(-1) }
function Set-Allowed { 'allowed' }
function Set-Note {
	[CmdletBinding(SupportsShouldProcess)] param([string]$Path, [string]$Text)
	if ($PSCmdlet.ShouldProcess($Path, 'Note')) { [IO.File]::WriteAllText($Path, $Text); 'noted' }
}
function Test-Noise {
	Write-Progress -Activity Counting -PercentComplete 40
	Write-Host 'to the host'; Write-Warning 'a warning'; [Console]::WriteLine('to the console')
	'quiet'
}`
	poshMCP = `{
	"_comment": "As PoshMCP reads it.",
	"serverInfo": {"name": "posh-mcp", "version": "2.5.0"},
	"scripts": [{"path": ".\\tools.ps1", "cmdlets": [
		"Get-Greeting", "Get-Worker", "Get-Asked", "Get-Denied", "Get-Stuck", "Set-Allowed", "Set-Note", "Test-Noise"]}]
}`
	opsTable = scripted + "[powershell.ops]\nconfig = '@ROOT/ops/mcp-config.json'\n"
)

func powerShellHome(t *testing.T, config string) *rig.Home {
	t.Parallel()
	rig.Program(t, "pwsh")
	h := rig.NewHome(t, config)
	h.Write("ops/tools.ps1", cmdlets)
	h.Write("ops/mcp-config.json", poshMCP)
	return h
}

// writesAfterAsking checks that Set-Note waits with its command line, and that its text stays text.
func writesAfterAsking(t *testing.T, h *rig.Home, c *rig.Client, tool string) {
	t.Helper()
	const text = "it's $(Get-Date)"
	note := object{"path": h.Path("note"), "text": text}
	id := c.BeginCall(tool, note)
	request := h.Pending(1)[0]
	wantEqual(t, "the command", request.Get("command").Str,
		fmt.Sprintf("Set-Note -Path '%s' -Text 'it''s $(Get-Date)' -Confirm:$false", h.Path("note")))
	wantEqual(t, "-WhatIf is offered", request.Get("offers_preview").Bool(), true)
	h.Deny("not now")
	c.Fails(id, "not now")
	wantEqual(t, "the note after a denial", h.Read("note"), "")

	id = c.BeginCall(tool, note)
	h.Approve("once")
	c.Succeeds(id, "noted")
	wantEqual(t, "the note", h.Read("note"), text)
}

func TestPowerShellThroughConnect(t *testing.T) {
	h := powerShellHome(t, opsTable+`tools = { Get-Asked = "ask", getDenied = "deny", set-allowed = "allow" }`)
	h.Serve()
	h.Server("ops", "state", "ready")
	c := h.Connect()
	c.Succeeds(c.BeginCall("ops__getGreeting", object{"name": "Zoé"}), "hello Zoé")
	c.Fails(c.BeginCall("ops__setNote", object{"colour": "red"}), `"colour"`)
	writesAfterAsking(t, h, c, "ops__setNote")

	c.Succeeds(c.BeginCall("ops__setAllowed", object{}), "allowed")
	c.Fails(c.BeginCall("ops__getDenied", object{}), "the configuration denies this tool")
	id := c.BeginCall("ops__getAsked", object{})
	h.Approve("once")
	c.Succeeds(id, "asked")

	id = c.BeginCall("ops__testNoise", object{})
	wantEqual(t, "the result", c.Reply(id).Text(), `"quiet"`)
	wantIn(t, fmt.Sprint(c.Frames()), fmt.Sprintf(`"progressToken":%d`, id), "Counting")
	rig.Eventually(t, "the log", func() bool {
		log := h.Read(h.State() + "/logs/ops.log")
		return strings.Contains(log, "to the host") && strings.Contains(log, "a warning") && strings.Contains(log, "to the console")
	})
}

func TestAStuckCmdletEndsWithItsWorker(t *testing.T) {
	h := powerShellHome(t, opsTable)
	host := h.Serve()
	h.Server("ops", "state", "ready")
	c := h.Connect("--server", "ops")
	first := c.Call("getWorker", object{}).Text()
	h.Server("ops", "pid", first)

	// Only the stuck call has the short limit, which a loaded machine might otherwise miss.
	limited := func(timeout string) { h.Configure(opsTable + "timeout = '" + timeout + "'\n") }
	limited("1s")
	host.Says("the configuration was reloaded")
	c.Fails(c.BeginCall("getStuck", object{}), "PowerShell is restarted")
	limited("90s")
	var second rig.Reply
	rig.Eventually(t, "a new worker", func() bool {
		second = c.Call("getWorker", object{})
		return !second.Failed()
	})
	wantEqual(t, "the worker is the same", second.Text() == first, false)
	h.Server("ops", "pid", second.Text())
}

func TestAPoshMCPFileThroughStdio(t *testing.T) {
	h := powerShellHome(t, scripted)
	c := h.Client(rig.Options{Args: []string{"stdio", "--config", "../ops/mcp-config.json"}})
	identity := c.Frames()[0].Get("result.serverInfo")
	wantEqual(t, "the identity", identity.Get("name").Str+" "+identity.Get("version").Str, "posh-mcp 2.5.0")
	c.Succeeds(c.BeginCall("getGreeting", object{"name": "you"}), "hello you")
	wantEqual(t, "the tools", strings.Join(c.Tools(), " "), "getGreeting getWorker getAsked getDenied getStuck setAllowed setNote testNoise")
	c.Fails(c.BeginCall("setAllowed", object{}), "needs approval")
	h.Serve()
	writesAfterAsking(t, h, c, "setNote")
}

func TestWithoutPwshOnlyThatServerFails(t *testing.T) {
	h := powerShellHome(t, opsTable+rig.Puppet(t, "p"))
	h.Env = append(h.Env, "PATH="+h.Work)
	h.Serve()
	h.Server("ops", "reason", "Install PowerShell 7")
	c := h.Connect()
	c.Succeeds(c.BeginCall("p__echo", object{"text": "still here"}), "still here")

	alone := h.Client(rig.Options{Args: []string{"stdio", "--config", "../ops/mcp-config.json"}})
	alone.Fails(alone.BeginCall("getGreeting", object{}), "Install PowerShell 7")
}
