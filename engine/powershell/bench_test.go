package powershell

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/config"
)

// library is a script of documented functions.
func library(b *testing.B, count int) config.CmdletSource {
	var script, names strings.Builder
	for i := range count {
		fmt.Fprintf(&names, "Get-Thing%d ", i)
		fmt.Fprintf(&script, `function Get-Thing%d {
			<#
			.SYNOPSIS
			Gets a thing.
			.PARAMETER Name
			Which one.
			#>
			[CmdletBinding()]
			param([Parameter(Mandatory)][string]$Name, [ValidateRange(1, 9)][int]$Count = 1,
				[ValidateSet('a', 'b')][string]$Kind, [datetime]$Since = (Get-Date), [switch]$All)
			[pscustomobject]@{ Name = $Name; Count = $Count }
		}
		`, i)
	}
	return source(write(b, filepath.Join(b.TempDir(), "library.ps1"), script.String()), names.String())
}

func timePwsh(b *testing.B, command string) time.Duration {
	cmd := exec.Command("pwsh", "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", command)
	cmd.Env = environment(nil)
	begin := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatal(string(output), err)
	}
	return time.Since(begin)
}

// BenchmarkWarmCall reports how many calls take as long as one `pwsh -Command` of the same function.
func BenchmarkWarmCall(b *testing.B) {
	needsPwsh(b)
	script := library(b, 1)
	command := ". '" + script.Path + "'; Get-Thing0 -Name x | ConvertTo-Json"
	cold := min(timePwsh(b, command), timePwsh(b, command), timePwsh(b, command))
	f := start(b, scriptServer(script))
	call := func() {
		if got := f.call(b.Context(), "s", "getThing0", `{"name":"x"}`); got != `{"Name":"x","Count":1}` {
			b.Fatal(got)
		}
	}
	call()
	if _, err := f.pool.first(b.Context()); err != nil { // Let the spare finish starting.
		b.Fatal(err)
	}
	for b.Loop() {
		call()
	}
	b.ReportMetric(float64(cold)*float64(b.N)/float64(b.Elapsed()), "calls/pwsh-run")
}

// BenchmarkReady reports the start of a server with 50 cmdlets as a multiple of a bare pwsh start.
func BenchmarkReady(b *testing.B) {
	needsPwsh(b)
	server := scriptServer(library(b, 50))
	var bare, ready time.Duration
	for b.Loop() {
		bare += timePwsh(b, "1")
		begin := time.Now()
		f := start(b, server)
		ready += time.Since(begin)
		f.Close()
		if len(f.info.Tools) != 50 {
			b.Fatal(f.info.Problems)
		}
	}
	b.ReportMetric(float64(ready)/float64(bare), "x-bare-start")
	b.ReportMetric(ready.Seconds()*1000/float64(b.N), "ms-to-ready")
}

// BenchmarkLargeResult writes objects until the output reaches its limit, and counts many more.
func BenchmarkLargeResult(b *testing.B) {
	needsPwsh(b)
	for b.Loop() {
		got := common.eval("main", `foreach ($i in 1..20000) { [pscustomobject]@{ Id = $i; Name = "name $i"; Tags = 'a', 'b' } }`)
		if !strings.Contains(got, "left out") {
			b.Fatalf("%.200s", got)
		}
	}
}
