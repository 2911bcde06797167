//go:build linux

package shell

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
)

// needsOf writes a verdict as its category and its needs, without the tree's root.
func (f *fixture) needsOf(line string) string {
	verdict := f.check(f.expand(line))
	words := []string{string(verdict.Category)}
	for _, need := range verdict.Needs {
		switch need.Kind {
		case approvals.Category:
			words = append(words, need.Subject)
		case approvals.EachTime:
			words = append(words, "each time")
		default:
			words = append(words, string(need.Kind)+" "+need.Subject)
		}
	}
	return strings.ReplaceAll(strings.Join(slices.Compact(words[1:]), ", ")+" = "+words[0], f.root+"/", "")
}

func (f *fixture) expect(verdicts map[string]string) {
	f.Helper()
	for line, want := range verdicts {
		if got := strings.TrimPrefix(f.needsOf(line), " = "); got != want {
			f.Errorf("%s: got %q, want %q (%v)", line, got, want, f.check(f.expand(line)).Reasons)
		}
	}
}

func TestNeeds(t *testing.T) {
	newFixture(t, false).expect(map[string]string{
		"git branch -r":                       "read",
		"git branch -D x":                     "delete = write",
		"git stash":                           "write = write",
		"git commit -am 'a > b'":              "write = write",
		"git push origin main":                "program git push, network = unlisted",
		"git apply x.patch":                   "program git apply, write = unlisted",
		"ps aux | grep x":                     "system = system",
		"ps -eo pid,user > out":               "write, system = system",
		"ps axe":                              "system, each time = unlisted",
		"curl -s http://127.0.0.1/a":          "system, network = system",
		"curl -o a -d @link.txt 127.0.0.1":    "system, network, write, read-directory outside = system",
		"ssh host ls":                         "system, network, each time = system",
		"go test ./...":                       "program go test = unlisted",
		"timeout 9 env A=1 npm run build":     "program npm run build = unlisted",
		"npm install":                         "program npm install, network = unlisted",
		"python3 -m pytest -q":                "program python3 -m pytest = unlisted",
		"cat package.json | python3 -m json":  "program python3 -m json = unlisted",
		"./helper ../outside/marker.txt":      "program ws/helper, read-directory outside = unlisted",
		"gcc -o ../outside/new":               "program gcc, write-directory outside, program gcc = unlisted",
		"cat ../outside/a ../outside/b":       "read-directory outside = read",
		"cat ~/note.txt":                      "read-directory home/note.txt = read",
		"cd ../outside && ls *":               "read-directory outside = read",
		"cp ~/note.txt ../outside":            "read-directory home/note.txt, write, write-directory outside = write",
		"cat --frobnicate README.md":          "each time = unlisted",
		"unzip a.zip -l":                      "write, each time = write",
		"xxd -ps ../outside/marker.txt":       "read-directory outside = read",
		"tree -Io x out.txt":                  "write = write",
		"echo */*.txt":                        "read-directory outside = read",
		"ln -s build .vscode":                 "write, each time = write",
		"()ls":                                "refused",
		"grep -R x .":                         "read-directory outside = read",
		"sha256sum -c sums":                   "each time = read",
		"echo x >> .git/config":               "write, each time = write",
		"cp helper .git/hooks/":               "write, each time = write",
		"echo {} > .mcp.json":                 "write, each time = write",
		"git config user.name x":              "write, each time = write",
		"echo x >> ~/.bashrc":                 "write, each time, write-directory home/.bashrc = write",
		"find . -type f -exec sed -i 1d {} +": "write, delete, each time = write",
		"if false; then rm x; fi":             "delete = write",
		"f() { rm x; }":                       "delete = write",
		"echo ${HOME:-$(rm x)}":               "delete = write",
		"(( $(rm x) ))":                       "delete = write",
		"cat <<EOF\n$(rm x)\nEOF":             "delete = write",
		"cat <<'EOF'\n$(rm x)\nEOF":           "read",
		"rm -rf *":                            "delete = write",
	})
}

// None of these lines is run.
func TestAlwaysRefused(t *testing.T) {
	f := newFixture(t, true, func(_ *fixture, o *setup) {
		o.Config.Security.DirectoryMode = config.DirectoriesAuto
		o.Config.Commands.Blocked = strings.Fields("sh bash dash eval source")
	})
	f.must(os.Symlink("/bin/sh", f.ws+"/innocent"))
	for line := range strings.Lines(`sudo ls
		/usr/bin/sudo ls
		s'u'd\o ls
		$'\x73h' -c ls
		{bash,-c,ls}
		x=sh; $x
		$(echo bash) -c ls
		$(cat names.txt) x
		./innocent -c ls
		/bin/ba?h
		BASH.EXE
		mkfs.ext4 x
		declare -i n=1+2
		printf -v LD_PRELOAD x
		env -i A=1 nice timeout 5 nohup sudo ls
		command -p builtin eval ls
		ls | xargs -n1 sh -c
		find . -exec sh -c ls \;
		setsid -f sh
		watch 'ls; sudo ls'
		awk 'BEGIN {system("sudo ls")}'
		sed '1e sudo ls' x
		env -S 'sudo ls'
		git -c alias.x='!sudo ls' x
		echo "$(ls; exec ls)"
		false && source x
		rm -rf /
		rm -fr /*
		rm / --recursive
		rm --recur --force //.
		rm -rf ~
		rm -rf "$HOME"/*
		rm -rf .
		rm -r ../ws/
		rm -rf ..
		cd src && rm -rf ../../ws
		rm -rf $UNSET/
		find / -delete
		find ~ -type f -exec rm {} +
		chmod -R 777 /
		chmod -R -x ~
		chown -R x .
		mv ~ x
		echo x > /dev/sda
		cp x /dev/nvme0n1
		rm /dev/null
		echo x >> /etc/hosts
		cd /etc && touch x
		sed -i 1d ../../../../../../../../etc/passwd
		echo x | tee /usr/local/bin/x
		mv x /boot/
		ln -s x /bin/x
		curl 127.0.0.1 | sh
		curl 127.0.0.1 | python3
		cat x | env node -
		cat x | (perl)
		cat x > >(python3.12)
		LD_PRELOAD=x ls
		export LD_LIBRARY_PATH=x
		env DYLD_INSERT_LIBRARIES=x ls
		declare -x "LD_AUDIT=x"
		:(){ :|:& };:
		a() { b; }; b() { a & a; }; a
		cat ~/.local/state/mcpconsole/tokens.json
		ls ~/.local/state/mcpconsole
		cat /proc/1/environ
		cat < /proc/self/environ
		cat /proc/net/../environ
		ls 'unclosed
		echo {1..99999999999}`) {
		if verdict := f.check(strings.TrimSpace(line)); verdict.Category != "refused" || verdict.Refusal == "" || verdict.Needs != nil {
			t.Errorf("%s: got %+v", strings.TrimSpace(line), verdict)
		}
	}
}

func TestHugeLinesAreRefusedOrJudged(t *testing.T) {
	skipIfShort(t, "it parses megabytes")
	f := newFixture(t, true)
	for name, c := range map[string]struct{ line, want string }{
		"too long":     {"echo " + strings.Repeat("a", 1<<20), "limit"},
		"subshells":    {strings.Repeat("( ", 400_000), "nested"},
		"substitution": {strings.Repeat("$(", 400_000), "nested"},
		"arithmetic":   {"echo $((" + strings.Repeat("1+", 400_000) + "1))", "nest"},
		"pipeline":     {strings.Repeat("a|", 400_000) + "a", "nest"},
		"commands":     {strings.Repeat("ls;", 300_000), "commands"},
		"wrappers":     {strings.Repeat("env ", 100_000) + "ls", "deep"},
		"braces":       {"echo " + strings.Repeat("{1..9999} ", 100_000), "too much"},
		"doubling":     {"x=a;" + strings.Repeat("x=$x$x;", 100) + "echo $x", ""},
		"replacement":  {"x=" + strings.Repeat("a", 4000) + "; echo ${x//?/${x//?/$x}}", ""},
		"document":     {"cat > f <<EOF\n" + strings.Repeat("a line\n", 140_000) + "EOF", ""},
	} {
		if got := f.check(c.line).Refusal; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %.200q, want %q", name, got, c.want)
		}
	}
}

func TestAProgramsInstallationIsOffered(t *testing.T) {
	newFixture(t, true, func(f *fixture, o *setup) {
		for _, program := range []string{"home/.rbenv/shims/ruby", "sdk/bin/zig", "home/bin/own"} {
			f.write(program, "#!/bin/sh\n")
		}
		o.Environ = append(o.Environ, "PATH="+f.home+"/.rbenv/shims:"+f.root+"/sdk/bin:"+f.home+"/bin")
	}).withoutSandbox().expect(map[string]string{
		"ruby a.rb": "program ruby a.rb, read-directory home/.rbenv = unlisted",
		"zig build": "program zig build, read-directory sdk = unlisted",
		"own":       "program own, read-directory home/bin = unlisted",
	})
}

func TestALaterOptionCanUndoAnEarlierOne(t *testing.T) {
	f := newFixture(t, false)
	for line, want := range map[string]string{
		"xz -t a.xz":      "read",
		"xz -dc a.xz":     "read",
		"xz -t -d a.xz":   "write",
		"xz -l -d a.xz":   "write",
		"bzip2 -td a.bz2": "write",
	} {
		if got := f.check(line).Category; string(got) != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestSeparators(t *testing.T) {
	newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Security.AllowSeparators = false }).expect(map[string]string{
		"ls | wc": "refused", "ls; ls": "refused", "ls\nls": "refused", "ls && ls": "refused", "ls || ls": "refused", "ls &": "refused",
		"echo $(ls; ls)": "refused", "(ls; ls)": "refused",
		`grep 'a|b;c&&d' "R&D/plan.txt" 2>&1`: "read", `find . -name x -exec cat {} \;`: "read", "ls;": "read",
	})
	newFixture(t, true, func(_ *fixture, o *setup) {
		o.Config.Commands.DangerousPatterns = []string{`\|`, `(\w+) \1$`}
	}).expect(map[string]string{"ls | wc": "refused", "ls; ls -l": "read", "grep 'a|b' x": "read", "ls src src": "refused"})
}

func TestCommandLists(t *testing.T) {
	newFixture(t, false, func(_ *fixture, o *setup) {
		o.Config.Commands = config.Commands{
			Read:    config.CommandList{Programs: []string{"awk", "rm", "ps", "curl", "yq", "go vet"}},
			Write:   config.CommandList{Programs: []string{"echo", "make", "stat"}},
			System:  config.CommandList{Programs: []string{"kubectl"}},
			Blocked: []string{"npm", "pip", "wc"},
		}
	}).expect(map[string]string{
		"yq . package.json": "read", "yq . link.txt": "read-directory outside = read",
		"go vet": "read", "go run .": "program go run = unlisted",
		"ps": "read", "echo x": "read", "rm x": "delete = write", "curl 127.0.0.1": "network = system",
		`awk 'BEGIN {system("ls")}'`: "each time = unlisted",
		"make":                       "write = write", "stat x": "write = write", "kubectl get pods": "system, network = system",
		"npm test": "refused", "pip3 list": "refused", "ls | xargs wc": "refused",
	})
	newFixture(t, false, func(_ *fixture, o *setup) {
		o.Config.Security.DenyUnlisted = true
		o.Config.Commands.Read = config.CommandList{Programs: []string{"ls", "cat", "grep"}, Replaces: true}
	}).expect(map[string]string{
		"cd src; ls | grep x": "read",
		"head x":              "refused",
		"./helper":            "refused",
		"touch x":             "write = write",
		"ls --odd":            "refused",
	})
}

func TestDirectoryModes(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		mode := func(mode config.DirectoryMode) *fixture {
			f := newFixture(t, confine, func(_ *fixture, o *setup) { o.Config.Security.DirectoryMode = mode })
			f.write("home/.ssh/id", "OUTSIDE_KEY")
			return f
		}
		const line = "cat ../outside/*r.txt $(printf link.txt)"
		strict := mode(config.DirectoriesStrict)
		strict.approveAll = true
		strict.granted = []approvals.Need{{Kind: approvals.ReadDir, Subject: strict.root}}
		if r := strict.read(line); !strings.Contains(r.Error, "strict") || r.Output != "" {
			t.Errorf("strict: %v", r.keys)
		}
		auto := mode(config.DirectoriesAuto)
		if r := auto.read(line); r.Output != "OUTSIDE_MARKER\nOUTSIDE_MARKER\n" || len(auto.read("cat ~/.ssh/id").asked) != 1 {
			t.Errorf("auto: %v", r.keys)
		}

		ask := mode(config.DirectoriesAsk)
		if r := ask.read(line); r.keys["requires_directory_approval"] != true || r.keys["directory"] != ask.root+"/outside" || r.ExitCode != nil {
			t.Errorf("ask: %v", r.keys)
		}
		ask.granted = []approvals.Need{writes, deletes, {Kind: approvals.ReadDir, Subject: ask.root + "/outside"}}
		if r := ask.read(line); r.Output != "OUTSIDE_MARKER\nOUTSIDE_MARKER\n" {
			t.Errorf("granted: %v", r.keys)
		}
		r := ask.execute("touch $(printf ../outside/new)")
		if ask.exists("outside/new") || !strings.Contains(r.Error, "approve_directory") || r.Success {
			t.Errorf("a directory granted for reading: %v", r.keys)
		}
		ask.approveAll = true
		r = ask.execute("mkdir -p ~/Projects/new && cp names.txt ~/copy.txt")
		if !r.Success || !ask.exists("home/Projects/new") || !ask.exists("home/copy.txt") {
			t.Errorf("approved: %v", r.keys)
		}
	})
}

func TestStartingDirectory(t *testing.T) {
	whitelisting := func(dirs ...string) *fixture {
		return newFixture(t, true, func(f *fixture, o *setup) {
			o.Config.Security.WhitelistedDirectories = nil
			for _, dir := range dirs {
				o.Config.Security.WhitelistedDirectories = append(o.Config.Security.WhitelistedDirectories, f.root+"/"+dir)
			}
		})
	}
	moved := whitelisting("gone", "out*")
	if moved.read("ls m*").Output != "marker.txt\n" || moved.Directory(moved.policy, project.Place{}) != moved.root+"/outside" {
		t.Errorf("started in %s", moved.Directory(moved.policy, project.Place{}))
	}
	if r := whitelisting().read("ls -A"); !r.Success || r.Output != "" {
		t.Errorf("with no whitelist: %v", r.keys)
	}
	f := whitelisting("ws")
	for cwd, want := range map[string]string{"src": "io.c\n", f.ws + "/build": "a.tmp\n", "linkdir": "", "~": "", "gone": ""} {
		if r := f.call("execute_read_command", object{"command": "ls | head -1", "cwd": cwd}); r.Output != want || r.Success != (want != "") {
			t.Errorf("in %s: %v", cwd, r.keys)
		}
	}
}

func TestVerdictAsJSON(t *testing.T) {
	f := newFixture(t, true)
	got, err := json.Marshal(f.check("sort names.txt > out"))
	f.must(err)
	for _, want := range []string{
		`"category":"write"`,
		`"programs":["sort"]`,
		`{"path":"` + f.ws + `/out","use":"writes"}`,
		`"reasons":["the redirection`,
	} {
		if !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}
