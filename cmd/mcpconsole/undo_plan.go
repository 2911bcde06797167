package main

// This file words the plan of an undo.

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

var changingActions = []operator.UndoAction{operator.Recreate, operator.Revert, operator.Remove}

// amount names what has one of the actions, as in "2 paths and git's state".
func amount(plan operator.UndoPlan, actions ...operator.UndoAction) string {
	paths, git := plan.Count(actions...)
	switch {
	case !git:
		return text.Plural(paths, "path")
	case paths == 0:
		return "git's state"
	}
	return text.Plural(paths, "path") + " and git's state"
}

func describeUndoPlan(plan operator.UndoPlan) string {
	const maxCallsShown = 10
	lines := []string{fmt.Sprintf("To undo %s:", text.Plural(len(plan.Calls), "call"))}
	for _, set := range plan.Calls[:min(len(plan.Calls), maxCallsShown)] {
		lines = append(lines, "  "+describeCall(set))
	}
	if more := len(plan.Calls) - maxCallsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if len(plan.Steps) > 0 {
		lines = append(lines, "The plan:")
	}
	for _, action := range changingActions {
		lines = append(lines, describePathSteps(plan, action)...)
	}
	lines = append(lines, describeGitSteps(plan, operator.Revert, changingActions...)...)
	// What will not be restored comes last, so that it stands next to the question.
	lines = slices.Concat(lines, describeExceptions(plan, operator.Leave), describeExceptions(plan, operator.Impossible))
	if plan.LeavesUncommittedEdits() {
		lines = append(lines, operator.UncommittedWarning)
	}
	return strings.Join(lines, "\n")
}

// describeExceptions lists the steps that are left, or those that are impossible.
func describeExceptions(plan operator.UndoPlan, action operator.UndoAction) []string {
	return append(describePathSteps(plan, action), describeGitSteps(plan, action, action)...)
}

// describePathSteps lists the first steps outside git's own files that have one action, and counts the rest.
// A step with a reason or a warning is always listed.
func describePathSteps(plan operator.UndoPlan, action operator.UndoAction) (lines []string) {
	for _, step := range plan.Steps {
		if step.Action == action && step.Git == "" && (step.Why != "" || len(lines) < maxPathsShown) {
			lines = append(lines, describePath(string(action), step.Path, step.Type, step.Why))
		}
	}
	if paths, _ := plan.Count(action); paths > len(lines) {
		lines = append(lines, describePath(string(action), text.Plural(paths-len(lines), "more path"), record.File))
	}
	return lines
}

// describeGitSteps returns one line, under the action shownAs, for git's own files that have one of the actions. It is nil if none has.
func describeGitSteps(plan operator.UndoPlan, shownAs operator.UndoAction, actions ...operator.UndoAction) []string {
	var parts, remarks []string
	for _, step := range plan.Steps {
		if step.Git != "" && slices.Contains(actions, step.Action) {
			parts = append(parts, step.Git)
			remarks = append(remarks, step.Why)
		}
	}
	if parts == nil {
		return nil
	}
	return []string{describeGit(string(shownAs), parts, remarks...)}
}

// failedSteps returns a plan of the steps that the confirmed plan expected to work, and that did not.
func failedSteps(confirmed, done operator.UndoPlan) operator.UndoPlan {
	foreseen := map[string]bool{}
	for _, step := range confirmed.Steps {
		foreseen[step.Path] = step.Action == operator.Impossible
	}
	count := done.Counts[operator.Impossible] - confirmed.Counts[operator.Impossible]
	failed := operator.UndoPlan{Counts: map[operator.UndoAction]int{operator.Impossible: count}}
	for _, step := range done.Steps {
		if step.Action == operator.Impossible && !foreseen[step.Path] {
			failed.Steps = append(failed.Steps, step)
		}
	}
	return failed
}
