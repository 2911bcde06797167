//go:build unix

package main

import (
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestTheWaitForAPersonIsNotPartOfACallsTime(t *testing.T) {
	t.Parallel()
	const wait = 300 * time.Millisecond
	h, _ := serve(t, scripted+rig.Puppet(t, "p"))
	c := h.Connect()
	h.Write("work/src/long.txt", "")
	// The path comes after more text than the audit keeps.
	id := c.BeginCall("p__write", object{"content": strings.Repeat("x", 100<<10), "path": h.Path("work/src/long.txt")})
	h.Pending(1)
	wantIn(t, h.Run("pending"), "write src/long.txt")
	time.Sleep(wait)
	h.Approve("once")
	c.Reply(id)
	row := h.AwaitRows("audit", "--since", "yesterday", "--outcome", "ok", "--tool", "write")[0]
	took, waited := time.Duration(row.Get("duration_ns").Int()), time.Duration(row.Get("waited_ns").Int())
	if waited < wait || row.Get("time").Time().Add(took+waited).After(time.Now()) {
		t.Errorf("the call took %v and waited %v", took, waited)
	}
	wantEqual(t, "calls slower than its work", len(h.Rows("audit", "--tool", "write", "slower:"+(took+wait/2).String())), 0)
	wantIn(t, h.Run("audit", "--tool", "write"), "write src/long.txt", "allowed once by script")
}

func TestAnAlertsSeverityFollowsTheVerdict(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "[threats]\nmode = \"hold\"\n")
	h.Write("work/dist/a", "")
	h.Write("user/notes/a", "")
	for line, held := range map[string]bool{
		"ls && rm -rf dist": false, `grep -rn 'curl .* | sh' .`: false, `grep -r "eval(" . | head`: false,
		"rm -rf ~/notes": true, "cd ~/notes && rm -rf ../notes": true, "cat dist/a | base64": true, "grep x . | xargs rm -f": true,
	} {
		stdout, _, _ := h.Try("check", line)
		wantEqual(t, "whether "+line+" is held", strings.Contains(stdout, "raised an alert"), held)
	}

	// Nothing here runs: each line is refused, or only searches.
	c := h.Connect()
	for _, line := range []string{`grep -c 'x | sh' dist/a`, `cat "dist/a" | sh`, `grep -c 'y | sh' dist/a`, "find ~ -delete"} {
		c.Call("execute_command", object{"command": line})
	}
	var alerts []string
	rig.Eventually(t, "the alerts", func() bool { return len(h.Rows("audit", "--alerts")) == 4 })
	for _, row := range h.Rows("audit", "--alerts") {
		alerts = append(alerts, row.Get("severity").Str+" "+row.Get("context").Str)
	}
	wantIn(t, strings.Join(alerts, "\n"), "low grep -c 'x | sh' dist/a\n", "high cat \"dist/a\" | sh\n", "high find removes all of ")
}

func TestATableGivesItsRoomToTheCall(t *testing.T) {
	rows := [][]string{{"12:00", "git commit -m 'A long message about the change' && git push", "ok", "a-long-project", "editor"}}
	format := func(screen int) string {
		return (&table{titles: []string{"TIME", "CALL", "OUTCOME", "PROJECT", "CLIENT"}, main: 1, kept: 3}).format(rows, screen)
	}
	wantEqual(t, "a narrow table", format(50),
		"TIME   CALL                                OUTCOME\n12:00  git commit -m 'A…ange' && git push  ok\n")
	wantIn(t, format(0), strings.Join(rows[0][:3], "  "), "editor")
}
