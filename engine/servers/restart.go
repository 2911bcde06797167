package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/wire"
)

// RestartFor restarts the server, and waits until it can take a request from a project. The error says why it cannot.
func (s *Server) RestartFor(ctx context.Context, project string, request wire.Frame) error {
	if s.kind == operator.ShellServer {
		return errors.New("the shell is built in, and is not restarted")
	}
	s.Restart()
	main := s.Main()
	// A server that uses the project may fail in the console's, and start in the request's.
	if !main.AwaitStart(ctx) && (!s.Settings().UsesProject() || main.project == project) {
		now := main.status()
		return cmp.Or(ctx.Err(), errors.New(cmp.Or(now.Reason, fmt.Sprintf("%s is %s", s.name, now.State))))
	}
	if request.Method == wire.MethodCallTool && main.List(wire.Tools).Find(request.Body.Text("name"), true) == nil {
		if faults := s.LoadErrors(); faults != "" {
			return errors.New(faults)
		}
	}
	return nil
}

// LoadErrors says what a PowerShell server could not load. It serves all the same, without those cmdlets.
func (s *Server) LoadErrors() string { return strings.Join(s.problems.withPrefix(loadTopic), " ") }
