// Package servers starts the hosted servers, keeps them running, and keeps copies of their lists.
//
// Start with [Set]. Each [Server] is one entry of the configuration. It has one [Instance], or several if its
// sessions cannot share, and an instance supervises one [Backend] at a time: a process, a URL, the shell or PowerShell.
package servers

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/config"
	"mcpconsole/engine/logs"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/tempdir"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

// Options connect the servers to the rest of their host. None of the functions may block, except for Launch.
type Options struct {
	Version string
	// Only, if set, are the servers to start.
	Only catalog.Selection
	// Policy returns the policy in force.
	Policy  func() *policy.Policy
	Logs    *logs.Store
	Changes *changes.Signal
	// Launch, if set, starts backends in place of the real thing.
	Launch func(context.Context, *Instance) (Backend, error)

	// ServesHTTPAt, if set, reports whether "host:port" is where clients reach the host. No sandboxed server may connect there.
	ServesHTTPAt func(hostPort string) bool

	// Watch is true if servers restart when the paths in their `watch` change. It needs the two functions that follow.
	Watch bool
	// Running counts the calls that a server is working on.
	Running func(server string) int
	// MayTakeBack says whether an agent's program is at work which could have changed a file, and whose change would be taken back.
	MayTakeBack func(path string) Writer

	// Report is told in words of what happens. The words are not yet masked.
	Report func(words string)
	// Record is told of each change of an instance's state.
	Record func(record.Event)
	// Alert is told of what a scan found in a definition.
	Alert func(about record.Alert, findings []threat.Finding)
	// ListChanged is told when clients should read one of an instance's lists again.
	ListChanged func(*Instance, wire.ListKind)
	// Notify passes on a server's notification that concerns one session, and no one call.
	Notify func(session string, notification wire.Frame)
}

// host is what all the servers of a set share.
type host struct {
	Options
	ctx context.Context // ends when the host closes

	// project is the one around the directory that the host was started in, or empty. It is set before any server starts.
	project string

	// clearing removes the temporary directories that the sandboxes of killed hosts have left.
	clearing sync.Once

	placeholderMu sync.Mutex
	placeholder   *tempdir.Dir // nil until placeholderProject is first called
}

// A Set is all the servers of one host. It is safe for concurrent use, but calls of Apply and Stop must not overlap.
type Set struct {
	host    *host
	servers atomic.Pointer[[]*Server]
}

// NewSet has no servers until [Set.Apply]. They are stopped when ctx ends.
func NewSet(ctx context.Context, options Options) *Set {
	s := &Set{host: &host{Options: options, ctx: ctx}}
	s.host.project = s.host.consoleProject()
	s.servers.Store(new([]*Server))
	return s
}

// Apply brings the set in line with the policy in force. It stops the servers that are gone, starts those that
// are new, restarts those that are named, and leaves the others running. It does not wait for any to start.
func (s *Set) Apply(restart []string) {
	var servers, starting []*Server
	retired := slices.Clone(s.All())
	for _, settings := range s.host.Policy().Hosted {
		if !s.host.Only.Has(settings.Name) {
			continue
		}
		at := slices.IndexFunc(retired, func(old *Server) bool { return old.canBecome(settings) })
		if at < 0 {
			server := newServer(s.host, settings)
			servers = append(servers, server)
			starting = append(starting, server)
			continue
		}
		server := retired[at]
		retired = slices.Delete(retired, at, at+1)
		servers = append(servers, server)
		server.reconfigure(settings)
		if slices.Contains(restart, server.name) {
			starting = append(starting, server)
		}
	}
	for _, server := range starting {
		server.recall()
	}
	s.servers.Store(&servers)
	stopAll(retired)
	for _, server := range servers {
		server.applyWatch()
	}
	for _, server := range starting {
		server.Restart()
	}
}

// Stop returns once no server has a process left.
func (s *Set) Stop() {
	stopAll(s.All())
	s.host.removePlaceholderProject()
}

func stopAll(servers []*Server) {
	var stopping sync.WaitGroup
	for _, server := range servers {
		stopping.Go(server.close)
	}
	stopping.Wait()
}

// All returns the shell, and then the other servers in the configuration's order.
func (s *Set) All() []*Server { return *s.servers.Load() }

// Names returns the names of [Set.All].
func (s *Set) Names() (names []string) {
	for _, server := range s.All() {
		names = append(names, server.name)
	}
	return names
}

// Find returns the server with this name.
func (s *Set) Find(name string) (*Server, error) {
	for _, server := range s.All() {
		if server.name == name {
			return server, nil
		}
	}
	return nil, fmt.Errorf("no server is called %q; the servers are %q", name, s.Names())
}

// Offering returns the server whose tool or prompt an exposed name would be, or nil if it could be nobody's.
func (s *Set) Offering(kind wire.ListKind, exposed string) *Server {
	var shell *Server
	for _, server := range s.All() {
		if server.name == config.ShellServer {
			shell = server
		} else if catalog.Claims(server.Settings().Prefix, exposed) {
			return server
		}
	}
	// The shell's tools have no prefix.
	if kind == wire.Tools {
		return shell
	}
	return nil
}

// EndSession ends all that the servers kept for one session alone. It does not wait.
func (s *Set) EndSession(session Session) {
	for _, server := range s.All() {
		server.endSession(session)
	}
}
