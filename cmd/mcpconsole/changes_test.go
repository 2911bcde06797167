//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestChangesOnAFreshHomeStartsNoServer(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Table("marker", "touch", "@ROOT/started"))
	wantEqual(t, "the text", h.Run("changes"), "No changes are recorded.\n")
	wantEqual(t, "the text with a filter", h.Run("changes", "word"), "No changes match the filter.\n")
	wantEqual(t, "the JSON", h.Run("changes", "--json"), "")
	wantEqual(t, "servers started", len(h.Glob("started")), 0)
	wantFailure(h, []string{"changes", "status:denied"}, "only by time, session, project, server, tool and words")
	wantFailure(h, []string{"changes", "--since", "soon"}, "is not a time")
}

func TestChangesListsEachCallsPaths(t *testing.T) {
	const secret = "h0st-Secret-41"
	config := grantedWrites + rig.Puppet(t, "p") + "env = { API_TOKEN = \"" + secret + "\" }\n"
	withAndWithoutHost(t, config, func(t *testing.T, h *rig.Home, ready func()) {
		const key = "sk-" + "test4Tq8ZkW2mVx7RbN1cYh5LpD9sGf3JeU6aXo0"
		h.Write("work/old/settings", "port 80\ntoken "+secret+"\nkey "+key+"\n")
		h.Write("work/old/\x1b[2Jname", "\x1b[2Jtext\n")
		c := h.Connect()
		session := h.Rows("sessions")[0].Get("id").Str
		runLine(c, "echo second note >> notes.txt; touch new")
		runLine(c, "cat notes.txt")
		runLine(c, "rm -r old")
		ready()

		rows := h.Rows("changes")
		var listed []string
		for _, row := range rows {
			listed = append(listed, fmt.Sprint(row.Get("change"), " ", row.Get("type"), " ", row.Get("path")))
			wantEqual(t, "the session", row.Get("session").Str, session)
			wantEqual(t, "the project", row.Get("project").Str, h.Work)
			wantEqual(t, "the time is recent", time.Since(row.Get("time").Time()) < time.Hour, true)
			wantEqual(t, "there is a diff without --diff", row.Get("diff").Exists(), false)
		}
		wantEqual(t, "the changes", strings.Join(listed, ", "),
			"created file new, modified file notes.txt, removed directory old, removed file old/\x1b[2Jname, removed file old/settings")
		first := rows[0].Get("call").Str
		wantEqual(t, "the first call's id", first, h.Rows("audit", "touch")[0].Get("id").Str)
		for filter, want := range map[string]int{
			first: 2, "settings": 3, "session:" + session: 5, "project:work": 5, "server:shell": 5, "server:p": 0, "until:1h": 0,
		} {
			wantEqual(t, "the rows for "+filter, len(h.Rows("changes", filter)), want)
		}
		wantIn(t, h.Rows("changes", "--diff")[1].Get("diff").Str, " first note\n+second note")

		shown := h.Run("changes", "--diff")
		wantIn(t, shown, first+"  ", "  tester  "+h.Work+"  echo second note", "modified    notes.txt\n", "+second note\n",
			"removed     old/\n", "-port 80\n", "-token [masked]\n")
		for _, hidden := range []string{secret, key, "\x1b"} {
			wantEqual(t, "it shows "+hidden, strings.Contains(shown+h.Run("changes", "--diff", "--json"), hidden), false)
		}
	})
}

func TestChangesFindsAWordInAnyCaseOfAnyScript(t *testing.T) {
	h := rig.NewHome(t, grantedWrites)
	h.Write("work/old/отчёт", "text\n")
	h.Serve()
	c := h.Connect()
	runLine(c, "touch Übersicht")
	runLine(c, "rm -r old")
	for word, want := range map[string]int{"übersicht": 1, "ОТЧЁТ": 2, "отчет": 0} {
		wantEqual(t, "the rows for "+word, len(h.Rows("changes", word)), want)
	}
}

func TestChangesIsBoundedForAPersonAndSaysSo(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, grantedWrites)
	c := h.Connect()
	runLine(c, "touch early")
	runLine(c, "touch f{10..39}")
	call, _ := lastChanges(h)
	stdout, stderr, _ := h.Try("changes", "--limit", "1")
	wantIn(t, stdout, "f29\n  and 10 more; `mcpconsole changes "+call+" --limit 0` shows all")
	wantIn(t, stderr, "Only the last call is shown")
	wantEqual(t, "the earlier call is shown", strings.Contains(stdout, "early"), false)
	_, stderr, _ = h.Try("changes", "--limit", "2")
	wantEqual(t, "the remark when no call is left out", stderr, "")
	wantIn(t, h.Run("changes", call, "--limit", "0"), "created     f39\n")
	wantEqual(t, "the rows for a script", len(h.Rows("changes")), 31)
}
