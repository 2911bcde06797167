package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/operator"
)

// A hostClient holds the host's latest state, and sends it commands without blocking the event loop.
type hostClient struct {
	ctx  context.Context
	loop *loop
	// api may block, so only background work calls it.
	api operator.Host

	state operator.State
	// version counts the states received. It is 0 until the first arrives.
	version int
	// inFlight holds the commands that have not been answered yet, so that a key that is held down sends only one.
	inFlight map[operator.Command]bool
}

// send gives the host a command, unless the same one is in flight, and shows any error before it calls then.
func (h *hostClient) send(command operator.Command, then func(result string, err error)) {
	if h.inFlight[command] {
		return
	}
	h.inFlight[command] = true
	h.loop.start(func() tea.Msg {
		result, err := h.api.Do(h.ctx, command)
		return callback(func() {
			delete(h.inFlight, command)
			if err != nil && command.Action != operator.Preview { // The prompt shows why a preview failed.
				h.loop.showError(err)
			}
			then(result, err)
		})
	})
}

// do sends a command, and shows the message if it succeeds.
func (h *hostClient) do(command operator.Command, message string) {
	h.send(command, func(_ string, err error) {
		if err == nil {
			h.loop.showSuccess(message)
		}
	})
}

// A fetcher keeps the answer to one query up to date while a view is on screen.
// It has at most one query in flight, so that a slow host never builds up a backlog.
type fetcher struct {
	busy bool
	// query and version are the query and the host's version at the latest fetch.
	query   any
	version int
	// notBefore is the earliest time at which the same query may be repeated.
	notBefore time.Time
	err       error
}

// load is like refresh, for an answer that changes only while live is true.
func (f *fetcher) load(host *hostClient, query any, live bool, fetch func() (callback, error)) {
	if live || query != f.query || f.err != nil {
		f.refresh(host, query, fetch)
	}
}

// forget makes the next query run even if it is the same as the last.
func (f *fetcher) forget() {
	f.query = nil
	f.err = nil
}

// refresh runs fetch in the background if the query or the host's state has changed.
// The query must be comparable. The callback that fetch returns stores the answer.
func (f *fetcher) refresh(host *hostClient, query any, fetch func() (callback, error)) {
	switch same := query == f.query; {
	case f.busy, same && f.version == host.version:
		return
	case same && host.loop.now.Before(f.notBefore):
		host.loop.redrawAt(f.notBefore)
		return
	}
	f.busy = true
	f.query = query
	f.version = host.version
	host.loop.start(func() tea.Msg {
		began := time.Now()
		store, err := fetch()
		// Pausing for 20 times as long as the query took keeps a costly one, such as a search of the audit, from loading the host.
		notBefore := time.Now().Add(min(20*time.Since(began), 2*time.Second))
		return callback(func() {
			f.busy = false
			f.notBefore = notBefore
			f.err = err
			if err == nil {
				store()
			}
		})
	})
}
