//go:build linux

package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/engine/config"
)

func (f *fixture) expectAsInBash(lines ...string) {
	f.Helper()
	for _, line := range lines {
		want, status := f.bash(line)
		if r := f.execute(line); r.Output != want || r.ExitCode == nil || *r.ExitCode != status || len(r.asked) > 0 {
			f.Errorf("%s: got %v, asking %v, want %q and status %d", line, r.keys, r.asked, want, status)
		}
	}
}

func TestAnExpansionOfAnotherShellFailsOnlyIfItIsReached(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/portable.sh", `if [ -n "${BASH_VERSION:+x}" ]; then me="${BASH_SOURCE[0]}"
elif [ -n "$ZSH_VERSION" ]; then me="${(%):-%x}"; echo ${${me}:h} ${+me} ${=me} ${me:-${(U)me}}
else me="${.sh.file}"; fi
alias pydoc >/dev/null 2>&1 && unalias pydoc || true`)
	f.write("ws/reached.sh", "echo before\necho ${.sh.file}\n")
	f.write("ws/broken.sh", "echo ${HOME}\necho ${HOME} (\n")
	f.expectAsInBash(`. ./portable.sh && echo $me`)
	if r := f.execute(". ./reached.sh"); r.Success || r.Output != "before\n" || !strings.Contains(r.Error, "line 2") {
		t.Errorf("a bad expansion that is reached: %v", r.keys)
	}
	if r := f.execute(". ./broken.sh"); !strings.Contains(r.Error, "broken.sh is not valid shell syntax: 2:") {
		t.Errorf("a syntax error: %v", r.keys)
	}
}

// The scripts that Python's venv wrote before 3.12 make this test.
func TestAScriptTellsBashByItsVariable(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/activate", `if [ -n "${BASH:-}" -o -n "${ZSH_VERSION:-}" ] ; then hash -r 2> /dev/null; echo "${BASH##*/}"; fi`)
	f.expectAsInBash(`source ./activate; "$BASH" -c 'echo inner'; printenv BASH`)
}

func TestAnEnvironmentOfUvIsActivated(t *testing.T) {
	skipIfShort(t, "it needs uv")
	f := newProjectFixture(t)
	uv, err := filepath.Abs("../../.tools/toolchains/bin/uv") // scripts/test installs it.
	f.must(err)
	f.mustRun("uv='" + uv + `'; "$uv" venv -q --offline .venv; "$uv" venv -q --offline --relocatable movable`)
	for _, name := range []string{".venv", "movable"} {
		f.expectAsInBash("source " + name + `/bin/activate && echo $VIRTUAL_ENV && which python && python -c 'import sys; print(sys.prefix)'
			deactivate; echo "[$VIRTUAL_ENV] $PATH"; which python3`)
	}
}

func TestWhichSearchesThePathOfTheLine(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/bin/cat", "#!/bin/sh\n")
	f.must(os.Chmod(f.ws+"/bin/cat", 0o755))
	f.expectAsInBash(`PATH=$PWD/bin:$PATH; which cat ls; which -a cat; which no-such-program`, `PATH=$PWD/bin:$PATH which cat`)
}

func TestKillEndsAJobOfTheLine(t *testing.T) {
	f := newProjectFixture(t)
	f.expectAsInBash(
		`sleep 600 & kill $!; wait $!; echo $?`,
		`sleep 600 & sleep 0.1; kill %1; wait; echo ended`,
		`sh -c 'exec sleep 600' & a=$!; sleep 600 & sleep 0.1; kill -s TERM $a; wait $a; kill -0 $! && echo alive; kill -9 %%`,
		`sleep 600 & p=$!; (sleep 0.1 & wait $!; kill $p) & wait $p; echo $?`,
		`sleep 600 & sleep 600 & kill $(jobs -p); wait; echo ended`,
		`while :; do :; done & kill $!; wait $!; echo $?`,
		`(exit 3) & wait $!; echo $?; kill $! || echo gone; kill %7 || echo none`,
		`sleep 0.5 & disown; echo $?`,
	)
	if r := f.execute(`for i in {1..20}; do { sleep 600 | cat & sleep 600 & wait; } & kill $!; done`); !r.Success {
		t.Errorf("jobs that start jobs: %v", r.keys)
	}
	if note, _ := f.execute(`sleep 600 & ps -p $! >/dev/null 2>&1; kill $!`).keys["note"].(string); !strings.Contains(note, "kill -0") {
		t.Errorf("ps with a job's name: the note is %q", note)
	}
	f.execute(`true & echo $! > pid`)
	if r := f.execute(`sleep 0.2 & kill $(cat pid)`); r.Success || !strings.Contains(r.Error, "has ended") {
		t.Errorf("the job of an earlier line: %v", r.keys)
	}
}

func TestATrapRunsWhenTheLineEnds(t *testing.T) {
	f := newProjectFixture(t)
	f.expectAsInBash(
		`trap 'echo bye $?' EXIT; echo hello; false`,
		`set -e; trap 'echo bye $?' EXIT INT SIGTERM; (exit 4); echo never`,
		`end() { echo a; return; echo b; }; trap end 0; exit 3`,
		`trap 'exit 0' EXIT; false`,
		`trap false EXIT; true`,
		`trap 'echo never' EXIT; trap - EXIT`,
		`trap 'rm -r $d/*; ls $d; echo clean' EXIT; d=work; mkdir -p $d; touch $d/a`,
		`sleep 600 & trap "kill $!" EXIT; echo started`,
	)
	f.expectStill(map[string]string{
		`trap 'sudo ls' EXIT`: "refused", `(trap ls EXIT)`: "refused", `trap ls ERR`: "refused",
		`trap 'cat ../outside/marker.txt' EXIT`: f.stillNeeds("cat ../outside/marker.txt"),
	})
}

func TestASearchForAPortNamesTheJob(t *testing.T) {
	skipIfShort(t, "it waits for a job")
	f := newProjectFixture(t)
	server := f.call("execute_command", object{"command": "python3 -m http.server -b 127.0.0.1 18473 &"})
	eventually(t, "the server listens", func() bool { return len(f.portOwners(f.session)) > 0 })
	for _, line := range []string{"lsof -i :18473", "lsof -ti:18473 | cat", "fuser 18473/tcp"} {
		if note, _ := f.execute(line).keys["note"].(string); !strings.Contains(note, "Port 18473 belongs to "+server.JobID) {
			t.Errorf("%s: the note is %q", line, note)
		}
	}
	if sentences := f.portOwners("another session"); sentences != nil {
		t.Errorf("another session is told %q", sentences)
	}
}

func TestHarmlessGitSettingsAreOrdinaryWrites(t *testing.T) {
	f := newProjectFixture(t)
	f.mustRun("git init -q")
	r := f.execute(`git remote add origin https://example.com/a.git && git remote set-url origin git@example.com:b.git &&
		git config user.name 'A Bot' && git -C src config --local pull.rebase true && git config --unset pull.rebase &&
		git config user.name && git remote get-url origin`)
	if r.Output != "A Bot\ngit@example.com:b.git\n" || len(r.asked) > 0 {
		t.Errorf("got %v, asking %v", r.keys, r.asked)
	}
	for line := range strings.Lines(`git config core.hooksPath x
		git config alias.a '!ls'
		git config --global user.name Bot
		git config user.name Bot --global
		git config --file .git/hooks/x user.name Bot
		git config --rename-section user.name alias
		git config "$(cat names.txt)" x
		git config '#.x' y
		git remote add a ./src
		git remote add a 'ext::ls'`) {
		if got := f.stillNeeds(line); !strings.Contains(got, "each time") {
			t.Errorf("%s needs only %q", line, got)
		}
	}
}

func TestTheProjectCoversReadingTheSystem(t *testing.T) {
	f := newProjectFixture(t)
	f.write("home/.rustup/lib.rs", "source\n")
	f.expectAsInBash("cat /etc/os-release ~/.rustup/lib.rs; ls /usr")
	f.expectStill(map[string]string{"cat /etc/shadow": "each time"})
	for _, line := range []string{"ls /", "ls ~", "ls /var/log", "cat ../outside/marker.txt", "touch /opt/new", "touch ~/.rustup/new"} {
		if f.stillNeeds(line) == "" {
			t.Errorf("%s needs nothing", line)
		}
	}
	strict := newProjectFixture(t, func(_ *fixture, o *setup) { o.Config.Security.DirectoryMode = config.DirectoriesStrict })
	strict.expectStill(map[string]string{"cat /etc/os-release": "refused"})
}
