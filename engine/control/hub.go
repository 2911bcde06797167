package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Options are a Hub's policy.
type Options struct {
	// Scripted reports whether a script may approve and undo. It is called each time, and nil means never.
	Scripted func() bool
}

// A Hub presents this process's engine and its guests as one [operator.Host]. If a guest uses an
// ID or a name that the engine has too, the guest's entry is neither shown nor acted on.
type Hub struct {
	// ChangeLog is the engine's own, since the guests share its store.
	operator.ChangeLog

	own           Engine
	options       Options
	checkProcess  func(pid int, role Role) error
	guestsChanged changes.Signal

	mu     sync.Mutex
	guests []*guest // in order of arrival
}

var _ operator.Host = (*Hub)(nil)

// NewHub returns a hub for the engine own. It has no peers until [Hub.Serve] is called.
func NewHub(own Engine, options Options) *Hub {
	return &Hub{ChangeLog: own, own: own, options: options, checkProcess: checkProcess}
}

// Watch implements [operator.Host]. It merges the engine's changes with those of the guests.
func (h *Hub) Watch(ctx context.Context) <-chan struct{} {
	ctx, cancel := context.WithCancel(ctx)
	own, guests := h.own.Watch(ctx), h.guestsChanged.Watch(ctx)
	merged := make(chan struct{}, 1)
	go func() {
		defer close(merged)
		defer cancel()
		for {
			var open bool
			select {
			case _, open = <-own:
			case _, open = <-guests:
			}
			if !open {
				return
			}
			notify(merged)
		}
	}()
	return merged
}

// change alters the guests under the lock, and tells the watchers.
func (h *Hub) change(alter func()) {
	h.mu.Lock()
	alter()
	h.mu.Unlock()
	h.guestsChanged.Now()
}

// State adds the guests' latest prompts, alerts and sessions to the host's own. It waits for no guest.
func (h *Hub) State() (operator.State, error) {
	state, err := h.own.State()
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil || len(h.guests) == 0 {
		return state, err
	}
	return h.withGuests(state, func(g *guest) operator.State { return g.state }), nil
}

// ScriptState is State as a script may see it. It asks each guest, because only the guest knows the secrets of its configuration.
func (h *Hub) ScriptState() (operator.State, error) {
	h.mu.Lock()
	guests := slices.DeleteFunc(slices.Clone(h.guests), func(g *guest) bool { return len(g.keys) == 0 })
	h.mu.Unlock()
	masked := map[*guest]operator.State{}
	for _, g := range guests {
		if theirs, err := withTimeout(g, g.client.scriptState); err == nil {
			masked[g] = g.shown(theirs)
		}
	}
	state, err := h.own.ScriptState()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.withGuests(state, func(g *guest) operator.State {
		theirs := without(masked[g], func(key string) bool { return !g.keys[key] })
		theirs.Notices = g.state.Notices
		return theirs
	}), err
}

// withGuests adds to state what stateOf returns for each guest. The caller holds the lock.
func (h *Hub) withGuests(state operator.State, stateOf func(*guest) operator.State) operator.State {
	taken := keysOf(state)
	muted := map[string][]string{}
	for _, g := range h.guests {
		theirs := without(stateOf(g), func(key string) bool { return taken[key] })
		state.Pending = slices.Concat(state.Pending, theirs.Pending)
		state.Alerts = slices.Concat(state.Alerts, theirs.Alerts)
		state.Sessions = slices.Concat(state.Sessions, theirs.Sessions)
		state.Notices = slices.Concat(state.Notices, theirs.Notices)
		maps.Copy(muted, theirs.Muted)
	}
	maps.Copy(muted, state.Muted)
	state.Muted = muted
	slices.SortStableFunc(state.Pending, func(a, b approvals.Request) int { return a.Created.Compare(b.Created) })
	slices.SortStableFunc(state.Alerts, func(a, b operator.Alert) int { return a.Time.Compare(b.Time) })
	return state
}

// owner returns the guest that has a key: the ID of a request, session or grant, or a server's name. It returns nil for the engine's own.
func (h *Hub) owner(key string) *guest {
	g := h.findGuest(func(g *guest) bool { return g.keys[key] })
	if g == nil {
		return nil
	}
	if state, err := h.own.State(); err != nil || keysOf(state)[key] {
		return nil
	}
	return g
}

func (h *Hub) findGuest(wanted func(*guest) bool) *guest {
	h.mu.Lock()
	defer h.mu.Unlock()
	if at := slices.IndexFunc(h.guests, wanted); at >= 0 {
		return h.guests[at]
	}
	return nil
}

// findCall returns what the host knows of a call, and the guest that made it, if any.
func (h *Hub) findCall(id record.ID) (record.Detail, *guest, error) {
	detail, err := h.own.Call(id)
	switch {
	case err != nil:
		return detail, h.findGuest(func(g *guest) bool {
			return slices.ContainsFunc(g.state.Alerts, func(alert operator.Alert) bool { return alert.Call == id })
		}), err
	case detail.Request == "": // The call came from the audit, which guests may write to as well.
		return detail, h.owner(detail.Session), nil
	}
	return detail, nil, nil
}

// Call implements [operator.Host].
func (h *Hub) Call(id record.ID) (record.Detail, error) {
	detail, g, err := h.findCall(id)
	if g == nil {
		return detail, err
	}
	theirs, theirErr := withTimeout(g, func() (record.Detail, error) { return g.client.Call(id) })
	if theirErr != nil && err == nil {
		return detail, nil
	}
	theirs.Server = g.qualify(theirs.Server)
	return theirs, theirErr
}

// Server implements [operator.Host], also for a server that a guest's alert names.
func (h *Hub) Server(name string) (operator.ServerDetail, error) {
	g := h.owner(name)
	if g == nil {
		return h.own.Server(name)
	}
	detail, err := withTimeout(g, func() (operator.ServerDetail, error) { return g.client.Server(g.unqualify(name)) })
	detail.Name = name
	return detail, err
}

// Logs implements [operator.Host], for the host's own servers.
func (h *Hub) Logs(query operator.LogQuery) ([]record.Line, error) { return h.own.Logs(query) }

// Calls implements [operator.Host], for the host's own memory and audit.
func (h *Hub) Calls(query operator.CallQuery) ([]record.Call, error) { return h.own.Calls(query) }

// Do acts for the console in this process.
func (h *Hub) Do(ctx context.Context, command operator.Command) (string, error) {
	command.Decision.By = cmp.Or(command.Decision.By, approvals.ByConsole)
	return h.route(ctx, command)
}

// slowActions may take a guest any time, so they get no timeout.
var slowActions = []operator.Action{operator.Preview, operator.Replay, operator.CallTool, operator.RestartServer, operator.StopServer}

// route runs a command in the engine or the guest that owns what it acts on.
func (h *Hub) route(ctx context.Context, command operator.Command) (string, error) {
	var g *guest
	switch command.Action {
	case operator.Decide, operator.Preview, operator.Revoke,
		operator.PauseSession, operator.ResumeSession, operator.EndSession, operator.KillJob:
		g = h.owner(command.ID)
	case operator.AcceptTool, operator.Mute, operator.Unmute, operator.RestartServer, operator.StopServer, operator.CallTool,
		operator.SandboxOn, operator.SandboxOff, operator.SandboxGrant:
		g = h.owner(command.Server)
	case operator.CancelCall, operator.Replay:
		_, g, _ = h.findCall(command.Call) // An unknown call is reported by the engine, below.
	}
	if g == nil {
		return h.own.Do(ctx, command)
	}
	command.Server = g.unqualify(command.Server)
	do := func() (string, error) {
		defer h.refresh(g) // The next State then shows the command's effect.
		return g.client.Do(ctx, command)
	}
	if slices.Contains(slowActions, command.Action) {
		return do()
	}
	return withTimeout(g, do)
}
