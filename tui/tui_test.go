package tui

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// TestMain seeds the property tests, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// endsWith checks that Run returns an error like want, and has restored the terminal.
func (c *console) endsWith(want error) {
	c.t.Helper()
	select {
	case err := <-c.ended:
		if !errors.Is(err, want) {
			c.t.Fatalf("Run returned %v, want %v", err, want)
		}
	case <-time.After(time.Minute):
		c.t.Fatal("Run did not return")
	}
	c.wait(fewFrames)
	if c.terminal.IsAltScreen() || c.terminal.CursorHidden() {
		c.t.Error("the terminal was not restored")
	}
}

type panickingHost struct{ *fakeHost }

func (panickingHost) Server(string) (operator.ServerDetail, error) { panic("on purpose") }

func TestEveryEndRestoresTheTerminal(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.press("q")
		c.endsWith(nil)
	})
	narrow.run(t, func(c *console) {
		c.stop()
		c.endsWith(nil)
	})
	narrow.run(t, func(c *console) {
		close(c.changes)
		c.endsWith(ErrHostGone)
	})
	s := narrow
	s.host = func(h *fakeHost) operator.Host { return panickingHost{h} }
	s.run(t, func(c *console) {
		c.press("1", enter)
		c.endsWith(tea.ErrProgramPanic)
	})
}

func TestQuitSaysWhetherItStopsOrDetaches(t *testing.T) {
	for want, attached := range map[string]bool{"This stops the host": false, "The host goes on": true} {
		s := narrow
		s.options.Attached = attached
		s.populated(t, func(c *console) {
			c.press("q", enter)
			c.lacks(want)
			c.press("q")
			c.shows(want)
			c.press("y")
			c.endsWith(nil)
		})
	}
}

func TestIdleConsoleDoesNothing(t *testing.T) {
	wide.populated(t, func(c *console) {
		c.wait(time.Second)
		queries := c.queries
		output := len(c.written())
		c.wait(ifElse(testing.Short(), longWait(), time.Hour))
		if c.queries != queries || len(c.written()) != output {
			t.Errorf("%d queries and %d bytes while idle", c.queries-queries, len(c.written())-output)
		}
	})
}

func TestBusyHostIsAskedLittleAndPromptsStayInstant(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second} {
		wide.populated(t, func(c *console) {
			c.change(func() {
				c.delay = delay
				c.logQueries = 0
			})
			for range 300 {
				c.change(func() { c.log("files", "flood") })
				c.wait(time.Second / 30)
			}
			c.ask(shellRequest("r1", "mkdir x"))
			c.shows("mkdir x")
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.logQueries > 52 || c.maxInFlight > 1 || c.maxLimit > wide.height {
				t.Errorf("in 10 s: %d queries of the log, %d at once, for up to %d lines", c.logQueries, c.maxInFlight, c.maxLimit)
			}
		})
	}
}

// tour visits every pane and page of a populated host.
var tour = []string{
	"1", enter, enter, esc, "C", tab, tab, left, esc, right, "1", "j",
	"2", enter, "2", "x", esc, "3", "4", enter, "b", "5", "w", "6", enter, "?", "4", "z",
	"7", esc, enter, enter, enter, right, right, "U", right, "f", esc,
}

func TestOutsideTextCannotEscapeOrBreakABorder(t *testing.T) {
	words := []string{
		"\x1b[2J\x1b]0;owned\a\x1b[8mhidden\u009b1A\u202egnp\r\n\xff",
		strings.Repeat("漢字😀", 40),
		"\u0301a" + strings.Repeat("e\u0301\u0302\u0303\u0304\u0305", 30) + "🇩🇪👍🏽👨‍👩‍👧❤️किं हिन्दी น้ำ ｶﾞ🇩\u0d4e",
	}
	sizes := []scenario{narrow, wide, {width: minWidth, height: minHeight}, {width: 171, height: 45}}
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, s := range sizes {
		for _, word := range words {
			s.run(t, func(c *console) {
				c.set(func() {
					c.populate(word)
					c.state.Faults = []string{word}
				})
				for _, key := range tour {
					c.press(key)
					c.bordersIntact()
				}
				c.ask(approvals.Request{
					ID: "r1", Client: word, Server: "shell", Tool: word, Command: word, Alerts: []string{word},
					Arguments: []byte("{" + asJSON(word) + ":" + asJSON(word) + "}"),
					Needs:     []approvals.Need{{Kind: approvals.Tool, Subject: word, Why: word}},
				})
				for range 5 {
					c.bordersIntact()
					c.press(" ")
				}
				for _, raw := range []string{"\x1b]0;owned", "\x1b[8m", "\u009b", "\u202e", "\xff"} {
					if strings.Contains(c.written(), raw) {
						t.Errorf("%q reached the terminal", raw)
					}
				}
			})
		}
	}
}

// runToIdle gives a model a message, and then runs the resulting commands one by one, except for timers.
func runToIdle(m *model, msg tea.Msg) {
	m.loop.nextRedraw = time.Unix(1, 0) // While an earlier timer seems to be running, no new one starts.
	_, command := m.Update(msg)
	for queue := []tea.Cmd{command}; len(queue) > 0; queue = queue[1:] {
		if queue[0] != nil {
			switch result := queue[0]().(type) {
			case tea.BatchMsg:
				queue = append(queue, result...)
			case callback:
				runToIdle(m, result)
			}
		}
	}
}

func loadedModel(t testing.TB, host *fakeHost) *model {
	m := newModel(t.Context(), host, Options{})
	state, err := host.State()
	if err != nil {
		t.Fatal(err)
	}
	runToIdle(m, callback(func() { m.setState(state) }))
	return m
}

func TestAnyKeysAtAnySizeFillTheScreenExactly(t *testing.T) {
	keys := []tea.KeyPressMsg{
		{Code: tea.KeyEnter}, {Code: tea.KeyEnter}, {Code: tea.KeyEscape}, {Code: tea.KeyTab},
		{Code: tea.KeyRight}, {Code: tea.KeyPgUp}, {Code: tea.KeyPgDown},
	}
	for _, r := range "12345677zjkgG/?CRtlvrnxwfhb-+]dUU" {
		keys = append(keys, tea.KeyPressMsg{Code: r, Text: string(r)})
	}
	rapid.Check(t, func(r *rapid.T) {
		host := newFakeHost()
		if rapid.IntRange(0, 4).Draw(r, "populated") > 0 {
			host.populate(rapid.String().Draw(r, "word"))
		}
		if rapid.Bool().Draw(r, "asked") {
			request := shellRequest("r1", rapid.String().Draw(r, "command"))
			request.OffersPreview = true
			request.OffersUnconfined = true
			host.state.Pending = []approvals.Request{request}
		}
		m := loadedModel(t, host)
		for n := range ifElse(testing.Short(), 15, 60) {
			if n%15 == 0 {
				width := rapid.IntRange(minWidth, 160).Draw(r, "width")
				height := rapid.IntRange(minHeight, 40).Draw(r, "height")
				runToIdle(m, tea.WindowSizeMsg{Width: width, Height: height})
			}
			runToIdle(m, rapid.SampledFrom(keys).Draw(r, "key"))
			lines := strings.Split(strings.ReplaceAll(ansi.Strip(m.frame), zeroWidthSpace, ""), "\n")
			unfit := func(line string) bool { return cells(line) > m.width || strings.ContainsFunc(line, text.Hidden) }
			if len(lines) != m.height || slices.ContainsFunc(lines, unfit) {
				r.Fatalf("this is not a clean %d×%d:\n%s", m.width, m.height, m.frame)
			}
		}
	})
}

func TestDrawingStartsNothingAndDoesNotArm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := newFakeHost()
		host.populate("")
		host.calls[0].Outcome = record.Running
		host.state.Pending = []approvals.Request{shellRequest("r1", "mkdir x")}
		m := loadedModel(t, host)
		runToIdle(m, tea.WindowSizeMsg{Width: 160, Height: 50})
		screen := m.updateScreen()
		m.loop.flush()
		// A new state makes every query due, and the time makes arming due.
		m.host.version++
		for range 2 * armDelay / armTick {
			time.Sleep(armTick)
			m.loop.now = time.Now()
			m.draw(screen)
		}
		if m.prompt.armed || len(m.loop.commands) > 0 || !m.loop.wantedRedraw.IsZero() {
			t.Errorf("armed: %v, commands: %d, redraw: %v", m.prompt.armed, len(m.loop.commands), m.loop.wantedRedraw)
		}
	})
}

func TestWrapKeepsEveryCharacter(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		source := safe(strings.Join(rapid.SliceOf(rapid.String()).Draw(r, "words"), " "))
		width := rapid.IntRange(8, 40).Draw(r, "width")
		lines := wrap(red.render(source), width)
		if ansi.Strip(strings.Join(lines, "")) != source || slices.ContainsFunc(lines, func(line string) bool { return cells(line) > width }) {
			r.Fatalf("%q became %q", source, lines)
		}
	})
}

func TestLogsHonourOnlyColoursThatCannotConceal(t *testing.T) {
	for source, want := range map[string]string{
		"\x1b[31merror\x1b[0m: x":    red.render("error") + ": x",
		"\x1b[1;92mok":               green.bold().render("ok"),
		"\x1b[38;2;255;0;0mred":      red.render("red"),
		"\x1b[8mconcealed":           "concealed",
		"\x1b[30;40mblack on black":  "black on black",
		"\x1b[97mwhite":              "white",
		"\x1b[31;41mred on red":      red.render("red on red"),
		"\x1b[48;5;31;38;5;16mblack": "black",
		"\x1b[38;5mcut":              "cut",
		"\x1b[2K\rgone\x1b]8;;x\a":   "␛[2K␍gone␛]8;;x␇",
	} {
		if got := logText(source); got != want {
			t.Errorf("%q is drawn as %q, want %q", source, got, want)
		}
	}
}

var update = flag.Bool("update", false, "rewrite docs/keys.md")

func TestKeysPageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Keys\n\n<!-- Made from tui/keys.go by: go test ./tui -run KeysPage -update -->\n\n" +
		"The footer shows the keys that apply now, and `?` shows this list. [The console](console.md) explains the screens.\n")
	for _, group := range keyGroups() {
		fmt.Fprintf(&page, "\n## %s\n\n| Keys | What they do |\n|---|---|\n", group.title)
		for _, b := range group.bindings {
			fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(b.names(), "` `"), b.help)
		}
	}
	const path = "../docs/keys.md"
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, _ := os.ReadFile(path); strings.ReplaceAll(string(saved), "\r\n", "\n") != page.String() {
		t.Error("docs/keys.md is out of date; run: go test ./tui -run KeysPage -update")
	}
	source, _ := os.ReadFile("keys.go")
	for line := range strings.Lines(string(source)) {
		if quoted := strings.Split(line, `"`); strings.Contains(line, "= bind(") && !strings.Contains(page.String(), quoted[5]) {
			t.Errorf("this binding is in no group: %s", line)
		}
	}
}

func BenchmarkRedraw(b *testing.B) {
	host := newFakeHost()
	host.populate("")
	for n := range 100 {
		host.log("files", strings.Repeat("a line of a log ", 8))
		host.calls = append(host.calls, toolCall(record.ID(n+2), "read", `{"path":"/srv/project/main.go"}`, "{}"))
	}
	m := loadedModel(b, host)
	runToIdle(m, tea.WindowSizeMsg{Width: 200, Height: 50})
	for b.Loop() {
		m.draw(m.updateScreen())
	}
}

func BenchmarkLargePrompt(b *testing.B) {
	for _, lines := range []int{1_000, 10_000, 100_000} {
		content := strings.Repeat(`\tfmt.Println(\"a line of source code, as a model writes it\")\n`, lines)
		request := approvals.Request{Arguments: []byte(`{"content":"` + content + `"}`)}
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			b.SetBytes(int64(len(request.Arguments)))
			for b.Loop() {
				wording{Request: &request}.mainLines(76, 1, initialLines)
			}
		})
	}
}
