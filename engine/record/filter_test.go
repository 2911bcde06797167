package record

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var testNow = time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))

func TestParseFilter(t *testing.T) {
	for query, want := range map[string]Filter{
		"  ":                                     {},
		"server: status: slower:":                {},
		"server:files status:error slower:500ms": {Server: "files", Outcome: Error, Slower: 500 * time.Millisecond},
		"Tool:x method:tools/call verdict:Write session:s1 outcome:Canceled": {
			Tool: "x", Method: "tools/call", Verdict: "write", Session: "s1", Outcome: Cancelled,
		},
		`since:1h until:"2026-03-10 11:30"`: {Since: testNow.Add(-time.Hour), Until: testNow.Add(-30 * time.Minute)},
		`it's http://x server "tool:y" 'a b' tool:"c d" "e f`: {
			Tool: "c d", Words: []string{"it's", "http://x", "server", "tool:y", "a b", "e f"},
		},
	} {
		if got, err := ParseFilter(query, testNow); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", query, got, err)
		}
	}
	for query, want := range map[string]string{
		"status:eror": `status: "eror" is not an outcome`, "slower:5": "such as 500ms", "slower:-1s": "not a duration",
		"since:later": "is not a time", "until:2026-13-01": "is not a time", "since:nand": "is not a time",
	} {
		if _, err := ParseFilter(query, testNow); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", query, err)
		}
	}
}

func TestParseTime(t *testing.T) {
	const day = 24 * time.Hour
	for text, ago := range map[string]time.Duration{
		"90s": 90 * time.Second, " 2H ": 2 * time.Hour, "3d": 3 * day, "1d12h": 36 * time.Hour, "1.5w": 10*day + 12*time.Hour,
		"9:30": 150 * time.Minute, "2026-03-09": 36 * time.Hour, "2026-03-10 11:59:30": 30 * time.Second,
		"2026-03-10T10:00:00Z": time.Hour, "2026-03-10t13:00:00.5+03:00": time.Hour - time.Second/2,
	} {
		if got, err := ParseTime(text, testNow); err != nil || testNow.Sub(got) != ago {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestMatch(t *testing.T) {
	call := Call{
		Time: testNow.Add(-time.Minute), Session: "s1", Client: "Editor", Server: "files", Method: "tools/call", Tool: "read",
		Verdict: "read", Outcome: OK, Duration: time.Second, Arguments: `{"path":"Übung.txt"}`, Result: "No Such thing",
	}
	expect := func(want bool, queries ...string) {
		t.Helper()
		for _, query := range queries {
			if filter, err := ParseFilter(query, testNow); err != nil || filter.Match(&call) != want {
				t.Errorf("%q: want %v (%v)", query, want, err)
			}
		}
	}
	expect(true, "", `üBUNG editor "no such"`,
		"server:files session:s1 tool:read method:tools/call verdict:read status:ok slower:1s since:1m until:1m")
	expect(false, "server:file", "session:s2", "tool:x", "method:ping", "verdict:write", "status:error",
		"slower:2s", "since:59s", "until:2m", "editor absent")

	call.Arguments = `{"path":"C:\\dir\/\u00dcbung.txt","text":"one\nline \"two\" \u003c"}`
	expect(true, `c:\dir/übung`, `'line "two" <'`, `path":"c:`)
	expect(false, `c:\\dir`, "nline", "u00dc")
}

func TestIDsRiseAndHoldTheirTimeAndWriterID(t *testing.T) {
	SetWriterID(5)
	defer SetWriterID(0)
	start := time.Now()
	made := make([][]ID, 4)
	var makers sync.WaitGroup
	for i := range made {
		makers.Go(func() {
			for range 10_000 {
				made[i] = append(made[i], NewID())
			}
		})
	}
	makers.Wait()
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(made...))))
	if len(all) != 40_000 || !slices.IsSorted(made[0]) || all[0].WriterID() != 5 || all[0].Time().Sub(start).Abs() > time.Minute {
		t.Errorf("%d distinct IDs, the first of writer %d at %v", len(all), all[0].WriterID(), all[0].Time())
	}
}
