package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

const (
	// rejoinInterval is how often an engine with no console looks for one.
	rejoinInterval = time.Second
	// guestTimeout is how long the operator waits for a guest's answer.
	guestTimeout = 5 * time.Second
	// refreshInterval keeps a guest that floods the hub with signals to the usual rate.
	refreshInterval = 30 * time.Millisecond
)

// Join makes the engine own a guest of whichever host runs, now or later, until ctx ends.
// The host watches own for exactly as long as the two are connected.
func Join(ctx context.Context, home config.Home, own Engine) {
	for {
		if codec, err := handshake(ctx, home, roleGuest); err == nil {
			serveHost(codec, own)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rejoinInterval):
		}
	}
}

// A guest is an engine in another process. Any process can claim to be one, so nothing that it says is trusted.
type guest struct {
	client     *Client
	pid        int
	label      string
	refreshing sync.Mutex

	// These are guarded by the hub's lock. Their contents are replaced and never changed.
	state operator.State
	keys  map[string]bool
}

// qualify adds the guest's label to the name of one of its servers. Without it, accepting or muting
// that server's alert would act on the host's server of the same name.
func (g *guest) qualify(server string) string { return server + g.label }

func (g *guest) unqualify(server string) string { return strings.TrimSuffix(server, g.label) }

// serveGuest keeps a copy of a guest's state in the hub until the guest disconnects.
func (h *Hub) serveGuest(codec *codec, pid int, sameVersion bool) {
	g := &guest{client: newClient(codec, maxPeerSize), pid: pid, label: fmt.Sprintf(" (stdio %d)", pid)}
	if !sameVersion {
		g.state.Notices = []string{fmt.Sprintf(
			"`mcpconsole stdio` (pid %d) is another version, so its prompts cannot appear here; restart whichever is older.", pid)}
	}
	h.change(func() { h.guests = append(h.guests, g) })
	defer h.forget(g)
	if !sameVersion {
		<-codec.ctx.Done()
		return
	}
	for range g.client.Watch(codec.ctx) {
		h.refresh(g)
		time.Sleep(refreshInterval)
	}
}

func (h *Hub) forget(g *guest) {
	h.change(func() { h.guests = slices.DeleteFunc(h.guests, func(other *guest) bool { return other == g }) })
}

// refresh copies a guest's state. If two guests use an ID, the first to use it keeps it.
func (h *Hub) refresh(g *guest) {
	g.refreshing.Lock()
	defer g.refreshing.Unlock()
	theirs, err := g.client.State()
	if err != nil {
		g.client.Close() // A stale copy would mislead the operator. The guest joins again when it can.
		h.forget(g)
		return
	}
	h.change(func() {
		g.state = without(g.shown(theirs), func(key string) bool {
			return slices.ContainsFunc(h.guests, func(other *guest) bool { return other != g && other.keys[key] })
		})
		g.keys = keysOf(g.state)
	})
}

// shown returns the parts of a guest's state that the hub shows, under the names that they have there.
func (g *guest) shown(theirs operator.State) operator.State {
	state := operator.State{Pending: theirs.Pending, Sessions: theirs.Sessions, Alerts: theirs.Alerts, Muted: map[string][]string{}}
	for i := range state.Sessions {
		state.Sessions[i].Transport = record.ViaStdio
	}
	for i := range state.Alerts {
		state.Alerts[i].Server = g.qualify(state.Alerts[i].Server)
	}
	for server, patterns := range theirs.Muted {
		state.Muted[g.qualify(server)] = patterns
	}
	return state
}

// withTimeout makes a call to a guest, and disconnects the guest if it does not answer in time.
// Its prompts then stop standing in the way of others.
func withTimeout[T any](g *guest, call func() (T, error)) (T, error) {
	defer time.AfterFunc(guestTimeout, g.client.codec.close).Stop()
	result, err := call()
	if errors.Is(err, ErrGone) {
		err = fmt.Errorf("that engine%s has ended or does not answer; what it still needs will appear again when it does", g.label)
	}
	return result, err
}

// keysOf returns every ID and name by which a command can refer to something in a state.
func keysOf(state operator.State) map[string]bool {
	keys := map[string]bool{}
	for _, prompt := range state.Pending {
		keys[prompt.ID] = true
	}
	for _, session := range state.Sessions {
		keys[session.ID] = true
		for _, grant := range session.Grants {
			keys[grant.ID] = true
		}
	}
	for _, rule := range state.Rules {
		keys[rule.ID] = true
	}
	for _, server := range state.Servers {
		keys[server.Name] = true
	}
	for _, alert := range state.Alerts {
		keys[alert.Server] = true
	}
	for server := range state.Muted {
		keys[server] = true
	}
	delete(keys, "")
	return keys
}

// without drops the prompts and sessions whose keys are taken, since no command could reach them.
func without(state operator.State, taken func(key string) bool) operator.State {
	state.Pending = slices.DeleteFunc(slices.Clone(state.Pending), func(prompt approvals.Request) bool {
		return prompt.ID == "" || taken(prompt.ID)
	})
	state.Sessions = slices.DeleteFunc(slices.Clone(state.Sessions), func(session operator.Session) bool {
		return taken(session.ID) || slices.ContainsFunc(session.Grants, func(grant approvals.Grant) bool { return taken(grant.ID) })
	})
	return state
}
