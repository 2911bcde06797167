//go:build unix

package powershell

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func alive(pid string) bool {
	number, err := strconv.Atoi(pid)
	return err != nil || syscall.Kill(number, 0) == nil
}

// begin starts a script, and returns once it has printed "begun " and the test's name.
func (f *fixture) begin(ctx context.Context, t *testing.T, session, script string) <-chan string {
	result := make(chan string, 1)
	go func() {
		result <- f.call(ctx, session, "invokeCode", code(strings.Replace(script, "BEGUN", "Write-Host 'begun "+t.Name()+"'", 1)))
	}()
	f.awaitLog(t, "begun "+t.Name())
	return result
}

func TestAProgramsFailureIsTheCalls(t *testing.T) {
	needsPwsh(t)
	const failed = "error: The last program or script that Invoke-Code ran failed with exit status "
	for _, c := range [][2]string{
		{`sh -c 'echo out; echo why >&2; exit 128'`, failed + "128.\nIts programs' last lines on stderr:\nwhy\n\"out\""},
		{`'the next call'`, `"the next call"`},
		{`sh -c 'kill -9 $$'; 'after'`, failed + "137.\n\"after\""},
		{`sh -c 'exit 1'; sh -c 'echo only a warning >&2; echo é'`, `"é"`},
		{`sh -c 'exit 1'; $global:LASTEXITCODE = 0`, `null`},
		{`no-such-program; 1`, "error: …no-such-program…\n1"},
	} {
		expect(t, c[0], common.eval("main", c[0]), c[1])
	}
	expect(t, "a command that checks the status", common.call(t.Context(), "main", "testProgram", `{"status":1}`), "false")
}

func TestNativeProgramsCannotReachTheChannel(t *testing.T) {
	needsPwsh(t)
	got := common.eval("main", `sh -c 'cat; echo grumble >&2; (echo {} >&4) 2>/dev/null || echo closed'`)
	expect(t, "result", got, `"closed"`)
	common.awaitLog(t, "grumble\n")
}

func TestSessionsAreIsolated(t *testing.T) {
	needsPwsh(t)
	defer common.EndSession("a")
	defer common.EndSession("b")
	const look = `"$global:v|$env:V|$([AppDomain]::CurrentDomain.GetData('v'))|$($PWD.Path -eq '/')"`
	common.eval("a", `$global:v = $env:V = 'a'; [AppDomain]::CurrentDomain.SetData('v', 'a'); Set-Location /`)
	release := filepath.Join(t.TempDir(), "release")
	slow := common.begin(t.Context(), t, "a", `BEGUN; while (-not (Test-Path '`+release+`')) { Start-Sleep -Milliseconds 10 }; `+look)
	expect(t, "another session, meanwhile", common.eval("b", look), `"|||False"`)
	write(t, release, "")
	expect(t, "the same session", <-slow, `"a|a|a|True"`)
}

func TestCancellingKeepsTheWorker(t *testing.T) {
	needsPwsh(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	result := common.begin(ctx, t, "main", `try { BEGUN; Start-Sleep 600 } finally { $global:tidied = $true }`)
	cancel(errors.New("the client left"))
	// A loaded machine may take longer than stopGrace, and then the worker is rightly replaced.
	if got := <-result; !strings.Contains(got, "restarted") {
		expect(t, "result", got, "failed: the client left")
		expect(t, "afterwards", common.eval("main", `$global:tidied`), "true")
	}
}

func TestStuckOrDeadWorkersAreReplaced(t *testing.T) {
	needsPwsh(t)
	defer common.EndSession("unlucky")
	for name, c := range map[string]struct{ script, want string }{
		"sleeping": {`Start-Sleep 600`, "error: out of time. PowerShell is restarted…"},
		"blocked":  {`[Threading.Thread]::Sleep(-1)`, "error: out of time. PowerShell is restarted…"},
		"exiting":  {`[Environment]::Exit(7)`, "failed: PowerShell ended with exit code 7. PowerShell is restarted…"},
	} {
		t.Run(name, func(t *testing.T) {
			worker, helper := common.eval("unlucky", `$PID`), common.eval("unlucky", `(Start-Process sleep 600 -PassThru).Id`)
			ctx, expire := context.WithCancelCause(t.Context())
			defer expire(nil)
			result := common.begin(ctx, t, "unlucky", "BEGUN; "+c.script)
			if name != "exiting" {
				expire(&timeLimitError{words: "out of time"})
			}
			expect(t, "result", <-result, c.want)
			if alive(worker) {
				t.Errorf("worker %s is still there", worker)
			}
			eventually(t, "the end of what it started", func() bool { return !alive(helper) })
		})
	}
	worker := common.eval("unlucky", `$PID`)
	pid, err := strconv.Atoi(worker)
	if err != nil {
		t.Fatal(worker)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	<-common.pool.sessions["unlucky"].slot.worker.child.Done()
	expect(t, "after a death between calls", common.eval("unlucky", `1`), "failed: this session's PowerShell has been replaced…")
	expect(t, "the repeat", common.eval("unlucky", `1`), "1")
}

func TestWorkersEndWithTheirSessionAndTheServer(t *testing.T) {
	needsPwsh(t)
	f := start(t, toolsServer(t.TempDir()))
	first, second := f.eval("a", `$PID`), f.eval("b", `$PID`)
	eventually(t, "two workers and a spare", func() bool { return len(f.PIDs()) == 3 })
	f.EndSession("a")
	expect(t, "the workers that are left", fmt.Sprint(f.PIDs()), "["+second+" …]")
	eventually(t, "the end of the first worker", func() bool { return !alive(first) })
	running := f.begin(t.Context(), t, "b", `BEGUN; [Threading.Thread]::Sleep(-1)`)
	f.Close()
	if alive(second) {
		t.Error("a worker outlived Close")
	}
	expect(t, "the running call", <-running, "failed: …")
	expect(t, "a later call", f.eval("c", `1`), "failed: the PowerShell server has stopped")
}

func TestThePoolIsBounded(t *testing.T) {
	// Any quiet program will do for a worker that is never spoken to.
	server := scriptServer()
	server.PowerShell.Program = write(t, filepath.Join(t.TempDir(), "idle"), "#!/bin/sh\ncat >/dev/null; exec sleep 600")
	_ = syscall.Chmod(server.PowerShell.Program, 0o700)
	p := newPool(func(context.Context) (*worker, error) { return startWorker(server, &fixture{}) })
	defer p.close()
	use := func(id string, do func()) error {
		return p.use(t.Context(), id, forCall, func(*worker) bool {
			do()
			return false
		})
	}
	// Each session's call is still running while the next is made.
	var nest func(depth int) error
	nest = func(depth int) (inner error) {
		outer := use(fmt.Sprint(depth), func() { inner = nest(depth + 1) })
		return errors.Join(outer, inner)
	}
	if err := nest(0); !errors.Is(err, errAllBusy) || len(p.sessions) != maxSessions+1 {
		t.Errorf("with %d sessions, all busy: %v", len(p.sessions), err)
	}
	longestIdle := fmt.Sprint(maxSessions - 1)
	for i, c := range []struct {
		id   string
		want error
	}{{"newcomer", nil}, {"0", nil}, {longestIdle, errReset}, {longestIdle, nil}} {
		if err := use(c.id, func() {}); !errors.Is(err, c.want) {
			t.Errorf("step %d: got %v, want %v", i, err, c.want)
		}
	}
}

func TestAnAbandonedPreviewIsNotShownForTheNext(t *testing.T) {
	needsPwsh(t)
	script := write(t, filepath.Join(t.TempDir(), "tools.ps1"),
		`function Set-Thing { [CmdletBinding(SupportsShouldProcess)] param([string]$Say, [int]$Wait) Write-Host $Say; Start-Sleep $Wait }`)
	f := start(t, scriptServer(source(script, "Set-Thing")))
	first, _ := f.judge("s", "setThing", `{"say":"first","wait":600}`)
	second, _ := f.judge("s", "setThing", `{"say":"second"}`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = first.Preview(ctx) }()
	f.awaitLog(t, "first\n")
	cancel()
	preview, err := second.Preview(t.Context())
	expect(t, "preview", fmt.Sprint(preview, " ", err), "second <nil>")
}
