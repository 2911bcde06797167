//go:build linux

package run

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
)

// testUse stands in for maxUse. The inputs below end by themselves at a few times this size, so a fault cannot fill the machine.
const testUse = 64 << 20

// TestMain doubles as the program "hog", which the tests put on the read list.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "hog" {
		proc.Adopt()
		os.Exit(m.Run())
	}
	touch := func(flags int) {
		memory, _ := unix.Mmap(-1, 0, 2*testUse, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|flags)
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
	}
	switch os.Args[1] {
	case "shared":
		touch(unix.MAP_SHARED)
	case "stubborn":
		signal.Ignore(unix.SIGTERM)
		touch(unix.MAP_PRIVATE)
	case "orphan":
		_ = exec.Command("setsid", "-f", "hog", "stubborn").Run()
	case "files":
		for i := range 4 * testUse / minEntrySize {
			_ = os.WriteFile(filepath.Join(os.TempDir(), fmt.Sprint(i)), []byte("x"), 0o600)
		}
	case "memfd":
		for range 8 {
			fd, _ := unix.MemfdCreate("hog", 0)
			for range testUse / 4 >> 20 {
				_, _ = unix.Write(fd, make([]byte, 1<<20))
			}
		}
	case "reserve":
		if _, err := unix.Mmap(-1, 0, 8<<30, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE); err != nil {
			panic(err)
		}
		file, _ := os.Open(os.Args[2])
		mapped, _ := unix.Mmap(int(file.Fd()), 0, 2*testUse, unix.PROT_READ, unix.MAP_PRIVATE)
		sum := 0
		for i := 0; i < len(mapped); i += 4096 {
			sum += int(mapped[i])
		}
		time.Sleep(100 * time.Millisecond)
		fmt.Println(len(mapped), sum)
		return
	}
	time.Sleep(time.Minute)
}

// A testSession runs lines that may write, with small bounds.
type testSession struct {
	*testing.T
	judge    *judge.Judge
	dir, tmp string
	space    Space
	pool     *confine.Pool
}

func newSession(t *testing.T, confined bool) *testSession {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	s := &testSession{T: t, dir: protect.Resolve(t.TempDir()), tmp: protect.Resolve(t.TempDir())}
	self, _ := os.Executable()
	bin := filepath.Join(s.dir, "bin")
	if err := errors.Join(os.Mkdir(bin, 0o700), exec.Command("cp", self, filepath.Join(bin, "hog")).Run()); err != nil {
		t.Fatal(err)
	}
	s.judge = judge.New(judge.Options{
		Security:  config.Security{WhitelistedDirectories: []string{s.dir}, AllowSeparators: true},
		Confined:  confined,
		Commands:  config.Commands{Read: config.CommandList{Programs: []string{"hog"}}},
		Home:      t.TempDir(),
		Protected: protect.New(protect.Options{}),
		Environ:   []string{"PATH=" + bin + ":" + os.Getenv("PATH")},
	})
	if confined {
		s.pool = &confine.Pool{}
		t.Cleanup(s.pool.Close)
	}
	return s
}

// run runs a line, in which each @N stands for N quarters of the limit, in bytes.
func (s *testSession) run(text string) Result {
	for quarters := range 10 {
		text = strings.ReplaceAll(text, fmt.Sprint("@", quarters), fmt.Sprint(quarters*testUse/4))
	}
	call := judge.Call{Dir: s.dir, Scratch: []string{s.tmp}, Granted: []approvals.Need{{Kind: approvals.Category, Subject: approvals.Write}}}
	line := s.judge.Line(text, call)
	r, err := Prepare(Options{Line: line, Checker: judge.Checker{Judge: s.judge, Call: call}, Space: &s.space, Pool: s.pool,
		MaxOutput: 1000, Timeout: 30 * time.Second})
	if err != nil || line.Refusal != "" {
		return Result{Stopped: fmt.Errorf("%s %w", line.Refusal, err)}
	}
	r.bounds.limit = min(r.bounds.limit, testUse)
	return runToEnd(r)
}

func (s *testSession) expect(text string, want error) Result {
	s.Helper()
	result := s.run(text)
	if !errors.Is(result.Stopped, want) || want == nil && result.ExitCode != 0 {
		s.Errorf("%s: got %.300v, want %v", text, fmt.Sprintf("%+v", result), want)
	}
	return result
}

func (s *testSession) expectEntries(after string, want int) {
	s.Helper()
	if entries, _ := os.ReadDir(s.tmp); len(entries) != want {
		s.Errorf("%s left %d entries in TMPDIR, want %d", after, len(entries), want)
	}
}

// zeros and lines print a number of bytes, and keep their output open, so that the reader holds on to what it has.
func zeros(size string) string { return "{ head -c " + size + " /dev/zero; sleep 60; }" }
func lines(size string) string {
	return "{ yes " + strings.Repeat("y", 999) + " | head -c " + size + "; sleep 60; }"
}

func TestAReadIsHeldToItsMemory(t *testing.T) {
	s := newSession(t, true)
	for _, text := range []string{
		zeros("@8") + " | tail",
		strings.Repeat(zeros("@2")+" | tail & ", 3) + "wait",
		lines("@8") + " | awk '{ a[NR] = $0 }'",
		lines("@8") + " | jq -Rn '[inputs] | length'",
		"find . -maxdepth 0 -exec hog shared \\;",
		"hog stubborn",
		"hog orphan",
	} {
		s.expect(text, errMemoryLimit)
	}
}

func TestAReadIsHeldToItsTemporarySpace(t *testing.T) {
	for _, confined := range []bool{true, false} {
		s := newSession(t, confined)
		s.expect("echo kept > $TMPDIR/note", nil)
		for _, text := range []string{
			lines("@8") + " | tac",
			lines("@8") + " | sort",
			strings.Repeat(lines("@2")+" | tac & ", 3) + "wait",
			"hog files",
			"hog memfd",
		} {
			s.expect(text, errSpaceLimit)
			s.expectEntries(text, 1)
		}
	}
}

func TestWritesIntoTMPDIRAreBounded(t *testing.T) {
	s := newSession(t, true)
	for _, text := range []string{
		"{ head -c @3 /dev/zero; while :; do head -c 500000 /dev/zero; sleep 0.1; done; } > $TMPDIR/big",
		"for i in {1..100}; do head -c 4000000 /dev/zero > $TMPDIR/$i; sleep 0.01; done",
		"x=$(printf %0999999d 1); { rm $TMPDIR/gone; for i in {1..400}; do echo $x; done; } > $TMPDIR/gone",
	} {
		s.expect(text, errSpaceLimit)
		s.expect("rm -f $TMPDIR/*", nil)
	}
}

func TestLinesOfOneSessionShareTheSpace(t *testing.T) {
	s := newSession(t, true)
	var running sync.WaitGroup
	results := make([]Result, 3)
	for i := range results {
		running.Go(func() { results[i] = s.run("{ yes | head -c @2; sleep 3; } | tac | head -1") })
	}
	running.Go(func() { s.expect("sleep 3", nil) })
	running.Wait()
	if got := errors.Join(results[0].Stopped, results[1].Stopped, results[2].Stopped); !errors.Is(got, errSpaceLimit) {
		t.Errorf("no line was stopped: %+v", results)
	}
}

func TestAFullSpaceStopsOnlyThoseWhoAddToIt(t *testing.T) {
	s := newSession(t, true)
	// A line that also writes elsewhere has no bounds.
	s.expect("head -c @5 /dev/zero > $TMPDIR/big; touch done; sleep 0.1", nil)
	s.expect("sleep 0.1; wc -c $TMPDIR/big", nil)
	s.expect("echo more >> $TMPDIR/big", errSpaceLimit)
	s.expect("sleep 0.1; rm $TMPDIR/big", nil)
	s.expect("echo more >> $TMPDIR/big", nil)
}

func TestOrdinaryReadsFit(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs ripgrep")
	}
	s := newSession(t, true)
	s.expect("head -c @8 /dev/zero > mapped; seq 1500000 > numbers", nil)
	for text, want := range map[string]string{
		"hog reserve mapped":                      fmt.Sprintln(2*testUse, 0),
		"rg --mmap -ac x mapped numbers; echo $?": "1\n",
		"sort -r numbers | sort | tail -1":        "999999\n",
		"cat mapped mapped | wc -c":               fmt.Sprintln(4 * testUse),
	} {
		if got := s.expect(text, nil).Stdout.Head; got != want {
			t.Errorf("%s printed %q, want %q", text, got, want)
		}
	}
}
