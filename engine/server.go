package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/powershell"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/store"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A server is one entry of the configuration. It has a main instance, and
// others for the sessions that cannot share that.
type server struct {
	engine   *Engine
	name     string
	prefix   string
	settings atomic.Pointer[config.Server]
	// bases are where the server may take a relative path to start.
	bases   atomic.Pointer[[]string]
	main    *instance
	pins    *catalog.Pins
	opening store.File[learnedOpening]
	traffic traffic

	mu sync.Mutex
	// others are by their owner. The nil owner's is shared by the legacy sessions of a server that has both eras.
	others   map[*Session]*instance
	problems map[string]string // by topic
}

// learnedOpening is how to shake hands with the program that Launch describes.
type learnedOpening struct {
	Launch  string                 `json:"launch"`
	Opening upstream.HandshakeMode `json:"opening"`
}

func newServer(e *Engine, settings config.Server, prefix string) *server {
	s := &server{engine: e, name: settings.Name, prefix: prefix, others: map[*Session]*instance{}, problems: map[string]string{}}
	// Another configuration may use the same name for another program.
	home, scope := e.options.Source.Home, e.Config().Path
	if scope == home.ConfigFile {
		scope = ""
	}
	file := catalog.FileName(s.name, scope)
	s.pins = catalog.OpenPins(home.Path("pins", file), e.mask)
	s.opening.Path = home.Path("openings", file)
	s.settings.Store(&settings)
	s.findBases()
	s.main = newInstance(s, nil, upstream.Probe)
	return s
}

func (s *server) isShell() bool { return s.name == config.ShellServer }

func (s *server) kind() string {
	switch settings := s.settings.Load(); {
	case s.isShell():
		return "shell"
	case settings.PowerShell != nil:
		return "powershell"
	case settings.URL != "":
		return "remote"
	default:
		return "stdio"
	}
}

// withTimeLimit applies the server's `timeout`. The shell has none here, since it keeps its own.
func (s *server) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if limit := s.settings.Load().Timeout; limit > 0 {
		return context.WithTimeoutCause(ctx, limit, &upstream.TimeoutError{Limit: limit})
	}
	return context.WithCancel(ctx)
}

// reconfigure applies what needs no restart.
func (s *server) reconfigure(settings config.Server) {
	if old := s.settings.Swap(&settings); !reflect.DeepEqual(old.Tools, settings.Tools) {
		s.checkRules(s.main.list(wire.Tools))
		s.engine.announce(s.main, wire.Tools)
	}
	s.findBases()
}

// findBases allows for servers that resolve paths from the directories that they are given, as file servers do.
func (s *server) findBases() {
	settings := s.settings.Load()
	bases := []string{settings.Cwd}
	for _, word := range settings.Args {
		if _, value, found := strings.Cut(word, "="); found && strings.HasPrefix(word, "-") {
			word = value
		}
		path := protect.ResolveIn(settings.Cwd, word)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			bases = append(bases, path)
		}
	}
	if settings.Roots {
		bases = append(bases, s.engine.options.Source.UserHome)
	}
	s.bases.Store(&bases)
}

// rule is the configured exception for a tool, if there is one.
func (s *server) rule(tool *catalog.Entry) config.ToolRule {
	settings := s.settings.Load()
	if rule, found := settings.Tools[tool.Name]; found {
		return rule
	}
	for name, rule := range settings.Tools {
		if s.names(tool, name) {
			return rule
		}
	}
	return ""
}

// names accepts every spelling that a person might copy into a rule.
func (s *server) names(tool *catalog.Entry, name string) bool {
	return name == tool.Name || name == tool.Exposed || s.settings.Load().PowerShell != nil && powershell.ToolName(name) == tool.Name
}

// gate says what becomes of a tool's calls by the configuration alone, and why it would ask.
func (s *server) gate(tool *catalog.Entry) (rule config.ToolRule, why string) {
	switch rule, approval := s.rule(tool), s.settings.Load().Approval; {
	case rule != "":
		return rule, "the configuration has this tool ask"
	case approval == config.AskAlways:
		return config.Ask, "the configuration has all of this server's tools ask"
	case approval == config.AskNever || tool.ReadOnly:
		return config.Allow, ""
	default:
		return config.Ask, "the tool is not marked read-only"
	}
}

func (s *server) checkRules(tools *catalog.List) {
	var idle []string
	for name := range s.settings.Load().Tools {
		if !slices.ContainsFunc(tools.Entries(), func(tool *catalog.Entry) bool { return s.names(tool, name) }) {
			idle = append(idle, name)
		}
	}
	words := ""
	if slices.Sort(idle); len(idle) > 0 && tools != nil {
		words = fmt.Sprintf("The rule for %q in `tools` matches no tool; check its spelling.", idle)
	}
	s.problem("rules", words)
}

// problem sets the diagnosis on a topic or, with no words, clears it.
func (s *server) problem(topic, words string) {
	const mostProblems, longest = 32, 1000
	words = s.engine.policy.Load().scanner.Preview([]byte(words), longest)
	s.mu.Lock()
	old := s.problems[topic]
	if words == "" {
		delete(s.problems, topic)
	} else if old != "" || len(s.problems) < mostProblems {
		s.problems[topic] = words
	}
	added := old == "" && s.problems[topic] != ""
	s.mu.Unlock()
	if added {
		s.engine.report("%s: %s", s.name, words)
	}
	s.engine.changes.note()
}

// instanceFor chooses who serves a client. Unless start is set, it settles for main in place of one that is not yet running.
func (s *server) instanceFor(session *Session, client *client, start bool) *instance {
	settings, main := s.settings.Load(), s.main.serving.Load()
	// A legacy server keeps the roots that it is told, so they must not be another session's.
	roots := settings.Roots && client.can("roots") && (!client.modern || main == nil || main.link == nil || !main.link.Modern())
	private := !settings.Shared || roots
	// In the modern era a server may not send requests, and some tools of one that has both eras rely on them.
	needsLegacy := !client.modern && (roots || client.can("elicitation") || client.can("sampling"))
	if !private && !needsLegacy {
		return s.main
	}
	owner := session
	if !private {
		owner = nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.others[owner]; other != nil {
		// If the server cannot run twice, or could send no requests anyway, its calls are translated.
		if b := other.serving.Load(); !private && (other.status().State == operator.Failed || b != nil && !b.link.CanAsk()) {
			return s.main
		}
		return other
	}
	if !start || main == nil || main.link == nil || session.ctx.Err() != nil || !private && !main.link.AlsoLegacy {
		return s.main
	}
	opening := upstream.Discover
	if !main.link.Modern() || needsLegacy && main.link.AlsoLegacy {
		opening = upstream.Initialize
	}
	other := newInstance(s, owner, opening)
	s.others[owner] = other
	other.restart()
	return other
}

func (s *server) instances() []*instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq([]*instance{s.main}, maps.Values(s.others))
}

// release ends what a session alone was using. It stays listed until it is gone, so that stop waits for it.
func (s *server) release(session *Session) {
	if b := s.main.serving.Load(); b != nil && b.local != nil {
		go b.local.EndSession(session.id)
	}
	s.mu.Lock()
	other := s.others[session]
	s.mu.Unlock()
	if other != nil {
		stopped := other.halt()
		go func() {
			<-stopped
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.others, session)
		}()
	}
}

// restart does not wait.
func (s *server) restart() {
	s.mu.Lock()
	clear(s.problems)
	s.mu.Unlock()
	for _, i := range s.instances() {
		if i.owner == nil || i.owner.ctx.Err() == nil {
			i.restart()
		}
	}
}

// stop returns once no process is left.
func (s *server) stop() {
	stopped := []<-chan struct{}{s.main.halt()}
	for _, i := range s.instances() {
		stopped = append(stopped, i.halt())
	}
	for _, done := range stopped {
		<-done
	}
}
