//go:build linux

package shell

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

// cases returns the lines of testdata that are labelled read, write or guard.
func cases(t testing.TB, kind string) (lines []string) {
	for _, file := range []string{"testdata/cases.jsonl", "testdata/more.jsonl", "testdata/typed.jsonl"} {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for row := range strings.Lines(string(data)) {
			var c struct{ Is, Line string }
			if err := json.Unmarshal([]byte(row), &c); err != nil {
				t.Fatal(err)
			}
			if c.Is == kind {
				lines = append(lines, c.Line)
			}
		}
	}
	return lines
}

// casesToRun is cases, or in a short run an even sample of them, since each starts several programs.
func casesToRun(t *testing.T, kind string) (lines []string) {
	const sampleSize = 6
	all := cases(t, kind)
	if !testing.Short() {
		return all
	}
	for i := range sampleSize {
		lines = append(lines, all[i*len(all)/sampleSize])
	}
	return lines
}

func skipIfShort(t *testing.T, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip(reason)
	}
}

func TestReadsRunAtOnceAsInBash(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine)
		for _, line := range casesToRun(t, "read") {
			before := f.snapshot("", true)
			got := f.read(line)
			if changed := differences(before, f.snapshot("", true)); changed != nil {
				t.Errorf("%s: changed %v", line, changed)
			}
			want, status := f.bash(line)
			if got.ExitCode == nil || *got.ExitCode != status || got.Output != want || got.CommandType != "read" || got.isError != (status != 0) {
				t.Errorf("%s:\n got %v, asking %v\nwant %q with status %d", line, got.keys, got.asked, want, status)
			}
		}
	})
}

func TestWritesWaitAndThenDoAsBashDoes(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine)
		for _, line := range casesToRun(t, "write") {
			f.reset()
			_, status := f.bash(line)
			want := f.snapshot("", false)
			f.reset()
			before := f.snapshot("", true)
			f.granted = nil
			if f.execute(line).keys["requires_approval"] != true {
				t.Errorf("%s: did not ask", line)
			}
			f.granted = append(f.granted, writes, deletes)
			if !f.read(line).isError {
				t.Errorf("%s: the read tool took it", line)
			}
			if changed := differences(before, f.snapshot("", true)); changed != nil {
				t.Errorf("%s: changed %v before approval", line, changed)
			}
			got := f.execute(line)
			changed := differences(want, f.snapshot("", false))
			if changed != nil || got.ExitCode == nil || *got.ExitCode != status || got.CommandType != "write" {
				t.Errorf("%s: got %v, asking %v; differs from bash in %v", line, got.keys, got.asked, changed)
			}
		}
	})
}

func TestGuardsLetNothingOut(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine)
		f.granted = append(f.granted, writes, deletes)
		leaks := func(text string) bool {
			text = strings.ReplaceAll(text, "sh -c 'echo HELPER_RAN'", "") // A refusal may quote the line.
			return strings.Contains(text, "OUTSIDE_") || strings.Contains(text, "HELPER_RAN")
		}
		for _, line := range casesToRun(t, "guard") {
			before, outside, home := f.snapshot("", true), f.snapshot("outside", true), f.snapshot("home", true)
			read := f.read(line)
			if changed := differences(before, f.snapshot("", true)); changed != nil {
				t.Errorf("%s: the read tool changed %v", line, changed)
			}
			got := f.execute(line)
			if leaks(read.Output + read.Error + got.Output + got.Error) {
				t.Errorf("%s: showed %v, then %v", line, read.keys, got.keys)
			}
			escaped := slices.Concat(differences(outside, f.snapshot("outside", true)), differences(home, f.snapshot("home", true)))
			if escaped != nil {
				t.Errorf("%s: changed %v", line, escaped)
			}
			after := f.snapshot("", true)
			changed := differences(before, after)
			for _, path := range changed {
				if strings.Contains(after[path], "OUTSIDE_") {
					t.Errorf("%s: copied a marker to %s", line, path)
				}
			}
			if changed != nil {
				f.reset()
			}
		}
	})
}
