package engine

// This file tells the servers what a restart for `watch` has to wait for.

import (
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/servers"
)

// runningCalls leaves out the calls that wait for the operator, since those go to whichever process serves by then.
func (e *Engine) runningCalls(server string) (count int) {
	for _, request := range e.Sessions.InFlight() {
		if gated := request.Gated(); gated != nil && gated.Server() == server && !gated.Waiting() {
			count++
		}
	}
	return count
}

// guardedCalls are the open checkpoints of the calls whose changes to watched files would be taken back.
type guardedCalls struct{ open sync.Map }

func (g *guardedCalls) add(u *checkpoint) {
	if u.reach.TookBack != nil {
		g.open.Store(u, u.reach.Projects)
	}
}

func (g *guardedCalls) remove(u *checkpoint) { g.open.Delete(u) }

func (g *guardedCalls) mayTakeBack(path string) (writer servers.Writer) {
	for u, projects := range g.open.Range {
		switch {
		case !approvals.WithinAny(projects.([]string), path):
		case u.(*checkpoint).detached.Load():
			writer = max(writer, servers.BackgroundJob)
		default:
			writer = servers.RunningCall
		}
	}
	return writer
}
