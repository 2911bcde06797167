package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// busyInterval is the least time between two refreshes of the panes.
const busyInterval = 200 * time.Millisecond

// A watcher reads the host's state off the event loop. It passes on a change in
// what waits for the operator at once, and all else at most every busyInterval.
type watcher struct {
	m       *model
	changes <-chan struct{}
	sent    operator.State
	sentAt  time.Time
	failed  bool
}

func (w *watcher) next() tea.Msg {
	var due <-chan time.Time
	if w.changes == nil {
		w.changes, due = w.m.host.Watch(w.m.ctx), time.After(0)
	}
	if w.failed {
		due = time.After(time.Second)
	}
	for {
		select {
		case _, open := <-w.changes:
			if !open {
				return step(func() { w.m.failure = ErrHostGone; w.m.start(tea.Quit) })
			}
		case <-due:
		}
		state, err := w.m.host.State()
		if w.failed = err != nil; w.failed {
			state = w.sent
			state.Pending, state.Reload, state.Faults = nil, nil, []string{"The host does not answer: " + err.Error()}
		}
		rest := busyInterval - time.Since(w.sentAt)
		if rest > 0 && sameQuestions(w.sent, state) {
			due = time.After(rest)
			continue
		}
		w.sent, w.sentAt = state, time.Now()
		return step(func() {
			w.m.state = state
			w.m.version++
			w.m.prompt.sync()
			w.m.start(w.next)
		})
	}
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

// A feed keeps one answer of the host fresh for as long as a view draws it. It
// has at most one call on its way, so a slow host is never given a backlog.
type feed struct {
	busy    bool
	query   any
	version int
	// rested is when an unchanged query may be repeated.
	rested time.Time
	err    error
}

// pull runs fetch in the background if the query, which must be comparable, has
// changed, or if the host has. The step that fetch returns stores the answer.
func (f *feed) pull(m *model, query any, fetch func() (step, error)) {
	switch same := query == f.query; {
	case f.busy, same && f.version == m.version:
		return
	case same && m.now.Before(f.rested):
		m.redrawAt(f.rested)
		return
	}
	f.busy, f.query, f.version = true, query, m.version
	m.start(func() tea.Msg {
		began := time.Now()
		store, err := fetch()
		// A costly query, such as a search of the audit, gets a twentieth of the time.
		rested := time.Now().Add(min(20*time.Since(began), 2*time.Second))
		return step(func() {
			if f.busy, f.rested, f.err = false, rested, err; err == nil {
				store()
			}
		})
	})
}

// send gives the host a command, unless the same one is still on its way. A failure is shown.
func (m *model) send(command operator.Command, then func(result string, err error)) {
	if m.doing[command] {
		return
	}
	m.doing[command] = true
	m.start(func() tea.Msg {
		result, err := m.host.Do(m.ctx, command)
		return step(func() {
			delete(m.doing, command)
			if err != nil && command.Action != operator.Preview { // which the prompt shows
				m.complain(err)
			}
			then(result, err)
		})
	})
}

// do sends a command, and says done when it has succeeded.
func (m *model) do(command operator.Command, done string) {
	m.send(command, func(_ string, err error) {
		if err == nil {
			m.say(done)
		}
	})
}
