package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/traffic"
)

// maxSessions bounds the open sessions, and separately the ended ones that are remembered.
const maxSessions = 1024

// HostOptions connect the hooks to the rest of their host.
type HostOptions struct {
	// Policy returns the policy in force.
	Policy  func() *policy.Policy
	Gate    *gate.Gate
	Changes *changes.Signal
	// Shell returns the built-in shell, or nil unless it serves.
	Shell func() *shell.Server
	// Perform sees a call through to its end. It must not block.
	Perform func(*Call)
	// Opened is told where each new session works. It must not block.
	Opened func(record.Transport, project.Place)
}

// A Host serves the hooks of every agent. It is safe for concurrent use.
type Host struct {
	// Traffic holds the recent calls.
	Traffic traffic.Log

	options HostOptions

	mu       sync.Mutex
	sessions []*Session // oldest first
	// dismissed holds the keys of the sessions that the operator has ended.
	dismissed []string
	closed    bool
}

// NewHost returns a host with no sessions.
func NewHost(options HostOptions) *Host { return &Host{options: options} }

// Serve answers hooks until the listener is closed.
func (h *Host) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // Descriptors may come free.
			continue
		}
		go h.serve(conn)
	}
}

func (h *Host) serve(conn net.Conn) {
	defer conn.Close()
	var asked request
	// Encoding a character can take six bytes.
	if json.NewDecoder(io.LimitReader(conn, 8*maxInput)).Decode(&asked) != nil {
		return
	}
	ctx, gone := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, conn) // The process sends nothing more, so this returns when it has gone.
		gone()
	}()
	if asked.Event == nil {
		h.serveTicket(ctx, asked, json.NewEncoder(conn))
		return
	}
	answer, err := h.answer(ctx, asked)
	if err != nil && asked.Event.Gates() {
		answer = deny(notRun + err.Error() + ".")
	}
	_ = json.NewEncoder(conn).Encode(answer) // A hook that has gone has denied the call.
}

func (h *Host) answer(ctx context.Context, asked request) (answer agent.Answer, err error) {
	event := asked.Event
	s, err := h.sessionFor(asked)
	if s == nil {
		return answer, err
	}
	switch event.Kind {
	case agent.BeforeTool:
		return s.beforeTool(ctx, event), nil
	case agent.Permission:
		return s.permission(ctx, event), nil
	case agent.AfterTool:
		return s.afterTool(ctx, event), nil
	case agent.TurnStart, agent.TurnEnd:
		s.takeMissedReports(ctx, event)
		s.endTurn(event)
	case agent.SessionEnd:
		s.End(approvals.ByDisconnection)
	case agent.SessionStart:
	}
	return answer, nil
}

// place returns where the agent was started. The directory in a call is not that, since the model chooses it.
func (r request) place(userHome string) (project.Place, error) {
	started := cmp.Or(r.Event.Started, r.Directory)
	if r.Project != "" {
		return project.Named(r.Project, started, userHome)
	}
	return project.Around(started, userHome), nil
}

// sessionFor returns the session of an event, and opens one unless the event only ends something.
func (h *Host) sessionFor(asked request) (*Session, error) {
	caller, err := agent.Find(asked.Agent)
	if err != nil {
		return nil, err
	}
	key := agent.SessionKey(caller.Name, asked.Event.Session)
	h.mu.Lock()
	defer h.mu.Unlock()
	if at := slices.IndexFunc(h.sessions, func(s *Session) bool { return s.key == key }); at >= 0 {
		h.sessions[at].touch()
		return h.sessions[at], nil
	}
	switch kind := asked.Event.Kind; {
	case kind == agent.SessionEnd || kind == agent.TurnEnd:
		return nil, nil
	case h.closed:
		return nil, errors.New("mcpconsole is shutting down. Ask the user to start the console again")
	case slices.Contains(h.dismissed, key):
		return nil, errors.New("the operator has ended this session in mcpconsole. Stop, and tell the user")
	case len(h.sessions) >= maxSessions:
		return nil, fmt.Errorf("mcpconsole already has %d sessions of agents, which is the limit", maxSessions)
	}
	place, err := asked.place(h.options.Policy().Source.UserHome)
	if err != nil {
		return nil, err
	}
	s := newSession(h, caller, key, h.options.Gate.JoinSession(key, record.ViaHook, place))
	h.sessions = append(h.sessions, s)
	h.options.Opened(record.ViaHook, place)
	return s, nil
}

func (h *Host) remove(ended *Session, by approvals.Decider) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions = slices.DeleteFunc(h.sessions, func(s *Session) bool { return s == ended })
	if by == approvals.ByDismissal {
		h.dismissed = append(h.dismissed[max(0, len(h.dismissed)+1-maxSessions):], ended.key)
	}
	h.options.Changes.Soon()
}

// Sessions returns those that are open, oldest first.
func (h *Host) Sessions() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.sessions)
}

// InFlight returns the calls of every session that have not ended yet.
func (h *Host) InFlight() (calls []*Call) {
	for _, s := range h.Sessions() {
		calls = append(calls, s.inFlight()...)
	}
	return calls
}

// Close ends every session, and lets no other begin.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	for _, s := range h.Sessions() {
		s.End(approvals.ByShutdown)
	}
}
