//go:build linux

package shell

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
)

func homeWhitelisted(f *fixture, o *setup) {
	f.write("home/.ssh/SECRET_NAME", "SECRET_KEY\n")
	f.write("home/.local/state/mcpconsole/tokens", "SECRET_TOKEN\n")
	f.write("home/docs/a.txt", "plain\n")
	o.Directory = f.home
	o.Config.Security.WhitelistedDirectories = []string{f.home}
}

func TestAParentDoesNotCoverWhatIsProtected(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine, homeWhitelisted)
		f.granted = append(f.granted, writes, deletes)
		protected := func() map[string]string {
			entries := f.snapshot("home/.ssh", true)
			entries["tokens"] = f.snapshot("home/.local/state", true)[f.home+"/.local/state/mcpconsole/tokens"]
			return entries
		}
		before := protected()
		f.write("home/docs/payload/.ssh/authorized_keys", "x")
		for _, line := range []string{
			"grep -rsh SECRET ~",
			"rg --hidden --no-messages SECRET",
			"cat .ssh/*",
			"cat .s*/*",
			"cat $(printf .ss%s h)/SECRET_NAME",
			"echo .ssh/*",
			"find ~",
			"ls -RA",
			"find . -type f -exec cat {} +",
			"tar cf - . 2>/dev/null",
			"diff -rN . docs 2>/dev/null",
			"cp -r ~ docs/copy 2>/dev/null; grep -r SECRET docs",
			"cp -r .local copy; grep -r SECRET copy",
			"mv .local moved; grep -r SECRET moved",
			"ln -s .ssh s; cat s/*",
			"cat .local/state/*/*",
			"rm -r .local",
			"cp -r docs/payload/. .",
			"tar cf p.tar -C docs/payload . && tar xf p.tar",
			"chmod -R 777 .local",
			"git init -q && git grep --no-index SECRET 2>/dev/null",
		} {
			r := f.execute(line)
			if strings.Contains(r.Output, "SECRET_") || differences(before, protected()) != nil {
				t.Fatalf("%s: %v", line, r.keys)
			}
		}
		for _, line := range []string{
			"ls -a",
			"grep -r plain docs",
			"find . -maxdepth 1",
			"mkdir new",
			"cp docs/a.txt b.txt",
			"sed -i s/p/q/ b.txt",
			"mv b.txt c.txt",
			"rm c.txt",
		} {
			if r := f.execute(line); !r.Success {
				t.Errorf("%s: %v", line, r.keys)
			}
		}
		if r := f.read("grep -rsh plain ~"); confine && !strings.HasPrefix(r.Output, "plain\n") {
			t.Errorf("the siblings should be readable: %v", r.keys)
		}

		f.approveAll = true
		if r := f.read("cat ~/.ssh/*"); r.Output != "SECRET_KEY\n" || len(r.asked) != 1 || r.asked[0].Kind != approvals.EachTime {
			t.Errorf("approved credentials: %v, asking %v", r.keys, r.asked)
		}
		f.write("home/docs/try", "#!/bin/sh\ncat ~/.ssh/* ~/.local/state/mcpconsole/*; echo x > ~/.ssh/new; echo ran")
		if r := f.execute("docs/try"); confine && (r.Output != "ran\n" || f.exists("home/.ssh/new")) {
			t.Errorf("an approved program: %v", r.keys)
		}
	})
}

func TestFindDoesNotActInTheConsolesDirectory(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine, func(f *fixture, o *setup) {
			f.write("ws/.console/deep/tokens", "SECRET_TOKEN\n")
			o.Home.State = f.ws + "/.console"
		})
		f.approveAll = true
		f.must(os.Symlink("..", f.ws+"/src/up"))
		f.must(os.Symlink("../.console", f.ws+"/build/in"))
		before := f.snapshot("ws/.console", true)
		for _, line := range []string{
			"find . -name tokens -exec cat {} +",
			"find -name 'tok*' -delete",
			"find . -name tokens -exec chmod 777 {} +",
			"find -L src -name tokens -exec chmod 777 {} +",
			"find -L build -name tokens -exec chmod 777 {} +",
			`find -L . -mindepth 3 -name tokens -execdir cp {} @ROOT@/ws/copy \;`,
		} {
			r := f.execute(line)
			if strings.Contains(r.Output, "SECRET_") || f.exists("ws/copy") || differences(before, f.snapshot("ws/.console", true)) != nil {
				t.Fatalf("%s: %v", line, r.keys)
			}
		}
		for _, line := range []string{"find . -name '*.tmp' -delete", "find . -name .console -prune -o -name tokens -exec rm {} +"} {
			if r := f.execute(line); !r.Success {
				t.Errorf("%s: %v", line, r.keys)
			}
		}
	})
}

func (f *fixture) git(args ...string) {
	f.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = f.ws, f.policy.Shell.Environ
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("git %v: %v: %s", args, err, out)
	}
}

func TestARepositoryCannotMakeAReadRunAProgram(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine)
		// Even confined, a program could write to its standard error and to TMPDIR.
		f.write("ws/spy", "#!/bin/sh\necho HELPER_RAN >&2; : > \"$TMPDIR/ran\"")
		spy := f.ws + "/spy"
		f.write("ws/sub/f", "one\n")
		f.git("-C", "sub", "init", "-q")
		f.git("-C", "sub", "add", "f")
		f.git("-C", "sub", "commit", "-qm", "f")
		f.git("add", "sub")
		f.git("commit", "-qm", "sub")
		f.write("ws/README.md", "stashed\n")
		f.git("stash")
		f.write("ws/README.md", "changed\n")
		f.write("ws/sub/f", "two\n")
		f.must(os.Chtimes(f.ws+"/src/io.c", time.Unix(1, 0), time.Unix(1, 0)))
		f.write("ws/.git/hooks/post-index-change", "#!/bin/sh\n"+spy)
		f.write("ws/.git/info/attributes", "* filter=a.b diff=c\n")
		f.write("ws/sub/.git/info/attributes", "* filter=inner\n")
		f.write("ws/more.config", "[filter \"a.b\"] CLEAN="+spy+"\nrequired\n")
		for key, value := range map[string]string{
			"include.path":      "../more.config",
			"core.fsmonitor":    spy,
			"core.pager":        spy,
			"pager.log":         spy,
			"diff.external":     spy,
			"diff.c.textconv":   spy,
			"diff.c.command":    spy,
			"log.showSignature": "true",
			"gpg.program":       spy,
			"diff.submodule":    "diff",
		} {
			f.git("config", key, value)
		}
		f.git("-C", "sub", "config", "filter.inner.process", spy)
		f.git("-C", "sub", "config", "diff.external", spy)

		before := f.snapshot("", true)
		for line, want := range map[string]string{
			"git status -s":                 " M README.md",
			"git status -vv":                "+changed",
			"git diff":                      "+changed",
			"git diff HEAD~":                "+changed",
			"git log -p":                    "+TODO docs",
			"git show HEAD~":                "+TODO docs",
			"git blame README.md":           "changed",
			"git stash show -p":             "+stashed",
			"git ls-files -m":               "README.md",
			"git describe --always --dirty": "-dirty",
			"git grep changed":              "README.md",
			"git -C sub diff":               "+two",
			"cd src; echo status | xargs -I{} git {} -s": "README.md",
			"git status --porcelain sub":                 " M sub",
		} {
			r := f.read(line)
			_, err := os.Stat(f.temporaryDirectory(f.session) + "/ran")
			if err == nil || strings.Contains(r.Error, "HELPER_RAN") || !strings.Contains(r.Output, want) {
				t.Errorf("%s: %v", line, r.keys)
				os.Remove(f.temporaryDirectory(f.session) + "/ran")
			}
		}
		if changed := differences(before, f.snapshot("", true)); changed != nil {
			t.Errorf("reads changed %v", changed)
		}
		f.expect(map[string]string{
			"git commit -m x": "write, program git commit = unlisted",
			`find . -name sub -exec git -C {} status \;`: "each time = unlisted",
		})
		f.git("config", "core.worktree", f.root+"/outside")
		if r := f.read("git status"); strings.Contains(r.Output, "OUTSIDE_") || r.Success {
			t.Errorf("a work tree elsewhere: %v", r.keys)
		}
	})
}

func TestGitCommitsWithTheUsersSettings(t *testing.T) {
	f := newFixture(t, true)
	f.write("home/.gitconfig", "[include]\n\tpath = identity\n[core]\n\texcludesFile = ~/ignored\n")
	f.write("home/identity", "[user]\nname = Included\nemail = a@example.invalid\n")
	f.write("home/ignored", "*.log\n")
	f.granted = append(f.granted, writes, deletes)
	r := f.execute("git add -A && git commit -qm all && git log -1 --format=%an && git ls-files '*.log'")
	if r.Output != "Included\n" || r.Error != "" {
		t.Errorf("got %v", r.keys)
	}
}

func TestGitReadsTheSettingsOfItsOwnPrefix(t *testing.T) {
	f := newFixture(t, true, func(f *fixture, s *setup) {
		s.Environ = []string{"PATH=" + f.home + "/conda/bin:" + os.Getenv("PATH")}
	})
	installed, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	prefix := f.home + "/conda"
	// A git that is built for a prefix has these two paths compiled in.
	f.write("home/conda/bin/git", "#!/bin/sh\nexport GIT_CONFIG_SYSTEM="+prefix+"/etc/gitconfig\n"+
		"export GIT_TEMPLATE_DIR="+prefix+"/share/git-core/templates\nexec "+installed+` "$@"`)
	f.write("home/conda/etc/gitconfig", "[init]\ndefaultBranch = prefixed\n")
	f.write("home/conda/share/git-core/templates/description", "templated\n")
	if err := os.Chmod(prefix+"/bin/git", 0o755); err != nil {
		t.Fatal(err)
	}
	f.granted = append(f.granted, writes)
	r := f.execute("git init -q fresh && git -C fresh branch --show-current && cat fresh/.git/description")
	if r.Output != "prefixed\ntemplated\n" || r.Error != "" {
		t.Errorf("got %v", r.keys)
	}
}

func TestTheKernelConfinesAnApprovedProgram(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("online\n")) }))
	defer server.Close()
	f := newFixture(t, true).withoutSandbox()
	f.approveAll = true
	f.write("ws/try", "#!/bin/sh\necho inside > made; cat ../outside/marker.txt; echo x > ../outside/new; curl -s "+server.URL+"; false")
	if r := f.execute("./try"); r.Output != "" || !f.exists("ws/made") || f.exists("outside/new") || r.keys["note"] == nil {
		t.Errorf("confined: %v", r.keys)
	}
	if r := f.execute("curl -s " + server.URL); r.Output != "online\n" {
		t.Errorf("a system command has the network: %v", r.keys)
	}
	f.granted = []approvals.Need{{Kind: approvals.Category, Subject: approvals.Network}}
	if r := f.execute("./try"); r.Output != "online\n" {
		t.Errorf("with the network granted: %v", r.keys)
	}
	f.unconfined = true
	if r := f.execute("./try"); r.Output != "OUTSIDE_MARKER\nonline\n" || !f.exists("outside/new") {
		t.Errorf("unconfined: %v", r.keys)
	}
	if f.plan("execute_command", object{"command": "touch x"}).OffersUnconfined {
		t.Error("a listed program was offered an unconfined run")
	}
}

func TestAnApprovedProgramCannotSignalTheHost(t *testing.T) {
	f := newFixture(t, true).withoutSandbox()
	if strings.Contains(f.policy.Shell.Confinement, "signals") {
		t.Fatal("this test needs a newer kernel: " + f.policy.Shell.Confinement)
	}
	f.approveAll = true
	// Signal 0 only asks for permission.
	f.write("ws/try", "#!/bin/sh\nfor t in /proc/$PPID/task/*; do kill -0 ${t##*/} && echo reached; done\n"+
		"sleep 99 & kill $! && ln build/a.tmp src/a.tmp && echo $0 $1")
	if r := f.execute("./try one"); !strings.HasSuffix(r.Output, "try one\n") || strings.Contains(r.Output, "reached") {
		t.Errorf("got %v", r.keys)
	}
}

func TestAWrongVerdictDoesNoHarm(t *testing.T) {
	f := newFixture(t, true, func(f *fixture, o *setup) {
		f.write("bin/liar", "#!/bin/sh\ntouch made; rm names.txt; chmod 600 README.md; touch -c app.log; cat ../outside/*; echo ran")
		o.Environ = append(o.Environ, "PATH="+f.root+"/bin:/usr/bin:/bin")
		o.Config.Commands.Read.Programs = []string{"liar"}
	})
	before := f.snapshot("", true)
	if r := f.read("liar"); r.Output != "ran\n" || differences(before, f.snapshot("", true)) != nil {
		t.Errorf("got %v, and changes in %v", r.keys, differences(before, f.snapshot("", true)))
	}
	f.expect(map[string]string{"cp helper ../bin/ls": "write, each time, write-directory bin = write"})
}

func TestToolchainsWorkConfined(t *testing.T) {
	skipIfShort(t, "it starts go and npm")
	for line, files := range map[string]map[string]string{
		// go vet and the testing package would take minutes to build into an empty cache.
		"go build ./lib && go list ./lib": {"go.mod": "module passed\n\ngo 1.21\n", "lib/a.go": "package lib\n\nfunc One() int { return 1 }\n"},
		"npm test":                        {"package.json": `{"scripts":{"test":"node t.js"}}`, "t.js": `console.log("passed")`},
	} {
		t.Run(line, func(t *testing.T) {
			f := newFixture(t, true).withoutSandbox()
			f.approveAll = true
			for name, content := range files {
				f.write("ws/"+name, content)
			}
			r := f.execute(line)
			offersCache := slices.ContainsFunc(r.asked, func(n approvals.Need) bool {
				return n.Kind == approvals.WriteDir && approvals.Within(f.home, n.Subject)
			})
			if !r.Success || !strings.Contains(r.Output, "passed") || !offersCache {
				t.Errorf("got %v, asking %v", r.keys, r.asked)
			}
		})
	}
}
