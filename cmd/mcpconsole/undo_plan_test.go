package main

import (
	"fmt"
	"strings"
	"testing"

	"mcpconsole/engine/operator"
)

func planOf(steps ...operator.UndoStep) operator.UndoPlan {
	plan := operator.UndoPlan{Steps: steps, Counts: map[operator.UndoAction]int{}, Done: 9}
	for _, step := range steps {
		plan.Counts[step.Action]++
	}
	return plan
}

func TestAnUndoSaysEachThingOnceAndGivesOnlyAdviceThatHelps(t *testing.T) {
	reverted := operator.UndoStep{Path: "a", Action: operator.Revert}
	lost := operator.UndoStep{Path: "big", Action: operator.Impossible, Why: "not held"}
	gitSteps := func(first, second operator.UndoAction) operator.UndoPlan {
		index := operator.UndoStep{Path: "i", Git: "index", Action: first}
		return planOf(reverted, index, operator.UndoStep{Path: "h", Git: "HEAD", Action: second})
	}
	const changed = "Changed 1 path. To undo this, run: mcpconsole undo 9\n"
	const gitLeft = "  revert      a\n  leave       git's state: HEAD, index\n" + operator.UncommittedWarning + "\n" + changed
	for _, test := range []struct {
		plan  operator.UndoPlan
		force bool
		// fails is the step, counted from 1, that fails while it runs.
		fails int
		want  string
	}{
		{plan: planOf(reverted, lost), want: "  revert      a\n  impossible  big  (not held)\n" + changed + "1 path could not be restored"},
		{
			plan: planOf(reverted, lost, operator.UndoStep{Path: "b", Action: operator.Remove}), fails: 3,
			want: "  revert      a\n  remove      b\n  impossible  big  (not held)\n" + changed + "  impossible  b\n" +
				"2 paths could not be restored; if you can remove the cause of the failure above, run the same command again",
		},
		{plan: gitSteps(operator.Leave, operator.Leave), want: gitLeft + "Left git's state; --force includes what is left.\n"},
		{plan: gitSteps(operator.Leave, operator.Leave), force: true, want: gitLeft + "Left git's state.\n"},
		{
			plan: gitSteps(operator.Revert, operator.Remove),
			want: "  revert      a\n  revert      git's state: HEAD, index\nChanged 1 path and git's state. To undo this, run: mcpconsole undo 9\n",
		},
	} {
		steps := append([]operator.UndoStep{}, test.plan.Steps...)
		if test.fails > 0 {
			steps[test.fails-1].Action = operator.Impossible
		}
		var out strings.Builder
		fmt.Fprintln(&out, describeUndoPlan(test.plan))
		run := undoRun{request: operator.UndoRequest{Force: test.force}}
		if err := run.report(&out, &out, test.plan, planOf(steps...)); err != nil {
			out.WriteString(err.Error())
		}
		if _, got, _ := strings.Cut(out.String(), "The plan:\n"); got != test.want {
			t.Errorf("got\n%s\nwant\n%s", got, test.want)
		}
	}
}
