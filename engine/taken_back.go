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
	if work := c.undo.work.Load(); work != nil && (taken.Persistent || taken.Err != nil) {
		go (*work).Stop(errors.New("it kept changing files that later run outside the sandbox, or they could not be checked"))
	}
	const maxPrompts = 8 // Later ones have their alerts.
	if taken.Undo.Done == 0 || taken.Persistent || c.undo.takenBack.Add(1) > maxPrompts {
		return
	}
	note := fmt.Sprintf("The change to %s was taken back, because such a file later runs outside the sandbox. "+
		"It returns if the operator accepts it. Do not try another way.", paths)
	decided := make(chan struct{})
	if taken.Tracked {
		note += " Until then git shows it as modified; leave it out of your commits."
		c.undo.await(decided)
	}
	c.undo.note(note)
	plan := c.plan
	go func() {
		defer close(decided)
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
			const words = "Could not put back all of the change to %s. `mcpconsole undo %d` says why."
			c.engine.gate.Alerts.AlertToChange(taken.Call, record.Medium, fmt.Sprintf(words, paths, taken.Undo.Done))
			return
		}
		c.undo.withdraw(note)
	}()
}

func (u *checkpoint) await(decided <-chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.awaited = decided
}

// awaitDecision holds the reply while the operator decides on a tracked file, since the assistant's next commit would include it.
func (u *checkpoint) awaitDecision() {
	u.mu.Lock()
	decided := u.awaited
	u.awaited = nil
	u.mu.Unlock()
	if decided != nil {
		u.call.gated.HoldUntil(u.call.Context(), decided)
	}
}

// withdraw drops a note that the model has not yet been given.
func (u *checkpoint) withdraw(note string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.notes = slices.DeleteFunc(u.notes, func(other string) bool { return other == note })
}

// tookBack records what was taken back, and raises an alert. It returns the paths in words, and the changes for a prompt.
func (e *Engine) tookBack(taken undo.TakenBack) (paths string, effects []approvals.Effect) {
	const maxNamed = 3
	p := e.Policy()
	verbs := map[record.ChangeKind]string{record.Created: "create", record.Modified: "change", record.Removed: "remove"}
	var names []string
	// What the program has added must stay readable, since it is what would run.
	hunks := func(before, after string) string {
		secrets := p.Scanner.NewDiffMask()
		secrets.Learn(before)
		return secrets.Mask(text.Hunks(before, after), after)
	}
	taken.Each(hunks, func(change record.Change, diff operator.Diff) {
		names = append(names, change.Path)
		words := strings.Join(append([]string{"Putting it back would " + verbs[change.Kind] + " " + change.Path}, diff.Notes...), ". ")
		effects = append(effects, approvals.Effect{Words: words, Diff: diff.Hunks, Destructive: true})
	})
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
	}
	paths = p.Mask(strings.Join(names, ", "))
	if taken.Undo.Done != 0 {
		e.recordUndo(taken.Undo)
		const words = "Took back a program's change to %s, because that later runs without asking you. `mcpconsole undo %d` puts it back."
		e.gate.Alerts.AlertToChange(taken.Call, record.Medium, fmt.Sprintf(words, paths, taken.Undo.Done))
	}
	for _, step := range taken.Undo.Steps {
		if step.Action == operator.Impossible {
			const words = "Could not take back a program's change to %s, which later runs without asking you: %s. Check the file."
			e.gate.Alerts.AlertToChange(taken.Call, record.High, p.Mask(fmt.Sprintf(words, step.Path, step.Why)))
		}
	}
	if taken.Err != nil {
		const words = "Could not check git's hooks and the agents' settings, which a program may have changed: %v"
		e.gate.Alerts.AlertToChange(taken.Call, record.High, p.Mask(fmt.Sprintf(words, taken.Err)))
	}
	return paths, effects
}
