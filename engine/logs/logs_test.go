package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
)

var (
	planted = "planted-" + strings.Repeat("Zq7", 8)
	keyLine = strings.Repeat("Ab3/", 16)
	scanner = threat.New(config.Threats{}, []string{planted}, nil)
)

// marker returns a PEM marker. It is built from parts so that secret scanners do not flag this file.
func marker(word string) string { return "-----" + word + " PRIVATE" + " KEY-----" }

func maskingStore(dir string) *Store {
	return New(Options{Dir: dir, Mask: scanner.Mask, MaskUnfinished: scanner.MaskUnfinished})
}

func texts(lines []record.Line) (out []string) {
	for _, line := range lines {
		out = append(out, line.Text)
	}
	return out
}

// A reporter is a testing.T or a rapid.T.
type reporter interface {
	Helper()
	Errorf(string, ...any)
}

func expect(t reporter, lines []record.Line, want ...string) {
	t.Helper()
	if got := texts(lines); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func all(store *Store) []record.Line { return store.Query(operator.LogQuery{}) }

func TestLinesAreTheSameHoweverWritesSplitThem(t *testing.T) {
	input := "one\r\n\r\n\rté 10%\r20%\r\nuse " + planted + " now\n" +
		marker("BEGIN") + "\r\n" + keyLine + "\r\nprefix " + keyLine + "\nAb3=\n" + marker("END") + "\n" + keyLine + "\nlast"
	rapid.Check(t, func(t *rapid.T) {
		store := maskingStore("")
		w := store.Writer("s", record.Stderr)
		for rest := input; rest != ""; {
			n := min(len(rest), rapid.IntRange(1, 40).Draw(t, "size"))
			fmt.Fprint(w, rest[:n])
			rest = rest[n:]
		}
		w.Close()
		expect(t, all(store), "one", "", "té 10%", "20%", "use [masked] now",
			marker("BEGIN"), "[masked]", "[masked]", "[masked]", marker("END"), keyLine, "last")
	})
}

func TestAddMasksAKeyAcrossCalls(t *testing.T) {
	store := maskingStore("")
	for _, text := range []string{"a\nb\n", marker("BEGIN"), keyLine, marker("END"), ""} {
		store.Add("s", record.Stdout, text)
	}
	expect(t, all(store), "a", "b", marker("BEGIN"), "[masked]", marker("END"), "")
}

func TestAValueIsMaskedOnTheLinesAfterItsName(t *testing.T) {
	for text, want := range map[string]string{
		"db:\n  password: |\n    one two\n\n    three\n  port: 1\n    ok": "db:\n  password: |\n    [masked]\n\n    [masked]\n  port: 1\n    ok",
		"SECRET=\"first line\nsecond\nthird\"\nok":                        "SECRET=\"[masked]\n[masked]\n[masked]\"\nok",
		"secret = '''\nfirst\n'''\nok":                                    "secret = '''\n[masked]\n'''\nok",
		"- name: DB_PASS\n  value: hunter\nok":                            "- name: DB_PASS\n  value: [masked]\nok",
		"TOKEN=a1b2c3d4e5\nsecret: |\n  one\nok":                          "TOKEN=[masked]\nsecret: |\n  [masked]\nok",
		"Password:\nok\nloading:\n  one":                                  "Password:\nok\nloading:\n  one",
	} {
		written, added := maskingStore(""), maskingStore("")
		fmt.Fprintln(written.Writer("s", record.Stderr), text)
		for line := range strings.Lines(text) {
			added.Add("s", record.Stderr, line)
		}
		expect(t, all(written), strings.Split(want, "\n")...)
		expect(t, all(added), strings.Split(want, "\n")...)
	}
}

func TestALoneMarkerHidesNoOrdinaryLines(t *testing.T) {
	store := maskingStore("")
	store.Add("s", record.Stderr, "expected "+marker("BEGIN")+"\nretrying\n"+strings.Repeat("ok\n", 6)+keyLine)
	expect(t, all(store)[1:], "retrying", "ok", "ok", "ok", "ok", "ok", "ok", keyLine)
}

func TestAnUnfinishedLineShowsSoonAndLeaksNothing(t *testing.T) {
	for _, parts := range [][]string{
		{"loading", "… done\n", "loading", "… done"},
		{"prompt: ", "\n", "prompt: "},
		{"caf\xc3", "\xa9\n", "caf", "é"},
		{"use " + planted[:12], planted[12:] + " now\n", "use [masked]", "[masked] now"},
		{"PASSWORD=", "letmein ok\n", "PASSWORD=", "[masked] ok"},
		{marker("BEGIN") + "\n" + keyLine[:9], keyLine[9:] + "\n", marker("BEGIN"), "[masked]", "[masked]"},
		{marker("BEGIN")[:15], marker("BEGIN")[15:] + "\n" + keyLine + "\n", marker("BEGIN")[:15], marker("BEGIN")[15:], "[masked]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			store := maskingStore("")
			w := store.Writer("s", record.Stderr)
			fmt.Fprint(w, parts[0])
			time.Sleep(time.Second)
			if len(all(store)) == 0 {
				t.Errorf("%q is not shown", parts[0])
			}
			fmt.Fprint(w, parts[1])
			expect(t, all(store), parts[2:]...)
		})
	}
}

func TestAnEndlessLineComesInBoundedPieces(t *testing.T) {
	for shift := -len(planted); shift <= 1; shift++ {
		store := New(Options{Mask: scanner.Mask})
		w := store.Writer("s", record.Stderr)
		before := strings.Repeat(".", pieceSize+shift)
		after := strings.Repeat("é", 3*pieceSize)
		fmt.Fprint(w, before+planted+after+"\n")
		pieces := texts(all(store))
		if strings.Join(pieces, "") != before+"[masked]"+after || len(pieces) < 3 {
			t.Fatalf("shift %d: %d pieces, that differ near %q", shift, len(pieces), pieces[1][:40])
		}
	}
	store := maskingStore("")
	w := store.Writer("s", record.Stderr)
	fmt.Fprint(w, strings.Repeat("x", 20<<20))
	defer w.Close()
	if kept := len(strings.Join(texts(all(store)), "")) + cap(w.(*writer).pending); kept > 1<<20+2*pieceSize {
		t.Errorf("%d bytes are kept", kept)
	}
}

func TestQueryMergesPagesAndShowsGaps(t *testing.T) {
	changes := 0
	store := New(Options{Budget: 3 * (entryCost + 2), Changed: func() { changes++ }})
	for _, text := range []string{"b1", "a1", "a2", "a3", "b2", "a4", "a5"} {
		store.Add(text[:1], record.Stderr, text)
	}
	gap := "earlier lines dropped from memory: 2"
	expect(t, all(store), "b1", gap, "a3", "b2", "a4", "a5")
	expect(t, store.Query(operator.LogQuery{Limit: 2}), "a4", "a5")
	expect(t, store.Query(operator.LogQuery{Limit: 3, Before: 6}), gap, "a3", "b2")
	expect(t, store.Query(operator.LogQuery{Limit: 2, After: 1, Forward: true}), gap, "a3")
	expect(t, store.Query(operator.LogQuery{After: 3, Forward: true, Server: "a"}), "a3", "a4", "a5")
	expect(t, store.Query(operator.LogQuery{Contains: "B"}), "b1", gap, "b2")
	expect(t, store.Query(operator.LogQuery{Server: "absent"}))
	if line := all(store)[1]; line.Stream != record.Gap || line.Server != "a" || changes != 7 {
		t.Errorf("got %+v after %d changes", line, changes)
	}
}

func TestLinesAreFoundByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := New(Options{})
		start := time.Now()
		for _, text := range []string{"0", "1", "2", " ", "4"} {
			store.Add("s", record.Stderr, text)
			time.Sleep(time.Second)
		}
		store.Add("s", record.Host, "exited")
		expect(t, store.Between("s", start.Add(time.Second), start.Add(2*time.Second), 9), "1", "2")
		expect(t, store.Between("s", start, start.Add(2*time.Second), 1), "2")
	})
}

func TestFilesArePrivateMaskedRotatedAndComplete(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	store := maskingStore(dir)
	const lines = 60_000
	var writers sync.WaitGroup
	for n := range 2 {
		writers.Go(func() {
			w := store.Writer("../s", record.Stderr)
			defer w.Close()
			for i := range lines {
				fmt.Fprintf(w, "%d %d\t\x1b[2J%s %s\n", n, i, planted, strings.Repeat(".", 80))
			}
		})
	}
	writers.Wait()
	store.Close()
	store.Add("../s", record.Host, "after closing")
	var files []string
	for _, suffix := range []string{".2", ".1", ""} {
		path := filepath.Join(dir, "..%2Fs.log"+suffix)
		data, err := os.ReadFile(path)
		if info, _ := os.Stat(path); err != nil || len(data) > maxFileSize || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Fatalf("%s: %v, %d bytes", path, err, len(data))
		}
		files = append(files, string(data))
	}
	kept := strings.Join(files, "")
	if entries, _ := os.ReadDir(dir); len(entries) != 3 || strings.Contains(kept, "Zq7") || strings.Contains(kept, "\x1b") {
		t.Errorf("%d files, or they hold a secret or an escape", len(entries))
	}
	next := map[string]int{}
	for line := range strings.Lines(strings.TrimSuffix(kept, "after closing\n")) {
		if fields := strings.Fields(line); fields[1] == "stderr" {
			n, _ := strconv.Atoi(fields[3])
			if want, seen := next[fields[2]]; seen && n != want {
				t.Fatalf("line %d follows %d", n, want-1)
			}
			next[fields[2]] = n + 1
		}
	}
	if max(next["0"], next["1"]) != lines || !strings.HasSuffix(kept, " host after closing\n") {
		t.Errorf("the files end at %v", next)
	}
}

func TestAFileThatFailsIsReportedOnce(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "s.log"), 0o700); err != nil {
		t.Fatal(err)
	}
	store := New(Options{Dir: dir})
	store.Close()
	store.Add("s", record.Stderr, "one")
	store.Add("s", record.Stderr, "two")
	if got := texts(all(store)); len(got) != 3 || !strings.HasPrefix(got[1], "cannot keep this log in a file") || got[2] != "two" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkLine(b *testing.B) {
	store := maskingStore(b.TempDir())
	defer store.Close()
	w := store.Writer("s", record.Stderr)
	const perWrite = 50
	chunk := []byte(strings.Repeat("2026-01-01T10:00:00Z INFO request served path=/files/12345 status=200 took=3ms\n", perWrite))
	b.ReportAllocs()
	for i := 0; i < b.N; i += perWrite {
		if _, err := w.Write(chunk); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkQuery(b *testing.B) {
	store := New(Options{})
	for i := range 100_000 {
		store.Add(strconv.Itoa(i%10), record.Stderr, "INFO request served path=/files/12345 status=200 took=3ms")
	}
	for name, sought := range map[string]string{"screen": "", "no match in 10 full logs": "timeout"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				store.Query(operator.LogQuery{Contains: sought, Limit: 50})
			}
		})
	}
}

func TestTheTailIsThatOfOneProcess(t *testing.T) {
	store := New(Options{})
	first := store.Writer("s", record.Stderr)
	second := store.Writer("s", record.Stderr)
	fmt.Fprint(first, "0\n1\n2\n3\n4\n \n5\n6\n7\n8\n")
	fmt.Fprint(second, "other\n")
	if got := strings.Join(first.Tail(), ""); got != "012345678" {
		t.Errorf("got %q", got)
	}
}
