package tui

// This file words the plan of an undo, its result, and the answers under them.

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// maxPlanCalls is how many lines a plan gives to the calls that it takes back.
const maxPlanCalls = 3

// undoVerbs name the actions that change a path, before and after they are done.
var undoVerbs = []struct {
	action     operator.UndoAction
	plan, done string
}{
	{operator.Recreate, "Bring back", "Brought back"},
	{operator.Revert, "Revert", "Reverted"},
	{operator.Remove, "Remove", "Removed"},
}

func (p *undoPage) lines(width int) []string {
	lines := ifElse(p.stage == undoDone, wrap(p.outcome(), width), titled("Undo", p.scopeLines(width-titleWidth)...))
	if p.setback != "" {
		lines = append(lines, noteLines(yellow.bold().render("!"), yellow.render(label(p.setback)), width)...)
	}
	switch {
	case p.stage == undoPlanning:
		return lines
	case p.err != nil:
		return slices.Concat(lines, []string{""}, wrapText(p.err.Error(), red, width))
	}
	if p.plan.LeavesUncommittedEdits() {
		lines = append(lines, noteLines(yellow.bold().render("!"), yellow.render(operator.UncommittedWarning), width)...)
	}
	done := p.stage == undoDone
	lines = slices.Concat(
		lines,
		titled(ifElse(len(p.plan.Calls) > 1, text.Plural(len(p.plan.Calls), "call"), "Call"), p.callLines(width-titleWidth)...),
		p.exceptions(operator.Leave, yellow.bold().render(ifElse(done, "Left unchanged", "Leave unchanged")), width),
		p.exceptions(operator.Impossible, red.bold().render(ifElse(done, "Could not be undone", "Cannot be undone")), width),
		stepSection(yellow.bold().render("Warnings"), p.steps(hasWarning), 0, true, width),
	)
	for _, verb := range undoVerbs {
		steps := p.steps(func(s operator.UndoStep) bool { return s.Action == verb.action && s.Git == "" })
		title := bold.render(ifElse(done, verb.done, verb.plan))
		lines = append(lines, stepSection(title, steps, p.pathCount(verb.action)-len(steps), false, width)...)
	}
	if git := p.gitParts(); git != nil {
		lines = slices.Concat(lines, heading(ifElse(done, "Restored", "Restore"), ""), wrapHanging("  ", "  ", gitName(git), width))
	}
	return lines
}

func changesPath(s operator.UndoStep) bool {
	return s.Action != operator.Leave && s.Action != operator.Impossible
}

func hasWarning(s operator.UndoStep) bool { return changesPath(s) && s.Why != "" }

func (p *undoPage) steps(keep func(operator.UndoStep) bool) []operator.UndoStep {
	return slices.DeleteFunc(slices.Clone(p.plan.Steps), func(s operator.UndoStep) bool { return !keep(s) })
}

// pathCount returns how many steps have an action, without the listed steps for git's own files.
func (p *undoPage) pathCount(action operator.UndoAction) int {
	paths, _ := p.plan.Count(action)
	return paths
}

// gitParts returns the parts of git's state that the plan restores.
func (p *undoPage) gitParts() (parts []string) {
	for _, step := range p.plan.Steps {
		if step.Git != "" && changesPath(step) {
			parts = append(parts, step.Git)
		}
	}
	return parts
}

// exceptions lists the paths that have an action which does not undo them, each with the reason.
func (p *undoPage) exceptions(action operator.UndoAction, title string, width int) []string {
	steps := p.steps(func(s operator.UndoStep) bool { return s.Action == action })
	return stepSection(title, steps, p.plan.Counts[action]-len(steps), true, width)
}

// stepSection lists steps under a title, and then says how many more the host did not list. It is empty if there are none.
// git's own files take one row.
func stepSection(title string, steps []operator.UndoStep, unlisted int, withReasons bool, width int) []string {
	if len(steps)+unlisted <= 0 {
		return nil
	}
	lines := []string{"", title}
	add := func(name, why string) {
		why = onlyIf(withReasons && why != "", faint.render(" · ")+label(why))
		lines = append(lines, wrapHanging("  ", faint.render("  ↪ "), name+why, width)...)
	}
	var gitParts, gitReasons []string
	for _, step := range steps {
		if step.Git == "" {
			add(pathName(step.Path, step.Type), step.Why)
			continue
		}
		gitParts = append(gitParts, step.Git)
		if step.Why != "" {
			gitReasons = withNew(gitReasons, step.Why)
		}
	}
	if gitParts != nil {
		add(gitName(gitParts), strings.Join(gitReasons, "; "))
	}
	if unlisted > 0 {
		lines = append(lines, faint.render(fmt.Sprintf("  … and %d more", unlisted)))
	}
	return lines
}

// scopeLines draws the scopes as radio buttons, on one line if they fit.
func (p *undoPage) scopeLines(width int) []string {
	if len(p.scopes) == 1 {
		return []string{bold.render(p.scopes[0].name)}
	}
	var buttons []string
	for i, scope := range p.scopes {
		buttons = append(buttons, ifElse(i == p.scope, accent.bold().render("● "+scope.name), faint.render("○ "+scope.name)))
	}
	line := strings.Join(buttons, "   ")
	return ifElse(cells(line) <= width, []string{line}, buttons)
}

// callLines names the calls that the plan takes back. Of many, it names the first and the last.
func (p *undoPage) callLines(width int) (lines []string) {
	calls := p.plan.Calls
	for i, c := range calls {
		switch {
		case len(calls) <= maxPlanCalls, i == 0, i == len(calls)-1:
			marks, _ := changeSetState(c)
			when := dayName(c.Time, p.actions.host.loop.now) + " " + clock(c.Time)
			lines = append(lines, clip(faint.render(when)+"  "+marks+summaryLine(c), width))
		case i == 1:
			lines = append(lines, faint.render(fmt.Sprintf("… %d more", len(calls)-2)))
		}
	}
	return lines
}

// totals sums up the plan or its result, as in "bring back 3 files, revert 1, restore git's state".
func (p *undoPage) totals() string {
	done := p.stage == undoDone
	hasDirectory := slices.ContainsFunc(p.plan.Steps, func(s operator.UndoStep) bool { return s.Type == record.Directory })
	var parts []string
	for _, verb := range undoVerbs {
		if count := p.pathCount(verb.action); count > 0 {
			number := ifElse(parts == nil, text.Plural(count, ifElse(hasDirectory, "path", "file")), fmt.Sprint(count))
			parts = append(parts, strings.ToLower(ifElse(done, verb.done, verb.plan))+" "+number)
		}
	}
	if p.gitParts() != nil {
		parts = append(parts, ifElse(done, "restored", "restore")+" git's state")
	}
	return strings.Join(parts, ", ")
}

// shortfall counts what is not undone, as the end of a sentence. It is empty if everything is.
func (p *undoPage) shortfall() string {
	amount := func(action operator.UndoAction) string {
		paths, git := p.plan.Count(action)
		return onlyIf(paths > 0, fmt.Sprint(paths)) + onlyIf(paths > 0 && git, " and ") + onlyIf(git, "git's state")
	}
	left, impossible := amount(operator.Leave), amount(operator.Impossible)
	return onlyIf(left != "", yellow.render(ifElse(p.stage == undoDone, "; left ", "; leave ")+left)) +
		onlyIf(impossible != "", red.render(fmt.Sprintf("; %s %s be undone", impossible, ifElse(p.stage == undoDone, "could not", "cannot"))))
}

// outcome is the first line of the result. It comes first because a prompt that has waited may now cover the last.
func (p *undoPage) outcome() string {
	switch {
	case p.plan.Changes() == 0:
		return red.bold().render("✗ Nothing was undone") + p.shortfall()
	case p.plan.Counts[operator.Impossible] > 0:
		return yellow.bold().render("! Undone in part: ") + p.totals() + p.shortfall()
	}
	return green.bold().render("✓ Undone: ") + p.totals() + p.shortfall()
}

// answerLines says where the undo stands, and what the operator can do next.
func (p *undoPage) answerLines(width int) (lines []string) {
	say := func(words string) { lines = append(lines, wrap(words, width)...) }
	offer := func(b *binding, st style, words string) {
		key := st.render(" "+b.short()+" ") + " "
		lines = append(lines, wrapHanging(key, spaces(cells(key)), words, width)...)
	}
	switch {
	case p.stage == undoPlanning:
		say(faint.render("Working out the plan…"))
	case p.stage == undoRunning:
		say(accent.render("Undoing…"))
	case p.stage == undoDone:
		offer(keyOpen, plain.badge(), "see what the undo changed")
		offer(keyUndo, plain.badge(), "undo this undo")
	case p.err != nil:
		say("Nothing was undone.")
	case p.confirmable() && p.force:
		offer(keyConfirmUndo, ifElse(p.armed, yellow.badge(), faint), yellow.render("▲ undo by force: ")+p.totals()+p.shortfall())
	case p.confirmable():
		offer(keyConfirmUndo, ifElse(p.armed, green.badge(), faint), "undo: "+p.totals()+p.shortfall())
	case p.shortfall() != "":
		say("This plan would change nothing, for the reasons above.")
	default:
		say("There is nothing left to undo: the files are already as they were before.")
	}
	switch {
	case p.forceable() && p.force:
		offer(keyForce, plain.badge(), "leave the files that others changed after all")
	case p.forceable():
		offer(keyForce, yellow.badge(), yellow.render("▲ include what is left, and overwrite others' changes (shows the plan)"))
	}
	return lines
}
