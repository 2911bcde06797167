package engine

// This file has the stages that put a checkpoint around a call.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/chans"
	"mcpconsole/engine/effects"
	"mcpconsole/engine/local"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

// abandonedTime is how long changes are still recorded after a server's call has ended with no reply, since the server may go on.
const abandonedTime = 3 * time.Second

// A checkpoint is what a call knows of its own. It implements [local.Checkpoint].
type checkpoint struct {
	call *call
	// reach is nil unless the call may change files.
	reach    *undo.Reach
	coverage undo.Coverage
	// failure is why no checkpoint can be taken. Once it is set, none is tried again for this call.
	failure error

	taken *undo.Checkpoint
	// rights are what the session may do unasked.
	rights []approvals.Need
	// work is set if the call is a shell line, which may go on in the background.
	work atomic.Pointer[local.Running]
	// settling happens when the call is answered or abandoned, whichever comes first.
	settling sync.Once
	// detached is true once the call has been answered, and its work goes on.
	detached atomic.Bool

	// takenBack counts how often changes of the call were taken back.
	takenBack atomic.Int64

	mu sync.Mutex
	// awaited, if set, is closed once the operator has decided on a change to a tracked file that was taken back.
	awaited <-chan struct{}
	notes   []string
}

// foreseeUndo finds out what a checkpoint would lack, if a person or a grant has to know, and judges the call again in that light.
func (c *call) foreseeUndo(mayWait bool) error {
	u := &c.undo
	u.reach = nil
	switch {
	case !c.policy.MayChangeFiles(c.action, c.plan):
		return nil
	case !mayWait:
		return mcpsession.ErrMustWait
	}
	reach := c.policy.ReachOf(c.gated.Session().Place(), c.action, c.plan)
	u.reach = &reach
	// A call that asks nobody finds out when it takes its checkpoint, and comes back here if that lacks anything.
	if u.failure == nil && (len(c.plan.Missing) > 0 || !c.policy.Undo.Enabled) {
		u.coverage, u.failure = c.engine.undo.Survey(c.Context(), reach)
	}
	if err := context.Cause(c.Context()); err != nil || u.failure == nil && u.coverage.Lost == nil {
		return err
	}
	c.action.NoCheckpoint, c.action.Lost = u.failure, u.coverage.Lost
	standing := c.gated.Session().Standing()
	standing.NoUndo = u.failure != nil
	var err error
	c.plan, err = c.policy.Judge(standing, c.action)
	return err
}

// undoSentence tells the operator what an undo could take back. Known is false of a tool whose effects nobody has worked out.
func (c *call) undoSentence(known bool) (sentence string, loses bool) {
	u := &c.undo
	facts := effects.Undo{Coverage: u.coverage, Err: u.failure, Needs: c.plan.Needs, ActsElsewhere: !known && !c.plan.Complete}
	if u.reach != nil {
		reach := *u.reach
		reach.Unbounded = reach.Unbounded && (c.plan.Complete || !known)
		facts.Reach = &reach
	}
	return effects.OfUndo(effects.NewSetting(c.policy, c.gated.Session().Place().Root), facts)
}

// takeCheckpoint sends the call back to be judged again if the checkpoint lacks more than was foreseen.
func (c *call) takeCheckpoint(bool) error {
	u := &c.undo
	if u.reach == nil || u.failure != nil || !c.plan.Complete && u.reach.Projects == nil && u.reach.Paths == nil {
		return nil
	}
	if c.isGuarded() {
		u.reach.TookBack = c.tookBack
	}
	c.engine.undo.Maintain()
	about := c.gated.Record()
	taken, lost, err := c.engine.undo.Begin(c.Context(), record.ChangeSet{
		Call: about.ID, Session: about.Session, Client: about.Client, Project: about.Project, Server: about.Server, Tool: about.Tool,
		Summary: c.gated.Headline(),
	}, *u.reach)
	if err == nil && !slices.ContainsFunc(lost, u.isUnforeseen) {
		u.taken = taken
		c.engine.guarded.add(u)
		context.AfterFunc(c.Context(), func() { u.settling.Do(func() { go u.endWithWork() }) })
		return nil
	}
	if err == nil {
		u.coverage.Lost = append(lost, u.coverage.Lost...)
		err = taken.End()
	}
	u.failure = err
	if err := context.Cause(c.Context()); err != nil {
		return err
	}
	c.proceed(c.fromJudging, true)
	return errResumed
}

func (u *checkpoint) isUnforeseen(gap undo.Gap) bool { return !slices.Contains(u.coverage.Lost, gap) }

func (u *checkpoint) Started(work local.Running) {
	u.taken.Watch(work)
	u.work.Store(&work)
}

func (u *checkpoint) Hold(paths []undo.Path) error {
	lost, err := u.taken.Extend(context.WithoutCancel(u.call.Context()), paths)
	lost = slices.DeleteFunc(lost, func(gap undo.Gap) bool { return !u.isUnforeseen(gap) })
	// The configuration may allow any deletion. A person has allowed only those that the prompt told of.
	anyDeletion := approvals.Need{Kind: approvals.Category, Subject: approvals.Delete, Irreversible: true}
	switch {
	case err == nil && len(lost) == 0, approvals.Uncovered([]approvals.Need{anyDeletion}, u.rights) == nil:
		return nil
	case err != nil:
		return fmt.Errorf("no checkpoint of %s could be taken, because %w. Repeat the line with its paths spelled out", paths[0].Path, err)
	}
	const advice = "Spell the path out in the line, so that the operator can be asked"
	return fmt.Errorf("it would destroy %s, %s, and that could not be undone. %s", lost[0].Path, lost[0].Why, advice)
}

// recordChanges comes before the reply, so that nothing which the client does next is taken for the call's.
func (c *call) recordChanges(mayWait bool) error {
	switch {
	case c.undo.taken == nil:
		return nil
	case !mayWait:
		return mcpsession.ErrMustWait
	}
	if c.undo.work.Load() == nil { // The shell has done it itself.
		c.undo.Record()
	}
	return nil
}

func (u *checkpoint) Record() (notes []string) {
	if work := u.work.Load(); work == nil || chans.IsClosed((*work).Done()) {
		u.settling.Do(func() {})
		u.end()
		u.awaitDecision()
	} else {
		u.settling.Do(func() {
			u.reportUnrecorded(u.taken.Detach())
			u.detached.Store(true)
			go u.endWithWork()
		})
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	notes, u.notes = u.notes, nil
	return notes
}

func (u *checkpoint) note(sentence string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !slices.Contains(u.notes, sentence) {
		u.notes = append(u.notes, sentence)
	}
}

// endWithWork records the changes of work that outlasts its call, once it has ended.
func (u *checkpoint) endWithWork() {
	if u.work.Load() == nil {
		select {
		case <-time.After(abandonedTime):
		case <-u.call.engine.ctx.Done():
			return // Closing the store ends the checkpoint, once the servers have stopped.
		}
	}
	if work := u.work.Load(); work != nil {
		<-(*work).Done()
	}
	u.end()
}

func (u *checkpoint) end() {
	u.reportUnrecorded(u.taken.End())
	u.call.engine.guarded.remove(u)
}

func (u *checkpoint) reportUnrecorded(err error) {
	if err != nil {
		about := u.call.gated.Record()
		u.call.engine.report(fmt.Sprintf("the changes of call %d to %s are not yet recorded: %v", about.ID, cmp.Or(about.Project, "files"), err))
	}
}
