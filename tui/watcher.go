package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// refreshInterval is the shortest time between two refreshes of the panes.
const refreshInterval = 200 * time.Millisecond

// These messages come from the watcher.
type (
	stateMsg    operator.State
	hostGoneMsg struct{}
)

// A watcher reads the host's state off the event loop. It reports a change in the questions
// for the operator at once, and any other change at most once in each refreshInterval.
type watcher struct {
	ctx     context.Context
	host    operator.Host
	changes <-chan struct{}
	// sent is the state that was reported last, at sentAt.
	sent   operator.State
	sentAt time.Time
	// failed is true if the host did not answer the last time.
	failed bool
}

// next is a command that waits for the next state to report. Only one may run at a time.
func (w *watcher) next() tea.Msg {
	var due <-chan time.Time
	if w.changes == nil {
		w.changes = w.host.Watch(w.ctx)
		due = time.After(0)
	}
	if w.failed {
		due = time.After(time.Second)
	}
	for {
		select {
		case _, open := <-w.changes:
			if !open {
				return hostGoneMsg{}
			}
		case <-due:
		}
		state := w.read()
		if wait := refreshInterval - time.Since(w.sentAt); wait > 0 && sameQuestions(w.sent, state) {
			due = time.After(wait)
			continue
		}
		w.sent = state
		w.sentAt = time.Now()
		return stateMsg(state)
	}
}

// read returns the host's state. If the host does not answer, it returns the previous
// state with the error as a fault, and without the questions, which may no longer stand.
func (w *watcher) read() operator.State {
	state, err := w.host.State()
	w.failed = err != nil
	if w.failed {
		state = w.sent
		state.Pending = nil
		state.Reload = nil
		state.Faults = []string{"The host does not answer: " + err.Error()}
	}
	return state
}

func sameQuestions(a, b operator.State) bool {
	return reloadID(a) == reloadID(b) &&
		slices.EqualFunc(a.Pending, b.Pending, func(x, y approvals.Request) bool { return x.ID == y.ID })
}

func reloadID(state operator.State) string {
	if state.Reload == nil {
		return ""
	}
	return state.Reload.ID
}
