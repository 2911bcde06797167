package engine

// This file shows the checkpoints to the console, and puts each undo in the audit.

import (
	"context"
	"strconv"
	"strings"
	"time"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/undo"
	"mcpconsole/engine/wire"
)

func (e *Engine) openCheckpoints() *undo.Store {
	home := e.options.Source.Home
	return undo.Open(undo.Options{
		Dir: home.Path(undo.DirName), Changed: e.changes.Soon, TookBack: func(taken undo.TakenBack) { e.tookBack(taken) },
		Alive: func(call record.ID) bool { return audit.HostIsAlive(home.Path(auditFile), call) },
		Settings: func() undo.Settings {
			p := e.Policy()
			return undo.Settings{Undo: p.Undo, Protected: p.Protected, Mask: p.Mask}
		},
	})
}

// prepareCheckpoint starts on the project of a session that will last. One that only its client claims may not be read unasked.
func (e *Engine) prepareCheckpoint(transport record.Transport, place project.Place) {
	lasts := transport != record.ViaCall && transport != record.ViaConsole
	if lasts && place.Root != "" && !place.Claimed {
		e.undo.Prepare(place.Root)
	}
}

// Undo implements [operator.ChangeLog].
func (e *Engine) Undo(ctx context.Context, request operator.UndoRequest) (operator.UndoPlan, error) {
	plan, err := e.undo.Undo(ctx, request)
	if plan.Done != 0 {
		e.recordUndo(plan)
	}
	return plan, err
}

func (e *Engine) recordUndo(plan operator.UndoPlan) {
	var calls []string
	for _, call := range plan.Calls {
		calls = append(calls, strconv.FormatInt(int64(call.Call), 10))
	}
	done := record.Call{
		ID: plan.Done, Time: plan.Done.Time(), Duration: time.Since(plan.Done.Time()), Project: plan.Project,
		Server: record.UndoServer, Method: wire.MethodCallTool, Tool: record.UndoTool, Verdict: record.VerdictWrite, Outcome: record.OK,
		Arguments: string(wire.Encode(wire.Fields{"calls": calls})), Result: string(wire.Encode(plan.Counts)),
	}
	if sets, _ := e.undo.ChangeSets(operator.ChangeQuery{Call: plan.Done}); len(sets) > 0 { // It has none if every step failed.
		done.Session, done.Client = sets[0].Session, sets[0].Client
		done.Summary = sets[0].Summary
	}
	if done.Session == record.GuardSession {
		var paths []string
		for _, step := range plan.Steps {
			paths = append(paths, step.Path)
		}
		const maxPaths = 300
		done.Summary = "took back a change to " + text.Ends(e.mask(strings.Join(paths, ", ")), maxPaths)
	}
	if plan.Counts[operator.Impossible] > 0 {
		done.Outcome = record.Error
	}
	e.audit.Call(done)
	e.Sessions.Unrouted.Add(&traffic.Exchange{Call: done})
	e.changes.Now()
}
