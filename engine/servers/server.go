package servers

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/store"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A Server is one entry of the configuration. It has a main instance, and others for its sessions: see sharing.go.
type Server struct {
	// Traffic holds the server's recent frames.
	Traffic traffic.Log

	host          *host
	name          string
	kind          operator.ServerKind
	settings      atomic.Pointer[policy.Server]
	main          atomic.Pointer[Instance] // replaced only under mu
	restarts      atomic.Int32
	pins          *catalog.Pins
	handshake     store.File[knownHandshake]
	known         known
	problems      problems
	instancesMade atomic.Int64
	// sandboxDirectory holds the private home of the server's sandboxes.
	sandboxDirectory string
	sandboxLog       sandboxLog
	// instructions are the last that were scanned.
	instructions atomic.Pointer[string]

	// reloader is nil unless the server has paths to watch.
	reloader atomic.Pointer[reloader]
	// shownChanged is whether the console was last told that scripts have changed.
	shownChanged atomic.Bool
	checks       resultChecks

	mu sync.Mutex
	// owned are the instances that sessions have to themselves.
	owned map[Session]*Instance
	// legacy, if set, is shared by the legacy sessions of a shared server that has both eras.
	legacy *Instance
	// retiring are closed when the instances that were given up have left nothing running.
	retiring []<-chan struct{}
}

func newServer(h *host, settings *policy.Server) *Server {
	s := &Server{host: h, name: settings.Name, kind: kindOf(settings), owned: map[Session]*Instance{}}
	p := h.Policy()
	file := catalog.FileName(s.name, scopeOf(p))
	s.known.saving = make(chan struct{}, 1)
	s.known.file.Path = p.Source.Home.Path(knownDirectory, file)
	s.pins = catalog.OpenPins(p.Source.Home.Path("pins", file), func(text string) string { return h.Policy().Mask(text) })
	s.handshake.Path = p.Source.Home.Path("openings", file)
	s.sandboxDirectory = p.Source.Home.Path("sandboxes", strings.TrimSuffix(file, ".json"))
	s.settings.Store(settings)
	s.main.Store(newInstance(s, nil, upstream.Probe))
	return s
}

func kindOf(settings *policy.Server) operator.ServerKind {
	switch {
	case settings.Name == config.ShellServer:
		return operator.ShellServer
	case settings.PowerShell != nil:
		return operator.PowerShellServer
	case settings.URL != "":
		return operator.RemoteServer
	default:
		return operator.StdioServer
	}
}

// Name is the one in the configuration.
func (s *Server) Name() string { return s.name }

// Settings are those in force.
func (s *Server) Settings() *policy.Server { return s.settings.Load() }

// Main is the instance that belongs to no session.
func (s *Server) Main() *Instance { return s.main.Load() }

// WithTimeLimit applies the server's `timeout` to ctx.
func (s *Server) WithTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return withTimeLimit(ctx, s.Settings().Timeout)
}

// canBecome reports whether the server can take on these settings. A server's name, kind and prefix never change.
func (s *Server) canBecome(settings *policy.Server) bool {
	return s.name == settings.Name && s.kind == kindOf(settings) && s.Settings().Prefix == settings.Prefix
}

// reconfigure applies what needs no restart.
func (s *Server) reconfigure(settings *policy.Server) {
	old := s.settings.Swap(settings)
	if !reflect.DeepEqual(old.Tools, settings.Tools) {
		s.checkRules(s.Main().List(wire.Tools))
		s.host.ListChanged(s.Main(), wire.Tools)
	}
	if s.kind == operator.ShellServer {
		// The shell's tools describe the policy.
		s.Main().lists[wire.Tools].markStale()
		go s.Main().catchUp(wire.Tools)
	}
}

// Instances returns the main instance, and then the others, oldest first.
func (s *Server) Instances() []*Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.instances()
}

func (s *Server) instances() []*Instance {
	others := slices.Collect(maps.Values(s.owned))
	if s.legacy != nil {
		others = append(others, s.legacy)
	}
	slices.SortFunc(others, func(a, b *Instance) int { return cmp.Compare(a.number, b.number) })
	return slices.Insert(others, 0, s.Main())
}

// Restart starts the server anew, also if it was stopped. It does not wait.
// Sessions give up their instances, and get new ones at their next call, unless they are watching resources.
func (s *Server) Restart() {
	if r := s.reloader.Load(); r != nil {
		r.noteRestart()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restart()
}

// restart is called with s.mu held.
func (s *Server) restart() {
	s.problems.clear()
	if s.Main().status().Started || len(s.owned) > 0 {
		s.restarts.Add(1)
	}
	for session, own := range s.owned {
		if len(own.watchers.uris()) > 0 {
			own.restart()
		} else {
			s.retire(session)
		}
	}
	if s.legacy != nil {
		s.legacy.restart()
	}
	s.Main().startAfter(s.retiring...)
}

// close is Stop for a server that will not be started again.
func (s *Server) close() {
	if r := s.reloader.Swap(nil); r != nil {
		r.stop()
	}
	s.Stop()
	s.AwaitChecks()
}

// Stop returns once no process is left.
func (s *Server) Stop() {
	s.mu.Lock()
	stopped := slices.Clone(s.retiring)
	for _, i := range s.instances() {
		stopped = append(stopped, i.stop())
	}
	s.mu.Unlock()
	for _, done := range stopped {
		<-done
	}
	s.saveKnown()
}
