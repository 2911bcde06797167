//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// BenchmarkUndo times what checkpoints add to a call, beside a shadow git repository: one that lies outside the project, and
// to which an agent adds all files at each step. It does so on a copy of Go's source, and again with ten times the files.
func BenchmarkUndo(b *testing.B) {
	project := filepath.Join(b.TempDir(), "src")
	must(b, os.CopyFS(project, os.DirFS(filepath.Join(goRoot(b), "src"))))
	files := 0
	must(b, filepath.WalkDir(project, func(_ string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files++
		}
		return err
	}))
	var small undoTimes
	b.Run("Go", func(b *testing.B) { small = timeUndo(b, project, files) })
	b.Run("tenfold", func(b *testing.B) {
		for n := range 9 * files {
			dir := filepath.Join(project, fmt.Sprintf("generated/%d/%d", n/1000, n/20))
			must(b, os.MkdirAll(dir, 0o755))
			must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(n, ".go")), fmt.Appendln(nil, "package p // file", n), 0o644))
		}
		large := timeUndo(b, project, 10*files)
		if small.shell > 0 {
			row("ten times the files", "a shell line takes %.2f times as long, a hosted tool %.2f times, and git's step %.2f times",
				ratio(large.shell, small.shell), ratio(large.hosted, small.hosted), ratio(large.git, small.git))
		}
	})
}

// undoTimes are the median times of a small write by the shell and by a hosted tool, and of git's step.
type undoTimes struct{ shell, hosted, git time.Duration }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func timeUndo(b *testing.B, project string, files int) undoTimes {
	row(fmt.Sprint(files, " files"), "")
	on, host := undoHome(b, project, true)
	git := shadowGit(b, on)
	syscall.Sync() // Neither side should pay for writing out what came before it.
	gitFirst := timed(1, git)
	syscall.Sync()
	// The first checkpoint starts with the session, and the first write has to wait for it.
	var with *writer
	first := timed(1, func() {
		with = newWriter(b, on, "on.txt")
		with.byShell()
	})
	row("the first checkpoint, with a write", "%.2f s; git's first step %.2f s; %.2f times; the host has %d MB private",
		first.Seconds(), gitFirst.Seconds(), ratio(first, gitFirst), host.Memory(rig.PrivateMemory)>>20)

	off, _ := undoHome(b, project, false)
	without := newWriter(b, off, "off.txt")
	const runs = 51
	var shell, hosted, shellOff, hostedOff, steps, afterGit []time.Duration
	for range runs {
		shell = append(shell, timed(1, with.byShell))
		hosted = append(hosted, timed(1, with.byTool))
		shellOff = append(shellOff, timed(1, without.byShell))
		hostedOff = append(hostedOff, timed(1, without.byTool))
		steps = append(steps, timed(1, git))
		// Flushing a checkpoint also waits for whatever else the file system has yet to write, which here is git's index.
		afterGit = append(afterGit, timed(1, with.byShell))
	}
	if recorded := len(on.Rows("changes", "on.txt")); recorded != with.writes {
		b.Fatalf("%d writes left %d changes in the record", with.writes, recorded)
	}
	times := undoTimes{quantile(shell, 0.5), quantile(hosted, 0.5), quantile(steps, 0.5)}
	const format = "%s (9 in 10 within %s); git's step %s; %.2f times; with undo off %s"
	row("a shell line's write", format,
		ms(times.shell), ms(quantile(shell, 0.9)), ms(times.git), ratio(times.shell, times.git), ms(quantile(shellOff, 0.5)))
	row("a hosted tool's write", format,
		ms(times.hosted), ms(quantile(hosted, 0.9)), ms(times.git), ratio(times.hosted, times.git), ms(quantile(hostedOff, 0.5)))
	row("a line's write just after git's step", "%s", ms(quantile(afterGit, 0.5)))

	read := func(w *writer) func() {
		return calling(b, w.session, "execute_read_command", rig.Object{"command": "cat go.mod"}, "module std")
	}
	readOn, readOff := beside(500, read(with), read(without))
	row("a read", "%s; with undo off %s; %.2f times", ms(readOn), ms(readOff), ratio(readOn, readOff))
	return times
}

// undoHome starts a host that lets the shell and a real file server write to the project unasked.
func undoHome(b *testing.B, project string, enabled bool) (*rig.Home, *rig.Process) {
	h := rig.NewHome(b, fmt.Sprintf("[approvals]\nauto_approve = ['write']\n[undo]\nenabled = %t\n", enabled)+
		rig.Table("files", rig.Program(b, "mcp-server-filesystem"), project)+"tools = { write_file = 'allow' }\n")
	host := h.Serve()
	host.Says("files: ready")
	h.Work = project
	return h, host
}

// shadowGit makes a repository outside the project, and returns its step.
func shadowGit(b *testing.B, h *rig.Home) func() {
	program := rig.Program(b, "git")
	git := func(args ...string) {
		cmd := h.Program(program, append([]string{"--git-dir", h.Path("shadow.git"), "--work-tree", h.Work}, args...)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("git %q: %v: %s", args, err, out)
		}
	}
	git("init")
	return func() {
		git("add", "-A")
		git("write-tree")
	}
}

// A writer is a client that writes a new number to one file each time.
type writer struct {
	b       *testing.B
	session session
	path    string
	writes  int
}

func newWriter(b *testing.B, h *rig.Home, name string) *writer {
	return &writer{b: b, session: openStdio(h, h.Command("connect")), path: filepath.Join(h.Work, name)}
}

func (w *writer) byShell() {
	w.writes++
	line := fmt.Sprintf("echo %d > %s", w.writes, filepath.Base(w.path))
	calling(w.b, w.session, "execute_command", rig.Object{"command": line}, `"success":true`)()
}

func (w *writer) byTool() {
	w.writes++
	calling(w.b, w.session, "files__write_file", rig.Object{"path": w.path, "content": fmt.Sprintln(w.writes)}, "Successfully wrote")()
}
