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
	"mcpconsole/engine/effects"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

// abandonedTime is how long changes are still recorded after a server's call has ended with no reply, since the server may go on.
const abandonedTime = 3 * time.Second

// undoState is what a call knows of its checkpoint.
type undoState struct {
	// reach is nil unless the call may change files.
	reach    *undo.Reach
	coverage undo.Coverage
	// failure is why no checkpoint can be taken. Once it is set, none is tried again for this call.
	failure error

	checkpoint *undo.Checkpoint
	// work, if set, is closed when all that a built-in server started for the call has ended.
	work   atomic.Pointer[<-chan struct{}]
	ending sync.Once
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
	about := c.gated.Record()
	checkpoint, lost, err := c.engine.undo.Begin(c.Context(), record.ChangeSet{
		Call: about.ID, Session: about.Session, Client: about.Client, Project: about.Project, Server: about.Server, Tool: about.Tool,
		Summary: c.gated.Headline(),
	}, *u.reach)
	if err == nil && !slices.ContainsFunc(lost, u.isUnforeseen) {
		u.checkpoint = checkpoint
		context.AfterFunc(c.Context(), func() { u.ending.Do(c.endAbandonedCheckpoint) })
		return nil
	}
	if err == nil {
		u.coverage.Lost = append(lost, u.coverage.Lost...)
		err = checkpoint.End()
	}
	u.failure = err
	if err := context.Cause(c.Context()); err != nil {
		return err
	}
	c.proceed(c.fromJudging, true)
	return errResumed
}

func (u *undoState) isUnforeseen(gap undo.Gap) bool { return !slices.Contains(u.coverage.Lost, gap) }

// hold adds to the checkpoint the paths that a shell line turns out to change. An error keeps that step from running.
func (c *call) hold(paths []undo.Path, rights []approvals.Need) error {
	lost, err := c.undo.checkpoint.Extend(context.WithoutCancel(c.Context()), paths)
	lost = slices.DeleteFunc(lost, func(gap undo.Gap) bool { return !c.undo.isUnforeseen(gap) })
	// The configuration may allow any deletion. A person has allowed only those that the prompt told of.
	anyDeletion := approvals.Need{Kind: approvals.Category, Subject: approvals.Delete, Irreversible: true}
	switch {
	case err == nil && len(lost) == 0, approvals.Uncovered([]approvals.Need{anyDeletion}, rights) == nil:
		return nil
	case err != nil:
		return fmt.Errorf("no checkpoint of %s could be taken, because %w. Repeat the line with its paths spelled out", paths[0].Path, err)
	}
	return fmt.Errorf("it would destroy %s, %s, and that could not be undone. Spell the path out in the line, so that the operator can be asked",
		lost[0].Path, lost[0].Why)
}

// recordChanges comes before the reply, so that nothing which the client does next is taken for the call's.
func (c *call) recordChanges(mayWait bool) error {
	u := &c.undo
	switch {
	case u.checkpoint == nil:
		return nil
	case !mayWait:
		return mcpsession.ErrMustWait
	}
	u.ending.Do(func() {
		work := u.work.Load()
		if work == nil || isClosed(*work) {
			c.reportUnrecorded(u.checkpoint.End())
			return
		}
		c.reportUnrecorded(u.checkpoint.Detach())
		go c.endAbandonedCheckpoint()
	})
	return nil
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// endAbandonedCheckpoint records the changes of work that outlasts its call, once it has ended.
func (c *call) endAbandonedCheckpoint() {
	u := &c.undo
	if u.work.Load() == nil {
		select {
		case <-time.After(abandonedTime):
		case <-c.engine.ctx.Done():
			return // Closing the store ends the checkpoint, once the servers have stopped.
		}
	}
	if work := u.work.Load(); work != nil {
		<-*work
	}
	c.reportUnrecorded(u.checkpoint.End())
}

func (c *call) reportUnrecorded(err error) {
	if err != nil {
		about := c.gated.Record()
		c.engine.report(fmt.Sprintf("the changes of call %d to %s are not yet recorded: %v", about.ID, cmp.Or(about.Project, "files"), err))
	}
}
