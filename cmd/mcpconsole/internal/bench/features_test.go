//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/config"
	"mcpconsole/engine/control"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// calling returns work that calls a tool, and checks that the reply holds the text.
func calling(b *testing.B, s session, tool string, arguments rig.Object, text string) func() {
	request := wire.Frame{ID: []byte("1"), Method: "tools/call", Body: wire.Fields{"name": tool, "arguments": arguments}.Object()}.Line()
	return func() {
		if reply, err := s.exchange(request); err != nil || !bytes.Contains(reply, []byte(text)) {
			b.Fatalf("%s got %.300s, %v", tool, reply, err)
		}
	}
}

// beside returns the median times of two pieces of work, which run in turns.
func beside(runs int, one, other func()) (time.Duration, time.Duration) {
	var ones, others []time.Duration
	for range runs {
		ones = append(ones, timed(1, one))
		others = append(others, timed(1, other))
	}
	return quantile(ones, 0.5), quantile(others, 0.5)
}

func BenchmarkShell(b *testing.B) {
	h := rig.NewHome(b, "")
	host := h.Serve()
	s := openStdio(h, h.Command("connect"))
	compare := func(name, line string, runs int, bare ...string) {
		ours, theirs := beside(runs, calling(b, s, "execute_read_command", rig.Object{"command": line}, `"success":true`), func() {
			_, err := h.Program(bare[0], bare[1:]...).Output()
			must(b, err)
		})
		row(name, "%s; bare %s; %.2f times", ms(ours), ms(theirs), float64(ours)/float64(theirs))
	}
	cat := rig.Program(b, "cat")
	compare("cat", "cat notes.txt", 500, cat, "notes.txt")
	for _, size := range []int{1, 10} {
		h.Write("work/long.txt", strings.Repeat("a line of some forty bytes, more or less\n", 200*size))
		compare(fmt.Sprintf("cat of %d KB", 8*size), "cat long.txt", 200, cat, "long.txt")
		for n := range 1000 * size {
			h.Write(fmt.Sprintf("work/tree/%d/%d.go", n/20, n), fmt.Sprintln("package p // TODO", n))
		}
		const line = "grep -rn TODO tree | sort | head -5"
		compare(fmt.Sprintf("grep -r of %d files, in a pipeline", 1000*size), line, 20, "sh", "-c", line)
	}
	for _, line := range []string{"yes", "cat /dev/zero"} {
		took := timed(1, calling(b, s, "execute_read_command", rig.Object{"command": line}, "cut"))
		row(line, "ends in %s; the host's resident peak is %d MB", ms(took), host.Memory(rig.PeakResident)>>20)
	}
}

// BenchmarkSandbox starts a program that does nothing. Ours is timed from the client, and includes the gate and the record.
func BenchmarkSandbox(b *testing.B) {
	h := rig.NewHome(b, "[approvals]\nscripted = true\n[undo]\nenabled = false\n")
	program := h.Path("work/nothing")
	must(b, h.Program("cp", rig.Program(b, "true"), program).Run())
	h.Serve()
	c := h.Connect()
	id := c.BeginCall("execute_command", rig.Object{"command": "./nothing"})
	h.Approve("always")
	c.Succeeds(id, `"success":true`)
	start := func() func() {
		return calling(b, openStdio(h, h.Command("connect")), "execute_command", rig.Object{"command": "./nothing"}, `"success":true`)
	}
	bwrap := filepath.Join(rig.Toolchains(b), "bwrap")
	bubblewrap := func() {
		must(b, h.Program(bwrap, "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
			"--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", h.Work, h.Work, program).Run())
	}
	ours, theirs := beside(500, start(), bubblewrap)
	row("a sandboxed program", "%s; bubblewrap %s; %.2f times", ms(ours), ms(theirs), float64(ours)/float64(theirs))
	var firsts []time.Duration
	for range 9 {
		firsts = append(firsts, timed(1, start()))
	}
	row("a session's first", "%s; %.1f times bubblewrap", ms(quantile(firsts, 0.5)), float64(quantile(firsts, 0.5))/float64(theirs))
}

func BenchmarkPowerShell(b *testing.B) {
	pwsh := rig.Program(b, "pwsh")
	for _, cmdlets := range []int{50, 500} {
		var script, names string
		for n := range cmdlets {
			script += fmt.Sprintf("function Get-Thing%d {\n<#\n.SYNOPSIS\nGreets.\n.PARAMETER Name\nWhom.\n#>\n"+
				"param([Parameter(Mandatory)][string]$Name, [int]$Times = 1)\n\"hello $Name\" }\n", n)
			names += fmt.Sprintf(`"Get-Thing%d",`, n)
		}
		h := rig.NewHome(b, `[powershell.ps]`+"\n"+`scripts = [{ path = "@ROOT/things.ps1", cmdlets = [`+names+`] }]`)
		path := h.Write("things.ps1", script)
		run := func(command string) func() {
			return func() { must(b, h.Program(pwsh, "-NoProfile", "-NonInteractive", "-Command", command).Run()) }
		}
		s := openStdio(h, h.Command("connect"))
		var starts, bare []time.Duration
		for range 5 {
			var host *rig.Process
			starts = append(starts, timed(1, func() {
				host = h.Serve()
				host.Says("ps: ready")
			}))
			host.Stop(syscall.SIGTERM)
			bare = append(bare, timed(1, run("exit")))
		}
		h.Serve()
		greet := calling(b, s, "ps__getThing7", rig.Object{"name": "you"}, "hello you")
		greet()
		time.Sleep(3 * time.Second) // A spare worker starts after the first call.
		timed(200, greet)
		warm, cold := timed(500, greet), timed(5, run(". "+path+"; Get-Thing7 -Name you"))
		row(fmt.Sprint(cmdlets, " cmdlets"), "ready in %.1f times a bare start; a call %s, 1/%.0f of pwsh -Command",
			float64(quantile(starts, 0.5))/float64(quantile(bare, 0.5)), ms(warm), float64(cold)/float64(warm))
	}
}

func BenchmarkImport(b *testing.B) {
	for _, servers := range []int{20, 200} {
		h := rig.NewHome(b, "")
		entries := rig.Object{}
		for n := range servers {
			entries[fmt.Sprint("server ", n)] = rig.Object{
				"command": "npx", "args": []string{"-y", fmt.Sprint("package-", n)}, "env": rig.Object{"MODE": "${env:MODE}"},
			}
		}
		h.Write("user/.cursor/mcp.json", string(wire.Encode(rig.Object{"mcpServers": entries})))
		row(fmt.Sprint("import of ", servers, " servers"), "%s", ms(timed(5, func() {
			h.Configure("")
			h.Run("import", "--yes")
		})))
	}
}

// BenchmarkFilters searches full rings for what is not there, as an attached console does.
func BenchmarkFilters(b *testing.B) {
	for _, servers := range []int{2, 20} {
		h := rig.NewHome(b, manyServers(b, servers, "-flood", "5000"))
		host := h.Serve()
		s := openStdio(h, h.Command("connect"))
		for n := range servers * 10_000 {
			must(b, call(s, fmt.Sprint("s", n%servers, "__echo"), nil))
		}
		time.Sleep(5 * time.Second)
		console, err := control.Dial(config.Home{State: h.State()}, control.Script)
		must(b, err)
		calls := timed(9, func() {
			_, err := console.Calls(operator.CallQuery{Filter: record.Filter{Words: []string{"absent"}}, Limit: 50})
			must(b, err)
		})
		logs := timed(9, func() {
			_, err := console.Logs(operator.LogQuery{Contains: "absent", Limit: 50})
			must(b, err)
		})
		attach := timed(5, func() { h.Console(160, 45).Stop(syscall.SIGTERM) })
		row(fmt.Sprint(servers, " servers with full rings"), "a filter on calls %s, on logs %s; attach and detach %s",
			ms(calls), ms(logs), ms(attach))
		console.Close()
		host.Stop(syscall.SIGTERM)
	}
}
