package servers

// This file carries capabilities between clients and servers.

import (
	"context"
	"slices"

	"mcpconsole/engine/wire"
)

// assumedCapabilities are what a server is told of its client if it starts before that client is known.
func assumedCapabilities() wire.Object {
	elicitation := wire.Fields{"form": wire.Fields{}, "url": wire.Fields{}}
	return wire.Fields{"sampling": wire.Fields{}, "elicitation": elicitation}.Object()
}

// UsableCapabilities leaves out of a client's capabilities what this server is not to use.
func (s *Server) UsableCapabilities(capabilities wire.Object) wire.Object {
	if !s.Settings().Roots {
		capabilities = capabilities.Without("roots")
	}
	// The client's list of tasks includes those of other servers.
	if tasks := capabilities.Object("tasks"); tasks != nil {
		capabilities = capabilities.With("tasks", tasks.Without("list").JSON())
	}
	return capabilities
}

// HasTasks reports whether the server says that it can make a task of a tool call.
func (i *Info) HasTasks() bool {
	return wire.HasTasksExtension(i.Capabilities) || i.Capabilities.Object("tasks").Object("requests").Object("tools").Get("call") != nil
}

// ExceedsAssumed reports whether a client declares something that a server which started before it was not told of.
func ExceedsAssumed(capabilities wire.Object) bool {
	// A modern client declares tasks with each call, and the host can ask for a task on any client's behalf.
	extensions := capabilities.Object("extensions").Without(wire.TasksExtension)
	if slices.ContainsFunc(slices.Concat(extensions, capabilities.Object("experimental")), concernsServers) {
		return true
	}
	return len(capabilities.Object("sampling"))+len(capabilities.Object("tasks").Object("requests")) > 0
}

// connectionCapabilities are about Codex's own connection, which ends at the host. Codex always declares them,
// so counting them would restart every server for each of its sessions.
var connectionCapabilities = []string{"codex/auth-change", "codex/connection-lease"}

func concernsServers(capability wire.Member) bool {
	return !slices.Contains(connectionCapabilities, string(capability.Key))
}

// withExtensions adds the extensions and the experimental capabilities of a server to those of the gateway.
func withExtensions(gateway, server wire.Object) wire.Object {
	for _, key := range [...]string{"extensions", "experimental"} {
		all := gateway.Object(key)
		for _, offered := range server.Object(key) {
			if wire.IsObject(offered.Value) {
				all = all.Default(string(offered.Key), offered.Value)
			}
		}
		if len(all) > 0 {
			gateway = gateway.With(key, all.JSON())
		}
	}
	return gateway
}

// AwaitHandshake returns once the server knows what the client can do, since what it lists may depend on that.
// It starts a process for the client only if the one that runs was told something else.
func (s *Server) AwaitHandshake(ctx context.Context, client Client) {
	if !s.MayNeedHandshake(client) {
		return
	}
	main := s.Main()
	if main.awaitServing(ctx) && main.Info() != nil && s.wantsOf(client, main.Info()).handshake {
		_, _, _ = s.Await(ctx, client) // A call reports the error.
	}
}

// MayNeedHandshake reports, without waiting, whether [Server.AwaitHandshake] could have anything to do.
func (s *Server) MayNeedHandshake(client Client) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.owned[client.Session] == nil && s.wantsOf(client, &Info{}).handshake
}
