package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// armWait is long enough for the prompt to arm.
const armWait = 450 * time.Millisecond

func shellRequest(id, command string) approvals.Request {
	return approvals.Request{
		ID: id, Session: "sess1234", Client: "editor", Server: "shell", Tool: "execute_command", Held: true,
		Command: command, Arguments: []byte(`{"command":` + asJSON(command) + `}`), Expires: time.Now().Add(10 * time.Minute),
		Needs: []approvals.Need{
			{Kind: approvals.Category, Subject: approvals.Write, Dir: "/srv", Program: "mkdir", Why: "mkdir creates /srv/x"},
			{Kind: approvals.WriteDir, Subject: "/srv", Why: "/srv/x is outside the whitelist"},
		},
	}
}

func (c *console) ask(requests ...approvals.Request) {
	c.change(func() { c.state.Pending = append(c.state.Pending, requests...) })
	c.wait(fewFrames)
}

func decided(id string, decision approvals.Decision) operator.Command {
	decision.By = approvals.ByConsole
	return operator.Command{Action: operator.Decide, ID: id, Decision: decision}
}

func allowedOnce(id string) operator.Command {
	return decided(id, approvals.Decision{Allow: true, Scope: approvals.Once})
}

func TestPromptSaysEverythingAndTakesEachAnswer(t *testing.T) {
	for keys, want := range map[string]approvals.Decision{
		"y":                {Allow: true, Scope: approvals.Once},
		"s":                {Allow: true, Scope: approvals.Session},
		"A":                {Allow: true, Scope: approvals.Always},
		"u":                {Allow: true, Scope: approvals.Once, Unconfined: true},
		"n":                {},
		"N":                {Scope: approvals.Always},
		"rnot yet" + enter: {Reason: "not yet"},
	} {
		narrow.run(t, func(c *console) {
			request := shellRequest("r1", "mkdir /srv/x")
			request.Alerts = []string{"file access: .env"}
			request.OffersUnconfined = true
			request.Arguments = []byte(`{"command":"mkdir /srv/x","cwd":"/srv/\u0061pp"}`)
			c.ask(request)
			c.shows("editor wants to run", "│ mkdir /srv/x", `cwd: "/srv/app"`, "Alert: file access: .env", " 10m00s ",
				"s  ▲ changing files in /srv, this session", "A  ▲ always `mkdir` in /srv, writing there",
				"u  ▲ unconfined", "N  never", "r  reason")
			c.lacks("mkdir creates /srv/x")
			c.press("d")
			c.shows("mkdir creates", "sess1234", `command: "mkdir /srv/x"`)
			c.press("d")
			c.wait(armWait)
			c.press(keys)
			c.sent(decided("r1", want))
			c.lacks("wants to run")
		})
	}
}

func TestAllowKeysWaitForQuietInput(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.wait(longWait()) // A pause before the request does not count towards arming.
		c.ask(shellRequest("r1", "mkdir x"))
		for _, key := range []string{"y", "s", "A", "N", "j", "y", "\x1b[200~hello\x1b[201~", "y", "\x1b[<0;5;20M", "y"} {
			c.wait(350 * time.Millisecond)
			c.press(key)
		}
		c.sent()
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r1"))
	})
}

func TestOnlyAnOfferedKeyApproves(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir x"))
		for _, key := range []string{enter, " ", "\x1b[200~y\x1b[201~", "\x1b[<0;4;22M\x1b[<0;4;22m", "u", "W", "Y", "a", "\x1by"} {
			c.wait(armWait)
			c.shows("● ready")
			c.press(key)
		}
		c.sent()
	})
}

func TestDoubleTapApprovesOne(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.answer = func(operator.Command) (string, error) {
			time.Sleep(time.Second)
			return "", nil
		}
		c.ask(shellRequest("r1", "mkdir one"), shellRequest("r2", "mkdir two"))
		c.shows("1 of 2")
		c.wait(armWait)
		c.press("yy", "y")
		c.sent(allowedOnce("r1"))
		c.shows("mkdir two")
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r2"))
	})
}

func TestRequestThatReplacesAWithdrawnOneIsNotArmed(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir one"))
		c.wait(armWait)
		c.change(func() { c.state.Pending = []approvals.Request{shellRequest("r2", "rm two")} })
		c.wait(fewFrames)
		c.press("y")
		c.sent()
	})
}

func TestNewRequestDoesNotDisplaceTheOneOnScreen(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.change(func() { c.state.Reload = &operator.Reload{ID: "c1", Diff: []string{"  [mcp.x]", `+ command = "curl"`}} })
		c.wait(fewFrames)
		c.ask(shellRequest("r1", "mkdir x"))
		c.shows(`+ command = "curl"`, "/etc/config.toml", "2 waiting")
		c.press("y")
		c.sent()
		c.wait(armWait)
		c.press("y")
		c.sent(operator.Command{Action: operator.AcceptReload, ID: "c1"})
		c.shows("mkdir x")
	})
}

func TestPromptNeverTakesKeysFromAFieldOrADialog(t *testing.T) {
	wide.run(t, func(c *console) {
		c.press("/")
		c.ask(shellRequest("r1", "mkdir x"))
		c.shows("1 request waiting")
		for _, key := range "synAr" {
			c.wait(armWait)
			c.press(string(key))
		}
		c.shows("synAr")
		c.press(enter, "y")
		c.shows("mkdir x")
		c.press("q")
		c.wait(armWait)
		c.press("n")
		c.sent()
	})
}

func TestReasonStaysWithItsRequest(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir one"))
		c.press("r")
		c.set(func() { c.state.Pending = []approvals.Request{shellRequest("r2", "mkdir two")} })
		c.wait(armWait)
		c.press("y", enter)
		c.sent(decided("r1", approvals.Decision{Reason: "y"}))
	})
}

func TestAllowKeysStayOffUntilAllIsShown(t *testing.T) {
	narrow.run(t, func(c *console) {
		var script []string
		for n := range 100 {
			script = append(script, fmt.Sprintf("echo line-%d.", n))
		}
		c.ask(shellRequest("r1", strings.Join(script, "\n")))
		for _, skip := range []string{"j", "G", pageUp} {
			c.press(skip)
			c.wait(armWait)
			c.press("y")
		}
		c.sent()
		c.press("g")
		seen := []string{c.screen()}
		for strings.Contains(c.screen(), "unread") {
			c.press(" ")
			seen = append(seen, c.screen())
		}
		for _, line := range script {
			if !strings.Contains(strings.Join(seen, ""), line) {
				t.Fatalf("it armed without showing %q", line)
			}
		}
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r1"))
	})
}

func TestHugeRequestIsLaidOutAsItIsRead(t *testing.T) {
	if testing.Short() {
		t.Skip("pages through thousands of lines")
	}
	const n = 2 * initialLines
	for name, value := range map[string]string{
		"lines":    asJSON(strings.Repeat("a\n", n) + "last"),
		"one line": asJSON(strings.Repeat("é", 30*n) + "last"),
		"objects":  "[" + strings.Repeat(`{"a":[]},`, n) + `"last"]`,
	} {
		request := shellRequest("r1", "ls")
		request.Arguments = []byte(`{"command":"ls","text":` + value + `}`)
		request.Command = ""
		start, startIsCut := wording{Request: &request}.mainLines(36, 1, initialLines)
		whole, wholeIsCut := wording{Request: &request}.mainLines(36, 1, unbounded)
		if !startIsCut || wholeIsCut || len(start) > initialLines+1000 || !slices.Equal(start, whole[:len(start)]) {
			t.Errorf("%s: its first %d lines are not the start of all %d", name, len(start), len(whole))
		}
	}

	scenario{width: 60, height: 200}.run(t, func(c *console) {
		request := shellRequest("r1", "")
		request.Arguments = []byte(`{"text":` + asJSON(strings.Join(numbered(1, initialLines+500), "\n")) + `}`)
		c.ask(request)
		c.shows("more of " + byteSize(len(request.Arguments)) + " unread")
		c.press("G")
		c.wait(armWait)
		c.press("y", "g")
		c.sent()
		seen := []string{c.screen()}
		for strings.Contains(c.screen(), "unread") {
			c.press(" ")
			seen = append(seen, c.screen())
		}
		for _, line := range append(numbered(initialLines-500, initialLines+500), "N  never") {
			if !slices.ContainsFunc(seen, func(screen string) bool { return strings.Contains(screen, line) }) {
				t.Fatalf("it armed without showing %q", line)
			}
		}
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r1"))
	})
}

func TestAnAnswerIsNotTakenForThatOfTheNextRequest(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir x"), shellRequest("r2", "mkdir y"))
		c.wait(armWait)
		c.press("y")
		c.shows("mkdir y", "Before this one: ✓ Allowed once")
		c.press("n")
		c.shows("✓ Denied")
		c.lacks("Before this one")
	})
}

func TestKeyThatWouldKeepNothingIsNotOffered(t *testing.T) {
	narrow.run(t, func(c *console) {
		request := shellRequest("r1", "touch .git/hooks/pre-commit")
		request.Needs = []approvals.Need{{Kind: approvals.EachTime, Subject: "change a git hook"}, {Kind: approvals.Admission}}
		c.ask(request)
		c.shows("Asks every time to change a git hook", "lets the session in")
		c.lacks("this session", "always", "never")
		for _, key := range []string{"s", "A", "N"} {
			c.wait(armWait)
			c.press(key)
		}
		c.sent()
	})
}

func TestAnswersTooLongForTheScreenMustBeRead(t *testing.T) {
	scenario{width: 50, height: 14}.run(t, func(c *console) {
		request := shellRequest("r1", "go test ./...")
		for n := range 30 {
			request.Needs = append(request.Needs, approvals.Need{Kind: approvals.WriteDir, Subject: fmt.Sprintf("/data/d%d.", n)})
		}
		c.ask(request)
		c.wait(armWait)
		c.press("s")
		c.sent()
		seen := []string{c.screen()}
		for strings.Contains(c.screen(), "unread") {
			c.press(" ")
			seen = append(seen, c.screen())
		}
		for _, need := range request.Needs[1:] {
			if !strings.Contains(strings.Join(seen, ""), need.Subject) {
				t.Fatalf("it armed without showing %s", need.Subject)
			}
		}
		c.wait(armWait)
		c.press("s")
		c.sent(decided("r1", approvals.Decision{Allow: true, Scope: approvals.Session}))
	})
}

func TestDetailsDoNotCountAsReading(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", strings.Join(numbered(1, 30), "\n")))
		c.press("d", " ", " ", " ", " ")
		c.wait(armWait)
		c.press("y")
		c.sent()
		c.press("d", " ")
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r1"))
	})
}

func TestTimeOnAStalledTerminalDoesNotArm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := newFakeHost()
		host.state.Pending = []approvals.Request{shellRequest("r1", "mkdir x")}
		m := loadedModel(t, host)
		runToIdle(m, tea.WindowSizeMsg{Width: 80, Height: 24})
		time.Sleep(time.Minute)
		runToIdle(m, callback(func() {}))
		runToIdle(m, tea.KeyPressMsg{Code: 'y', Text: "y"})
		if len(host.commands) > 0 {
			t.Errorf("the host was sent %+v", host.commands)
		}
	})
}

func TestNothingIsApprovedOnATinyScreen(t *testing.T) {
	scenario{width: 30, height: 5}.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir x"))
		c.wait(armWait)
		c.press("y")
		c.sent()
	})
}

func TestArgumentsAreDecodedAndCannotForgeEachOther(t *testing.T) {
	narrow.run(t, func(c *console) {
		request := shellRequest("r1", "")
		request.Server = "files"
		request.Client = "a\nWhy        harmless"
		request.Arguments = []byte(`{"id":9223372036854775807,"text":"one\npath: \"/tmp\"","a: b":[true,{"k":"\u202e\u001b[2J"}]}`)
		c.ask(request)
		c.shows("id: 9223372036854775807", `│ path: "/tmp"`, `"a: b":`, "- true", `k: "‹U+202E›␛[2J"`, `"a␊Why        harmless" wants to`)
		c.lacks("┃ Why        harmless")
	})
}

func TestLinesOfACommandStayBehindTheBar(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "ls\nWhy        forged\r"+strings.Repeat(" ", 70)+"Once forged"))
		for line := range strings.SplitSeq(c.screen(), "\n") {
			if before, _, forged := strings.Cut(line, "forged"); forged && !strings.ContainsAny(before, "│↪") {
				t.Errorf("this line passes for the console's own: %s", line)
			}
		}
		c.shows("│ Why        forged␍", "Once forged")
	})
}

func TestRefusedAnswerBringsThePromptBack(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.answer = func(operator.Command) (string, error) { return "", errors.New("the socket is busy") }
		c.ask(shellRequest("r1", "mkdir x"))
		c.press("n")
		c.shows("the socket is busy", "mkdir x")
	})
}

func TestWhatIfIsWarnedOfAndArmed(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.set(func() { c.state.Servers = []operator.Server{{Name: "ops", Kind: operator.PowerShellServer}} })
		c.answer = func(operator.Command) (string, error) { return "What if: removing /srv/x", nil }
		request := shellRequest("r1", "Remove-Item /srv/x")
		request.Server = "ops"
		request.OffersPreview = true
		c.ask(request)
		c.shows("runs the cmdlet's code")
		c.press("W")
		c.sent()
		c.wait(armWait)
		c.press("W")
		c.sent(operator.Command{Action: operator.Preview, ID: "r1"})
		c.shows("What if: removing /srv/x")
	})
}

func TestRequestsCanBePostponedAndTakenOutOfOrder(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.ask(shellRequest("r1", "mkdir one"), shellRequest("r2", "mkdir two"))
		c.press("L")
		c.shows("press v")
		c.wait(armWait)
		c.press("y", "v", "]")
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r2"))
	})
}

func TestWaitingRequestIsAnnouncedOnce(t *testing.T) {
	for _, announce := range []bool{true, false} {
		narrow.run(t, func(c *console) {
			c.set(func() { c.state.Host.Bell, c.state.Host.Notify = announce, announce })
			c.ask(shellRequest("r1", "mkdir x"))
			c.wait(longWait())
			c.set(func() {})
			output := c.written()
			if !strings.Contains(output, "\x1b]2;(1) mcpconsole") {
				t.Error("the title has no count")
			}
			if got, want := strings.Count(output, "]9;mcpconsole: 1 request waiting"), ifElse(announce, 1, 0); got != want {
				t.Errorf("%d notifications, want %d", got, want)
			}
			if bells := strings.Count(output, "\a") - strings.Count(output, "\x1b]"); bells != ifElse(announce, 1, 0) {
				t.Errorf("%d bells when announcing is %v", bells, announce)
			}
		})
	}
}
