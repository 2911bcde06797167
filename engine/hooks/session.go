package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/chans"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/shell/judge"
)

const (
	// maxCalls bounds the calls of one session that have not ended, and maxReported those that are remembered after that.
	maxCalls    = 1024
	maxReported = 64
	// minIdleTimeout is how long a silent session lasts at least. An agent does not always say that it has ended.
	minIdleTimeout = time.Hour
)

// A Session is one conversation of an agent. It is safe for concurrent use.
type Session struct {
	*gate.Session
	host  *Host
	agent agent.Agent
	key   string
	idle  *time.Timer
	// keepsCommands is set once the agent has run a command that was to be replaced.
	keepsCommands atomic.Bool

	mu    sync.Mutex
	calls []*Call // oldest first
	// reported holds the ids of the latest calls whose results have come, since an agent may report one twice.
	reported []string
	ended    bool
}

func newSession(host *Host, caller agent.Agent, key string, gated *gate.Session) *Session {
	s := &Session{Session: gated, host: host, agent: caller, key: key}
	gated.Introduce(caller.Name, "")
	s.idle = time.AfterFunc(s.idleTimeout(), s.endIfIdle)
	gated.OnClose(s.End) // Its connection over MCP may end it.
	return s
}

func (s *Session) idleTimeout() time.Duration {
	return max(minIdleTimeout, s.host.options.Policy().Security.SessionTimeout)
}

func (s *Session) touch() { s.idle.Reset(s.idleTimeout()) }

func (s *Session) endIfIdle() {
	sh := s.host.options.Shell()
	if len(s.inFlight()) > 0 || sh != nil && slices.ContainsFunc(sh.Jobs(), func(j shell.Job) bool { return j.Session == s.ID() }) {
		s.touch()
		return
	}
	s.End(approvals.ByDisconnection)
}

// End denies the session's waiting calls in the name of by. Its grants and jobs go too, unless a connection over MCP shares them.
func (s *Session) End(by approvals.Decider) {
	s.mu.Lock()
	again := s.ended
	s.ended = true
	s.mu.Unlock()
	if again {
		return
	}
	s.idle.Stop()
	s.host.remove(s, by)
	last := s.Leave(record.ViaHook)
	if last {
		s.Withdraw(by)
	}
	for _, c := range s.inFlight() {
		c.interrupt(by)
	}
	if !last {
		return
	}
	s.Close(by)
	if sh := s.host.options.Shell(); sh != nil {
		sh.EndSession(s.ID())
	}
}

func (s *Session) inFlight() []*Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// start begins a call, or returns the one in flight that the event repeats.
func (s *Session) start(u use) (*Call, error) {
	s.mu.Lock()
	at := slices.IndexFunc(s.calls, func(c *Call) bool { return c.isRepeatedBy(u.event) })
	switch {
	case s.ended:
		s.mu.Unlock()
		return nil, errors.New("its session has just ended. Repeat the call")
	case at >= 0:
		defer s.mu.Unlock()
		return s.calls[at], nil
	case len(s.calls) >= maxCalls:
		s.mu.Unlock()
		return nil, fmt.Errorf("this session already has %d calls in flight, which is the limit", maxCalls)
	}
	c := newCall(s, u)
	s.calls = append(s.calls, c)
	s.mu.Unlock()
	s.host.options.Changes.Soon()
	s.host.options.Perform(c)
	return c, nil
}

func (s *Session) forget(ended *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = slices.DeleteFunc(s.calls, func(c *Call) bool { return c == ended })
}

// allowedFor returns the oldest allowed call that an event is about, or nil if there is none.
func (s *Session) allowedFor(event *agent.Event) *Call {
	for _, c := range s.inFlight() {
		if c.awaitsReportOf(event) {
			return c
		}
	}
	return nil
}

// takeMissedReports ends the calls that are over without a hook after them, so that they are not charged with later changes.
func (s *Session) takeMissedReports(ctx context.Context, event *agent.Event) {
	for _, c := range s.inFlight() {
		if !chans.IsClosed(c.allowed) || chans.IsClosed(c.reported) {
			continue
		}
		turnEnded := !event.Gates() && c.event.Subagent == event.Subagent
		if report := s.agent.MissedReport(c.event.Changed(c.allowance.Changes), c.gated.Record().Time, turnEnded); report != nil {
			c.takeReport(ctx, report)
		}
	}
}

func (s *Session) beforeTool(ctx context.Context, event *agent.Event) agent.Answer {
	s.takeMissedReports(ctx, event)
	c, err := s.start(use{agent: s.agent, event: event, keepsCommand: s.keepsCommands.Load()})
	if err != nil {
		return deny(notRun + err.Error() + ".")
	}
	ctx, stop := c.untilUserLeaves(ctx)
	defer stop()
	return c.awaitDecision(ctx)
}

// permission answers the agent's own question about a call, so that the user is asked only once.
func (s *Session) permission(ctx context.Context, event *agent.Event) agent.Answer {
	c := s.allowedFor(event)
	// The question has no call's id. Of several calls that do the same, it may be about one that nobody has let out of the sandbox.
	for _, other := range s.inFlight() {
		if other.awaitsReportOf(event) && other.prepared.runner == judge.AgentSandbox {
			c = other
		}
	}
	switch {
	case c == nil:
	case c.prepared.line != nil && c.prepared.runner == judge.AgentSandbox:
		// The command was allowed only in the sandbox, which the agent now wants to leave.
		event.Call = c.event.Call
		c.giveUp("The agent asked to run it outside its sandbox, which is a call of its own.")
		<-c.ctx.Done()
	case c.answeredByPerson || !s.agent.MayHaveRuleOn(event):
		return agent.Answer{Decision: agent.Allow}
	default:
		return agent.Answer{} // The user's own rule asks, and nobody has been asked yet.
	}
	return s.beforeTool(ctx, event)
}

func (s *Session) afterTool(ctx context.Context, event *agent.Event) agent.Answer {
	s.mu.Lock()
	again := event.Call != "" && slices.Contains(s.reported, event.Call)
	s.reported = append(s.reported[max(0, len(s.reported)+1-maxReported):], event.Call)
	s.mu.Unlock()
	if c := s.allowedFor(event); c != nil {
		return c.takeReport(ctx, event)
	}
	if !again {
		s.recordLateResult(event)
	}
	return agent.Answer{}
}

// recordLateResult scans a result whose call is not in flight, as after a restart of the host. Nothing says what the call has read,
// so the result is not stored.
func (s *Session) recordLateResult(event *agent.Event) {
	c := newCall(s, use{agent: s.agent, event: event})
	c.gated.Judged(policy.Effect{ReadsSecrets: true}, nil)
	result := resultOf(event.Result, event.Failed)
	c.gated.ScanResult(s.host.options.Policy(), result)
	outcome := record.OK
	if event.Failed {
		outcome = record.Error
	}
	c.end(outcome, result, agent.Answer{})
}

// endTurn ends the calls that the agent has dropped without a word, as some do when the user presses Esc.
func (s *Session) endTurn(event *agent.Event) {
	for _, c := range s.inFlight() {
		if c.event.Subagent == event.Subagent {
			c.giveUp("The agent's turn ended, and it had reported no result.")
		}
	}
}
