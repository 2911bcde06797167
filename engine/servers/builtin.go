package servers

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// loadTopic begins the topics of what a built-in server reports of its start.
const loadTopic = "start "

// builtIn is the Backend of a server that lives in the host's own process.
type builtIn struct {
	local.Server
	policy  func() *policy.Policy
	version string
	// problem sets a diagnosis of the server.
	problem func(topic, words string)

	info atomic.Pointer[Info]
	// problems is how many diagnoses the last listing set. Listings do not overlap.
	problems int
	ctx      context.Context
	end      context.CancelCauseFunc
}

func (i *Instance) startBuiltIn(ctx context.Context, server local.Server) (Backend, error) {
	if err := server.Start(ctx); err != nil {
		server.Close()
		return nil, err
	}
	b := &builtIn{Server: server, policy: i.host.Policy, version: i.host.Version, problem: i.loadProblem}
	b.ctx, b.end = context.WithCancelCause(context.Background())
	b.describe()
	return b, nil
}

// loadProblem names PowerShell's files as briefly as a crash does, so that the error itself fits the server's row.
func (i *Instance) loadProblem(topic, words string) {
	if scripts := i.scripts.Load(); scripts != nil {
		for _, path := range scripts.paths {
			if rest, found := strings.CutPrefix(words, path+":"); found {
				words = i.server.shortPath(path) + ":" + rest
			}
		}
	}
	i.Problem(topic, words)
}

// describe asks the server how it looks under the policy in force.
func (b *builtIn) describe() local.Info {
	info := b.Server.Info(b.policy())
	b.info.Store(&Info{ServerInfo: wire.ServerInfo{
		Identity:     wire.Fields{"name": info.Name, "version": cmp.Or(info.Version, b.version)}.Object(),
		Capabilities: wire.Fields{"tools": wire.Fields{}}.Object(),
	}})
	return info
}

func (b *builtIn) Info() *Info { return b.info.Load() }

func (b *builtIn) List(_ context.Context, kind wire.ListKind) (listing upstream.Listing, err error) {
	if kind != wire.Tools {
		return listing, nil
	}
	info := b.describe()
	for at := range max(b.problems, len(info.Problems)) {
		words := ""
		if at < len(info.Problems) {
			words = info.Problems[at]
		}
		b.problem(fmt.Sprint(loadTopic, at), words)
	}
	b.problems = len(info.Problems)
	for _, tool := range info.Tools {
		listing.Entries = append(listing.Entries, tool)
	}
	return listing, nil
}

func (b *builtIn) Send(request *Request) {
	if request.Work.Run == nil {
		request.Caller.Reply(wire.Failure(nil, wire.NotFound(request.Frame.Body.Text("uri"))))
		return
	}
	go b.run(request)
}

// run sets no time limit. The server applies its own, since only it knows when the call stops waiting and starts.
func (b *builtIn) run(request *Request) {
	ctx := request.Context
	permit := *request.Permit
	permit.Progress = func(done, total float64, message string) {
		params := wire.Fields{"progress": done, "message": message}
		if total > 0 {
			params["total"] = total
		}
		request.Caller.Notify(wire.Frame{Method: wire.NotifyProgress, Body: params.Object()})
	}
	result, err := request.Work.Run(ctx, permit)
	if err != nil {
		request.Caller.Fail(cmp.Or(context.Cause(ctx), err))
		return
	}
	request.Caller.Reply(wire.Frame{Body: wire.Members(result), Raw: result})
}

// Cancel has nothing to do, since the work ends with the request's context.
func (*builtIn) Cancel(*Request, string) {}

func (*builtIn) Watch(context.Context, string) error {
	return wire.Errorf(wire.CodeMethodNotFound, "a built-in server has no resources")
}

func (*builtIn) Unwatch(string) {}
func (*builtIn) RootsChanged()  {}

func (b *builtIn) Done() <-chan struct{} { return b.ctx.Done() }
func (b *builtIn) Err() error            { return context.Cause(b.ctx) }

func (b *builtIn) Close(cause error) {
	b.end(cause)
	b.Server.Close()
}

// Shell returns the built-in shell, or nil unless it serves.
func (s *Set) Shell() *shell.Server {
	for _, server := range s.All() {
		if b, ok := server.Main().Backend().(*builtIn); ok {
			if running, isShell := b.Server.(*shell.Server); isShell {
				return running
			}
		}
	}
	return nil
}

// withTimeLimit applies a server's `timeout`. The shell has none here, since it keeps its own.
func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit > 0 {
		return context.WithTimeoutCause(ctx, limit, &upstream.TimeoutError{Limit: limit})
	}
	return context.WithCancel(ctx)
}
