package main

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// serveGrantedAgent returns a pretend Claude Code whose session holds the project's sandbox.
func serveGrantedAgent(t *testing.T) (*rig.Home, *pretendAgent) {
	h, _, a := serveAgent(t, "claude-code", scripted+"[security]\ncommand_timeout = '1s'\n")
	first := a.bash("sh -c true")
	h.Approve("project")
	a.run(first)
	return h, a
}

func wantRun(a *pretendAgent, line, output string, status int) {
	a.h.T.Helper()
	printed, exited := a.run(a.bash(line))
	wantEqual(a.h.T, "the output of "+line, printed, output)
	wantEqual(a.h.T, "the status of "+line, exited, status)
}

func TestAnAgentsCommandWorksAsBeforeInTheSandbox(t *testing.T) {
	h, a := serveGrantedAgent(t)
	a.env = append(a.env, "COLOUR=green", "SERVICE_TOKEN=abcdefgh12345678", "LD_LIBRARY_PATH=/opt/lib")
	wantRun(a, `sh -c 'echo $COLOUR $SERVICE_TOKEN; echo two >&2; echo three; exit 37'`, "green abcdefgh12345678\ntwo\nthree\n", 37)
	wantEqual(t, "the record", lastCall(h, 2), "Bash unlisted error")
	wantRun(a, `mkdir "a b" && cd "a b"`, "", 0)
	wantEqual(t, "the directory", a.dir, a.path("a b"))
	wantRun(a, `sh -c 'sleep 1.2; printf "\377%s" "${PWD##*/}"'`, "\377a b", 0)
	wantRun(a, `sh -c 'seq 100000' | cat`, h.Output("seq", "100000"), 0)
	// Nobody is asked about a read, so it does not see secrets.
	wantRun(a, `echo $COLOUR $SERVICE_TOKEN`, "green [masked]\n", 0)

	h.Write("user/outside/marker", "OUTSIDE")
	h.Write(a.path("escape.sh"), "cat ../../outside/marker; echo x > "+h.Path("user/outside/marker"))
	printed, status := a.run(a.bash("sh ../escape.sh"))
	if status == 0 || strings.Contains(printed, "OUTSIDE") || h.Read("user/outside/marker") != "OUTSIDE" {
		t.Errorf("the command has left its sandbox, with status %d: %s", status, printed)
	}

	a.run(a.bash("echo scratch > /tmp/mcpconsole-test-note"))
	moved := a.allowed(a.begin("Read", object{"file_path": "/tmp/mcpconsole-test-note"}))["file_path"].(string)
	wantEqual(t, "the session's own file", h.Read(moved), "scratch\n")
	a.allowed(a.begin("Edit", object{"file_path": a.path("hello.txt"), "old_string": "hello", "new_string": "hi"}))
}

func TestAnAgentsBackgroundCommandRunsUntilTheAgentEndsIt(t *testing.T) {
	h, a := serveGrantedAgent(t)
	job := a.begin("Bash", object{"command": `sh -c 'echo started; while :; do echo x >> log; sleep 0.1; done'`, "run_in_background": true})
	a.allowed(job)
	a.report(job, object{"stdout": "", "backgroundTaskId": "one"})
	process, output := a.start(job)
	rig.Eventually(t, "it prints", func() bool { return output.String() == "started\n" })
	a.answer(a.fire("Stop", nil))
	_, changes := lastChanges(h)
	wantEqual(t, "the changes", changes, "created log")
	wantEqual(t, "the calls in flight", h.Rows("sessions")[0].Get("in_flight").Int(), 1)
	for child := range strings.FieldsSeq(h.Output("pgrep", "-P", strconv.Itoa(process.Pid))) {
		h.Output("kill", child)
	}
	wantEqual(t, "the record", lastCall(h, 2), "Bash unlisted error")

	// What a line leaves behind is a job of the session.
	printed, _ := a.run(a.bash("sh -c 'sleep 60' &"))
	wantIn(t, printed, "goes on until it is killed")
	wantEqual(t, "the job", h.Rows("sessions")[0].Get("jobs.0.command").Str, "sh -c 'sleep 60' &")
}

func TestAnAgentKillsAJobFromALaterCommand(t *testing.T) {
	h, a := serveGrantedAgent(t)
	jobs := func() []gjson.Result { return h.Rows("sessions")[0].Get("jobs").Array() }
	a.run(a.bash("sh -c 'sleep 60' & echo $! > pid"))

	stranger := newPretendAgent(h, "claude-code")
	stranger.session = "second"
	theirs := stranger.bash("kill $(cat pid) " + jobs()[0].Get("id").Str)
	h.Approve("project")
	printed, _ := stranger.run(theirs)
	wantEqual(t, "the refusals for another session", strings.Count(printed, "is not one of this session's"), 2)

	wantRun(a, "kill -0 $(cat pid) && kill $(cat pid)", "", 0)
	rig.Eventually(t, "the job ends", func() bool { return len(jobs()) == 0 })
	a.run(a.bash("sh -c 'sleep 60' &"))
	wantRun(a, "kill "+jobs()[0].Get("id").Str, "", 0)
	rig.Eventually(t, "the second job ends", func() bool { return len(jobs()) == 0 })
}

func TestNpmAsksForNoHostToCheckForUpdates(t *testing.T) {
	_, a := serveGrantedAgent(t)
	wantRun(a, "npm config get update-notifier", "false\n", 0)
}

func TestATicketIsGoodForOneRunInOnePlace(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	write := a.bash("echo x >> count")
	h.Approve("once")
	for _, c := range []struct{ dir, says string }{{h.Work, "it was allowed in"}, {a.dir, ""}, {a.dir, "has been used"}} {
		a.dir = c.dir
		process, output := a.start(write)
		process.Wait()
		wantIn(t, output.String(), c.says)
	}
	wantEqual(t, "the file", h.Read(a.path("count")), "x\n")
}

func TestAnAllowedCommandDoesNotRunOnceTheHostHasGone(t *testing.T) {
	h, host, a := serveAgent(t, "claude-code", scripted)
	write := a.bash("touch x")
	h.Approve("once")
	a.allowed(write)
	host.Stop(syscall.SIGKILL)
	printed, status := a.run(write)
	wantIn(t, printed, "did not run")
	if _, err := os.Stat(a.path("x")); err == nil || status == 0 {
		t.Errorf("the command has run, with status %d", status)
	}
}

func TestTheProjectsGrantEndsForAnAgentThatRunsCommandsItself(t *testing.T) {
	h, a := serveGrantedAgent(t)
	line := a.bash("make")
	a.answer(line)
	a.report(line, object{"stdout": "built"})
	wantIn(t, h.AwaitRows("audit", "--alerts")[0].Raw, "outside the console's sandbox")
	waiting := a.bash("make")
	wantEqual(t, "the offer of the project", h.Pending(1)[0].Get("offers_project").Bool(), false)
	h.Approve("once")
	wantEqual(t, "the command", a.allowed(waiting)["command"], any("make"))
}
