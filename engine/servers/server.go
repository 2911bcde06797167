package servers

import (
	"context"
	"maps"
	"reflect"
	"slices"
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

// A Server is one entry of the configuration. It has a main instance, and others for the sessions that cannot share that one.
type Server struct {
	// Traffic holds the server's recent frames.
	Traffic traffic.Log

	host      *host
	name      string
	kind      operator.ServerKind
	settings  atomic.Pointer[policy.Server]
	main      *Instance
	pins      *catalog.Pins
	handshake store.File[knownHandshake]
	problems  problems

	mu sync.Mutex
	// others are by their owner. The one with no owner is shared by the legacy sessions of a server that has both eras.
	others map[Session]*Instance
}

func newServer(h *host, settings *policy.Server) *Server {
	s := &Server{host: h, name: settings.Name, kind: kindOf(settings), others: map[Session]*Instance{}}
	// Another configuration may use the same name for another program, so its files are kept apart.
	p := h.Policy()
	scope := p.Path
	if scope == p.Source.Home.ConfigFile {
		scope = ""
	}
	file := catalog.FileName(s.name, scope)
	s.pins = catalog.OpenPins(p.Source.Home.Path("pins", file), func(text string) string { return h.Policy().Mask(text) })
	s.handshake.Path = p.Source.Home.Path("openings", file)
	s.settings.Store(settings)
	s.main = newInstance(s, nil, upstream.Probe)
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

// Main is the instance that starts with the host.
func (s *Server) Main() *Instance { return s.main }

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
		s.checkRules(s.main.List(wire.Tools))
		s.host.ListChanged(s.main, wire.Tools)
	}
	if s.kind == operator.ShellServer {
		// The shell's tools describe the policy.
		s.main.lists[wire.Tools].markStale()
		go s.main.catchUp(wire.Tools)
	}
}

// Instances returns the main instance, and then the others.
func (s *Server) Instances() []*Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq([]*Instance{s.main}, maps.Values(s.others))
}

// Restart starts the server anew, also if it was stopped. It does not wait.
func (s *Server) Restart() {
	s.problems.clear()
	for _, i := range s.Instances() {
		if i.owner == nil || !i.owner.Ended() {
			i.restart()
		}
	}
}

// Stop returns once no process is left.
func (s *Server) Stop() {
	// The main instance stops first, because no other is started unless that one serves.
	stopped := []<-chan struct{}{s.main.stop()}
	for _, i := range s.Instances() {
		stopped = append(stopped, i.stop())
	}
	for _, done := range stopped {
		<-done
	}
}
