package operator

import (
	"slices"
	"strings"
)

// UncommittedWarning is said of a plan for which [UndoPlan.LeavesUncommittedEdits] is true.
const UncommittedWarning = "git's state is left as it is, so the reverted files will then show as uncommitted edits."

// Count returns how many paths outside git's own files have one of the actions, and whether any of git's files has.
// The operator sees git's files as one thing, so a count that included them would not match the rows.
func (p UndoPlan) Count(actions ...UndoAction) (paths int, git bool) {
	for _, action := range actions {
		paths += p.Counts[action]
	}
	for _, step := range p.Steps {
		if step.Git != "" && slices.Contains(actions, step.Action) {
			paths--
			git = true
		}
	}
	return paths, git
}

// LeavesUncommittedEdits reports whether the plan changes files, but not the HEAD, branch or index that git compares them with.
func (p UndoPlan) LeavesUncommittedEdits() bool {
	paths, _ := p.Count(Recreate, Revert, Remove)
	return paths > 0 && slices.ContainsFunc(p.Steps, func(step UndoStep) bool {
		isCompared := step.Git == "HEAD" || step.Git == "index" || strings.HasPrefix(step.Git, "branch")
		return isCompared && (step.Action == Leave || step.Action == Impossible)
	})
}
