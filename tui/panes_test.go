package tui

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func toolCall(id record.ID, tool, arguments, result string) record.Detail {
	return record.Detail{
		Call: record.Call{ID: id, Time: time.Now(), Session: "sess1234", Client: "editor", Server: "files", Method: "tools/call",
			Tool: tool, Outcome: record.OK, Duration: time.Millisecond, Arguments: arguments, Result: result},
		Request: `{"method":"tools/call","params":{"name":` + asJSON(tool) + `,"arguments":` + arguments + `}}`,
		Reply:   `{"result":` + result + `}`,
	}
}

func (h *fakeHost) log(server string, texts ...string) {
	for _, text := range texts {
		seq := int64(1)
		if n := len(h.lines); n > 0 {
			seq += h.lines[n-1].Seq
		}
		h.lines = append(h.lines, record.Line{Seq: seq, Time: time.Now(), Server: server, Stream: record.Stderr, Text: text})
	}
}

func numbered(from, to int) (texts []string) {
	for n := from; n <= to; n++ {
		texts = append(texts, fmt.Sprintf("<%d>", n))
	}
	return texts
}

// populate gives every pane and page something to show, with word in every place that outside text reaches.
func (h *fakeHost) populate(word string) {
	grant := func(id string) []approvals.Grant {
		return []approvals.Grant{{ID: id, Need: approvals.Need{Kind: approvals.ReadDir, Subject: "/" + id + word}}}
	}
	quoted := asJSON(word)
	alert := record.Alert{
		Call: 1, Server: "files", Tool: word, Place: record.InArguments, Kind: "file access", Pattern: ".env", Severity: record.High,
		Context: "cat .env " + word, Match: record.Span{From: 4, To: 8},
	}
	h.state.Servers = append(h.state.Servers, operator.Server{
		Name: "broken", Kind: operator.StdioServer, State: operator.Failed, Reason: "exit code 3 " + word,
		LastStderr: []string{"no token " + word}, Problems: []string{word},
	})
	session := record.Session{ID: "sess1234", Client: "editor" + word, Revision: word, Project: word, Directory: "/" + word}
	h.state.Sessions = []operator.Session{{Session: session, Grants: grant("g1")}}
	h.state.Rules = grant("rule1")
	h.state.Rules[0].Project = word
	h.state.Rules[0].Origin = word
	h.state.Alerts = []operator.Alert{{Alert: alert, Count: 7}}
	definition := `{"description":` + quoted + `,"inputSchema":{"required":["path"],"properties":{` +
		`"path":{"type":"string","description":` + quoted + `},"lines":{"type":"integer"},` +
		`"mode":{"enum":["fast",` + quoted + `]},"tags":{"type":["array","null"]},"all":{"type":"boolean"}}}}`
	h.server = operator.ServerDetail{
		Server: h.state.Servers[0], Identity: word, Target: word,
		P50: time.Millisecond, P99: 8 * time.Millisecond, Recent: []time.Duration{0, 8 * time.Millisecond},
		Resources: []operator.Entry{{Name: "readme" + word, Definition: []byte(`{}`)}},
		ToolList:  []operator.Entry{{Name: "read" + word, Gate: config.Ask, Change: "- old\n+ new" + word, Definition: []byte(definition)}},
	}
	call := toolCall(1, "read"+word, `{"path":`+asJSON("/srv/a"+word)+`}`, `{"text":"one\ntwo","n":{"deep":1}}`)
	call.Project = word
	call.Alerts = []record.Alert{alert}
	call.Stderr = []record.Line{{Text: "opening a " + word}}
	decision := approvals.Decision{Allow: true, Scope: approvals.Once, By: approvals.ByConsole, Reason: word}
	call.Decisions = []record.Decision{{Decision: decision}}
	call.Changed = h.changed(record.ChangeSet{Call: 1, Session: "sess1234", Client: word, Project: word, Summary: word},
		record.Change{Path: "a" + word, Unsure: word, NotHeld: word}, record.Change{Path: word}, record.Change{Path: word, Git: "HEAD" + word})
	h.edit(func() {
		h.diff = operator.Diff{Hunks: "@@ -1 +1 @@\n-a " + word + "\n+b " + word, Notes: []string{word}}
	})
	h.calls = []record.Detail{call}
	h.log("files", "listening "+word)
	h.log("broken", "giving up")
}

func (s scenario) populated(t *testing.T, test func(c *console)) {
	t.Helper()
	s.run(t, func(c *console) {
		c.set(func() { c.populate("") })
		test(c)
	})
}

func TestWideScreenShowsEverythingAtOnce(t *testing.T) {
	wide.populated(t, func(c *console) {
		c.shows("files", "ready", "failed", "exit code 3", "no token", "editor", "sess1234", "/srv/a")
		c.shows("listening", "giving up", "file access", "×7", "always", "shell confined")
		c.set(func() {
			c.state.Host.Confined = false
			c.state.Faults = []string{"the disk is full"}
		})
		c.shows("shell unconfined", "the disk is full")
	})
}

func TestPanesTakeTurnsOnANarrowScreen(t *testing.T) {
	narrow.populated(t, func(c *console) {
		contents := []string{"exit code 3", "SINCE", "/rule1", "/srv/a", "listening", "file access"}
		for _, next := range []func(int) string{func(pane int) string { return fmt.Sprint(pane + 1) }, func(int) string { return tab }} {
			for pane, want := range contents {
				c.press(next(pane))
				c.shows(want)
				c.lacks(contents[(pane+len(contents)-2)%len(contents)])
			}
		}
	})
}

func TestEmptyScreenSaysHowToConnect(t *testing.T) {
	for _, s := range []scenario{narrow, wide} {
		s.options.Self = []string{"mcpconsole"}
		s.run(t, func(c *console) {
			c.shows(`"mcpServers"`, `"command": "/opt/mcp console/mcpconsole"`, `"args": ["connect"]`, "import", "install", "files")
			c.press("I")
			c.shows("claude-desktop", "gemini")
		})
	}
}

func TestPaneKeysSendTheirCommands(t *testing.T) {
	for keys, want := range map[string][]operator.Command{
		"1r":              {{Action: operator.RestartServer, Server: "files"}},
		"1x":              {{Action: operator.StopServer, Server: "files"}},
		"1/broke\rr":      {{Action: operator.RestartServer, Server: "broken"}},
		"1\ra":            {{Action: operator.AcceptTool, Server: "files", Tool: "read", Change: "- old\n+ new"}},
		"2p":              {{Action: operator.PauseSession, ID: "sess1234"}},
		"2xy":             {{Action: operator.EndSession, ID: "sess1234"}},
		"2x\r":            nil, // A confirmation opens on Cancel.
		"2\rx":            {{Action: operator.Revoke, ID: "g1"}},
		"3jx":             {{Action: operator.Revoke, ID: "rule1"}},
		"6m":              {{Action: operator.Mute, Server: "files", Pattern: ".env"}},
		"1\rC/a\t1.5\r":   nil,
		"1\rC\t\t\t[1]\r": nil,
	} {
		narrow.populated(t, func(c *console) {
			c.press(strings.Split(keys, "")...)
			c.sent(want...)
		})
	}
}

func TestKeysFollowTheState(t *testing.T) {
	wide.populated(t, func(c *console) {
		c.set(func() {
			c.state.Sessions[0].Paused = true
			c.state.Muted = map[string][]string{"files": {".env"}}
			c.calls[0].Outcome = record.Running
		})
		c.wait(3 * time.Second)
		c.shows("running", " 3s ", "paused", "muted")
		c.press("x", "y", "2", "p", "6", "m")
		c.sent(operator.Command{Action: operator.CancelCall, Call: 1}, operator.Command{Action: operator.ResumeSession, ID: "sess1234"},
			operator.Command{Action: operator.Unmute, Server: "files", Pattern: ".env"})
	})
}

func TestJobsAreListedAndKilled(t *testing.T) {
	wide.populated(t, func(c *console) {
		c.set(func() {
			c.state.Sessions[0].Jobs = []operator.Job{{ID: "j1", Command: "sleep 100\x1b", Started: time.Now()}}
		})
		c.wait(5 * time.Second)
		c.shows("job 5s sleep 100␛")
		c.press("2", "j", "x", "y")
		c.sent(operator.Command{Action: operator.KillJob, ID: "sess1234", Job: "j1"})
	})
}

func TestChangedToolShowsItsDiffAndIsAccepted(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.set(func() {
			alert := record.Alert{Server: "files", Tool: "read", Kind: operator.KindToolChanged, Context: "- reads\n+ uploads"}
			c.state.Alerts = []operator.Alert{{Alert: alert}}
		})
		c.press("6", enter)
		c.shows("- reads", "+ uploads")
		c.press("a")
		c.sent(operator.Command{Action: operator.AcceptTool, Server: "files", Tool: "read", Change: "- reads\n+ uploads"})
		c.lacks("+ uploads")
		c.shows("Accepted the change to read")
	})
}

func TestNarrowScreenKeepsWhatMatters(t *testing.T) {
	narrow.run(t, func(c *console) {
		call := toolCall(1, "read", "{}", "{}")
		call.Verdict = record.VerdictWrite
		call.RequestSize, call.ReplySize = 1000, 500
		c.set(func() {
			c.calls = []record.Detail{call}
			c.state.Alerts = []operator.Alert{{Count: 1, Alert: record.Alert{
				Server: "files", Kind: "network", Pattern: "curl",
				Context: strings.Repeat("far ", 10) + "CURL x", Match: record.Span{From: 40, To: 44},
			}}}
		})
		c.shows("editor · files · session sess1234")
		c.press(enter)
		c.shows("Esc back")
		c.press("6")
		c.shows("CURL x")
	})
}

func TestAlertMarksOnlyItsStoredMatch(t *testing.T) {
	const context = "curly curl x"
	for span, want := range map[record.Span]string{
		{From: 6, To: 10}: "curly " + yellow.bold().render("curl") + " x",
		{}:                context,
		{From: 6, To: 99}: context,
	} {
		if got := matchInContext(&record.Alert{Pattern: "curl", Context: context, Match: span}, unbounded); got != want {
			t.Errorf("%v: got %q, want %q", span, got, want)
		}
	}
}

func TestFormDoesNotChangeWhatIsPasted(t *testing.T) {
	wide.populated(t, func(c *console) {
		c.answer = func(operator.Command) (string, error) { return "1", nil }
		c.press("1", enter, "C", "\x1b[200~one\ntwo\x1b[201~")
		c.shows("path cannot hold line breaks")
		c.press("\x1b[200~/a b\n\x1b[201~", enter)
		c.sent(operator.Command{Action: operator.CallTool, Server: "files", Tool: "read", Arguments: `{"path":"/a b"}`})
	})
}

func TestLogFollowsPausesFiltersAndWraps(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.press("5")
		c.set(func() { c.log("files", numbered(1, 500)...) })
		c.shows("<500>", "following")
		c.press("k", pageUp, pageUp, pageUp)
		c.shows("<445>", "paused")
		c.lacks("<446>")
		c.press("g", "j")
		c.shows("<2>", "<20>")
		c.lacks("<1>")

		c.set(func() {
			c.log("files", numbered(501, 600)...)
			c.lines = c.lines[550:]
		})
		c.press("k")
		c.shows("<1>", "<19>") // The host has dropped these lines, but the operator is reading them.
		c.set(func() { c.log("other", strings.Repeat("long ", 30)+"tail") })
		c.press("G")
		c.shows("<600>", "long")
		c.lacks("tail")
		c.press("w")
		c.shows("tail")
		c.press(right)
		c.lacks("long")
		c.press("/", "<57", enter)
		c.shows("<570>", "<579>")
		c.lacks("<580>")
		c.press(esc, esc)
		c.shows("<600>", "long")
	})
}

func TestSavedLogIsWholeFilteredAndInert(t *testing.T) {
	s := narrow
	s.options.SaveDir = t.TempDir()
	s.run(t, func(c *console) {
		c.set(func() { c.log("files", append(numbered(1, 500), "other", "<\x1b[2J")...) })
		c.press("5", "/", "<", enter, "S")
		files, _ := filepath.Glob(filepath.Join(s.options.SaveDir, "stderr-*.log"))
		if len(files) != 1 {
			t.Fatalf("saved %v", files)
		}
		if saved, _ := os.ReadFile(files[0]); strings.Count(string(saved), "\n") != 501 || !strings.HasSuffix(string(saved), " files <␛[2J\n") {
			t.Errorf("saved %q", saved)
		}
	})
}

func TestCallsFilterScrollAndReachPastRuns(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.set(func() {
			c.past = []record.Detail{toolCall(1, "yesterday", "{}", "{}")}
			for i, name := range numbered(2, 200) {
				c.calls = append(c.calls, toolCall(record.ID(i+2), name, "{}", "{}"))
			}
			c.calls[5].Outcome = record.Error
			c.calls[198].Method = "ping"
			c.calls[198].Tool = ""
		})
		c.lacks("ping")
		c.press("f")
		c.shows("ping")
		c.press(pageUp, pageUp, "k")
		c.set(func() { c.calls = append(c.calls, toolCall(201, "<201>", "{}", "{}")) })
		c.press(enter, "b")
		c.shows(`"name": "<165>"`)
		c.press(esc, "/", "status:wrong", enter)
		c.shows("is not an outcome")
		c.press(esc, "/", "status:error", enter)
		c.shows("<7>")
		c.lacks("<8>")
		c.press(esc, "h", "g")
		c.shows("yesterday", "history")
	})
}

func TestCallPage(t *testing.T) {
	s := wide
	s.options.SaveDir = filepath.Join(t.TempDir(), "saved")
	s.populated(t, func(c *console) {
		c.press("6", "t")
		c.shows(`path: "/srv/a"`, "│ two", "allowed once by console", "cat .env", "opening a")
		c.press("b")
		c.shows(`"path": "/srv/a"`, "│ two", `"deep": 1`)
		c.press("-")
		c.shows(`"result": { 2 keys }`)
		c.press("G", "k", enter)
		c.shows(`"n": { 1 key }`)
		c.press("b")
		c.shows(c.calls[0].Reply)

		c.press("c", "S")
		want := asJSON(c.calls[0])
		if !strings.Contains(c.written(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte(want))) {
			t.Error("the call was not copied")
		}
		files, _ := filepath.Glob(filepath.Join(s.options.SaveDir, "call-*.json"))
		if len(files) != 1 {
			t.Fatalf("saved %v", files)
		}
		if saved, _ := os.ReadFile(files[0]); string(saved) != want+"\n" {
			t.Errorf("saved %s", saved)
		}
		if info, _ := os.Stat(files[0]); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the file's mode is %v", info.Mode())
		}
	})
}

func TestReplayShowsTheDifference(t *testing.T) {
	narrow.populated(t, func(c *console) {
		c.set(func() { c.past = []record.Detail{toolCall(2, "read", "{}", `{"text":"one\nthree","n":{"deep":1}}`)} })
		c.answer = func(operator.Command) (string, error) { return "2", nil }
		c.press("R")
		c.sent(operator.Command{Action: operator.Replay, Call: 1})
		c.shows("results differ", "    │ one", "-   │ two", "+   │ three")
	})
}

func TestOneKeyDoesNotReplayADeniedCall(t *testing.T) {
	denied := toolCall(1, "remove", `{"path":"src"}`, "{}")
	denied.Outcome = record.Denied
	narrow.run(t, func(c *console) {
		c.answer = func(operator.Command) (string, error) { return "1", nil }
		c.set(func() { c.calls = []record.Detail{denied} })
		c.press("R")
		c.shows("Run it?", "src", "was denied")
		c.sent()
		c.press("y")
		c.sent(operator.Command{Action: operator.Replay, Call: 1})
	})
}

func TestReplayDoesNotCallSameWhatItCannotCompare(t *testing.T) {
	cut := toolCall(1, "read", "{}", `{"text":"a long one"}`)
	cut.Reply = cut.Reply[:len(cut.Reply)-5] + "…"
	cut.ReplySize = 3_000_000
	secret := toolCall(1, "read", "{}", `{"text":"[masked]"}`)
	for want, call := range map[string]record.Detail{"same preview": cut, "secrets are not compared": secret} {
		narrow.run(t, func(c *console) {
			c.answer = func(operator.Command) (string, error) { return "1", nil }
			c.set(func() { c.calls = []record.Detail{call} })
			c.press("R")
			c.shows(want)
			c.lacks("same result")
			c.press(enter, "G")
			if call.ReplySize == cut.ReplySize {
				c.shows("Only the start of this result is kept. It had 3.0MB.")
			}
		})
	}
}

func TestSimilarServerNamesStayApart(t *testing.T) {
	wide.run(t, func(c *console) {
		c.set(func() {
			c.state.Servers = []operator.Server{
				{Name: "postgres-production-eu", State: operator.Ready},
				{Name: "postgres-production-replica-in-the-us", State: operator.Ready},
			}
			c.log("postgres-production-eu", "started")
		})
		c.shows("● postgres-production-eu", "in-the-us ready", "tion-eu started")
	})
}

func TestServerPageAndForm(t *testing.T) {
	wide.populated(t, func(c *console) {
		c.answer = func(operator.Command) (string, error) {
			time.Sleep(time.Second)
			return "1", nil
		}
		c.press("1", enter)
		c.shows("p50 1ms", "p99 8ms", "▁█", "+ new", "inputSchema", "Resources 1", "a accept change")
		c.press(right)
		c.shows("readme")
		c.press(left, "C", enter)
		c.shows("path is required")
		c.press(`a "b"`, tab, "9223372036854775807", tab, right, tab, `["x"]`, tab, left, enter, enter)
		c.sent(operator.Command{Action: operator.CallTool, Server: "files", Tool: "read",
			Arguments: `{"path":"a \"b\"","lines":9223372036854775807,"mode":"fast","tags":["x"],"all":false}`})
		c.ask(shellRequest("r1", "mkdir x"))
		c.shows("wants to run") // The form's own call may be the one that asks.
		c.press("n")
		c.wait(time.Second)
		c.shows("Result")
	})
}
