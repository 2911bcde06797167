package servers

// This file carries capabilities between clients and servers.

import (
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
