//go:build linux

package bench

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const grantedWrites = "[approvals]\nauto_approve = ['write']\n"

// workForADay makes 300 calls in ten sessions. Most change one file of a project, and one in ten changes twenty.
func workForADay(b *testing.B, h *rig.Home, c *sampler) {
	var paths []string
	for at := range 400 {
		paths = append(paths, c.paths[at])
		h.Write(filepath.Join(h.Work, c.paths[at]), c.files[at])
	}
	host := h.Serve()
	for range 10 {
		s := openStdio(h, h.Command("connect"))
		for n := range 30 {
			chosen := paths[c.IntN(len(paths)-20):][:20]
			if n%10 != 0 {
				chosen = chosen[:1]
			}
			line := fmt.Sprintf("echo '// step %d' | tee -a %s", c.Int(), strings.Join(chosen, " "))
			calling(b, s, "execute_command", rig.Object{"command": line}, `"success":true`)()
		}
	}
	host.Stop(syscall.SIGTERM)
}

// repeatOverAMonth copies that day's record to the 30 days before it, as other sessions, and gives each session times as many calls.
// The oldest of those days has just expired.
func repeatOverAMonth(b *testing.B, h *rig.Home, times int) {
	conn, err := sqlite3.Open(filepath.Join(h.State(), "undo/checkpoints.db"))
	must(b, err)
	defer conn.Close()
	must(b, conn.Exec(fmt.Sprintf(`
		CREATE TEMP TABLE copies AS SELECT day.value AS day, (day.value * 1440 + minute.value) * 60000000 AS microseconds
			FROM generate_series(0, 30) AS day, generate_series(0, %d) AS minute WHERE microseconds > 0;
		INSERT INTO calls (id, time, session, client, project, server, tool, summary, is_undo, files)
			SELECT id - (microseconds << 10), time - microseconds * 1000, iif(day, printf('%%02d', day) || substr(session, 3), session),
				client, project, server, tool, summary, is_undo, files FROM copies, calls ORDER BY 1;
		INSERT INTO changes (call, git_dir, path, is_directory, doubt, guarded, before, after)
			SELECT call - (microseconds << 10), git_dir, path, is_directory, doubt, guarded, before, after FROM copies, changes ORDER BY 1`,
		times-1)))
}

// BenchmarkChanges times the Changes view and the changes command over a month of work.
func BenchmarkChanges(b *testing.B) {
	c := newSampler(b)
	for _, times := range []int{1, 10} {
		h := rig.NewHome(b, grantedWrites)
		workForADay(b, h, c)
		repeatOverAMonth(b, h, times)
		row(fmt.Sprint(300*times, " changing calls a day"), "")
		host := h.Serve()
		w := newWriter(b, h, "notes.txt")
		first := timed(1, w.byShell)
		row("a write", "the first, while the host forgets the oldest day, %s; later ones %s", ms(first), ms(timed(21, w.byShell)))
		host.Stop(syscall.SIGTERM)

		command := func(args ...string) string { return ms(timed(3, func() { h.Output(h.Binary, args...) })) }
		session := h.Rows("changes", "step", "--limit", "1")[0].Get("session").Str
		plan := timed(3, func() {
			// With no terminal to ask on, it shows the plan and fails.
			if printed, _ := h.Command("undo", "--session", session).CombinedOutput(); !strings.Contains(string(printed), "no terminal") {
				b.Fatalf("undo printed %s", printed)
			}
		})
		row("the command", "changes %s; with a word that no call has %s; a day as JSON %s; the plan to undo a session %s",
			command("changes"), command("changes", "absent"), command("changes", "--since", "23h", "--json"), ms(plan))
		timeChangesView(h.Console(160, 45))
	}
}

// timeChangesView times each key until the screen shows all that it asks for.
func timeChangesView(console *rig.Terminal) {
	defer console.Stop(syscall.SIGTERM)
	until := func(keys string, texts ...string) string {
		return ms(timed(1, func() {
			console.Type(keys)
			console.Shows(texts...)
		}))
	}
	selectedCall := regexp.MustCompile(`│›[^│]*(// step \d{9})`)
	var step string
	next := func() {
		console.Type("j")
		console.Until("the diff of another call", func(screen string) bool {
			selected := selectedCall.FindStringSubmatch(screen)
			if selected == nil || selected[1] == step || !strings.Contains(screen, "+ "+selected[1]) {
				return false
			}
			step = selected[1]
			return true
		})
	}
	opening := until("7", "7 Changes", "+ 22")
	until("\x1b[27u", "undo the session")
	sessions := ms(timed(9, next))
	plan := until("U", ".go", "undo: revert")
	until("\x1b[27u", "undo the session")
	until("\r", "Enter files")
	calls := ms(timed(9, next))
	until("/", "Filter /")
	row("the view", "opening %s; the next session %s; the next call %s; a word that no call has %s; the plan to undo a session %s",
		opening, sessions, calls, until(pasted("absent"), "No change matches"), plan)
}

// BenchmarkIdleProjects has a host watch ten projects, each with a session that has changed a file, and then leaves it alone.
func BenchmarkIdleProjects(b *testing.B) {
	c := newSampler(b)
	for _, files := range []int{1000, 10_000} {
		h := rig.NewHome(b, grantedWrites)
		host := h.Serve()
		for project := range 10 {
			h.Work = h.Path(fmt.Sprint("project", project))
			for n := range files {
				_, text := c.excerpt(1000)
				h.Write(filepath.Join(h.Work, fmt.Sprintf("internal/part%d/package%d/file%d.go", n/200, n/8, n)), text)
			}
			newWriter(b, h, "notes.txt").byShell()
		}
		row(fmt.Sprintf("idle, 10 projects of %d files", files), "%s", idle(b, h, host))
		host.Stop(syscall.SIGTERM)
	}
}
