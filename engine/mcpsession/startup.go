package mcpsession

// This file holds a client's handshake and first lists for servers that have never been seen. Some clients never ask again.

import (
	"context"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

const (
	// startupTimeout is for the clients that give a server 30 s or more to start. A list may also wait handshakeTimeout.
	startupTimeout = 24 * time.Second
	// shortStartupTimeout is for any other. Some give up after 5 s, and then have none of the tools.
	shortStartupTimeout = 4 * time.Second
)

// patientClients are parts of the names of the clients that get startupTimeout.
var patientClients = []string{"claude", "codex", "cursor", "gemini", "opencode", "visual studio code"}

// unseen returns the instances that are starting, and that the request should wait for because nothing is known of their lists.
// A client that has read a list is not kept waiting again, since it is told of changes.
func (r *Request) unseen(kinds ...wire.ListKind) []*servers.Instance {
	s := r.session
	hasListed := slices.ContainsFunc(kinds, func(kind wire.ListKind) bool { return s.listed[kind].Load() })
	if hasListed && !s.options.Stateless || r.purpose == wire.Greet && s.options.Transport == record.ViaCall {
		return nil
	}
	return servers.Unseen(r.visibleInstances(), kinds...)
}

// awaitStarts waits for as long as the client allows. Its handshake and its lists share that time.
func (r *Request) awaitStarts(instances []*servers.Instance) {
	if len(instances) > 0 {
		r.waitWhileStarting(func(ctx context.Context) { servers.AwaitStarts(ctx, instances) })
	}
}

// waitWhileStarting calls wait with a context that ends when the client's time for starting does.
func (r *Request) waitWhileStarting(wait func(context.Context)) {
	s := r.session
	name := strings.ToLower(s.client.Load().name)
	limit := shortStartupTimeout
	// A client that sees one server has nothing to lose by waiting.
	if r.serverFilter != "" || slices.ContainsFunc(patientClients, func(part string) bool { return strings.Contains(name, part) }) {
		limit = startupTimeout
	}
	if !s.options.Stateless { // Stateless requests share a session, but may come from any number of clients.
		limit -= time.Duration(s.startupWait.Load())
	}
	ctx, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	began := time.Now()
	wait(ctx)
	s.startupWait.Add(int64(time.Since(began)))
}
