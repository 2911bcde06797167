package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
)

// How much of a call the audit keeps. A call that needed a decision is worth more room than a read.
const (
	maxReadArguments    = 4 << 10
	maxDecidedArguments = 64 << 10
	maxResult           = 1 << 10
)

// A Caller is whoever waits for a call. Its methods do not block, except for those that take a context.
type Caller interface {
	// KeepWaiting gives the caller signs of life at this interval, until stop is called.
	KeepWaiting(interval time.Duration) (stop func())
	// AwaitTurnToAsk returns once the call may raise its prompt.
	AwaitTurnToAsk(ctx context.Context) error
	// Prompted is told when the call begins to wait for a person's answer, and when that wait is over.
	Prompted(waiting bool)
	// CanElicit reports whether the caller can put a question to its own user, and Elicit does so.
	CanElicit() bool
	Elicit(ctx context.Context, question string) (yes bool)
}

// A Call is one action of a session, from its arrival to its record. It is safe for concurrent use.
type Call struct {
	gate      *Gate
	session   *Session
	caller    Caller
	arguments []byte
	// redaction is set once the call is known to write to a file of secrets.
	redaction atomic.Pointer[redaction]

	// patient is set once the caller no longer waits on a clock of its own.
	patient atomic.Bool

	mu     sync.Mutex
	record record.Call
	// name is what record.Tool is a masked and bounded copy of.
	name     string
	finished bool
	waits    stopwatch
	// laterFailure says how work that outlived the call has failed.
	laterFailure string
	// readsSecrets keeps the result, and the text around its alerts, out of the record.
	readsSecrets bool
	// unraised are the findings in the arguments. They wait until the call is judged, which tells what their context may show.
	unraised []threat.Finding
	judged   bool
	// heldFor is why the result that the call took over from an identical one is held.
	heldFor   approvals.Need
	alerts    []record.Alert
	decisions []record.Decision

	connections connectionRecords
	// serverConnections is nil until the call's sandboxed server wants a host that is not listed.
	serverConnections *Connections
}

// Begin starts a call. Arrival has its id, time, client, method and size, and arguments is the JSON
// text that is scanned, shown and recorded. [Call.Finish] or [Call.Discard] must follow, once.
func (s *Session) Begin(arrival record.Call, arguments []byte, caller Caller) *Call {
	arrival.Session = s.id
	arrival.Project = s.Place().Root
	arrival.Outcome = record.Running
	s.callBegan(arrival.Time)
	return &Call{gate: s.gate, session: s, caller: caller, arguments: arguments, record: arrival}
}

// Discard ends, with no record, a call that was never accepted.
func (c *Call) Discard() { c.session.callEnded(time.Now()) }

// BecomeTask says that the caller will fetch the result later, so that a result which is held may wait until its prompt expires.
func (c *Call) BecomeTask() { c.patient.Store(true) }

// Session is the one that made the call.
func (c *Call) Session() *Session { return c.session }

// Arguments are those that the call began with.
func (c *Call) Arguments() []byte { return c.arguments }

// Describe notes which server the call is for, and the name of its tool, prompt or resource.
func (c *Call) Describe(server, name string) {
	label := c.gate.options.Policy().Label(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name = name
	c.record.Server = server
	c.record.Tool = label
}

// UpdateProject notes the project that the call's session has claimed since the call arrived.
func (c *Call) UpdateProject() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record.Project = c.session.Place().Root
}

// Judged notes what the call would do. Refusal is the error with which the policy refused it, if it did.
func (c *Call) Judged(effect policy.Effect, refusal error) {
	if _, byRule := errors.AsType[*policy.RuleError](refusal); byRule {
		go c.gate.Grants.NoteUse(c.session.id, effect.Needs)
	}
	if r := redactionFor(c.gate.options.Policy(), effect, c.arguments); r != nil {
		c.redaction.Store(r)
	}
	summary := c.summaryOf(effect)
	c.mu.Lock()
	c.record.Verdict = effect.Verdict
	c.readsSecrets = c.readsSecrets || effect.ReadsSecrets
	c.record.Summary = summary
	c.judged = true
	findings := c.unraised
	c.unraised = nil
	c.mu.Unlock()
	c.raise(record.InArguments, findings)
}

func (c *Call) isJudged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.judged
}

// key is the same for identical calls.
func (c *Call) key() string {
	c.mu.Lock()
	target := fmt.Sprintf("%q %q %q ", c.record.Server, c.record.Method, c.name)
	c.mu.Unlock()
	sum := sha256.New()
	sum.Write([]byte(target))
	sum.Write(Comparable(c.arguments))
	return string(sum.Sum(nil))
}

// Comparable returns the same bytes for arguments that differ only in key order, spacing or escapes.
// Large arguments must be the same byte for byte, since decoding them would take several times their size in memory.
func Comparable(arguments []byte) []byte {
	const maxDecoded = 256 << 10
	if len(arguments) > maxDecoded {
		return arguments
	}
	return catalog.Canonical(arguments)
}

func (c *Call) snapshot() record.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.record
}

// Server is the one that the call is for, or empty until that is known.
func (c *Call) Server() string { return c.snapshot().Server }

// Waiting reports whether the call waits for the operator.
func (c *Call) Waiting() bool { return c.snapshot().Outcome == record.Waiting }

// Record is the call as it stands.
func (c *Call) Record() record.Call {
	c.mu.Lock()
	if !c.finished {
		c.updateTimes(time.Now())
	}
	shown := c.record
	c.mu.Unlock()
	if shown.Arguments == "" {
		shown.Arguments = c.storedArguments(c.gate.options.Policy().Scanner, maxReadArguments)
	}
	return shown
}

// History returns the decisions on the call and the alerts that it has raised, so far.
func (c *Call) History() ([]record.Decision, []record.Alert) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.decisions), slices.Clone(c.alerts)
}

func (c *Call) setOutcome(outcome record.Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished {
		c.record.Outcome = outcome
	}
	c.gate.options.Changes.Soon()
}

// Finish records how the call ended, and returns that record. Result is JSON text, or nil if there was no reply.
func (c *Call) Finish(outcome record.Outcome, result []byte, replySize int) record.Call {
	now := time.Now()
	p := c.gate.options.Policy()
	if !c.isJudged() {
		c.Judged(policy.Effect{}, nil)
	}
	c.session.callEnded(now)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	c.record.Outcome = outcome
	c.updateTimes(now)
	c.record.ReplySize = replySize
	if c.record.Arguments == "" {
		c.record.Arguments = c.storedArguments(p.Scanner, maxReadArguments)
	}
	if result != nil {
		c.record.Result = c.storedResult(p, outcome, result)
	}
	c.addLaterFailure()
	c.gate.options.Audit.Call(c.record)
	return c.record
}

// recordDecision stores an answer about these needs. An approval is on disk, with its call, before it returns.
func (c *Call) recordDecision(answer approvals.Answer, needs []approvals.Need) error {
	p := c.gate.options.Policy()
	decision := record.Decision{Time: time.Now(), Request: answer.Request, Session: c.session.id, Decision: answer.Decision}
	decision.Reason = c.storedText(p, decision.Reason)
	for _, need := range needs {
		need.Subject = c.storedText(p, need.Subject)
		need.Dir = p.Mask(need.Dir)
		need.Program = p.Mask(need.Program)
		need.Why = c.storedText(p, need.Why)
		decision.Needs = append(decision.Needs, need)
	}
	arguments := c.storedArguments(p.Scanner, maxDecidedArguments)

	c.mu.Lock()
	decision.Call = c.record.ID
	c.record.Arguments = arguments
	if decision.Allow && !c.finished {
		c.record.Outcome = record.Running
	}
	about := c.record
	c.mu.Unlock()

	outcome := "denied"
	if decision.Allow {
		outcome = "allowed"
		if err := c.commit(about, decision); err != nil {
			return fmt.Errorf("its record could not be written: %w", err)
		}
	} else {
		c.gate.options.Audit.Decision(decision)
	}
	if answer.Request != "" {
		c.gate.report("request %s was %s by %s", answer.Request, outcome, decision.By)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.decisions = append(c.decisions, decision)
	return nil
}

// commit holds no lock while the disk works, so the call may finish meanwhile. The commit
// would then have replaced the final record with an earlier one, so the final one is written again.
func (c *Call) commit(about record.Call, decision record.Decision) error {
	err := c.gate.options.Audit.Commit(about, decision)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished && c.record != about {
		c.gate.options.Audit.Call(c.record)
	}
	return err
}

func (c *Call) hasDecision(request string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.decisions, func(d record.Decision) bool { return d.Request == request })
}
