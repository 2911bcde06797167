package tui

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/operator"
)

// confirmUndo waits until the plan takes its key, and presses that.
func (c *console) confirmUndo() {
	c.t.Helper()
	c.wait(armDelay + fewFrames)
	c.shows("● ready")
	c.press("Y")
}

// undid checks the undos that were confirmed since it was last called.
func (c *console) undid(want ...operator.UndoRequest) {
	c.t.Helper()
	var got []operator.UndoRequest
	c.edit(func() { got, c.confirmed = c.confirmed, nil })
	if !reflect.DeepEqual(got, want) {
		c.t.Fatalf("the host was told to undo %+v, want %+v\n%s", got, want, c.screen())
	}
}

func TestUndoShowsItsPlanAndThenItsResult(t *testing.T) {
	narrow.worked(t, 0, func(c *console) {
		c.press("U")
		c.shows("git reset --hard", "todo.txt · another session ran a call", "video.mp4 · it is too large", "git: branch main, index",
			"undo: bring back 2 paths, restore git's state; leave 1; 1 cannot")
		if screen := c.screen(); strings.Index(screen, "Leave unchanged") > strings.Index(screen, "Bring back") {
			t.Errorf("what is left is not at the top:\n%s", screen)
		}
		c.press("f")
		c.shows("Warnings", "undo by force: bring back 2 paths, revert 1")
		c.lacks("Leave unchanged")
		c.undid()
		c.confirmUndo()
		c.undid(operator.UndoRequest{Call: 3, Force: true, Confirm: "forced"})
		c.shows("Undone in part: brought back 2 paths, reverted 1", "Could not be undone", "undo this undo")
		c.press(enter)
		c.shows("[undo] an undo", "restored.txt")
		c.press(esc, "U")
		c.confirmUndo()
		c.undid(operator.UndoRequest{Call: undoID, Confirm: "plain"})
		c.shows("✓ Undone: reverted 1 file")
		c.press(esc)
		c.shows("4 Calls")
	})
}

func TestUndoTakesAFileACallOrASession(t *testing.T) {
	for _, test := range []struct {
		keys []string
		want operator.UndoRequest
	}{
		{[]string{"k", enter, "U"}, operator.UndoRequest{Call: 2}},
		{[]string{"k", "U", right}, operator.UndoRequest{Call: 2, Session: "sess1234"}},
		{[]string{"U", "f", right}, operator.UndoRequest{Call: 3, Session: "sess1234"}},
		{[]string{"2", "U"}, operator.UndoRequest{Session: "sess1234"}},
		{[]string{"7", esc, "j", "U"}, operator.UndoRequest{Session: "old", Project: "/code/api"}},
		{[]string{"7", "U"}, operator.UndoRequest{Call: 3}},
		{[]string{"7", "j", "U"}, operator.UndoRequest{Call: 2}},
		{[]string{"d", "U"}, operator.UndoRequest{Call: 3, Changes: []int64{301}}},
		{[]string{"d", "G", enter, "U"}, operator.UndoRequest{Call: 3, Changes: []int64{305, 304}}},
		{[]string{"d", "U", right}, operator.UndoRequest{Call: 3}},
	} {
		narrow.worked(t, 0, func(c *console) {
			c.set(func() {
				c.state.Sessions = make([]operator.Session, 1)
				c.state.Sessions[0].ID = "sess1234"
			})
			c.press(test.keys...)
			c.confirmUndo()
			test.want.Confirm = "plain"
			c.undid(test.want)
		})
	}
}

func TestStrayKeysConfirmNeitherAnUndoNorAPrompt(t *testing.T) {
	narrow.worked(t, 0, func(c *console) {
		c.press("U", "Y", "Y")
		c.ask(shellRequest("r1", "mkdir x"))
		c.shows("1 request waiting for you: shown when you finish here")
		for _, key := range []string{"y", "s", "A", "n", "U", enter, " ", "\x1b[200~Y\x1b[201~"} {
			c.wait(armDelay + fewFrames)
			c.press(key, "Y")
		}
		c.undid()
		c.confirmUndo()
		c.press("y", "Y", "U")
		c.shows("Undone in part", "mkdir x")
		c.undid(operator.UndoRequest{Call: 3, Confirm: "plain"})
		c.sent()
	})
}

func TestAPlanThatNoLongerHoldsIsShownAgain(t *testing.T) {
	for want, failure := range map[string]error{
		"The files changed after the plan was made": nil,
		"The undo did not finish: the disk is full": errors.New("the disk is full"),
	} {
		narrow.worked(t, 0, func(c *console) {
			c.press("U")
			c.edit(func() {
				c.undo = func(request operator.UndoRequest) (operator.UndoPlan, error) {
					steps := []operator.UndoStep{{Path: "other.txt", Action: operator.Remove}}
					plan := operator.UndoPlan{Steps: steps, Counts: map[operator.UndoAction]int{operator.Remove: 50_000}, Digest: "second"}
					return plan, ifElse(request.Confirm != "", failure, nil)
				}
			})
			c.confirmUndo()
			c.press("Y")
			c.shows(want, "other.txt", "… and 49999 more", "remove 50000")
			c.undid(operator.UndoRequest{Call: 3, Confirm: "plain"})
			c.confirmUndo()
			c.undid(operator.UndoRequest{Call: 3, Confirm: "second"})
		})
	}
}

func TestGitsStateIsOneRowAndNotCountedAsFiles(t *testing.T) {
	wide.worked(t, 0, func(c *console) {
		c.edit(func() {
			c.undo = func(operator.UndoRequest) (operator.UndoPlan, error) {
				return operator.UndoPlan{Counts: map[operator.UndoAction]int{operator.Leave: 3, operator.Revert: 1}, Steps: []operator.UndoStep{
					{Git: "index", Action: operator.Leave, Why: "it was edited later"},
					{Git: "branch main", Action: operator.Leave, Why: "it was edited later"},
					{Git: "branch main", Action: operator.Leave},
					{Path: "a.txt", Action: operator.Revert},
				}}, nil
			}
		})
		c.press("U")
		c.shows("git: branch main, index · it was edited later", "revert 1 file; leave git's state", "uncommitted edits")
	})
}

func TestAnUndoWithNothingToDoCannotBeConfirmed(t *testing.T) {
	for want, failure := range map[string]error{"There is nothing left to undo": nil, "it has expired": errors.New("it has expired")} {
		narrow.worked(t, 0, func(c *console) {
			c.edit(func() {
				c.undo = func(operator.UndoRequest) (operator.UndoPlan, error) {
					return operator.UndoPlan{Digest: "empty"}, failure
				}
			})
			c.press("U")
			c.wait(time.Second)
			c.press("Y")
			c.shows(want)
			c.undid()
		})
	}
}

func TestASlowHostNeverPutsAnOldPlanUnderANewChoice(t *testing.T) {
	narrow.worked(t, 0, func(c *console) {
		c.edit(func() {
			c.undo = func(request operator.UndoRequest) (operator.UndoPlan, error) {
				time.Sleep(ifElse(request.Session == "", 2*time.Second, time.Second))
				return c.planUndo(request)
			}
		})
		c.press("k", "U", right)
		c.shows("Working out the plan…")
		c.wait(2 * time.Second)
		c.shows("2 calls", "git reset --hard")
		c.confirmUndo()
		c.shows("Undoing…")
		c.press(esc)
		c.wait(time.Second)
		c.shows("the undo has ended, but some files could not be restored")
	})
}
