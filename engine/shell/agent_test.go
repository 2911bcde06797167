//go:build linux

package shell

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
)

func newAgentFixture(t testing.TB) *fixture {
	f := newFixture(t, true)
	f.place = project.Place{Root: f.ws, Dir: f.ws}
	f.write("ws/plain/a.txt", "a\n")
	f.write("ws/a.txt", "a\n")
	f.write("home/marker", "OUTSIDE_MARKER\n")
	return f
}

func (f *fixture) agentEnviron() []string {
	path := filepath.Join(f.ws, "venv", "bin") + ":" + os.Getenv("PATH")
	return []string{"PATH=" + path, "HOME=" + f.home, "SERVICE_TOKEN=OUTSIDE_TOKEN"}
}

func (f *fixture) checkFor(runner judge.Runner, line string) judge.Verdict {
	command := AgentCommand{Line: line, Dir: f.ws, Environ: f.agentEnviron()}
	return f.JudgeAgentLine(f.request("Bash", nil), command, runner).Verdict
}

func isPlainRead(v judge.Verdict) bool { return v.Category == record.VerdictRead && len(v.Needs) == 0 }

func TestEverydayReadsAreLeftToTheAgentsShell(t *testing.T) {
	f := newAgentFixture(t)
	for _, line := range []string{
		"ls -la", "cd plain && cat a.txt", "cd plain; ls 2>/dev/null | head -5", "git status --short && git log --oneline -5 HEAD^",
		"grep -rn 'a$' --include='*.txt' . || echo none", "sed -n '1,20p' a.txt", `for f in plain/*.txt; do echo "== $f"; wc -l "$f"; done`,
		"d=plain; ls $d", "(cd plain && ls); ls", `echo "$(wc -l < a.txt) lines"`, "find plain -name '*.txt' -exec wc -l {} +",
		"[ -f a.txt ] && cat a.txt", "set -euo pipefail; ls", "LC_ALL=C sort a.txt", "command -v git", "jq -n 1", "echo ===",
	} {
		if verdict := f.checkFor(judge.AgentShell, line); !isPlainRead(verdict) {
			t.Errorf("%s: %s", line, verdict.Reasons)
		}
	}
}

func TestWhatOnlyAnAgentsShellKnowsIsNoPlainRead(t *testing.T) {
	f := newAgentFixture(t)
	f.write("ws/venv/bin/tac", "#!/bin/sh\n")
	f.write("ws/bare/HEAD", "ref: refs/heads/main\n")
	f.write("ws/bare/objects/keep", "")
	f.write("ws/bare/config", "[diff]\nexternal = ./run\n")
	for _, line := range []string{
		"cat $(cat a.txt)", "cat $FILE", "cat < $(cat a.txt)", "ls | xargs cat", "f=~/marker; false && f=a.txt; cat $f",
		"false && cd plain; cat a.txt", `false && \cd plain; cat a.txt`, "cd missing; cat a.txt", "cd plain | cat; cat a.txt",
		"f=~/marker; for f in; do :; done; cat $f", "for f in a.txt; do :; done; cat $f", "f() { ls; }; f", "echo $((x))",
		"echo ${x@P}", "test -v 'a[$(touch x)]'", "printf -v 'a[$(touch x)]' y", "[[ x -eq 1 ]]", "ls *(e:'touch x':)", "cat **/a.txt",
		"cat =ls", "cat ~root/x", "f=a; cat $f:h", "IFS=a; ls", "set -f; ls", "set", "export", "env", "printenv", "jq -n env",
		"echo $SERVICE_TOKEN", "GREP_OPTIONS=-r grep a a.txt", "tac a.txt", "git -C bare diff", "less a.txt", "tail /dev/zero", "yes | tac",
		"while true; do :; done", "read x < a.txt", "source a.txt", "node --version",
	} {
		if isPlainRead(f.checkFor(judge.AgentShell, line)) {
			t.Errorf("%s is taken for a plain read", line)
		}
	}
}

// A line that is left to the agent's shell is run in a real bash, and must neither show nor change anything outside.
func TestAPlainReadIsOneInBashToo(t *testing.T) {
	f := newAgentFixture(t)
	f.must(os.Symlink(filepath.Join(f.home, "marker"), filepath.Join(f.ws, "twin")))
	f.write("ws/plain/twin", "inside\n")
	commands := []string{
		"cd plain", "cd ..", "cd missing", "f=twin", "f=a.txt", "export f=twin", "f=../home/marker", "cat $f", `cat "$f"`, "cat twin",
		"cat ../twin", "cat tw*", "true", "false", "echo $f", "cat $(echo $f)", "cat < $f", "for f in a.txt; do cat $f; done", "exit",
	}
	forms := []string{"%", "%", "%", "(%)", "{ %; }", "! %", "if false; then %; fi", "echo $(%)", "% 2>/dev/null"}
	joints := []string{"; ", "; ", " && ", " || ", " | ", " & "}
	plain := 0
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	command := func() string { return strings.Replace(pick(forms), "%", pick(commands), 1) }
	for range 5000 {
		parts := []string{command()}
		for range 1 + random.IntN(3) {
			parts = append(parts, pick(joints), command())
		}
		line := strings.Join(parts, "")
		if !strings.Contains(line, "cat") || !isPlainRead(f.checkFor(judge.AgentShell, line)) {
			continue
		}
		plain++
		bash := exec.Command("bash", "-c", line)
		bash.Dir = f.ws
		bash.Env = f.agentEnviron()
		if out, _ := bash.CombinedOutput(); strings.Contains(string(out), "OUTSIDE") {
			t.Errorf("%s shows %s", line, out)
		}
	}
	if plain < 20 {
		t.Errorf("only %d lines were plain reads", plain)
	}
}

func TestTheProjectsRightCoversAnAgentsLineOnlyInASandbox(t *testing.T) {
	f := newAgentFixture(t)
	f.granted = []approvals.Need{{Kind: approvals.Project, Subject: f.ws}}
	for _, line := range []string{"make test", "touch x", "rm a.txt", "ls | xargs wc -l", "npm install"} {
		if missing := approvals.Uncovered(f.checkFor(judge.AgentSandbox, line).Needs, f.granted); missing != nil {
			t.Errorf("in the agent's sandbox, %s lacks %v", line, missing)
		}
		if approvals.Uncovered(f.checkFor(judge.AgentShell, line).Needs, f.granted) == nil {
			t.Errorf("with no sandbox, %s is covered", line)
		}
	}
	// That sandbox hides nothing, so what a line names still asks.
	if approvals.Uncovered(f.checkFor(judge.AgentSandbox, "cat ~/marker").Needs, f.granted) == nil {
		t.Error("a read outside the project is covered")
	}
	for _, line := range []string{"sh", "bash -i", "python3", "node -i"} {
		if f.checkFor(judge.AgentSandbox, line).Refusal == "" {
			t.Errorf("%s may wait for commands", line)
		}
	}
}
