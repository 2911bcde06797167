package engine

// This file tells the operator and the model when a program's change to a file that later runs ungated has been taken back.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/undo"
)

// isGuarded reports whether the call may change such files with nobody having seen it named. Under the right to a project that
// includes listed programs, since git can check out what another program has prepared.
func (c *call) isGuarded() bool {
	standing := c.gated.Session().Standing()
	switch {
	case c.decision.Unconfined || standing.Operator:
		return false
	case !c.plan.Complete:
		return c.policy.For(c.action.Server).Sandbox != nil
	}
	return c.undo.reach.Unbounded || slices.ContainsFunc(standing.Held(), func(n approvals.Need) bool { return n.Kind == approvals.Project })
}

// tookBack asks the operator whether to keep the changes, and leaves a note for the model.
func (c *call) tookBack(taken undo.TakenBack) {
	if taken.Call.Call == 0 {
		about := c.gated.Record()
		taken.Call = record.ChangeSet{Call: about.ID, Session: about.Session, Server: about.Server, Tool: about.Tool}
	}
	paths, effects := c.engine.tookBack(taken)
	const maxTimes = 3
	times := c.undo.takenBack.Add(1)
	if work := c.undo.work.Load(); work != nil && (times >= maxTimes || taken.Err != nil) {
		go (*work).Stop(errors.New("its changes to files that later run outside the sandbox could not be kept in check"))
	}
	if taken.Undo.Done == 0 || times >= maxTimes {
		return
	}
	c.undo.note(fmt.Sprintf("The change to %s was taken back, because such a file later runs outside the sandbox. "+
		"It returns if the operator accepts it. Do not try another way.", paths))
	plan := c.plan
	go func() {
		if !c.gated.AskToKeep(plan, effects) {
			return
		}
		request := operator.UndoRequest{Call: taken.Undo.Done}
		restored, err := c.engine.Undo(c.engine.ctx, request)
		if err == nil {
			request.Confirm = restored.Digest
			restored, err = c.engine.Undo(c.engine.ctx, request)
		}
		if err != nil || restored.Counts[operator.Leave]+restored.Counts[operator.Impossible] > 0 {
			const words = "The change to %s could not be put back whole. `mcpconsole undo %d` says why."
			c.engine.gate.Alerts.AlertToChange(taken.Call, record.Medium, fmt.Sprintf(words, paths, taken.Undo.Done))
		}
	}()
}

// tookBack records what was taken back, and raises an alert. It returns the paths in words, and the changes for a prompt.
func (e *Engine) tookBack(taken undo.TakenBack) (paths string, effects []approvals.Effect) {
	const maxNamed = 3
	p := e.Policy()
	verbs := map[record.ChangeKind]string{record.Created: "Creates", record.Modified: "Changes", record.Removed: "Removes"}
	var names []string
	// What the program has added must stay readable, since it is what would run.
	hunks := func(before, after string) string {
		secrets := p.Scanner.NewDiffMask()
		secrets.Learn(before)
		return secrets.Mask(text.Hunks(before, after), after)
	}
	taken.Each(hunks, func(change record.Change, diff operator.Diff) {
		names = append(names, change.Path)
		words := strings.Join(append([]string{verbs[change.Kind] + " " + change.Path}, diff.Notes...), ". ")
		effects = append(effects, approvals.Effect{Words: words, Diff: diff.Hunks, Destructive: true})
	})
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
	}
	paths = p.Mask(strings.Join(names, ", "))
	if taken.Undo.Done != 0 {
		e.recordUndo(taken.Undo)
		const words = "A program changed %s, which later runs without asking you. That was taken back; `mcpconsole undo %d` puts it back."
		e.gate.Alerts.AlertToChange(taken.Call, record.Medium, fmt.Sprintf(words, paths, taken.Undo.Done))
	}
	for _, step := range taken.Undo.Steps {
		if step.Action == operator.Impossible {
			const words = "A program changed %s, which later runs without asking you, and that could not be taken back: %s. Check the file."
			e.gate.Alerts.AlertToChange(taken.Call, record.High, p.Mask(fmt.Sprintf(words, step.Path, step.Why)))
		}
	}
	if taken.Err != nil {
		const words = "A program may have changed git's hooks or an agent's settings, which could not be checked or taken back: %v"
		e.gate.Alerts.AlertToChange(taken.Call, record.High, p.Mask(fmt.Sprintf(words, taken.Err)))
	}
	return paths, effects
}
