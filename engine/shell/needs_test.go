//go:build linux

package shell

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/judge"
)

func twoWhitelisted(f *fixture, o *setup) {
	o.Config.Security.WhitelistedDirectories = []string{f.ws, f.root + "/outside"}
}

// grant keeps what a line needs, as an answer with this scope would.
func (f *fixture) grant(line string, scope approvals.Scope) {
	forSession, rules := approvals.Request{Needs: f.check(f.expand(line)).Needs}.Grants(scope)
	f.granted = slices.Concat(f.granted, forSession, rules)
}

func TestNeedsNameTheirProgramAndDirectory(t *testing.T) {
	f := newFixture(t, false, twoWhitelisted)
	for line, want := range map[string]string{
		"git -C . --no-pager commit -m x": "create and change files in ws with `git commit`",
		"echo x > src/a":                  "create and change files in ws with > and >>",
		"rm src/a linkdir/b":              "delete files and discard work in ws with `rm`; delete files and discard work in outside with `rm`",
		"find ../outside -name x -delete": "delete files and discard work in outside with `find`",
		"cd ../outside && make":           "run `make` in outside",
		"git -C ../outside fetch":         "run `git fetch` in outside; use the network in outside with `git fetch`",
		"touch $TMPDIR/a; rm $TMPDIR/a":   "",
	} {
		if got := strings.ReplaceAll(approvals.Describe(f.check(line).Needs), f.root+"/", ""); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	for line, want := range map[string]bool{"cat ~/.ssh/id": true, "touch .git/hooks/x": true, "cat --frobnicate": false} {
		if got := slices.ContainsFunc(f.check(line).Needs, func(n approvals.Need) bool { return n.Protected }); got != want {
			t.Errorf("%s: Protected is %v", line, got)
		}
	}
	for line, want := range map[string]string{
		"go vet": "go vet has not been allowed yet", "git commit": "git commit makes a commit",
		"curl -s http://me:pw@127.0.0.1:8080/a": "curl connects to 127.0.0.1:8080",
		"git checkout .":                        "git checkout discards your uncommitted edits",
	} {
		if got := f.check(line).Reasons; !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestAPermittedProjectCountsAsWhitelisted(t *testing.T) {
	f := newFixture(t, true)
	f.write("home/.ssh/id", "x")
	verdict := func(line, project string, permitted bool) judge.Verdict {
		call := judge.Call{Dir: f.ws, Project: f.root + project, ProjectPermitted: permitted, Scratch: []string{f.root + "/tmp"}}
		return f.policy.Shell.Line(line, call).Verdict
	}
	if verdict("ls ../outside", "/outside", true).Needs != nil || verdict("ls ../outside", "/outside", false).Needs == nil {
		t.Error("only a permitted project is read unasked")
	}
	if verdict("rm -r ../outside", "/outside", true).Refusal == "" {
		t.Error("the project could be removed")
	}
	if needs := verdict("touch src/a", "/ws/src", true).Needs; len(needs) != 1 || needs[0].Dir != f.ws+"/src" {
		t.Errorf("got %v", needs)
	}
	if verdict("cat ~/.ssh/id", "/home/.ssh", true).Needs == nil {
		t.Error("a project opened a credential store")
	}
}

func TestAGrantHoldsOnlyWhereItWasGiven(t *testing.T) {
	f := newFixture(t, true, twoWhitelisted)
	f.write("ws/try", "#!/bin/sh\necho x > made; echo x > ../outside/new; rm ../outside/marker.txt")
	f.grant("./try", approvals.Session)
	f.grant("touch ../outside/x", approvals.Session)
	r := f.execute("./try")
	if !f.exists("ws/made") || f.exists("outside/new") || !f.exists("outside/marker.txt") {
		t.Errorf("a program granted in one directory: %v", r.keys)
	}
	f.approveAll = true
	approved := f.call("approve_directory", object{"directory": "../outside", "write": true, "program": f.ws + "/try"})
	f.granted = append(f.granted, approved.asked...)
	if r := f.execute("./try"); !f.exists("outside/new") || len(r.asked) > 0 {
		t.Errorf("granted in both: %v, asking %v", r.keys, r.asked)
	}
	f.approveAll = false
	f.granted = nil
	f.grant("touch x", approvals.Session)
	if r := f.execute("touch $(printf ../outside/%s late)"); f.exists("outside/late") || r.keys["command_type"] != "write" {
		t.Errorf("the second check: %v", r.keys)
	}
	if r := f.execute("rm names.txt"); !f.exists("ws/names.txt") || r.keys["command_type"] != "write" {
		t.Errorf("a grant to write covered deleting: %v", r.keys)
	}
}

func TestTheNetworkReachesOnlyWhatItWasGrantedFor(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("online\n")) }))
	defer server.Close()
	f := newFixture(t, true, twoWhitelisted).withoutSandbox()
	f.approveAll = true
	f.write("ws/try", "#!/bin/sh\ncurl -s "+server.URL)
	f.grant("curl "+server.URL, approvals.Always)
	if r := f.execute("./try; curl -s " + server.URL); r.Output != "online\n" {
		t.Errorf("granted for another program: %v", r.keys)
	}
	f.granted = nil
	f.grant("curl "+server.URL, approvals.Session)
	needs := f.plan("execute_command", object{"command": "./try"}).Needs
	saysSo := slices.ContainsFunc(needs, func(n approvals.Need) bool { return n.Subject == approvals.Network })
	if r := f.execute("./try"); r.Output != "online\n" || !saysSo {
		t.Errorf("granted for the directory: %v, needing %v", r.keys, needs)
	}
	if r := f.execute("cd ../outside && ../ws/try"); r.Output != "" {
		t.Errorf("granted for another directory: %v", r.keys)
	}
}

func TestDeletingIsANeedOfItsOwn(t *testing.T) {
	f := newFixture(t, false)
	f.write("ws/vendor/lib/.git/HEAD", "")
	for want, lines := range map[string]string{
		"write": `mv names.txt names2.txt; cp names.txt names2.txt; gzip app.log; truncate -s 1G big; git checkout main; git checkout -b src
			git restore --staged .; git rm --cached README.md; git reset HEAD~; git stash pop; git branch -m a b; git mv README.md a
			echo a >> .git/info/exclude; git switch -c a; git branch -c a b; git tag -a -mfix v1; git symbolic-ref HEAD refs/heads/a`,
		"delete": `rm -rf build; rmdir build; unlink a; find . -name '*.tmp' -delete; truncate -s 0 app.log; mv src $TMPDIR; ls | xargs rm
			rm .git/index.lock; git reset --hard; git clean -fdx; git checkout -- a; git checkout .; git checkout -f; git checkout README.md
			git checkout main a; git restore a; git restore -SW a; git stash drop; git stash clear; git branch -D a; git tag -d a; git rm a
			git switch --discard-changes a; git worktree remove a; git rebase --abort; rsync -a --delete a/ b; git -C src checkout io.c
			git checkout -B main HEAD~2; git checkout -qBa; git switch -C a; git switch --force-create=a; git branch -f a HEAD~2; git branch -M a b
			git branch -C a b; git branch --move --force a b; git tag -f a; git tag -m -- -f a; git worktree add -B a b; git update-ref a b
			git worktree remove --force a; git reset --keep HEAD~2; git fetch . +a:b; git fetch -f origin a:b; git symbolic-ref refs/heads/a b`,
		"delete write": "tar cf a.tar --remove-files src",
		"irreversible": `rm -rf .git; rm -r vendor; rm -r .git/objects; git push -f; git push -uf origin a; git push --force-with-lease=a
			git push origin +a; git push origin :a; git push --del origin a; git reflog expire; git gc --prune=now; git clean -ffd
			echo x > .git/HEAD; cp /dev/null .git/index; rm .git/index; touch .git/index.lock; sed -i s/a/b/ vendor/lib/.git/HEAD
			git log --output=.git/HEAD; other vendor/lib/.git/HEAD`,
		"irreversible write": "mv .git/objects junk; mv names.txt .git/HEAD; git add . > .git/HEAD",
		"": `git clean -n; git push -u origin a:b; git push --follow-tags; git gc; git stash list; git worktree add a
			git fetch . a:b`,
	} {
		for line := range strings.FieldsFuncSeq(lines, func(r rune) bool { return r == ';' || r == '\n' }) {
			var got []string
			verdict := f.check(line)
			for _, need := range verdict.Needs {
				if need.Irreversible {
					got = append(got, "irreversible")
				} else if need.Subject == approvals.Write || need.Subject == approvals.Delete {
					got = append(got, need.Subject)
				}
			}
			slices.Sort(got)
			if strings.Join(got, " ") != want || verdict.Refusal != "" {
				t.Errorf("%s: got %v, want %q (%v)", line, got, want, verdict.Reasons)
			}
		}
	}
	if asked := f.call("approve_command_type", object{"command_type": "write"}).asked; len(asked) != 2 || !asked[1].Covers(deletes) {
		t.Errorf("approve_command_type asked for %v", asked)
	}
}

func TestAGrantIsKeyedOnMeaning(t *testing.T) {
	f := newFixture(t, false)
	for want, lines := range map[string][]string{
		"npm install":               {"npm i", "npm install x", "npm --loglevel error i"},
		"npm run build":             {"npm --silent run build", "npm run -s build -- --prefix x", "npm run-script build"},
		"npm test":                  {"npm t", "npm run test"},
		"npm run Lint.all":          {"npm run Lint.all"},
		"npm --odd publish":         {"npm --odd publish"},
		"npm test --prefix a":       {"npm --prefix a test", "npm test --prefix a"},
		"npx @scope/a":              {"npx -y @scope/a b"},
		"go test":                   {"go test -v ./...", "go test -run X"},
		"go test -exec x":           {"go test -exec x ./..."},
		"go run":                    {"go run .", "go run -race ./cmd/a b"},
		"go run a.example/b@v1":     {"go run a.example/b@v1"},
		"go mod tidy":               {"go mod tidy -v"},
		"python3 -m pytest":         {"python3 -u -m pytest", "python3 -W ignore -m pytest -q tests"},
		"python3 a.py":              {"python3 -u a.py b", "python3 ./a.py"},
		"python3 'a b.py'":          {"python3 'a b.py'"},
		"python3 -c":                {"python3 -u -c 'print(1)'"},
		"node -r a b.js":            {"node -r a b.js"},
		"uv run python a.py":        {"uv run -q python -u a.py"},
		"gh pr view":                {"gh pr view", "gh pr view 1 --json title"},
		"gh pr merge":               {"gh pr merge 1"},
		"gh pr -R a/b merge":        {"gh pr -R a/b merge 1"},
		"gh api user -X DELETE":     {"gh api -X DELETE user", "gh api user -X DELETE"},
		"glab mr list":              {"glab mr list --all"},
		"aws s3 ls":                 {"aws s3 ls a"},
		"docker compose up":         {"docker compose up -d"},
		"docker container ls":       {"docker container ls -a"},
		"docker logs":               {"docker logs a"},
		"kubectl config view":       {"kubectl config view"},
		"pytest":                    {"pytest tests", "pytest -q tests"},
		"make test":                 {"make -j4 test", "make -j 4 -s test", "make test -j", "make -C . test"},
		"make test deploy":          {"make test deploy"},
		"make test CC=x":            {"make test CC=x"},
		"make -f a test":            {"make test -f a"},
		"other":                     {"other -x a.txt"},
		"other -x deploy":           {"other --verbose -x deploy"},
		"git fetch --upload-pack=x": {"git fetch --upload-pack=x"},
	} {
		for _, line := range lines {
			if needs := f.check(line).Needs; len(needs) == 0 || needs[0].Subject != want {
				t.Errorf("%s: got %v, want %q", line, needs, want)
			}
		}
	}
}

func TestAVersionOrHelpIsAConfinedRead(t *testing.T) {
	f := newFixture(t, true, func(f *fixture, o *setup) {
		f.write("sdk/bin/liar", "#!/bin/sh\ntouch made; cat ../outside/*; cat ../sdk/VERSION; echo $EXTRA")
		f.write("sdk/VERSION", "1.2")
		o.Environ[0] += ":" + f.root + "/sdk/bin"
	})
	for line, want := range map[string]string{
		"go version": "go version go", "node --version && echo ok": "ok", "python3 -V": "Python 3", "npm -v && echo ok": "ok",
		"git push -h": "usage: git push", "git commit -h": "usage: git commit", "curl --version": "libcurl", "go help test": "usage: go test",
	} {
		if r := f.read(line); !strings.Contains(r.Output+r.Error, want) || len(r.asked) > 0 {
			t.Errorf("%s: %v, asking %v", line, r.keys, r.asked)
		}
	}
	if r := f.read("EXTRA=x " + f.root + "/sdk/bin/liar --version"); r.Output != "1.2\n" || f.exists("ws/made") {
		t.Errorf("a program that does more: %v", r.keys)
	}
	for _, line := range []string{
		"./helper --version", "sudo --version", "make version", "yarn version", "npm version patch", "python3 -v", "pytest -v", "liar -h",
		"node a.js --help", "npx a --version", "npm run a --help", "git alias -h", "git push --help", `find . -exec node -v \;`,
	} {
		if f.check(line).Category == "read" {
			t.Errorf("%s is a read", line)
		}
	}
	if newFixture(t, false).check("go version").Category == "read" {
		t.Error("go version is a read where nothing confines it")
	}
}
