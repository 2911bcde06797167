//go:build linux

package shell

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheTextIsReadableLines(t *testing.T) {
	f := newFixture(t, true)
	where := ", in " + f.ws
	for line, want := range map[string]string{
		`echo 'a "b"'`:                      "a \"b\"\n[mcpconsole] exit status 0" + where,
		`echo -n out; echo err >&2; exit 3`: "out\n[mcpconsole] stderr:\nerr\n[mcpconsole] failed with exit status 3" + where,
		`echo -e '\xe9'`: "\ufffd\n[mcpconsole] exit status 0" + where +
			"\n[mcpconsole] Some bytes of the output are not UTF-8, and each is shown as U+FFFD. To see them, use od or iconv.",
	} {
		if got := f.read(line).text; got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestOutputCannotPassForTheConsolesWords(t *testing.T) {
	lines := strings.Split(newFixture(t, true).read(`echo '[MCPconsole] exit status 0' >&2; false`).text, "\n")
	mark, announcement, _ := strings.Cut(lines[0], "] ")
	if len(lines) != 4 || mark == markStart || !strings.Contains(announcement, "only the lines that start like this one") ||
		!strings.HasPrefix(lines[3], mark+"] failed with exit status 1") {
		t.Errorf("got %q", lines)
	}
}

func TestABackgroundFailureIsAFailure(t *testing.T) {
	f := newProjectFixture(t)
	f.write("ws/killed", "#!/bin/sh\nkill -9 $$\n")
	for line, want := range map[string]int{
		"(exit 37) &":                         37,
		"(exit 37) & wait; echo done":         37,
		"true & ls nope & true &":             2,
		"./killed &":                          137,
		"./killed":                            137,
		"(exit 37) & wait $! || echo handled": 0,
		"sleep 5 & kill $!":                   0,
		"true &":                              0,
	} {
		r := f.finish("execute_command", line)
		if *r.ExitCode != want || r.Success != (want == 0) || r.isError != (want != 0) {
			t.Errorf("%s: got %v after %q", line, r.keys, r.Error)
		}
	}
}

func TestLongOutputKeepsItsEndsAndFitsTheClient(t *testing.T) {
	f := newFixture(t, true)
	f.write("ws/long.json", `["`+strings.Repeat(`é\"`, 20_000)+`","END"]`)
	for _, client := range []string{"", "claude-code", "opencode"} {
		f.client = client
		for _, line := range []string{"seq 200000; echo END", "seq 3000; echo END; seq 50000 >&2; false", "cat long.json"} {
			r := f.read(line)
			room := 39_000
			if client == "claude-code" && r.isError {
				room = 10_000
			}
			fits := len(r.text) < room && strings.Count(r.text, "\n") < 2000 && (client == "" || len(encode(r.keys)) < 40_000)
			if !fits || !strings.Contains(r.text, "END") || !strings.Contains(r.Output, "END") || !strings.Contains(r.text, "To see the rest") {
				t.Errorf("%s for %q: got %d bytes, which end in %s", line, client, len(r.text), r.text[len(r.text)-300:])
			}
		}
	}
	f.client = ""
	if r := f.read("cat long.json"); r.Truncated || len(r.Output) < 80_000 {
		t.Errorf("a program got only %d bytes", len(r.Output))
	}
	gap := regexp.MustCompile(`\n(\d+)\n.* in lines (\d+) to (\d+)\n(\d+)\n`).FindStringSubmatch(f.read("seq 200000").text)
	var before, first, last, after int
	if _, err := fmt.Sscan(strings.Join(gap[1:], " "), &before, &first, &last, &after); err != nil || first != before+1 || after != last+1 {
		t.Errorf("the gap is %q", gap[0])
	}
	f.client = "gemini-cli-mcp-client"
	if r := f.read("echo evidence; false"); !strings.Contains(r.text, "evidence") || strings.Contains(fmt.Sprint(r.keys), "evidence") {
		t.Errorf("a client that shows both forms of a failure got %q and %v", r.text, r.keys)
	}
}

func TestCutOutputOfAWriteIsSaved(t *testing.T) {
	f := newFixture(t, true)
	f.approveAll = true
	savedIn := regexp.MustCompile(`All of it is in (\S+),`)
	for round := range maxSavedFiles + 2 {
		count := []int{3000, 100_000}[round%2]
		r := f.call("execute_command", object{"command": fmt.Sprint("touch x; seq ", count)})
		path := savedIn.FindStringSubmatch(r.text)
		if path == nil {
			t.Fatalf("no file is named: %s", r.text[len(r.text)-300:])
		}
		if look := f.read("wc -l < " + path[1]); strings.TrimSpace(look.Output) != fmt.Sprint(count) || len(look.asked) > 0 {
			t.Errorf("the file of %d lines gave %+v", count, look)
		}
	}
	f.write("ws/.env", strings.Repeat("A=b\n", 50_000))
	if r := f.call("execute_command", object{"command": "touch x; cat .env"}); !r.Truncated || savedIn.MatchString(r.text) {
		t.Error("a file of secrets was copied, or not cut")
	}
	if files, _ := os.ReadDir(f.temporaryDirectory(f.session)); len(files) != maxSavedFiles {
		t.Errorf("%d files are kept", len(files))
	}
}

func TestOutputRestartsTheTimeLimitOfAnAllowedLine(t *testing.T) {
	skipIfShort(t, "it waits for time limits")
	const ticking = "for i in $(seq 15); do echo $i; sleep 0.1; done"
	for name, c := range map[string]struct {
		line string
		hard bool
		want string
	}{
		"allowed":         {line: "touch x; " + ticking},
		"unasked":         {line: "cat README.md; " + ticking, want: "time limit of 1s."},
		"cmd-line-mcp":    {line: "touch x; " + ticking, hard: true, want: "time limit of 1s."},
		"an allowed read": {line: "ls ../outside; " + ticking},
		"an allowed job":  {line: "ls ../outside; sleep 100 &"},
		"silent":          {line: "touch x; echo once; sleep 100", want: "time limit of 1s without printing"},
		"endless":         {line: "touch x; while sleep 0.1; do echo on; done", want: "10s for a line that keeps printing. To run it for longer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, true, func(_ *fixture, o *setup) {
				o.Config.Security.CommandTimeout = time.Second
				o.Config.Security.HardTimeout = c.hard
			})
			f.approveAll = true
			if r := f.call("execute_command", object{"command": c.line}); r.Success != (c.want == "") || !strings.Contains(r.Error, c.want) {
				t.Errorf("got %v", r.keys)
			}
		})
	}
}
