package servers

import (
	"context"
	"errors"
	"time"

	"mcpconsole/engine/local"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/powershell"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A Backend is one run of a server. It is safe for concurrent use.
type Backend interface {
	Info() *Info
	// List reads one of the server's lists. With an error it still returns the entries that came before.
	List(ctx context.Context, kind wire.ListKind) (upstream.Listing, error)

	// Prepare works out what a tool call would do, as far as that can be known, and runs none of it.
	Prepare(call local.Call) (local.Work, error)
	// Send starts a request, and does not block. The request's Caller gets one Reply or one Fail, unless it cancels first.
	Send(request *Request)
	Cancel(request *Request, reason string)

	// Watch asks for a resource's updates, and Unwatch undoes that without blocking.
	Watch(ctx context.Context, uri string) error
	Unwatch(uri string)
	// RootsChanged tells the server to ask for its client's roots again.
	RootsChanged()
	// EndSession lets go of what was kept for a session.
	EndSession(session string)

	// PIDs are the processes that serve now.
	PIDs() []int
	// Done is closed when the run has ended by itself or was closed, and Err then says why.
	Done() <-chan struct{}
	Err() error
	// Close fails the requests in flight with cause, and returns once no process is left.
	Close(cause error)
}

// Info is what a backend says of itself.
type Info struct {
	wire.ServerInfo
	// Revision is that of MCP which it speaks. It is empty for a built-in server.
	Revision string
	// AlsoLegacy is true of a backend that speaks the modern era, if its server offers the legacy one too.
	AlsoLegacy bool
	// CanAsk is true if the server is able to send requests of its own.
	CanAsk bool
}

// Modern reports whether the backend speaks the modern era of MCP.
func (i *Info) Modern() bool { return i.Revision == wire.Modern }

// A Request is a call on its way to a backend.
type Request struct {
	upstream.Request
	// Context ends with the call.
	Context context.Context
	// Work is what the backend's Prepare returned, and Permit is what the gate allowed it. Only a built-in server reads them.
	Work   *local.Work
	Permit *local.Permit
	// Gate is the request's call. Only a sandboxed server reads it.
	Gate Gate
}

// launch starts the kind of backend that the server's settings describe.
func (i *Instance) launch(ctx context.Context) (Backend, error) {
	settings, err := i.launchSettings()
	switch {
	case settings.Fault != "":
		return nil, errors.New(settings.Fault)
	case err != nil:
		return nil, err
	case i.host.Launch != nil:
		return i.host.Launch(ctx, i)
	case i.server.kind == operator.ShellServer:
		return i.startBuiltIn(ctx, shell.New(shell.Options{
			Policy:  i.host.Policy,
			TempDir: i.host.Policy().Source.Getenv("TMPDIR"),
			Log:     func(line string) { i.Log(record.Stderr, line) },
		}))
	case i.server.kind == operator.PowerShellServer:
		return i.startBuiltIn(ctx, powershell.New(powershell.Options{
			Server: settings, Log: i.Stderr(), OneSession: i.server.Settings().UsesProject(),
			Timeout: func() time.Duration { return i.server.Settings().Timeout },
		}))
	case settings.Sandbox != nil:
		return i.startSandboxed(ctx, settings)
	}
	backend, err := i.startHosted(ctx, upstream.Options{Server: settings, Observer: i})
	if err != nil {
		return nil, err
	}
	return backend, nil
}
