package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/proc"
)

func TestProgramsFindAnOrdinaryMachine(t *testing.T) {
	f := newFixture(t)
	f.write("home/dotfiles/gitconfig", "[user]\nname = Me\n")
	f.must(os.Symlink("dotfiles/gitconfig", f.home+"/.gitconfig"))
	f.write("home/dotfiles/private", "MARKER")
	f.write("home/.cargo/config.toml", "[registry]\ntoken = \"MARKER\"\n")
	f.write("home/.config/pip/pip.conf", "[global]\nindex-url = https://me:MARKER@example.invalid/\n")
	f.prints("git config user.name", "Me")
	f.fails("cat ~/dotfiles/private", "cat ~/.cargo/config.toml", "cat ~/.config/pip/pip.conf")
	f.prints("echo a > /tmp/a; echo b > /dev/shm/b; echo c > ~/c; ls .. ../.. / > /dev/null", "")
	f.prints("cat /tmp/a /dev/shm/b ~/c /dev/stdin", "a\nb\nc")
	f.prints(`python3 -c "import os; print(os.ttyname(os.openpty()[1]))"`, "/dev/pts/0")
	f.prints("printf %s '\xff' | od -An -tx1", " ff")

	f.open()
	f.prints("cat ~/c; ls /tmp/a /dev/shm/b 2>&1 | wc -l", "c\n2")
	f.project = filepath.Dir(f.write("home/code/other/README", ""))
	f.access.Write = []string{f.project}
	f.open()
	f.fails("cat ~/c")
	if f.read("home/c") != "" {
		t.Error("the real home was changed")
	}
}

func TestToolchainsAreFoundFromPath(t *testing.T) {
	f := newFixture(t)
	f.write("kit-1.2/bin/kit", "#!/bin/sh\ncat $(dirname $(readlink -f $0))/../lib/data")
	f.write("kit-1.2/lib/data", "kit\n")
	f.must(os.Symlink("kit-1.2", f.root+"/kit"))
	f.write("home/.local/bin/own", "#!/bin/sh\necho own")
	f.write("home/.local/lib/a", "")
	f.write("home/.local/share/diary", "MARKER")
	f.must(os.Symlink(f.root+"/kit/bin/kit", f.home+"/.local/bin/kit"))
	f.write("home/work/bin/deploy", "#!/bin/sh\necho deploy")
	f.write("home/work/.git/HEAD", "")
	f.write("home/work/lib/secret", "MARKER")
	f.open("PATH=/usr/bin:/bin:" + f.home + "/.local/bin:" + f.home + "/work/bin:" + f.home)
	f.prints("kit; own; deploy", "kit\nown\ndeploy")
	f.fails("cat ~/.local/share/diary", "cat ~/work/lib/secret", "touch ~/.local/bin/ls", "touch $ROOT/kit/lib/data")
}

func TestCachesAreWarmAndPrivate(t *testing.T) {
	f := newFixture(t)
	f.write("home/.cargo/registry/crate", "good\n")
	f.write("elsewhere/cache/entry", "good\n")
	const both = " ~/.cargo/registry/crate $GOCACHE/entry"
	moved := "GOCACHE=" + f.root + "/elsewhere/cache"
	f.open(moved)
	first := f.Sandbox
	f.prints("cat"+both+"; echo bad | tee"+both, "good\ngood\nbad")
	f.open(moved)
	f.prints("cat"+both+"; rm"+both, "good\ngood")
	first.Close()

	f.open(moved)
	f.access.Write = []string{f.home, f.root + "/elsewhere"}
	f.prints("cat"+both+"; echo worse | tee"+both, "bad\nbad\nworse")
	if got := f.read("home/.cargo/registry/crate") + f.read("elsewhere/cache/entry"); got != "good\ngood\n" {
		t.Errorf("the user's caches hold %q", got)
	}
}

func TestACacheThatCannotBeOverlaidStartsEmpty(t *testing.T) {
	f := newFixture(t)
	f.write("home/.cargo/registry/crate", "MARKER")
	f.access.Closed = append(f.access.Closed, f.write("home/.m2/repository/token", "MARKER"))
	f.write("home/.cache/mcpconsole/sandbox/"+nameFor(f.project)+"/caches-1/"+nameFor(f.home+"/.cargo/registry")+"/upper", "no directory")
	f.fails("cat ~/.cargo/registry/crate", "cat ~/.m2/repository/token")
	f.prints("echo own > ~/.cargo/registry/crate", "")
	if f.read("home/.cargo/registry/crate") != "MARKER" {
		t.Error("the user's cache was changed")
	}
}

func TestUnusedLayersAreRemoved(t *testing.T) {
	f := newFixture(t)
	f.write("home/go/pkg/mod/a", "")
	f.prints("mkdir ~/go/pkg/mod/b; touch ~/go/pkg/mod/b/c; chmod 500 ~/go/pkg/mod/b", "")
	dir := f.store.dir
	isKeptAfter := func(idle time.Duration) bool {
		f.must(os.Chtimes(filepath.Join(dir, usedFile), time.Time{}, time.Now().Add(-idle)))
		RemoveUnused(f.options.Environ)
		return !isMissing(dir)
	}
	inUse := isKeptAfter(2 * maxIdle)
	f.Close()
	if recent, old := isKeptAfter(maxIdle/2), isKeptAfter(2*maxIdle); !inUse || !recent || old {
		t.Errorf("kept when in use: %t, recent: %t, old: %t", inUse, recent, old)
	}
}

func TestAProjectThatWasMadeAnewIsSeen(t *testing.T) {
	f := newFixture(t)
	f.prints("cat README", "project")
	f.must(os.Rename(f.project, f.project+".old"))
	f.write("home/code/app/README", "new\n")
	f.prints("cat README; mv ~/code ~/moved", "new")
	f.prints("cat README", "new")
}

func TestProgramsEndWithAllThatTheyStarted(t *testing.T) {
	f := newFixture(t)
	const daemon = "rm -f up; setsid flock lock sh -c 'trap \"\" TERM; touch up; sleep 300' & until [ -e up ]; do sleep 0.01; done; "
	f.prints(daemon, "")
	f.prints("flock -n lock true", "")

	command := f.command(daemon + "exec 5> big; rm big; head -c 3000000 /dev/zero >&5; touch ready; sleep 300")
	program, err := f.Start(command)
	f.must(err)
	f.prints("until [ -e ready ]; do sleep 0.01; done", "")
	holdsBig := slices.ContainsFunc(program.OpenFiles(), func(file proc.OpenFile) bool { return file.Unlinked && file.Bytes >= 3e6 })
	if program.Memory() == 0 || !holdsBig {
		t.Errorf("it holds %d bytes, and %v", program.Memory(), program.OpenFiles())
	}
	program.Stop(10 * time.Millisecond)
	f.prints("flock -n lock true", "")

	program = f.start("sleep 300")
	f.Close()
	if _, err := f.Start(command); program.Exit().Signal != "SIGKILL" || err == nil {
		t.Errorf("after the end: %v, %v", program.Exit(), err)
	}
}

func TestLimitsHold(t *testing.T) {
	f := newFixture(t)
	command := f.command("sleep 0.1; ulimit -m; exec head -c 5000 /dev/zero > big")
	command.Limits = proc.Limits{FileSize: 4096, AdvisedMemory: 1 << 20}
	if output, program := f.finish(command); output != "1024\n" || program.Exit().Signal != proc.FileSizeSignal {
		t.Errorf("got %q and %v", output, program.Exit())
	}
}

func TestOnlyWhatTheSandboxWithheldIsADenial(t *testing.T) {
	f := newFixture(t)
	f.write("shared/notes", "")
	f.access.Read = []string{f.root + "/shared"}
	for script, want := range map[string]string{
		"cat $ROOT/outside/marker":                    "hidden outside/marker",
		"cat ../../.ssh/key":                          "hidden home/.ssh/key",
		"echo > $ROOT/outside/new":                    "hidden outside/new",
		`python3 -c "open('$ROOT/outside/marker')"`:   "hidden outside/marker",
		"touch $ROOT/shared/new":                      "read-only shared/new",
		"cd $ROOT/shared; chmod 600 $PWD/notes":       "read-only shared/notes",
		"cat missing $ROOT/shared/missing ~/missing":  "",
		"cat $ROOT/nowhere/missing /usr/missing":      "",
		"touch own; chmod 0 own; cat own":             "",
		"echo $ROOT/outside/marker is fine; false":    "",
		"echo '/usr/bin/env: x: Permission denied'":   "",
		"echo cannot open $ROOT/shared/notes; exit 1": "",
	} {
		output, program := f.finish(f.command(script))
		var got []string
		for _, denial := range program.Denials(output) {
			how := "hidden "
			if denial.ReadOnly {
				how = "read-only "
			}
			got = append(got, how+strings.TrimPrefix(denial.Path, f.root+"/"))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: %s gave %q, want %q", script, output, got, want)
		}
	}
}
