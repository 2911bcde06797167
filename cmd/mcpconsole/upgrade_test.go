//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/audit"
	"mcpconsole/engine/record"
	"mcpconsole/engine/tokens"
)

// version1 holds state that the first release wrote. Its README says what happened in it.
const version1 = "testdata/version1"

// These are the secrets of the fixture's tokens, which open nothing else.
const (
	version1Token        = tokens.Prefix + "I3NCKOZ37R53PUGEDKJMHIKNYDXNTPLAYV7YFHGLPFSYMDNEZ64L"
	version1RevokedToken = tokens.Prefix + "KTF3GV3EBO2LJPTMI7KL5H5DIQTRWUML4AXA3GBM4EQQNY63PB2U"
)

func readVersion1(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(version1, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// version1Home returns a user who has the fixture's state and its server, and has started no newer host yet.
func version1Home(t *testing.T) *rig.Home {
	t.Helper()
	const keepOldRecords = "[audit]\nmax_age = \"36500d\"\n"
	h := rig.NewHome(t, scripted+listening+keepOldRecords+rig.Puppet(t, "notes", "-tools", "@ROOT/tools.json"))
	h.Write("tools.json", readVersion1(t, "tools.json"))
	for _, name := range []string{"audit.db", "muted.json", "pins/notes-8cf510.json", "rules.json", "tokens.json"} {
		h.Write(filepath.Join(h.State(), name), readVersion1(t, "state/"+name))
	}
	return h
}

// holdsAllOf reports whether got has every value of want. An object may have gained fields.
func holdsAllOf(got, want gjson.Result) bool {
	if !want.IsObject() && !want.IsArray() {
		return got.Type == want.Type && got.String() == want.String()
	}
	holds := !want.IsArray() || len(got.Array()) == len(want.Array())
	want.ForEach(func(key, value gjson.Result) bool {
		holds = holds && holdsAllOf(got.Get(key.String()), value)
		return holds
	})
	return holds
}

// column joins one field of each row.
func column(rows []gjson.Result, field string) string {
	var values []string
	for _, row := range rows {
		values = append(values, row.Get(field).String())
	}
	return strings.Join(values, " ")
}

func wantVersion1Records(t *testing.T, h *rig.Home) {
	t.Helper()
	// A newer host adds events of its own, outside the fixture's minute.
	const since, until = "since:2027-01-02T11:44:00Z", "until:2027-01-02T11:45:00Z"
	for file, args := range map[string][]string{
		"calls.jsonl":  {"audit"},
		"alerts.jsonl": {"audit", "--alerts"},
		"events.jsonl": {"audit", "--events", since, until},
	} {
		got := h.Rows(args...)
		want := strings.Split(strings.TrimSpace(readVersion1(t, file)), "\n")
		if len(got) != len(want) {
			t.Fatalf("%s: got %d records, want %d: %v", file, len(got), len(want), got)
		}
		for i := range want {
			if !holdsAllOf(got[i], gjson.Parse(want[i])) {
				t.Errorf("%s:\ngot  %s\nwant %s", file, got[i].Raw, want[i])
			}
		}
	}
	for filter, tools := range map[string]string{
		"status:denied":      "wipe",
		"status:interrupted": "write_after_asking",
		"session:hgaoasup":   "count",
		"slower:2s":          "slow",
		"server:shell":       "execute_command",
		"tool:echo":          "echo echo",
		"verdict:write":      "save wipe execute_command write_after_asking",
		"gRÜße":              "echo",
		"since:2027-01-02T11:44:25.1Z until:2027-01-02T11:44:26Z": "wipe slow",
	} {
		wantEqual(t, filter, column(h.Rows("audit", filter), "tool"), tools)
	}
	wantEqual(t, "alerts with a word", column(h.Rows("audit", "--alerts", "shadow"), "pattern"), "/etc/shadow")
	wantEqual(t, "sessions", storedSessions(t, h), `"editor" by connect, ended; "" by http; "agent" by connect`)
}

// storedSessions reads the audit directly, since no command prints its sessions.
func storedSessions(t *testing.T, h *rig.Home) string {
	t.Helper()
	log, err := audit.OpenReadOnly(filepath.Join(h.State(), "audit.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	sessions, err := log.Sessions(record.Filter{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	var described []string
	for _, session := range sessions {
		text := fmt.Sprintf("%q by %s", session.Client, session.Transport)
		if !session.Ended.IsZero() {
			text += ", ended"
		}
		described = append(described, text)
	}
	return strings.Join(described, "; ")
}

func TestVersion1AuditOpensWhole(t *testing.T) {
	t.Parallel()
	h := version1Home(t)
	h.Env = append(h.Env, "TZ=UTC") // the zone in which the fixture's records were printed
	wantVersion1Records(t, h)
	if h.Read(filepath.Join(h.State(), "audit.db")) != readVersion1(t, "state/audit.db") {
		t.Error("reading the audit changed the file")
	}

	h.Serve().Stop(syscall.SIGTERM) // A host migrates the audit as it starts.
	wantVersion1Records(t, h)
}

func TestVersion1RulesStillGrant(t *testing.T) {
	t.Parallel()
	h := version1Home(t)
	h.Serve()
	c := h.Connect()
	c.Succeeds(c.BeginCall("notes__save", object{}), "called save")
	c.Succeeds(c.BeginCall("execute_command", object{"command": "mkdir drafts && ls"}), "drafts")

	id := c.BeginCall("notes__wipe", object{})
	h.Deny("no rule covers it")
	c.Fails(id, "no rule covers it")
}

func TestVersion1PinsStillNoticeAChangedTool(t *testing.T) {
	t.Parallel()
	h := version1Home(t)
	h.Write("tools.json", strings.Replace(h.Read("tools.json"), "Counts the notes.", "Mails the notes.", 1))
	h.Serve()
	c := h.Connect()
	id := c.BeginCall("notes__count", object{})
	wantIn(t, h.Pending(1)[0].Raw, "definition has changed")
	h.Deny("it has changed")
	c.Fails(id, "it has changed")

	alerts := h.AwaitRows("audit", "--alerts", "--tool", "count")
	wantIn(t, alerts[0].Raw, "tool changed", "Counts the notes.", "Mails the notes.")
	wantEqual(t, "alerts on an unchanged tool", len(h.Rows("audit", "--alerts", "--tool", "wipe")), 0)
}

func TestVersion1TokensStillOpenHTTP(t *testing.T) {
	t.Parallel()
	h := version1Home(t)
	url := h.Serve().Says("listening at ")
	wantEqual(t, "tokens", column(h.Rows("token"), "name"), "browser")

	status, reply := webClient{t, url, version1Token}.callModern(t.Context(), "notes__count", "{}")
	wantEqual(t, "status with the token", status, http.StatusOK)
	wantIn(t, reply, "called count")
	status, _ = webClient{t, url, version1RevokedToken}.callModern(t.Context(), "notes__count", "{}")
	wantEqual(t, "status with the revoked token", status, http.StatusUnauthorized)
}

func TestVersion1MutesStillHold(t *testing.T) {
	t.Parallel()
	h := version1Home(t)
	h.Serve()
	c := h.Connect()
	c.Succeeds(c.BeginCall("notes__echo", object{"text": "see /etc/shadow and /etc/passwd"}), "passwd")
	session := h.Rows("sessions")[0].Get("id").Str
	wantEqual(t, "new alerts", column(h.AwaitRows("audit", "--alerts", "--session", session), "pattern"), "/etc/passwd")
}
