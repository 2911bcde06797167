package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// daemonScript leaves a process behind that holds the file "lock".
const daemonScript = "flock lock sh -c 'touch locked; exec sleep 300' $redirect & echo $! > pid; until [ -e locked ]; do sleep 0.01; done"

func isLocked(h *rig.Home) bool {
	lock := flock.New(h.Path("work/lock"))
	defer lock.Close()
	free, _ := lock.TryLock()
	return !free
}

func writeDaemon(h *rig.Home, redirect string) {
	writeScript(h, "work/daemon", "rm -f locked; "+strings.Replace(daemonScript, "$redirect", redirect, 1))
}

func TestADaemonGoesOnAsAJob(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	c := grantProject(h)
	writeDaemon(h, "")
	started := resultOf(c, "./daemon; echo started")
	wantIn(t, started.Raw, `"running":true`, `"success":true`, `"output":"started\n"`, "goes on as a background job")
	wantEqual(t, "it runs", isLocked(h), true)
	job := object{"job_id": started.Get("job_id").Str, "kill": true}
	wantIn(t, c.Call("get_job_output", job).Text(), "the assistant killed it")
	wantEqual(t, "it runs after its job was killed", isLocked(h), false)

	piped := resultOf(c, "./daemon | cat")
	wantIn(t, piped.Get("note").Str, "kept a pipe open")
	wantEqual(t, "it runs although it holds a pipe", isLocked(h) || piped.Get("job_id").Exists(), false)

	writeDaemon(h, "> log 2>&1")
	wantIn(t, resultOf(c, "./daemon 2>&1 | cat").Raw, `"running":true`)
	wantEqual(t, "it runs", isLocked(h), true)
	wantEqual(t, "close", c.Stdin.Close(), nil)
	rig.Eventually(t, "its end with the session", func() bool { return !isLocked(h) })
}

func TestADaemonKeepsNoRightThatWasGivenOnce(t *testing.T) {
	t.Parallel()
	registry := serveRegistry(t)
	h := rig.NewHome(t, scripted)
	c := grantProject(h)
	writeDaemon(h, "")
	h.Write("outside/marker", "")
	writeScript(h, "work/get", "curl -s "+registry+" > /dev/null")
	for _, line := range []string{"cat ../outside/marker; ./daemon", "./get; ./daemon"} {
		id := beginLine(c, line)
		h.Approve("once")
		wantIn(t, shellResult(c.Reply(id)).Get("note").Str, "approved for this call only")
		wantEqual(t, "it runs after "+line, isLocked(h), false)
	}
	unasked(c, "sh -c '(until [ -e go ]; do sleep 0.1; done; ./get; ./get; touch done) &'")
	h.Write("work/go", "")
	h.Approve("once")
	h.Approve("once")
	rig.Eventually(t, "both connections", func() bool { return len(h.Glob("work/done")) == 1 })
}

func TestTmuxRunsInTheSandbox(t *testing.T) {
	t.Parallel()
	rig.Program(t, "tmux")
	h := rig.NewHome(t, scripted)
	h.Write("work/.vscode/tasks.json", "{}")
	c := grantProject(h)
	job := object{"job_id": resultOf(c, "tmux new-session -d -s work sh").Get("job_id").Str}
	h.Write("work/.vscode/tasks.json", "the user's edit")
	unasked(c, "tmux send-keys -t work 'echo bad > .mcp.json; echo $((6 * 7))' Enter")
	rig.Eventually(t, "the answer", func() bool { return strings.Contains(unasked(c, "tmux capture-pane -p -t work | cat").Text(), "42") })
	rig.Eventually(t, "the change to be taken back", func() bool { return h.Read("work/.mcp.json") == "" })
	wantEqual(t, "the user's edit", h.Read("work/.vscode/tasks.json"), "the user's edit")
	unasked(c, "tmux kill-server")
	rig.Eventually(t, "the job's end", func() bool { return shellResult(c.Call("get_job_output", job)).Get("running").Raw == "false" })
}

func TestKillReachesOnlyTheSandbox(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	c := grantProject(h)
	writeScript(h, "work/server", "echo $$ > pid; exec flock -F lock sleep 299")
	for _, line := range []string{"kill $(cat pid)", "pkill -xf 'sleep 299'"} {
		unasked(c, "sh -c './server &'")
		rig.Eventually(t, "the server", func() bool { return isLocked(h) })
		unasked(c, line)
		rig.Eventually(t, "its end after "+line, func() bool { return !isLocked(h) })
	}
	outsider := exec.Command("sleep", "300")
	process := h.Start(outsider)
	line := fmt.Sprint("kill ", outsider.Process.Pid)
	wantIn(t, resultOf(c, line).Get("note").Str, "give kill its")
	wantEqual(t, "the process outside has ended", process.Ended(), false)

	other := h.Connect()
	for line, offered := range map[string]bool{line: false, "./server": true} {
		id := beginLine(other, line)
		wantEqual(t, "an unconfined run of "+line+" is offered", h.Pending(1)[0].Get("offers_unconfined").Bool(), offered)
		h.Deny("no")
		other.Fails(id, "no")
	}
}

func TestAnUnaskedJobKeepsTheTimeLimit(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+"[security]\ncommand_timeout = 1\n")
	c := h.Connect()
	for _, line := range []string{"sleep 300 > /dev/null &", "sleep 300 > $TMPDIR/out &"} {
		result := resultOf(c, line)
		rig.Eventually(t, "the end of "+line, func() bool {
			if result.Get("running").Bool() {
				result = shellResult(c.Call("get_job_output", object{"job_id": result.Get("job_id").Str}))
			}
			return result.Get("exit_code").Int() == 124
		})
	}
}
