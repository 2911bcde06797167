package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// twoDaysOfWork records a session of yesterday, and one of today whose two calls are also in the Calls pane.
func (h *fakeHost) twoDaysOfWork() {
	now := time.Now()
	h.changed(record.ChangeSet{Call: 1, Time: now.AddDate(0, 0, -1), Session: "old", Client: "cursor", Project: "/code/api", Summary: "make"},
		record.Change{Path: "go.sum"}, record.Change{Path: "main.go"})
	today := func(id record.ID, summary string, changes ...record.Change) {
		call := toolCall(id, "run", `{"command":"`+summary+`"}`, "{}")
		set := record.ChangeSet{Call: id, Time: now.Add(-time.Nanosecond), Session: "sess1234", Client: "editor", Project: "/code/webapp"}
		set.Summary = summary
		call.Changed = h.changed(set, changes...)
		h.calls = append(h.calls, call)
	}
	today(2, "touch notes", record.Change{Path: "notes", Kind: record.Created})
	today(3, "git reset --hard",
		record.Change{Path: "src", Kind: record.Removed, Type: record.Directory},
		record.Change{Path: "src/app.js", Kind: record.Removed},
		record.Change{Path: "todo.txt", Unsure: "another session ran a call"},
		record.Change{Path: "video.mp4", Kind: record.Removed, NotHeld: "it is too large"},
		record.Change{Path: ".git/index", Git: "index"},
		record.Change{Path: ".git/refs/heads/main", Git: "branch main"})
}

// worked runs a test on a host that has twoDaysOfWork, and whose console was last open so long ago. Zero means never.
func (s scenario) worked(t *testing.T, away time.Duration, test func(c *console)) {
	t.Helper()
	s.host = func(h *fakeHost) operator.Host {
		time.Sleep(time.Until(time.Date(2000, 1, 3, 12, 0, 0, 0, time.Local)))
		h.twoDaysOfWork()
		h.lastVisit = ifElse(away > 0, time.Now().Add(-away), time.Time{})
		return h
	}
	s.run(t, test)
}

func TestChangesLeadFromSessionsToADiff(t *testing.T) {
	for _, s := range []scenario{narrow, wide} {
		s.worked(t, 0, func(c *console) {
			c.shows("7 changes")
			c.press("7", esc)
			c.shows("Today", "/code/webapp", "editor", "2 calls", "Yesterday", "/code/api", "git reset --hard", "7 + new <301>")
			c.press(enter, enter)
			c.shows("removed   src/", "todo.txt [unsure]", "video.mp4 [cannot be undone]", "git: branch main, index")
			c.lacks(".git/index")
			c.press("j", enter)
			c.shows("Somebody else may have made this change: another", "new <302>")
			c.press(right)
			c.shows("This cannot be undone: it is too large")
			c.press(right)
			c.shows("git: branch main", "new <305>", "git: index", "new <304>")
			c.press(esc, esc, "j")
			c.shows("created   notes", "new <200>")
			c.press(esc, "j")
			c.shows("make", "go.sum")
			c.bordersIntact()
			c.press(esc)
			c.shows("4 Calls")
		})
	}
}

func TestChangesAreFilteredDownToTheFile(t *testing.T) {
	narrow.worked(t, 0, func(c *console) {
		c.press("7", esc, "/", "main.go", enter)
		c.shows("/code/api", "new <101>")
		c.lacks("webapp", "go.sum")
		c.press("/", "x", enter)
		c.shows("No change matches the filter.")
		c.press(enter, esc, enter, enter, "/", "TODO", enter)
		c.shows("todo.txt")
		c.lacks("app.js", "git:")
	})
}

func TestTheStateOfACallIsSaidInWords(t *testing.T) {
	for want, set := range map[[2]string]record.ChangeSet{
		{"[running]", "It is still running, and may change more"}:         {Running: true},
		{"[undone]", "All of this has been undone"}:                       {Undone: true},
		{"[undo]", "You made these changes with an undo"}:                 {IsUndo: true},
		{"[unsure]", "Somebody else may have made some of these changes"}: {Unsure: true},
	} {
		narrow.run(t, func(c *console) {
			c.press("7")
			c.shows("No changes are recorded.")
			set.Call = 1
			c.set(func() { c.changed(set, record.Change{Path: "a"}) })
			c.shows(want[:]...)
		})
	}
}

func TestANewCallDoesNotReplaceTheDiffBeingRead(t *testing.T) {
	wide.worked(t, 0, func(c *console) {
		add := func(id record.ID) {
			c.set(func() {
				c.changed(record.ChangeSet{Call: id, Session: "sess1234", Project: "/code/webapp"}, record.Change{Path: "b"})
			})
		}
		c.press("7", esc)
		add(4)
		c.shows("new <400>")
		c.press(enter)
		add(5)
		c.shows("4 calls", "new <400>")
	})
}

func TestLongListsOfChangesAreFetchedInWindows(t *testing.T) {
	narrow.run(t, func(c *console) {
		for id := range record.ID(5000) {
			c.changed(record.ChangeSet{Call: id + 1, Session: "s", Summary: fmt.Sprintf("call <%d>", id+1)}, record.Change{Path: "a"})
		}
		removed := make([]record.Change, 50_000)
		for n := range removed {
			removed[n] = record.Change{Path: fmt.Sprintf("modules/%05d.js", n), Kind: record.Removed}
		}
		c.changed(record.ChangeSet{Call: 5001, Session: "s"}, append(removed, record.Change{Git: "index"})...)
		c.press("7", enter)
		c.shows("50000 files, git", "modules/00000.js", "1 of 50001")
		c.press("G")
		c.shows("modules/49999.js", "git: index")
		c.edit(func() {
			if c.rowsSent > 2000 {
				t.Errorf("%d rows were fetched", c.rowsSent)
			}
		})
		c.press("/", "31415", enter)
		c.shows("modules/31415.js")
		c.press(esc, esc, "G")
		c.shows("call <1>", "5001 of 5001")
	})
}

func TestACallSaysWhatItChanged(t *testing.T) {
	narrow.worked(t, 0, func(c *console) {
		c.shows("✓ 3 files, git", "d diffs", "U undo")
		c.press(enter)
		c.shows("Changed    3 files, git", "removed   src/app.js", "git: branch main, index")
		c.press("d")
		c.shows("git reset --hard", "new <301>")
		c.press(esc)
		c.shows("Status")
		c.set(func() { c.calls = append(c.calls, toolCall(4, "read", "{}", "{}")) })
		c.press(esc)
		c.lacks("U undo")
		c.press("U")
		c.shows("This call has no recorded changes to files")
	})
}

func TestOpeningPointsToWhatChangedMeanwhile(t *testing.T) {
	for away, want := range map[time.Duration]string{
		time.Hour:      "While you were away, 2 calls changed files in /code/webapp: press 7 to look",
		48 * time.Hour: "While you were away, 3 calls changed files in 2 projects: press 7 to look",
	} {
		narrow.worked(t, away, func(c *console) {
			c.press("j")
			c.shows(want)
			c.press("7", esc)
			c.lacks("While you were away")
			c.shows("new  editor", "new  3 files")
			if marked := strings.Contains(c.screen(), "new  cursor"); marked != (away > time.Hour) {
				t.Errorf("after %v away:\n%s", away, c.screen())
			}
		})
	}
	narrow.worked(t, 0, func(c *console) { c.lacks("While you were away") })
	narrow.run(t, func(c *console) { c.lacks("While you were away") })
}

func TestTheHostIsToldWhileTheConsoleIsOpen(t *testing.T) {
	narrow.run(t, func(c *console) {
		justVisited := func(when string) {
			c.edit(func() {
				if ago := time.Since(c.lastVisit); ago > time.Second {
					t.Errorf("%s, the last visit was %v ago", when, ago)
				}
			})
		}
		justVisited("at opening")
		c.wait(visitInterval)
		justVisited("after a minute")
		c.wait(2 * time.Second)
		c.press("q")
		c.endsWith(nil)
		justVisited("at quitting")
	})
}

func TestARecoveryIsNotDrawnAsAFault(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.set(func() { c.state.Faults = []string{operator.RecoveredPrefix + "noon", "The disk is full"} })
		c.shows("• Recovered at noon", "✗ The disk is full")
	})
}

func TestTabStaysInChanges(t *testing.T) {
	const tab, shiftTab = "\t", "\x1b[Z"
	narrow.worked(t, 0, func(c *console) {
		c.press("7", shiftTab)
		c.shows("7 Changes", "Enter calls")
		c.press(tab, tab)
		c.shows("Enter diff")
		c.press(tab, tab)
		c.shows("Enter calls")
		c.press("4")
		c.shows("4 Calls")
	})
}
