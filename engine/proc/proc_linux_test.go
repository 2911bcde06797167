package proc

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// TestMain doubles as a host, which starts its arguments and waits to be killed.
func TestMain(m *testing.M) {
	Adopt()
	if len(os.Args) > 2 && os.Args[1] == "host" {
		cmd := exec.Command(os.Args[2], os.Args[3:]...)
		cmd.Stdout = os.Stdout
		child, err := Start(cmd)
		if err != nil {
			panic(err)
		}
		os.Exit(child.Exit().Code)
	}
	os.Exit(m.Run())
}

// launch starts cmd, and reads the pids that it prints, one a line.
func launch(t *testing.T, cmd *exec.Cmd, count int) (*Child, []int) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	child, err := Start(cmd)
	w.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Stop(0) })
	pids := make([]int, count)
	lines := bufio.NewReader(r)
	for i := range pids {
		if _, err := fmt.Fscanln(lines, &pids[i]); err != nil {
			t.Fatal(err)
		}
	}
	return child, pids
}

func sh(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

// sleeper prints its pid once whatever precedes it has taken effect.
const sleeper = `sh -c 'echo $$; exec sleep 300'`

func alive(pid int) bool {
	p, ok := inspect(pid)
	return ok && !p.dead
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	poll(30*time.Second, holds)
	if !holds() {
		t.Fatal("never happened: " + what)
	}
}

func TestExit(t *testing.T) {
	for script, want := range map[string]string{"exit 3": "exit code 3", "true": "exit code 0", "kill -9 $$": "signal SIGKILL"} {
		if child, _ := launch(t, sh(script), 0); child.Exit().String() != want {
			t.Errorf("%s: got %v, want %s", script, child.Exit(), want)
		}
	}
}

func TestStopEndsTheWholeTree(t *testing.T) {
	for name, start := range map[string]string{
		"grandchild":     sleeper + " &",
		"ignores TERM":   "(trap '' TERM; " + sleeper + ") &",
		"own session":    "setsid " + sleeper + " &",
		"daemon":         "(env -i setsid " + sleeper + " &);",
		"stubborn stray": "(trap '' TERM; setsid " + sleeper + " &);",
	} {
		for _, parent := range []string{"sleep 300", "exit"} {
			t.Run(name+" then "+parent, func(t *testing.T) {
				_, bystander := launch(t, sh("(setsid "+sleeper+" &)"), 1)
				child, pids := launch(t, sh(start+parent), 1)
				if parent == "exit" {
					<-child.Done() // though the descendant holds the pipe
				}
				if !alive(pids[0]) || !StartedByUs(pids[0]) {
					t.Fatal("the descendant should be running, and known as ours")
				}
				child.Stop(20 * time.Millisecond)
				child.Stop(time.Hour)
				if unix.Kill(pids[0], 0) == nil || alive(child.PID()) {
					t.Error("a process outlived Stop")
				}
				if !alive(bystander[0]) {
					t.Error("Stop ended another child's daemon")
				}
			})
		}
	}
}

func TestStopAsksFirst(t *testing.T) {
	child, _ := launch(t, sh("trap 'exit 7' TERM; "+sleeper+" & wait"), 1)
	_ = unix.Kill(child.PID(), unix.SIGSTOP)
	child.Stop(time.Hour)
	if child.Exit().Code != 7 {
		t.Errorf("got %v, want the trap's exit code", child.Exit())
	}
}

func TestStopAllSparesPlainChildren(t *testing.T) {
	editor := exec.Command("sleep", "300")
	if err := editor.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = editor.Process.Kill()
		_ = editor.Wait()
	}()
	_, running := launch(t, sh(sleeper+" & wait"), 1)
	finished, stray := launch(t, sh("setsid "+sleeper+" &"), 1)
	<-finished.Done()
	StopAll()
	if alive(running[0]) || alive(stray[0]) || !alive(editor.Process.Pid) {
		t.Errorf("alive: grandchild %v, stray %v, editor %v", alive(running[0]), alive(stray[0]), alive(editor.Process.Pid))
	}
}

func TestOrphansAreReapedButPlainChildrenAreNot(t *testing.T) {
	editor := sh("exit 4")
	editor.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	if err := editor.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the editor's exit", func() bool { return !alive(editor.Process.Pid) })
	child, orphan := launch(t, sh("setsid "+sleeper+" &"), 1)
	<-child.Done()
	_ = unix.Kill(orphan[0], unix.SIGKILL)
	eventually(t, "the orphan's reaping", func() bool { return unix.Kill(orphan[0], 0) != nil })
	err := editor.Wait()
	if editor.ProcessState.ExitCode() != 4 {
		t.Errorf("the editor's exit was taken: %v", err)
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	const wrapper = `console.log(String(process.pid));
		require("child_process").spawn(process.execPath,
			["-e", "process.on('SIGTERM', () => {}); console.log(String(process.pid)); setTimeout(() => {}, 3e5)"],
			{stdio: "inherit"})`
	for name, command := range map[string][]string{
		"node wrapper":       {"node", "-e", wrapper},
		"closes descriptors": {"sh", "-c", "exec 3>&- 4>&- 5>&-; echo $$; " + sleeper + " & wait"},
	} {
		t.Run(name, func(t *testing.T) {
			host, pids := launch(t, exec.Command(os.Args[0], append([]string{"host"}, command...)...), 2)
			t.Cleanup(func() {
				for _, pid := range pids {
					if alive(pid) {
						_ = unix.Kill(pid, unix.SIGKILL)
					}
				}
			})
			// The child may speak before Start has returned in the host.
			eventually(t, "the arming of the kill pipe", func() bool { return armedEnds(host.PID()) == 2 })
			_ = unix.Kill(host.PID(), unix.SIGKILL)
			eventually(t, "the end of both", func() bool { return !alive(pids[0]) && !alive(pids[1]) })
		})
	}
}

func armedEnds(pid int) (count int) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, file := range files {
		var position, flags int
		info, _ := os.ReadFile(file)
		if _, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags); err == nil && flags&unix.O_ASYNC != 0 {
			count++
		}
	}
	return count
}

func TestChildInheritsTheCallingThreadAndOutlivesIt(t *testing.T) {
	extra, w, _ := os.Pipe()
	defer extra.Close()
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cmd := sh("read word <&3; echo $word; grep NoNewPrivs /proc/self/status")
	cmd.ExtraFiles, cmd.Stdout = []*os.File{extra}, out
	started := make(chan *Child)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread ends
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		child, _ := Start(cmd)
		started <- child
	}()
	child := <-started
	if session, _ := unix.Getsid(child.PID()); session != child.PID() {
		t.Error("the child does not lead a session")
	}
	fmt.Fprintln(w, "third")
	w.Close()
	<-child.Done()
	if got, _ := os.ReadFile(out.Name()); string(got) != "third\nNoNewPrivs:\t1\n" {
		t.Errorf("got %q after %v", got, child.Exit())
	}
}

func TestStartKeepsNoDescriptors(t *testing.T) {
	open := func() int { return len(numbersIn("/proc/self/fd")) }
	before := open()
	for range 20 {
		child, err := Start(exec.Command("true"))
		if err != nil {
			t.Fatal(err)
		}
		<-child.Done()
		if _, err := Start(exec.Command("/no/such/program")); err == nil {
			t.Fatal("a missing program started")
		}
	}
	eventually(t, "the closing of every descriptor", func() bool { return open() <= before })
	if markOf(0).ours() {
		t.Error("the host kept a child's mark")
	}
}

func TestStartedByUs(t *testing.T) {
	gone, _ := launch(t, sh("true"), 0)
	<-gone.Done()
	for pid, want := range map[int]bool{os.Getpid(): false, os.Getppid(): false, gone.PID(): true, 0: true} {
		if StartedByUs(pid) != want {
			t.Errorf("StartedByUs(%d) should be %v", pid, want)
		}
	}
}

func TestMemoryCountsDescendants(t *testing.T) {
	const size = 64 << 20
	child, _ := launch(t, sh(`node -e 'b = Buffer.alloc(`+strconv.Itoa(size)+`, 1); console.log("1"); setTimeout(() => {}, 3e5)'; true`), 1)
	if got := Memory(child.PID()); got < size || got > 10*size {
		t.Errorf("got %d bytes", got)
	}
	child.Stop(0)
	if got := Memory(child.PID()); got != 0 {
		t.Errorf("got %d bytes for a stopped child", got)
	}
}

func TestCommand(t *testing.T) {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"tool": 0o700, "notes": 0o600} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho $SECRET$EXTRA $1"), mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	t.Setenv("SECRET", "leaked")
	for _, c := range []struct{ program, path, dir, want string }{
		{"tool", dir, "", "given a\n"},
		{"./tool", "", dir, "given a\n"},
		{"tool", ".:/nowhere", "", `the program "tool" was not found in PATH (.:/nowhere)`},
		{"sh", dir, "", `the program "sh" was not found in PATH`},
		{"notes", dir, "", "notes is not executable"},
		{"tool", dir, dir + "/gone", "gone does not exist"},
		{"tool", dir, dir + "/notes", "notes is a file"},
	} {
		var got []byte
		cmd, err := Command(c.program, []string{"a"}, Environment(map[string]string{"PATH": c.path, "EXTRA": "given"}), c.dir)
		if err == nil {
			got, err = cmd.Output()
		}
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), c.want) || strings.Contains(string(got), "leaked") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// BenchmarkStart reports a start, exit and Stop as a multiple of a bare exec.
func BenchmarkStart(b *testing.B) {
	path, err := exec.LookPath("true")
	if err != nil {
		b.Fatal(err)
	}
	var bare, ours time.Duration
	for b.Loop() {
		begin := time.Now()
		if err := exec.Command(path).Run(); err != nil {
			b.Fatal(err)
		}
		middle := time.Now()
		child, err := Start(exec.Command(path))
		if err != nil {
			b.Fatal(err)
		}
		<-child.Done()
		child.Stop(time.Second)
		bare, ours = bare+middle.Sub(begin), ours+time.Since(middle)
	}
	b.ReportMetric(float64(ours)/float64(bare), "x-bare-exec")
}
