package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// RestartFor restarts the server, and waits until it can take a call from a project. The error says why it cannot.
func (s *Server) RestartFor(ctx context.Context, project string, call record.Call) error {
	if s.kind == operator.ShellServer {
		return errors.New("the shell is built in, and is not restarted")
	}
	s.Restart()
	main := s.Main()
	// A server that uses the project may fail in the console's, and start in the call's.
	if !main.AwaitStart(ctx) && (!s.Settings().UsesProject() || main.project == project) {
		now := main.status()
		return cmp.Or(ctx.Err(), errors.New(cmp.Or(now.Reason, fmt.Sprintf("%s is %s", s.name, now.State))))
	}
	AwaitLists(ctx, []*Instance{main}, wire.Prompts)
	if call.Method == wire.MethodCallTool && s.entryOf(call) == nil {
		if faults := s.LoadErrors(); faults != "" {
			return errors.New(faults)
		}
	}
	return nil
}

// entryOf returns the tool or the prompt of a past call, if the server lists it now.
// A call that found its server down is recorded under the name that its client used.
func (s *Server) entryOf(call record.Call) *catalog.Entry {
	list := s.Main().List(wire.Tools)
	if call.Method == wire.MethodGetPrompt {
		list = s.Main().List(wire.Prompts)
	}
	return cmp.Or(list.Find(call.Tool, true), list.Find(call.Tool, false))
}

// OwnName returns the server's own name for the tool or the prompt of a past call.
func (s *Server) OwnName(call record.Call) string {
	if entry := s.entryOf(call); entry != nil {
		return entry.Name
	}
	return call.Tool
}

// LoadErrors says what a PowerShell server could not load. It serves all the same, without those cmdlets.
func (s *Server) LoadErrors() string { return strings.Join(s.problems.withPrefix(loadTopic), " ") }
