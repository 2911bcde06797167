package mcpsession

import (
	"context"
	"sync"
	"time"

	"mcpconsole/engine/wire"
)

// handshakeTimeout is how long a first list waits for servers to be started for its client.
const handshakeTimeout = 5 * time.Second

// awaitHandshakes has each server that must know what this client can do started for it. A list that cannot
// wait for that has what the server offers to any client, and the client is told when the server's own differs.
func (r *Request) awaitHandshakes(kind wire.ListKind) {
	s := r.session
	client := s.asClient(r.client)
	if s.listed[kind].Load() || !client.DeclaresMore && !client.HasRoots {
		return
	}
	var starting sync.WaitGroup
	for _, server := range s.host.Servers.All() {
		if r.sees(server) && server.MayNeedHandshake(client) {
			starting.Go(func() { server.AwaitHandshake(s.ctx, client) })
		}
	}
	started := make(chan struct{})
	go func() {
		starting.Wait()
		close(started)
	}()
	r.waitWhileStarting(func(ctx context.Context) {
		select {
		case <-started:
		case <-ctx.Done():
		case <-time.After(handshakeTimeout):
		}
	})
}
