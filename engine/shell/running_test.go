//go:build linux

package shell

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/protect"
)

func TestChildrenGetLittle(t *testing.T) {
	f := newFixture(t, true)
	r := f.read("cat; read x; less names2.txt; env; printenv; echo $API_TOKEN")
	if !strings.HasPrefix(r.Output, "b\nc\n") || !strings.Contains(r.Output, "PAGER=cat") || strings.Contains(r.Output, "TOKEN") {
		t.Errorf("got %v", r.keys)
	}
}

func TestEndlessLinesEnd(t *testing.T) {
	skipIfShort(t, "it fills the real limits, which are many megabytes")
	f := newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Security.MaxOutput = 1001 })
	for line, want := range map[string]string{
		"yes é":                         "output limit",
		"cat /dev/zero >&2":             "output limit",
		"x=$(yes)":                      "printed more",
		"mapfile x < <(yes)":            "into a variable",
		"x=$(</dev/zero)":               "printed more",
		"x=a; while :; do x=$x$x; done": "would exceed",
		"sleep 99 | " + strings.Repeat("read x | ", 300) + "true": "at once",
		"echo $(sleep 9 &)": "not supported",
	} {
		r := f.read(line)
		if !strings.Contains(r.Error, want) || r.Success || len(r.Output) > 1100 || len(r.Error) > 1300 ||
			strings.ContainsRune(r.Output, '\uFFFD') {
			t.Errorf("%s: got %.300v", line, r.keys)
		}
	}
	if r := f.read("seq 100000"); !r.Success || !r.Truncated || !strings.HasSuffix(r.Output, "\n100000\n") ||
		!strings.Contains(r.Output, "output cut: 587896 bytes are left out here, in lines 153 to 99917") {
		t.Errorf("got %v", r.keys)
	}
	for line, want := range map[string]string{
		"echo <(yes) >/dev/null; echo a":            "a\n",
		"echo b | tee >(sleep 0.1; cat) >/dev/null": "b\n",
		"timeout 0.01 sleep 99; echo $?":            "124\n",
	} {
		if r := f.read(line); r.Output != want || !r.Success {
			t.Errorf("%s: got %v", line, r.keys)
		}
	}
}

func TestTimeReportsOnTheStandardError(t *testing.T) {
	if r := newFixture(t, true).read("time cat names2.txt"); r.Output != "b\nc\n" || !strings.HasPrefix(r.Error, "\nreal\t") {
		t.Errorf("got %v", r.keys)
	}
}

func TestTheReadToolNamesAnUnknownOption(t *testing.T) {
	if r := newFixture(t, true).read("ls --frobnicate"); !strings.Contains(r.Error, "the option --frobnicate") {
		t.Errorf("got %v", r.keys)
	}
}

func TestTimeLimit(t *testing.T) {
	skipIfShort(t, "it waits for the time limit")
	f := newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Security.CommandTimeout = 100 * time.Millisecond })
	for _, line := range []string{
		"sleep 99 | cat",
		"while :; do :; done",
		"sleep 99 | read x",
		"cat <(sleep 99)",
		"sleep 99 | xargs ls",
		"for ((;;)); do :; done",
		"sleep 99 &",
	} {
		if r := f.read(line); *r.ExitCode != 124 || !strings.Contains(r.Error, "time limit") {
			t.Errorf("%s: got %v", line, r.keys)
		}
	}
	f.approveAll = true
	if r := f.execute("{ sleep 0.5; echo lived | tee lived; } &"); r.Output != "lived\n" || !r.Success {
		t.Errorf("a background job: got %v", r.keys)
	}
}

// family writes a program whose grandchild leaves its session. Alive waits for it to start, and reports whether it runs.
func (f *fixture) family(t *testing.T) (alive func() bool) {
	f.approveAll = true
	f.write("ws/family", "#!/bin/sh\necho started\nsetsid flock lock sh -c 'touch locked; exec sleep 300' &\nsleep 300\n")
	return func() bool {
		eventually(t, "the grandchild's start", func() bool { return f.exists("ws/locked") })
		lock := flock.New(f.ws + "/lock")
		defer lock.Close()
		free, _ := lock.TryLock()
		return !free
	}
}

func TestCancellationKillsTheTree(t *testing.T) {
	f := newFixture(t, true)
	alive := f.family(t)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		_, err := f.plan("execute_command", object{"command": "./family | cat"}).Run(ctx, local.Permit{})
		ended <- err
	}()
	if !alive() {
		t.Error("the grandchild should be running")
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the grandchild's end", func() bool { return !alive() })
}

func TestJobs(t *testing.T) {
	skipIfShort(t, "it waits for lines to become jobs")
	for name, end := range map[string]func(f *fixture, id string){
		"the operator killed it":  func(f *fixture, id string) { f.must(f.KillJob(id)) },
		"the assistant killed it": nil,
		"session ends":            func(f *fixture, _ string) { f.EndSession(f.session) },
		"shell closes":            func(f *fixture, _ string) { f.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, true)
			alive := f.family(t)
			first := f.call("execute_command", object{"command": "(./family &)"})
			if jobs := f.Jobs(); !first.Running || !alive() || len(jobs) != 1 || jobs[0].ID != first.JobID || jobs[0].Session != "one" {
				t.Fatalf("got %v, and jobs %v", first.keys, jobs)
			}
			f.session = "two"
			if !f.call("get_job_output", object{"job_id": first.JobID, "kill": true}).isError || !alive() {
				t.Error("another session reached the job")
			}
			f.session = "one"
			if end != nil {
				end(f, first.JobID)
			}
			last := f.call("get_job_output", object{"job_id": first.JobID, "kill": end == nil})
			reported := strings.Contains(last.Error, name) && first.Output+last.Output == "started\n"
			if strings.Contains(name, "killed") && !reported || last.Running || f.Jobs() != nil {
				t.Errorf("got %v", last.keys)
			}
			eventually(t, "the grandchild's end", func() bool { return !alive() })
		})
	}
}

func TestRunsLeaveNothing(t *testing.T) {
	f := newFixture(t, true)
	open := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	f.read("ls")
	before := open()
	for _, line := range []string{
		"cat < names.txt | wc",
		"diff <(ls) <(ls) &",
		"echo $(ls 2>&1)",
		"nope",
		"ls | xargs -P4 -n1 echo",
		"git status",
	} {
		f.read(line)
	}
	eventually(t, "the closing of every descriptor", func() bool { return open() <= before })
	f.Close()
	if protect.IsDir(f.scratch.Path) {
		t.Error("the scratch directory outlived Close")
	}
}

func TestAJobOutlivesAChangeOfPolicy(t *testing.T) {
	f := newFixture(t, true)
	f.approveAll = true
	started := f.call("execute_command", object{"command": `echo kept > "$TMPDIR/note"; sleep 100 &`})
	stricter := *f.policy.Config
	stricter.Security.WhitelistedDirectories = nil
	f.setPolicy(f.policy.Next(&stricter))

	if r := f.call("get_job_output", object{"job_id": started.JobID}); !r.Running {
		t.Errorf("the job did not go on: %+v", r)
	}
	if r := f.read(`cat "$TMPDIR/note"`); r.Output != "kept\n" {
		t.Errorf("the temporary file is gone: %+v", r)
	}
	if r := f.read("cat @ROOT@/ws/README.md"); len(r.asked) == 0 {
		t.Error("a new call was judged by the old policy")
	}
}

func TestAJobLosesWhatAReloadTakesAway(t *testing.T) {
	for name, tighten := range map[string]func(*config.Config){
		"the directory": func(c *config.Config) { c.Security.WhitelistedDirectories = nil },
		"auto_approve":  func(c *config.Config) { c.Approvals.AutoApprove = nil },
		"the program":   func(c *config.Config) { c.Commands.Blocked = []string{"touch"} },
	} {
		f := newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Approvals.AutoApprove = []string{approvals.Write} })
		f.granted = []approvals.Need{writes, deletes}
		done := make(chan response)
		go func() { done <- f.execute("touch began; until test -e $TMPDIR/go; do sleep 0.01; done; touch late") }()
		eventually(t, "the line began", func() bool { return f.exists("ws/began") })
		stricter := *f.policy.Config
		tighten(&stricter)
		f.current.Store(f.policy.Next(&stricter))
		f.must(os.WriteFile(filepath.Join(f.temporaryDirectory(f.session), "go"), nil, 0o600))
		if r := <-done; r.Success || f.exists("ws/late") {
			t.Errorf("the line kept %s: %+v", name, r)
		}
	}
}

func TestGoVetWorksFromTheReadList(t *testing.T) {
	skipIfShort(t, "it compiles part of the standard library")
	f := newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Commands.Read.Programs = []string{"go vet"} })
	f.write("ws/module/go.mod", "module example\n\ngo 1.21\n")
	f.write("ws/module/main.go", "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Printf(\"%d\", \"text\") }\n")
	before := f.snapshot("home", true)
	if r := f.read("cd module && go vet ./..."); len(r.asked) > 0 || !strings.Contains(r.Error, "of wrong type string") {
		t.Errorf("got %+v", r)
	}
	if changed := differences(before, f.snapshot("home", true)); changed != nil {
		t.Errorf("it changed %q", changed)
	}
}

func TestReadsStopAtAGibibyte(t *testing.T) {
	skipIfShort(t, "it fills the real limits")
	f := newFixture(t, true)
	// Each input ends, so that a fault here cannot fill the machine.
	for line, want := range map[string]string{
		"head -c 2G /dev/zero | tail": "limit of 1 GiB of memory",
		"yes | head -c 2G | tac":      "limit of 1 GiB of temporary space",
	} {
		if r := f.read(line); !strings.Contains(r.Error, want) || *r.ExitCode != 137 {
			t.Errorf("%s: got %.300v", line, r.keys)
		}
	}
}

func TestAListedReadCannotChangeAttributes(t *testing.T) {
	f := newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Commands.Read.Programs = []string{"chattr", "lsattr"} })
	before := f.read("lsattr names.txt")
	if r := f.read("chattr +d names.txt"); r.Success || !strings.Contains(r.Error, "chattr") || r.ExitCode == nil {
		t.Errorf("got %v", r.keys)
	}
	if after := f.read("lsattr names.txt"); !after.Success || after.Output != before.Output {
		t.Errorf("the attributes were %v, and are %v", before.keys, after.keys)
	}
}
