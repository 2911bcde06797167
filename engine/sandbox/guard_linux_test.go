package sandbox

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

// state describes all of a file that a program might change.
func (f *fixture) state(path string) string {
	info, err := os.Lstat(f.root + "/" + path)
	f.must(err)
	return fmt.Sprint(info.Mode(), info.ModTime(), f.read(path))
}

func TestNothingOutsideIsSeenOrChanged(t *testing.T) {
	f := newFixture(t)
	f.write("shared/notes", "notes\n")
	f.access.Read = []string{f.root + "/shared"}
	states := func() string { return f.state("home/.ssh/key") + f.state("outside/marker") + f.state("shared/notes") }
	before := states()
	f.prints("cat $ROOT/shared/notes; echo made > made; chmod 600 made", "notes")
	f.fails("cat ~/.ssh/key", "chmod 644 ~/.ssh/key", "cat $ROOT/outside/marker", "rm $ROOT/outside/marker", "cat /etc/shadow",
		"echo x >> $ROOT/shared/notes", "chmod 777 $ROOT/shared/notes", "touch $ROOT/shared/notes", "ln $ROOT/shared/notes linked",
		`python3 -c "import os; os.setxattr('$ROOT/shared/notes', 'user.a', b'b')"`, "touch /new", "touch -c /dev/null", "touch -c /dev/stdin")
	if states() != before || f.read("home/code/app/made") != "made\n" {
		t.Errorf("got %q, and before %q", states(), before)
	}
}

func TestClosedPathsStayHiddenInAGrantedDirectory(t *testing.T) {
	f := newFixture(t)
	f.write("home/.cargo/credentials.toml", "MARKER")
	f.write("home/docs/a", "a\n")
	startup := f.write("home/.bashrc", "kept\n")
	f.access.Read = []string{f.home}
	hidden := []string{"cat ~/.ssh/key", "cat ~/.cargo/credentials.toml", "ls ~/.cache/mcpconsole/sandbox"}
	f.prints("cat ~/docs/a; echo private > ~/new", "a")
	f.fails(append(hidden, "touch ~/docs/b")...)

	f.access.Write = []string{f.home}
	f.access.Frozen = []string{startup}
	f.prints("echo b > ~/docs/b; cat ~/.bashrc", "kept")
	f.fails(append(hidden, "mkdir ~/.aws", "echo x >> ~/.bashrc")...)
	if f.read("home/docs/b") != "b\n" || f.read("home/new") != "" {
		t.Error("only the write to the granted directory should be real")
	}

	// A credential that appears while a program runs stays hidden too.
	program := f.start("until [ -e go ]; do sleep 0.01; done; cat ~/.netrc > seen")
	f.write("home/.netrc", "MARKER")
	f.write("home/code/app/go", "")
	if program.Exit().Code == 0 || f.read("home/code/app/seen") != "" {
		t.Error("a new credential was read")
	}
}

func TestEachProgramHasOnlyItsOwnAccess(t *testing.T) {
	f := newFixture(t)
	f.access.Write = append(f.access.Write, f.root+"/outside")
	f.start("echo $$ > pid; exec sleep 300")
	f.prints("until [ -s pid ]; do sleep 0.01; done; cat $ROOT/outside/marker", "MARKER")
	f.access.Write = f.access.Write[:1]
	f.fails("cat $ROOT/outside/marker", "cat /proc/$(cat pid)/root$ROOT/outside/marker", "cat /proc/$(cat pid)/environ")
	f.prints("kill $(cat pid)", "")
}

func TestPlantedLinksAreNotFollowed(t *testing.T) {
	f := newFixture(t)
	f.write("home/.gitconfig", "[user]\nname = Me\n")
	f.write("outside/tool/bin/tool", "MARKER")
	f.write("outside/tool/lib/secret", "MARKER")
	f.prints("ln -s $ROOT/outside granted; ln -s $ROOT/outside/tool/bin linked; mkdir bin; ln -s $ROOT/outside/tool/bin/tool bin/; "+
		"ln -s $ROOT/outside ~/.rustup", "")
	f.write("home/.rustup/settings.toml", "real\n")
	f.open("PATH=/usr/bin:/bin:" + f.project + "/bin:" + f.project + "/linked")
	f.access.Read = []string{f.project + "/granted", f.project + "/granted/tool"}
	f.fails("cat granted/marker", "cat bin/tool", "cat $ROOT/outside/tool/lib/secret")
	f.prints("cat ~/.rustup/settings.toml", "real")
	if entries, _ := os.ReadDir(f.root + "/outside"); len(entries) != 2 {
		t.Errorf("a mount point was made outside: %v", entries)
	}
}

func TestProgramsHaveNoPrivilege(t *testing.T) {
	f := newFixture(t)
	f.prints("id -u; id -g", fmt.Sprintf("%d\n%d", os.Geteuid(), os.Getegid()))
	f.prints("grep ^Cap /proc/self/status | cut -f2 | uniq", "0000000000000000")
	f.prints("ls /proc/self/fd | xargs", "0 1 2 3")
	f.fails("unshare -U true", "unshare -m true", "umount -l ~", "ls /proc/1/root/", "ls /proc/fs/root", "cat /proc/1/environ", "kill -0 1",
		"[ -w /proc/sys/kernel/core_pattern ]")
	first := f.init
	f.prints("for t in /proc/1/task/*; do for s in TERM KILL STOP QUIT SEGV ABRT; do kill -$s ${t##*/}; done; done 2>/dev/null; true", "")
	f.prints("true", "")
	if f.init != first {
		t.Error("a signal ended init")
	}
}

func TestAnInputFileCannotBeChanged(t *testing.T) {
	f := newFixture(t)
	f.write("outside/lines", "one\ntwo\n")
	before := f.state("outside/lines")
	input, err := os.Open(f.root + "/outside/lines")
	f.must(err)
	defer input.Close()
	command := f.command("read line; echo $line; { chmod 777 /dev/stdin; touch /dev/stdin; echo x >> /dev/stdin; } 2>/dev/null")
	command.Stdin = input
	first, _ := f.finish(command)
	second, _ := f.finish(command)
	if first+second != "one\ntwo\n" || f.state("outside/lines") != before {
		t.Errorf("got %q and %q, and the file is %s", first, second, f.state("outside/lines"))
	}
	command.Stdin, err = os.Open(f.root + "/outside")
	f.must(err)
	defer command.Stdin.Close()
	if _, err := f.Start(command); err == nil || !strings.Contains(err.Error(), "directory") {
		t.Errorf("a directory as input: %v", err)
	}
}

func TestTheHostsSocketsAreOutOfReach(t *testing.T) {
	f := newFixture(t)
	const connect = `python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('%s')"`
	f.access.Read = []string{f.root + "/outside"}
	for _, address := range []string{f.root + "/outside/s", f.project + "/s", f.root + "/s", "@" + f.root} {
		listener, err := net.Listen("unix", address)
		f.must(err)
		defer listener.Close()
		f.fails(fmt.Sprintf(connect, strings.Replace(address, "@", `\0`, 1)))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	defer listener.Close()
	f.fails(fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port))

	f.start(`python3 -c "import socket, time; s = socket.socket(socket.AF_UNIX); s.bind('own'); s.listen(); open('up', 'w'); time.sleep(300)"`)
	f.prints("until [ -e up ]; do sleep 0.01; done; "+fmt.Sprintf(connect, "own"), "")
}
