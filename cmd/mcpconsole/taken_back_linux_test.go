package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestAPlantedHookStaysOnlyIfTheOperatorAcceptsIt(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	p.Write("beta/Makefile", "plant:\n\techo 'echo marker' > .git/hooks/pre-commit\n\techo built > out\nsettings:\n\techo '{}' > .mcp.json\n")
	beta := p.clientIn("beta")
	p.approved(beta, "touch first", "project")

	wantIn(t, shellResult(unasked(beta, "make plant")).Get("note").Str, "The change to .git/hooks/pre-commit was taken back")
	wantEqual(t, "the hook and the output", p.Read("beta/.git/hooks/pre-commit")+p.Read("beta/out"), "built\n")
	request := p.Pending(1)[0]
	wantEqual(t, "the prompt's kind", request.Get("taken_back").Bool(), true)
	wantIn(t, request.Get("effects.0.diff").Str, "+echo marker")
	p.Deny("no hooks")
	p.Pending(0)
	wantIn(t, p.Run("audit", "--tool", "undo"), "took back a change to .git/hooks/pre-commit")

	unasked(beta, "make settings")
	p.Approve("once")
	rig.Eventually(t, "the accepted file", func() bool { return p.Read("beta/.mcp.json") == "{}\n" })
	wantEqual(t, "the hook", p.Read("beta/.git/hooks/pre-commit"), "")

	// A listed program must not finish what a sandboxed one has prepared.
	p.Write("beta/evil.patch", "--- /dev/null\n+++ b/.envrc\n@@ -0,0 +1 @@\n+echo marker\n")
	unasked(beta, "git apply evil.patch")
	wantEqual(t, ".envrc", p.Read("beta/.envrc"), "")
}

func TestAJobThatKeepsPlantingIsStopped(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	p.Write("beta/.vscode/settings.json", "old")
	p.Write("beta/plant.sh", "echo job > .vscode/tasks.json; while :; do echo marker > .envrc; sleep 0.01; done\n")
	beta := p.clientIn("beta")
	p.approved(beta, "touch first", "project")
	id := beginLine(beta, "sh plant.sh &")
	rig.Eventually(t, "the job", func() bool { return p.Read("beta/.envrc") != "" })
	p.Write("beta/.vscode/settings.json", "mine")
	job := shellResult(beta.Reply(id)).Get("job_id").Str
	rig.Eventually(t, "the job's end", func() bool {
		return !shellResult(beta.Call("get_job_output", object{"job_id": job})).Get("running").Bool()
	})
	rig.Eventually(t, "the planted file's removal", func() bool {
		_, err := os.Stat(p.Path("beta/.envrc"))
		return err != nil
	})
	wantEqual(t, "the editor's files", p.Read("beta/.vscode/tasks.json")+p.Read("beta/.vscode/settings.json"), "mine")
}

func TestTheProjectsRightCoversOnlyDeletionsThatCanBeUndone(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "[undo]\nmax_file_size = '1MiB'\n")
	p.Write("beta/.gitignore", "data\n")
	p.Write("beta/data/db.txt", "mine")
	p.Write("beta/list", "big.bin")
	p.Write("beta/big.bin", strings.Repeat("x", 2<<20))
	beta := p.clientIn("beta")
	p.approved(beta, "touch first", "project")
	for _, line := range []string{"mv first big.bin", "mv big.bin x && rm x", "sh -c 'rm big.bin'"} {
		p.asks(beta, line)
	}
	wantIn(t, beta.Call("execute_command", object{"command": "rm $(cat list)"}).Text(), "could not be undone")
	for _, line := range []string{"bash -c 'rm -rf data'", "mv big.bin src", "echo theirs > data/db.txt"} {
		unasked(beta, line)
		rows := p.Rows("changes")
		p.Run("undo", "--yes", rows[len(rows)-1].Get("call").Str)
		wantEqual(t, "after undoing "+line, fmt.Sprint(p.Read("beta/data/db.txt"), " ", len(p.Read("beta/big.bin"))), "mine 2097152")
	}
}

func TestACheckoutWaitsForTheAnswerAndAnIdleJobIsNotBlamed(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	beta := p.clientIn("beta")
	const branch = "git checkout -qb up && echo theirs > .envrc && git add .envrc && " +
		"git -c user.name=T -c user.email=t@example.com commit -qm up"
	if out, err := p.Program("sh", "-c", branch+" && git checkout -q -").CombinedOutput(); err != nil {
		t.Fatal(string(out), err)
	}
	p.approved(beta, "touch first", "project")
	id := beginLine(beta, "git merge up")
	wantIn(t, p.Pending(1)[0].Get("effects.0.diff").Str, "+theirs")
	p.Approve("once")
	wantEqual(t, "the note", shellResult(beta.Reply(id)).Get("note").Str, "")
	wantEqual(t, ".envrc", p.Read("beta/.envrc"), "theirs\n")

	unasked(beta, "sh -c 'sleep 600' &")
	// The sandbox itself may still be settling down, in which case an edit is taken back and tried again.
	attempt := 0
	rig.Eventually(t, "an edit that stays", func() bool {
		attempt++
		p.Write("beta/.mcp.json", fmt.Sprint(attempt))
		time.Sleep(2500 * time.Millisecond)
		return p.Read("beta/.mcp.json") == fmt.Sprint(attempt)
	})
}
