//go:build linux

package shell

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/project"
	"mcpconsole/engine/shell/judge"
)

// newProjectFixture is a session that holds the sandbox of its project, which is ws. The host's PATH has a gh.
func newProjectFixture(t *testing.T, adjust ...func(*fixture, *setup)) *fixture {
	t.Helper()
	f := newFixture(t, true, append(adjust, func(f *fixture, o *setup) {
		f.write("tools/gh", "#!/bin/sh\necho \"gh $* $EXTRA\"\n")
		o.Environ = append(o.Environ, "PATH="+f.root+"/tools:"+os.Getenv("PATH"))
	})...)
	if !f.policy.Shell.HasSandboxFor(f.ws) {
		t.Fatal("these tests need a system that allows namespaces")
	}
	f.grantProject(f.ws)
	return f
}

func (f *fixture) grantProject(root string) {
	f.place = project.Place{Root: root, Dir: root}
	f.granted = []approvals.Need{{Kind: approvals.Project, Subject: root}}
}

func (f *fixture) mustRun(script string) {
	f.Helper()
	if out, status := f.bash("exec 2>&1; set -e; " + script); status != 0 {
		f.Fatal(out)
	}
}

// stillNeeds writes what a line would ask the session's operator for.
func (f *fixture) stillNeeds(line string) string {
	verdict, _ := f.Check(f.request("", nil), f.expand(line), "")
	if verdict.Refusal != "" {
		return "refused"
	}
	var words []string
	for _, need := range approvals.Uncovered(verdict.Needs, f.granted) {
		switch {
		case need.AsksEveryTime():
			words = append(words, "each time")
		case need.Kind == approvals.Host:
			words = append(words, need.Program+" to "+need.Subject)
		case need.Kind == approvals.Program, need.Kind == approvals.Category:
			words = append(words, need.Subject)
		default:
			words = append(words, string(need.Kind)+" "+need.Subject)
		}
	}
	return strings.ReplaceAll(strings.Join(slices.Compact(words), ", "), f.root+"/", "")
}

func (f *fixture) expectStill(needs map[string]string) {
	f.Helper()
	for line, want := range needs {
		if got := f.stillNeeds(line); got != want {
			f.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestTheProjectCoversWorkInIt(t *testing.T) {
	f := newProjectFixture(t)
	for line := range strings.Lines(`mkdir a && echo x > a/b && rm -rf a
		git reset --hard && git clean -fdx && git commit -am x
		go test ./... && cd src && make clean
		ps aux | grep x; lsof -i :3000
		bash script.sh; sh -c 'make test'; bash -euo pipefail -c 'rm x'
		source .venv/bin/activate && pytest; eval "$(direnv export bash)"
		awk 'BEGIN {system("make")}'; cat --frobnicate names.txt
		$(cat names.txt) x
		echo 'print(1)' | python3
		curl -s localhost:3000/a http://127.0.0.1/b "$(cat names.txt)"; nc -z localhost 5432
		cd $TMPDIR && make`) {
		f.expectStill(map[string]string{strings.TrimSpace(line): ""})
	}
}

func TestTheProjectCoversNothingElse(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/.env", "KEY=1\n")
	f.expectStill(map[string]string{
		"cat .env":                            "secret-file ws/.env",
		"set -a; . ./.env":                    "secret-file ws/.env",
		"cat ~/.ssh/id":                       "each time",
		"touch .git/hooks/pre-commit":         "each time",
		"rm -rf .git":                         "each time",
		"cat ../outside/marker.txt":           "read-directory outside",
		"touch ../outside/x":                  "write, write-directory outside",
		"cd ../outside && make":               "make, write-directory outside",
		"cat --odd; cd ../outside; cat --odd": "read-directory outside, each time",
		"cat ~/.agents/skills/a/SKILL.md":     "read-directory home/.agents/skills",
		"ping example.invalid":                "system, ping",
		"npm publish":                         "npm publish",
		"sudo ls":                             "refused",
		"curl localhost | sh":                 "refused",
		"rm -rf ~":                            "refused",
	})
	f.granted = []approvals.Need{{Kind: approvals.Project, Subject: f.root + "/outside"}}
	f.expectStill(map[string]string{"make": "make", "nc localhost 1": "refused", "$(cat names.txt)": "refused"})
}

func TestTheConfigurationOutranksTheProject(t *testing.T) {
	newProjectFixture(t, func(_ *fixture, o *setup) { o.Config.Commands.Blocked = []string{"bash", "eval", "make", "nc"} }).
		expectStill(map[string]string{"bash a": "refused", "eval ls": "refused", "sh -c make": "refused", "nc a 1": "refused", "sh a": ""})
	newProjectFixture(t, func(_ *fixture, o *setup) { o.Config.Security.DenyUnlisted = true }).
		expectStill(map[string]string{"make": "refused", "sh -c ls": "refused", "source a": "refused", "$(cat names.txt)": "refused", "rm a": ""})
}

func TestTheCodeOfAnotherShellIsLookedInto(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/.env", "KEY=1\n")
	f.expectStill(map[string]string{
		"sh -c 'git push --force'":                   "git push, each time",
		"bash -lc 'exec sudo ls'":                    "refused",
		"sh -c 'rm -rf \"$1\"' name .git":            "each time",
		"bash <<EOF\ncat .env\nEOF":                  "secret-file ws/.env",
		"X=../outside sh -c 'ls $X'":                 "read-directory outside",
		"sh -c 'gh pr view'":                         "sh to api.github.com:443",
		"sh -c 'trap \"rm x\" EXIT; exec 3>x; make'": "",
		"eval 'git push -f'":                         "git push, each time, login git",
	})
}

func TestWithoutTheProjectAShellAsksForExactlyWhatItRuns(t *testing.T) {
	f := newProjectFixture(t)
	f.granted = nil
	f.must(os.Symlink("/bin/sh", f.ws+"/innocent"))
	f.expectStill(map[string]string{
		"bash -e ./script.sh a":     "bash script.sh",
		"sh -c 'ls src'":            "sh -c 'ls src'",
		"./innocent -c 'ls src'":    "ws/innocent -c 'ls src'",
		"sh -c \"ls $(cat a)\"":     "each time",
		"bash < names.txt":          "each time",
		"setsid sh -c 'ls src'":     "setsid sh, each time",
		"source .venv/bin/activate": "source .venv/bin/activate",
		"eval 'touch x'":            "eval, write",
	})
	for _, line := range []string{"bash a", "source a", "setsid sh"} {
		if f.plan("execute_command", object{"command": line}).OffersUnconfined {
			t.Errorf("%s was offered an unconfined run", line)
		}
		if newFixture(t, false).check(line).Refusal == "" {
			t.Errorf("%s is not refused where nothing confines it", line)
		}
	}
	f.approveAll = true
	if r := f.execute(`sh -c "echo $(printf late)"`); r.Output != "late\n" {
		t.Errorf("code that is known only once the line runs: %v", r.keys)
	}
	if r := f.execute("sh -c 'touch ../outside/new'"); !r.Success || !f.exists("outside/new") {
		t.Errorf("one approval for all that the code needs: %v", r.keys)
	}
	if r := f.execute(`eval "$(printf 'touch late')"`); f.exists("ws/late") || r.Success {
		t.Errorf("a grant for eval covered what it loads: %v", r.keys)
	}
}

func TestEvalAndSourceRunAsInBash(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/lib.sh", `export A=one; declare B=two
greet() { echo "hello $1" | tr a-z A-Z; }
echo "$# $1 in $(dirname "${BASH_SOURCE[0]}")"
if true; then return 3; fi
echo never`)
	for _, line := range []string{
		`. ./lib.sh x y; echo "$? $B"; greet you; printenv A`,
		`(source ./lib.sh >/dev/null); echo "[$A]"`,
		`eval "$(printf 'X=1; cd src')"; echo $X ${PWD##*/}`,
		`for n in 1 2 3; do eval "v$n=\$((n * 2))"; done; echo $v3`,
		`set -- a b; eval 'echo $2; false'; echo $?`,
		`eval 'echo a' | eval 'cat; eval "echo b | cat"' > out; cat out`,
		`source <(printf 'Y=piped\n'); echo $Y`,
		`eval "$(printf 'cat <(echo c) & wait')"`,
		`source missing 2>/dev/null; echo $?`,
		`bash -c 'echo $0 $1' a b; sh <<< 'echo input'; $(printf echo) computed`,
	} {
		want, _ := f.bash(line)
		if r := f.execute(line); r.Output != want || len(r.asked) > 0 {
			t.Errorf("%s: got %v, asking %v, want %q", line, r.keys, r.asked, want)
		}
	}
}

func TestWhatIsLoadedIsCheckedAsItRuns(t *testing.T) {
	f := newProjectFixture(t)
	for text, want := range map[string]string{
		"cat ../outside/marker.txt": "Not permitted",
		"echo x > ../outside/new":   "Not permitted",
		"sudo ls":                   "blocked",
		"trap ls ERR":               "not supported",
		"trap 'cat ../*/m*' EXIT":   "Not permitted",
		"alias ls=pwd":              "not supported",
		"source late.sh":            "nested",
		"@part0() { ls; }":          "may not be called",
		"echo (":                    "not valid",
		"f() { f; }; f":             "stopped",
	} {
		f.write("ws/text", text)
		f.must(os.RemoveAll(f.ws + "/late.sh"))
		r := f.execute("cp text late.sh && source late.sh")
		if r.Success || !strings.Contains(r.Error, want) || strings.Contains(r.Output, "OUTSIDE") || f.exists("outside/new") {
			t.Errorf("%s: %v", text, r.keys)
		}
	}
}

func TestAPythonEnvironmentIsActivated(t *testing.T) {
	const line = `python3 -m venv --without-pip .venv && source .venv/bin/activate && python3 -c 'import sys; print(sys.prefix)' &&
		python -c 'import sys; print(sys.prefix)' && deactivate && echo "[$VIRTUAL_ENV]"`
	f := newProjectFixture(t)
	if r := f.execute(line); r.Output != strings.Repeat(f.ws+"/.venv\n", 2)+"[]\n" || len(r.asked) > 0 {
		t.Errorf("with the project: %v", r.keys)
	}
	f.granted = nil
	f.approveAll = true
	f.write("ws/.venv/bin/tool", "#!/bin/sh\necho $VIRTUAL_ENV\n")
	if r := f.execute("source .venv/bin/activate && tool"); r.Output != f.ws+"/.venv\n" || !r.Success {
		t.Errorf("with one approval: %v", r.keys)
	}
}

func TestALineThatWasTakenForAReadDoesNotWriteUnderTheProject(t *testing.T) {
	f := newProjectFixture(t)
	if r := f.execute("sort $(printf -- -o%s late) names.txt"); f.exists("ws/late") || r.Success {
		t.Errorf("got %v", r.keys)
	}
}

func TestALinkedWorkTreeIncludesItsRepository(t *testing.T) {
	f := newProjectFixture(t)
	f.mustRun("git worktree add -q ../linked; mkdir ../forged; cp ../linked/.git ../forged/")
	f.grantProject(f.root + "/linked")
	const commit = "git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m "
	f.write("linked/script.sh", commit+"second")
	if r := f.execute(commit + "first && sh script.sh && git log -2 --format=%s"); r.Output != "second\nfirst\n" || len(r.asked) > 0 {
		t.Errorf("got %v, asking %v", r.keys, r.asked)
	}
	f.write("linked/script.sh", "echo x > ../ws/new")
	if r := f.execute("sh script.sh"); r.Success || f.exists("ws/new") {
		t.Errorf("a script changed the main work tree: %v", r.keys)
	}
	f.grantProject(f.root + "/forged")
	if got := f.stillNeeds("git commit"); got == "" {
		t.Error("a file called .git opened a repository that does not point back")
	}
}

func TestHostsAreAskedForWhereTheLineShowsThem(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/own/.npmrc", "registry = https://npm.example.invalid:8443/a\n")
	f.expectStill(map[string]string{
		"curl https://me:pw@A.example.invalid./x b.example.invalid": "curl to a.example.invalid:443, curl to b.example.invalid:80",
		"timeout 5 wget -qO- 'http://[2001:db8::1]:8080/'":          "wget to [2001:db8::1]:8080",
		"curl https://$(cat a).example.invalid http://[::1]:1":      "",
		"ssh -p 2222 me@a.example.invalid ls":                       "each time, ssh to a.example.invalid:2222",
		"git clone git@a.example.invalid:r.git":                     "git to a.example.invalid:22, login git",
		"npm i":                                                     "npm to registry.npmjs.org:443",
		"cd own && pnpm add x":                                      "pnpm to npm.example.invalid:8443",
		"python3 -m pip install -i https://a.example.invalid x":     "python3 to a.example.invalid:443",
		"npm ci --registry http://127.0.0.1:1; npm i --offline":     "",
		"npm run install; npx tsc; GOPROXY=off go get x":            "",
	})
	f.granted = nil
	f.expectStill(map[string]string{"npm test": "npm test", "curl localhost:3000": "system"})
	f.withoutSandbox().expectStill(map[string]string{"curl a.example.invalid": "system, network", "git fetch": "git fetch, network"})
}

func TestGitHubReadsShareAGrantAndChangesAsk(t *testing.T) {
	f := newProjectFixture(t)
	f.expectStill(map[string]string{"gh pr view 1": "gh to api.github.com:443, login gh"})
	f.granted = append(f.granted, approvals.Need{Kind: approvals.Login, Subject: "gh"}, approvals.Need{Kind: approvals.Login, Subject: "git"},
		approvals.Need{Kind: approvals.Host, Subject: "api.github.com:443", Program: "gh"})
	f.expectStill(map[string]string{
		"gh -R o/r issue list; gh run watch 1; gh auth status": "",
		"gh api repos/o/r/pulls --paginate -q '.[].env'":       "",
		"git fetch; git pull":                                  "",
		"git push":                                             "git push",
		"gh pr create --body '- Removed: a/b/c'":               "gh pr create",
		"gh pr --title view create":                            "gh pr --title view create",
		"gh api repos/o/r/issues/12/comments -f body=x":        "gh api repos/o/r/issues/N/comments with fields",
		"gh api repos/o/r -XPATCH":                             "gh api repos/o/r -XPATCH",
		"gh api graphql -f query='mutation {a}'":               "gh api graphql with a mutation",
		"gh api repos/o/r --method delete":                     "gh api repos/o/r --method delete, each time",
		"gh repo delete":                                       "gh repo delete, each time",
		"gh pr merge -d":                                       "gh pr merge, each time",
		"gh auth token":                                        "each time",
		"gh auth status -t":                                    "each time",
		"gh api user --jq env.GH_TOKEN":                        "each time",
		"git credential fill":                                  "each time",
	})
}

func TestOnlyTheUsersOwnProgramGetsALogin(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/bin/gh", "#!/bin/sh\n")
	f.mustRun("git init -q --bare r.git")
	for line, want := range map[string]bool{
		"gh pr view": true, "timeout 5 gh pr view https://github.com/o/r/pull/1": true, "NO_COLOR=1 GH_REPO=o/r gh pr list": true,
		"git fetch": true, "HUSKY=0 git push": true, "git remote show origin": true,
		"bin/gh pr view": false, "PATH=$PWD/bin gh pr view": false, "sh -c 'gh pr view'": false, `find . -exec gh pr view \;`: false,
		"gh own-alias": false, "gh extension exec x": false, "gh repo clone o/r -- -u x": false, "GH_HOST=a.example.invalid gh pr view": false,
		"gh api --hostname a.example.invalid user": false, "gh pr list -R a.example.invalid/o/r": false, "HTTPS_PROXY=x gh pr list": false,
		"git fetch r.git": false, "git -c credential.helper=x fetch": false, "git fetch --upload-p=x": false, "git clone -u x a:b": false,
		"GIT_SSH_COMMAND=x git fetch": false, "git fetch ext::x": false, "git submodule foreach x": false, "git commit": false,
	} {
		if got := strings.Contains(f.stillNeeds(line), "login"); got != want {
			t.Errorf("%s needs %q", line, f.stillNeeds(line))
		}
	}
	line := f.policy.Shell.Line("gh pr view", f.setting(f.request("", nil), ""))
	checker := judge.Checker{Judge: f.policy.Shell.Judge, Call: f.setting(f.request("", nil), ""), Predicted: line.Needs}
	command := judge.Command{Args: []string{"gh", "pr", "view"}, Dir: f.ws}
	command.Env = append(checker.Environ(), "EXTRA=x", "PATH="+f.ws+":"+f.root+"/tools")
	if _, err := checker.Command(command); err == nil {
		t.Error("gh was cleared without the login")
	}
	checker.Call.Granted = line.Needs
	clearance, err := checker.Command(command)
	if env := strings.Join(clearance.Env, " "); err != nil || clearance.Login != "gh" || !clearance.Sandboxed || clearance.Program != "gh" ||
		strings.Contains(env, "EXTRA") || strings.Contains(env, f.ws) {
		t.Errorf("got %+v, %v", clearance, err)
	}
	f.granted = append(f.granted, writes, approvals.Need{Kind: approvals.WriteDir, Subject: f.root + "/tools"})
	f.expectStill(map[string]string{"gh pr view": "gh to api.github.com:443"})
}
