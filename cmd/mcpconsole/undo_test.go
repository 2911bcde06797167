//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestEveryKindOfCallCanBeUndone(t *testing.T) {
	t.Parallel()
	line := func(command string) object { return object{"command": command} }
	for _, test := range []struct {
		name, config, tool string
		arguments          object
		want               string
	}{
		{"a shell line", "", "execute_command", line("rm -r docs; chmod 755 Makefile; echo x > notes.txt; ln -s notes.txt link"),
			"modified Makefile, removed docs/guide, created link, modified notes.txt"},
		{"an unlisted program", "", "execute_command", line("make clean"), "removed docs/guide, created stamp"},
		{"a hosted tool", rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work"),
			"files__write_file", object{"path": "docs/guide", "content": "rewritten\n"}, "modified docs/guide"},
		{"a cmdlet", "[powershell.ops]\nscripts = [{ path = '@ROOT/tools.ps1', cmdlets = ['Remove-Guide'] }]\n",
			"ops__removeGuide", object{}, "removed docs/guide"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t, scripted+test.config)
			h.Write("tools.ps1", "function Remove-Guide { Remove-Item -Recurse docs }")
			h.Write("work/docs/guide", "the only copy\n")
			h.Write("work/Makefile", "clean:\n\t@rm -r docs\n\t@touch stamp\n")
			before := treeOf(h)
			h.Serve()
			c := h.Connect()
			id := c.BeginCall(test.tool, test.arguments)
			h.Approve("once")
			c.Succeeds(id, "")
			call, changes := lastChanges(h)
			wantEqual(t, "the changes", changes, test.want)
			runUndo(h, call)
			wantTree(h, "after the undo", before)
		})
	}
}

func TestWhatABackgroundJobChangesAfterItsReplyCanBeUndone(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, grantedWrites)
	before := treeOf(h)
	c := h.Connect()
	const job = "{ while [ ! -e $TMPDIR/go ]; do sleep 0.05; done; rm notes.txt; touch late; } &"
	id := shellResult(c.Call("execute_command", object{"command": job})).Get("job_id")
	wantEqual(t, "the job outlived its reply", id.Exists(), true)
	runLine(c, "touch $TMPDIR/go")
	rig.Eventually(t, "the job to end", func() bool {
		return !shellResult(c.Call("get_job_output", object{"job_id": id.Value()})).Get("running").Bool()
	})
	call, changes := lastChanges(h)
	wantEqual(t, "the changes", changes, "created late, removed notes.txt")
	wantEqual(t, "the call", call, h.Rows("audit", "while")[0].Get("id").Str)
	runUndo(h, call)
	wantTree(h, "after the undo", before)
}

func TestUndoBringsBackDiscardedWorkAndGitsState(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted)
	git := func(args ...string) string {
		cmd := h.Program(rig.Program(t, "git"), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %q: %v: %s", args, err, out)
		}
		return string(out)
	}
	git("init", "-b", "main")
	for _, version := range []string{"first", "second"} {
		h.Write("work/.gitignore", ".env\n# "+version+"\n")
		git("add", "-A")
		git("commit", "-m", version)
	}
	h.Write("work/notes.txt", "staged\n")
	git("add", "notes.txt")
	h.Write("work/.env", "PORT=80\n")
	state := func() string {
		return git("log", "--oneline") + git("status", "--short", "--ignored") + git("diff", "HEAD")
	}
	before := state()

	c := h.Connect()
	id := c.BeginCall("execute_command", object{"command": "git reset --hard HEAD~1 && git clean -fdx"})
	h.Approve("once")
	c.Succeeds(id, `"exit_code":0`)
	call, changes := lastChanges(h)
	wantEqual(t, "the changes", changes, "removed .env, modified .gitignore, modified notes.txt")
	shown := h.Run("changes")
	wantIn(t, shown, "git's state: ", "branch main", "index")
	wantEqual(t, "git's own files are listed", strings.Contains(shown, ".git/"), false)
	runUndo(h, call)
	wantEqual(t, "the repository", state(), before)
	wantEqual(t, ".env", h.Read("work/.env"), "PORT=80\n")
}

func TestALaterEditIsLeftUnlessForcedAndAnUndoCanBeUndone(t *testing.T) {
	withAndWithoutHost(t, grantedWrites, func(t *testing.T, h *rig.Home, ready func()) {
		before := treeOf(h)
		runLine(h.Connect(), "echo the agent > notes.txt; touch new")
		call, _ := lastChanges(h)
		ready()
		h.Write("work/notes.txt", "my own edit\n")
		edited := treeOf(h)

		_, stderr, ok := h.Try("undo", call, "--yes")
		wantEqual(t, "an undo that does a part succeeds", ok, true)
		wantIn(t, stderr, "remove      new\n", "leave       notes.txt  (", "--force")
		wantEqual(t, "new files", len(h.Glob("work/new")), 0)
		partial, _ := lastChanges(h)
		wantFailure(h, []string{"undo", call, "--yes"}, "nothing was changed", "--force")
		wantEqual(t, "the edited file", h.Read("work/notes.txt"), "my own edit\n")

		forced := runUndo(h, call, "--force")
		wantTree(h, "after the forced undo", before)
		wantIn(t, h.Run("undo", call, "--yes"), "nothing to undo")
		runUndo(h, forced)
		runUndo(h, partial)
		wantTree(h, "after both undos were undone", edited)
	})
}

func TestUndoTakesSomePathsOrASession(t *testing.T) {
	withAndWithoutHost(t, grantedWrites, func(t *testing.T, h *rig.Home, ready func()) {
		h.Write("work/docs/a", "a\n")
		h.Write("work/docs/b", "b\n")
		c := h.Connect()
		session := h.Rows("sessions")[0].Get("id").Str
		runLine(h.Connect(), "touch other")
		before := treeOf(h)
		runLine(c, "echo one >> notes.txt")
		afterFirst := treeOf(h)
		runLine(c, "echo two >> notes.txt; rm -r docs")
		second, _ := lastChanges(h)
		runLine(c, "mv notes.txt moved.txt")
		ready()

		wantFailure(h, []string{"undo", second, "other", "--yes"}, `the call did not change "other"`)
		runUndo(h, second, "docs/a")
		wantEqual(t, "the chosen file and its neighbour", h.Read("work/docs/a")+h.Read("work/docs/b"), "a\n")
		runUndo(h, "--session", session, second)
		wantTree(h, "after undoing the session from its second call", afterFirst)
		runUndo(h, "--session", session)
		wantTree(h, "after undoing the whole session", before)
	})
}

func TestOnlyAPersonMayUndoUnlessScriptsMayApprove(t *testing.T) {
	withAndWithoutHost(t, "[approvals]\nauto_approve = ['write']\n", func(t *testing.T, h *rig.Home, ready func()) {
		runLine(h.Connect(), "rm notes.txt")
		call, _ := lastChanges(h)
		ready()
		ask := func(args ...string) *rig.Terminal {
			return h.Terminal(h.Command(append([]string{"undo", call}, args...)...), 200, 30)
		}

		wantFailure(h, []string{"undo", call, "--yes"}, "a script may not undo", "approvals.scripted")
		wantEqual(t, "the exit code of --yes on a terminal", ask("--yes").Wait(), 1)
		piped := h.Command("undo", call)
		piped.Stdin = strings.NewReader("y\n")
		script := h.Start(piped)
		wantEqual(t, "the exit code of a piped answer", script.Wait(), 1)
		wantIn(t, script.Stderr.String(), "recreate    notes.txt", "no terminal", "--yes")
		for _, keys := range []string{"\r", "n\r", "\x03"} {
			terminal := ask()
			terminal.Shows("rm notes.txt", "recreate    notes.txt", "[y/N]")
			terminal.Type(keys)
			wantEqual(t, "the exit code of a refusal", terminal.Wait(), 1)
		}
		wantEqual(t, "the file before a person agrees", h.Read("work/notes.txt"), "")

		terminal := ask()
		terminal.Shows("[y/N]")
		terminal.Type("y\r")
		terminal.Shows("To undo this, run: mcpconsole undo ")
		wantEqual(t, "the exit code", terminal.Wait(), 0)
		wantEqual(t, "the file", h.Read("work/notes.txt"), "first note\n")
	})
}

func TestAnEditWhileUndoAsksIsNotOverwritten(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, grantedWrites)
	runLine(h.Connect(), "echo the agent > notes.txt; touch new")
	call, _ := lastChanges(h)
	terminal := h.Terminal(h.Command("undo", call), 200, 30)
	terminal.Shows("Change 2 paths?")
	h.Write("work/notes.txt", "my own edit\n")
	terminal.Type("y\r")
	terminal.Shows("no longer fits", "leave       notes.txt", "Change 1 path?")
	wantEqual(t, "new files before the second answer", len(h.Glob("work/new")), 1)
	terminal.Type("y\r")
	wantEqual(t, "the exit code", terminal.Wait(), 0)
	wantEqual(t, "the edited file", h.Read("work/notes.txt"), "my own edit\n")
}

func TestAHostedServerCannotUndo(t *testing.T) {
	t.Parallel()
	h, host := serve(t, grantedWrites)
	runLine(h.Connect(), "rm notes.txt")
	call, _ := lastChanges(h)
	host.Stop(syscall.SIGTERM)
	h.Configure(scripted + rig.Table("child", "sh", "-c", `"$0" undo "$1" --yes 2>>"$2"`, h.Binary, call, h.Path("said")))
	h.Serve()
	rig.Eventually(t, "the refusal", func() bool { return strings.Contains(h.Read("said"), "a process that the host started") })
	wantEqual(t, "the file", h.Read("work/notes.txt"), "")
}

func TestUndoNamesWhatIsWrongWithItsArguments(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	for args, want := range map[string]string{
		"undo":                        "name the call",
		"undo last":                   `"last" is not a call's id`,
		"undo 0":                      `"0" is not a call's id`,
		"undo --session s 12345 a":    "for one call only",
		"undo --yes 12345":            "12345",
		"undo --yes 12345 a":          "no changes are recorded for call 12345",
		"undo --yes --session nobody": "nobody",
	} {
		wantFailure(h, strings.Fields(args), want)
	}
}

func TestThePromptSaysWhatCanBeUndoneAndAGrantCoversOnlyThat(t *testing.T) {
	t.Parallel()
	const config = scripted + "[undo]\nmax_file_size = '1MiB'\n"
	h, _ := serve(t, config)
	for _, name := range []string{"a", "b", "c"} {
		h.Write("work/"+name, name)
	}
	h.Write("work/large.bin", strings.Repeat("x", 2<<20))
	c := h.Connect()
	ask := func(line string) (id int, sentence string) {
		id = c.BeginCall("execute_command", object{"command": line})
		return id, h.Pending(1)[0].Get("undo").String()
	}
	denied := func(line string, parts ...string) {
		t.Helper()
		id, sentence := ask(line)
		wantIn(t, sentence, parts...)
		wantEqual(t, "the prompt promises an undo of "+line, strings.Contains(sentence, "You can undo this"), false)
		h.Deny("keep it")
		c.Fails(id, "keep it")
	}

	id, sentence := ask("rm a")
	wantIn(t, sentence, "You can undo this")
	h.Approve("session")
	c.Succeeds(id, `"exit_code":0`)
	runLine(c, "rm b")
	denied("rm large.bin", "large.bin", "cannot")

	h.Configure(config + "enabled = false\n")
	h.Approve("once")
	denied("rm c", "cannot")
	for _, name := range []string{"large.bin", "c"} {
		if _, err := os.Stat(h.Path("work/" + name)); err != nil {
			t.Error(err)
		}
	}
}
