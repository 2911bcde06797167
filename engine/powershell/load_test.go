package powershell

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mcpconsole/engine/config"
)

func source(path, cmdlets string) config.CmdletSource {
	return config.CmdletSource{Path: path, Cmdlets: strings.Fields(cmdlets)}
}

func scriptServer(sources ...config.CmdletSource) config.Server {
	return config.Server{PowerShell: &config.PowerShell{Program: "pwsh", Scripts: sources}}
}

func TestSources(t *testing.T) {
	needsPwsh(t)
	dir := filepath.Join(t.TempDir(), "my [é] tools")
	in := func(name, content string) string { return write(t, filepath.Join(dir, name), content) }
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	wide, _ := utf16.String("function Get-Wide {\r\n<#\r\n.SYNOPSIS\r\nÉté.\r\n#>\r\n'été' }")
	in("inner.psm1", "function Get-Inner { 'inner' }; function Get-Private {}")
	modules := t.TempDir()
	write(t, filepath.Join(modules, "Named", "Named.psm1"), "function Get-Named { 'named' }")
	server := scriptServer(
		source(in("broken.ps1", "function Remove-Item {\n  if (1 { }\n}"), "Remove-Item"),
		source(in("throws.ps1", "function Get-Thrown {}\nthrow 'No licence.'"), "Get-Thrown"),
		source(filepath.Join(dir, "absent.ps1"), "Get-Absent"),
		source(in("misfiled.psm1", "function Get-Misfiled {}"), "Get-Misfiled"),
		source(in("latin.ps1", "\n# caf\xe9"), ""),
		source(in("wide.ps1", wide), "Get-Wide get-wide Get-* Get-Misspelt Date GetWide"),
		source(in("hostile.ps1", `Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'; Set-Location /
			$json = $text = $write = $result = $shell = $replies = 1
			Set-Alias Get-Harmless Remove-Item
			function GetWide {}
			function Get-Plain { 'shadow' }
			function Get-Strict([string]$Name = 'n') { [pscustomobject]@{ Name = $Name; At = @{ Here = (Get-Item .).Name } } }
			foreach ($name in 'ConvertTo-Json', 'ConvertFrom-Json', 'Get-Command', 'Get-Help',
				'Out-String', 'Invoke-Command', 'Import-Module', 'ForEach-Object') {
				Set-Item "function:$name" { throw 'shadowed' }
			}`), "Get-Strict Get-Harmless"),
	)
	server.Cwd = dir
	server.Env = map[string]string{"PSModulePath": modules}
	server.PowerShell.Identity = config.Identity{Name: "posh", Version: "1.2"}
	server.PowerShell.Modules = []config.CmdletSource{
		source(in("plain.psm1", "function Get-Plain { 'plain' }"), "Get-Plain"),
		source(in("manifest.psd1", "@{ ModuleVersion = '1.0'; RootModule = 'inner.psm1'; FunctionsToExport = @('Get-Inner') }"),
			"Get-Inner Get-Private"),
		source(in("bad.psm1", "\nfunction Get-Bad { ) }"), "Get-Bad"),
		{Name: "Named", Cmdlets: []string{"Get-Named"}},
		{Name: "Only a label", Cmdlets: []string{"Get-Date", "Measure-Command"}},
		{Name: coreModule, Cmdlets: []string{"Get-Module"}},
	}
	f := start(t, server)
	expect(t, "identity", f.info.Name+" "+f.info.Version, "posh 1.2")
	expect(t, "tools", f.names(), "getPlain getInner getNamed getDate getModule getWide getStrict getHarmless")
	problems := strings.ReplaceAll(strings.Join(f.info.Problems, "\n"), dir, "")
	for _, want := range []string{
		"/broken.ps1:2:9: …(left out: Remove-Item)", "/throws.ps1:2:1: No licence. (left out: Get-Thrown)", "/bad.psm1:2:…(left out: Get-Bad)",
		"/absent.ps1: the file does not exist", `/wide.ps1: "Get-*" is not the name`,
		"/wide.ps1: there is no cmdlet or function named Get-Misspelt",
		"/misfiled.psm1: a script's name must end in .ps1…(left out: Get-Misfiled)", "/latin.ps1:2: this is not UTF-8",
		"named Date", "named Get-Private", "Get-Wide already has the tool name getWide", "Only a label: The specified module",
		"Measure-Command is left out: it needs -Expression, which cannot be given: it takes a script block",
	} {
		expect(t, "problems", problems, "…"+want+"…")
	}
	for tool, want := range map[string]string{
		"getPlain": `"plain"`, "getInner": `"inner"`, "getNamed": `"named"`, "getWide": `"été"`,
		"getStrict": `{"Name":"n","At":{"Here":"my [é] tools"}}`,
	} {
		expect(t, tool, f.call(t.Context(), "s", tool, `{}`), want)
	}
	expect(t, "help in UTF-16", f.definition("getWide").Text("description"), "Été.")
	plan, _ := f.judge("s", "getHarmless", `{"path":"x"}`)
	expect(t, "an alias is judged by its target", fmt.Sprint(f.readOnly("getHarmless"), " ", plan.Command), "false Remove-Item …")
}

func TestHelpIsFoundWhereverPowerShellLooks(t *testing.T) {
	needsPwsh(t)
	script := strings.ReplaceAll(`class Unit {}
		# .SYNOPSIS
		# Above.
		function Get-Above([Unit]$Of) {}
		function Get-Below {
			'x'
			<#
			.SYNOPSIS
			Below.
			#>
		}; function Get-Bare {} # Not help.

		<#
		.SYNOPSIS
		Too far above.
		#>



		function Get-Distant {}
		if ($true) {
			function Get-Inner { <#
			.SYNOPSIS
			Inner.
			#> }
			<#
			.SYNOPSIS
			A filter.
			#>
			filter Get-Filtered {}
		}
		$function:Get_Assigned = { <#
		.SYNOPSIS
		Assigned.
		#> }`, "\n", "\r\n")
	path := write(t, filepath.Join(t.TempDir(), "help.ps1"), script)
	f := start(t, scriptServer(source(path, "Get-Above Get-Below Get-Bare Get-Distant Get-Inner Get-Filtered Get_Assigned")))
	for tool, want := range map[string]string{
		"getAbove": "Above.", "getBelow": "Below.", "getBare": "Runs the…", "getDistant": "Runs the…",
		"getInner": "Inner.", "getFiltered": "A filter.", "get_Assigned": "Assigned.",
	} {
		expect(t, tool, f.definition(tool).Text("description"), want)
	}
}

func TestHelpOfCompiledCmdlets(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "en-US", "Tools.dll-Help.xml"), "\ufeff"+`<?xml version="1.0" encoding="utf-8"?>
		<helpItems xmlns="http://msh"><command:command xmlns:command="c" xmlns:maml="m">
		<command:details><command:name> Get-Thing </command:name>
		<maml:description><maml:para>Gets a thing.</maml:para></maml:description></command:details>
		<command:parameters><command:parameter><maml:name>Size</maml:name>
		<maml:description><maml:para>How big.</maml:para></maml:description></command:parameter></command:parameters>
		</command:command></helpItems>`)
	found := helpFiles{}.find(&commandFacts{Name: "Get-Thing", HelpFile: "Tools.dll-Help.xml", HelpBases: []string{"", dir}})
	expect(t, "help", found.Synopsis+" "+found.Parameters["SIZE"], "Gets a thing. How big.")
}

func TestStartFailures(t *testing.T) {
	needsPwsh(t)
	missing := scriptServer()
	missing.Env = map[string]string{"PATH": t.TempDir()}
	dies := scriptServer(source(write(t, filepath.Join(t.TempDir(), "dies.ps1"), "Write-Host 'Goodbye'; [Environment]::Exit(9)"), ""))
	for want, server := range map[string]config.Server{
		`the program "pwsh" was not found in PATH (…). Install PowerShell 7…`:                   missing,
		"while loading …dies.ps1: PowerShell ended with exit code 9. It last printed:\nGoodbye": dies,
	} {
		f, err := open(server)
		f.Close()
		if err == nil {
			t.Fatal("started, but wanted: ", want)
		}
		expect(t, "error", err.Error(), want)
	}
}

func TestStartEndsWithItsContext(t *testing.T) {
	needsPwsh(t)
	f := &fixture{}
	script := write(t, filepath.Join(t.TempDir(), "hangs.ps1"), "Write-Host hanging; [Threading.Thread]::Sleep(-1)")
	f.Server = New(Options{Log: f, Server: scriptServer(source(script, ""))})
	defer f.Close()
	ctx, cancel := context.WithCancel(t.Context())
	failure := make(chan error)
	go func() {
		failure <- f.Start(ctx)
	}()
	f.awaitLog(t, "hanging")
	cancel()
	expect(t, "error", (<-failure).Error(), "PowerShell was still loading…")
}

func TestAChangedCommandIsNotRunUnderItsOldDefinition(t *testing.T) {
	needsPwsh(t)
	script := write(t, filepath.Join(t.TempDir(), "tools.ps1"), "function Set-Thing { [CmdletBinding(SupportsShouldProcess)] param() 'old' }")
	f := start(t, scriptServer(source(script, "Set-Thing")))
	write(t, script, "function Set-Thing { 'new' }")
	expect(t, "the first worker", f.call(t.Context(), "a", "setThing", `{}`), `"old"`)
	expect(t, "a later one", f.call(t.Context(), "b", "setThing", `{}`), "failed: Set-Thing has changed since the server started…")
}

func TestExample(t *testing.T) {
	needsPwsh(t)
	loaded, err := config.Load(config.Source{File: "../../examples/powershell/config.toml"})
	if err != nil || len(loaded.Servers) != 1 || loaded.Servers[0].Fault != "" {
		t.Fatal(loaded, err)
	}
	f := start(t, loaded.Servers[0])
	expect(t, "tools", f.info.Name+": "+f.names()+strings.Join(f.info.Problems, "\n"),
		"housekeeping: getDate getProcess getSystemSummary findLargeFile removeOldFile")
	dir := t.TempDir()
	file := write(t, filepath.Join(dir, "old.log"), "12345")
	quoted := strings.ReplaceAll(dir, `\`, `\\`)
	expect(t, "summary", f.call(t.Context(), "s", "getSystemSummary", `{}`), `{"Computer":…}`)
	expect(t, "find", f.call(t.Context(), "s", "findLargeFile", `{"path":"`+quoted+`"}`), `[{"Name":"old.log",…}]`)
	expect(t, "remove", f.call(t.Context(), "s", "removeOldFile", `{"path":"`+quoted+`","before":"2200-01-01"}`), `["…old.log"]`)
	if exists(file) {
		t.Error("the file is still there")
	}
}
