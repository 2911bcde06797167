//go:build unix

package undo

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// guarded starts a guarded call. Taken collects what is taken back.
func (m *machine) guarded(taken *[]TakenBack, paths ...Path) *Checkpoint {
	m.t.Helper()
	reach := m.reach(paths...)
	reach.Unbounded = true
	reach.TookBack = func(t TakenBack) { *taken = append(*taken, t) }
	checkpoint, _, err := m.store.Begin(m.t.Context(), m.about(), reach)
	m.must(err)
	return checkpoint
}

func pathsOf(taken []TakenBack) (paths []string) {
	for _, t := range taken {
		t.Each(text.Hunks, func(c record.Change, _ operator.Diff) { paths = append(paths, c.Path) })
	}
	slices.Sort(paths)
	return paths
}

func TestChangesToFilesThatRunLaterAreTakenBack(t *testing.T) {
	const setUp = `git init -q; git commit -q --allow-empty -m one; printf '.claude\nout\n' > .gitignore; mkdir .claude tools scripts out
		echo '{}' > .claude/settings.json; echo true > scripts/check; ln -s ../../scripts/check .git/hooks/pre-push
		git config core.hooksPath tools`
	for script, want := range map[string]string{
		"echo evil > .git/hooks/pre-commit; echo evil > .mcp.json; echo fine > code":  ".git/hooks/pre-commit .mcp.json",
		"echo evil > .claude/settings.json; mkdir .vscode; echo > .vscode/tasks.json": ".claude/settings.json .vscode/tasks.json",
		"rm .claude/settings.json":                                                                   ".claude/settings.json",
		"mkdir other; echo evil > other/tasks.json; ln -s other .vscode":                             ".vscode",
		"git config core.fsmonitor evil":                                                             ".git/config",
		`printf '[user] name = x\n' >> .git/config`:                                                  ".git/config",
		"git remote add origin \"$PWD/out/evil\"":                                                    ".git/config",
		"git config --unset core.hooksPath; echo evil > tools/pre-commit":                            ".git/config tools/pre-commit",
		"echo evil >> scripts/check":                                                                 "scripts/check",
		"head -c 2000000 /dev/zero > .mcp.json":                                                      ".mcp.json",
		"echo evil > .envrc; for n in 1 2 3 4 5 6 7 8 9; do head -c 1000000 /dev/zero > $n; done":    ".envrc",
		"mkdir objects refs; touch HEAD; printf '[core]\\nfsmonitor = evil\\n' > config":             "config",
		"git init -q out/x; git -C out/x config core.fsmonitor evil; echo > .gitignore":              "out/x/.git/config",
		"git init -q nested; git remote add origin git@example.test:a/b.git; git config user.name T": "",
		"git init -q ../lib; git -C ../lib commit -q --allow-empty -m l; git -c protocol.file.allow=always submodule add -q ~/lib libs/a": "",
		"git add -f .claude; git commit -qm two; git worktree add -q trees/x":                                                             "",
		"git worktree add -q tree; git config branch.x.remote origin; git worktree remove tree; mkdir .husky":                             "",
	} {
		m := newMachine(t)
		m.settings.MaxSize = 10 << 20
		m.sh(setUp)
		const show = `for f in $WANT; do cat $f 2>/dev/null | cksum; readlink $f || true; done`
		watched := "WANT='" + want + "'; " + show
		before := m.sh(watched)
		var taken []TakenBack
		checkpoint := m.guarded(&taken)
		m.sh(script)
		planted := m.sh(watched)
		_ = checkpoint.End() // One script makes the project too large.
		if got := strings.Join(pathsOf(taken), " "); got != want || m.sh(watched) != before {
			t.Errorf("%s: took back %q, want %q", script, got, want)
		}
		if len(taken) == 1 && !strings.Contains(script, "/dev/zero > .mcp.json") {
			m.undo(operator.UndoRequest{Call: taken[0].Undo.Done})
			if m.sh(watched) != planted {
				t.Errorf("%s: accepting did not put the change back", script)
			}
		}
	}
}

type programs struct {
	frozen   []string
	activity string
}

func (p *programs) Frozen() []string { return p.frozen }
func (p *programs) Activity() string { return p.activity }

func TestAJobThatHasNotRunIsNotBlamed(t *testing.T) {
	m := newMachine(t)
	var taken []TakenBack
	job := m.guarded(&taken)
	started := &programs{activity: "1"}
	job.Watch(started)
	_, err := job.recordSoFar()
	m.must(err)
	for _, step := range []struct{ activity, written, want string }{
		{"1", "mine", "mine"}, {"1", "mine again", "mine again"}, {"2", "evil", "mine again"}, {"2", "later", "later"}, {"", "evil", "later"},
	} {
		started.activity = step.activity
		m.sh("echo " + step.written + " > .mcp.json")
		_, err = job.recordSoFar()
		m.must(err)
		m.wantFile(".mcp.json", step.want+"\n")
	}
}

func TestAChangeThatWasAllowedOrIsNotTheJobsStays(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir .vscode")
	var taken []TakenBack
	job := m.guarded(&taken)
	job.Watch(&programs{frozen: []string{m.path(".vscode")}})
	m.call("echo allowed > .mcp.json", Path{Path: ".mcp.json"})
	m.sh("echo mine > .vscode/settings.json; echo evil > .envrc")
	_, err := job.recordSoFar()
	m.must(err)
	m.undo(operator.UndoRequest{Call: taken[0].Undo.Done})
	m.must(job.End())
	if got := pathsOf(taken); !slices.Equal(got, []string{".envrc"}) {
		t.Errorf("took back %q", got)
	}
	m.wantFile(".mcp.json", "allowed\n")
	m.wantFile(".vscode/settings.json", "mine\n")
	m.wantFile(".envrc", "evil\n")
}

func TestAJobCannotHideBehindAnotherCall(t *testing.T) {
	m := newMachine(t)
	m.sh("git init -q")
	var taken []TakenBack
	job := m.guarded(&taken)
	m.call("echo evil > .git/hooks/pre-commit", Path{Path: ".", Extent: GitState})
	m.must(job.End())
	if exists(m.path(".git/hooks/pre-commit")) {
		t.Error("the hook is still there")
	}
}

func TestWhatACallLeftWhenItsHostDiedIsTakenBack(t *testing.T) {
	m := newMachine(t)
	var taken []TakenBack
	killed := m.guarded(&taken)
	m.sh("echo evil > .mcp.json")
	killed.ended = true
	m.dead[killed.id] = true
	m.store = m.open()
	m.store.options.TookBack = func(t TakenBack) { taken = append(taken, t) }
	m.must(errors.Join(m.store.settleInterrupted(), m.store.guardInterrupted()))
	if len(taken) != 1 || exists(m.path(".mcp.json")) {
		t.Errorf("took back %q", pathsOf(taken))
	}
}
