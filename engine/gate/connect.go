package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
)

// Connections decides on the connections that a call's programs make, also after the call has been answered.
// It is safe for concurrent use.
type Connections struct {
	call *Call
	// command and dir are the call's line, and where that started.
	command, dir string
	// ofServer is true if a hosted server makes the connections. The operator does not choose its hosts by calling it by hand.
	ofServer bool

	mu sync.Mutex
	// approved is what the operator has allowed for this call alone, before it ran and since.
	approved []approvals.Need
	// answeredOnce is true if some of that was allowed since, and for this call only. Once outlived is set, no such answer is kept.
	answeredOnce, outlived bool
	// prompts holds those that wait, and those that were answered with no, so that a program which tries again does not ask again.
	prompts map[approvals.Need]*connectionPrompt
}

// A connectionPrompt is one question to the operator, for which any number of connections wait.
type connectionPrompt struct {
	waiters  int // guarded by Connections.mu
	withdraw context.CancelFunc
	// answered is closed once verdict is set.
	answered chan struct{}
	verdict  connectionVerdict
}

// A connectionVerdict says what became of a connection. Refusal is nil if it was allowed.
type connectionVerdict struct {
	outcome record.ConnectionOutcome
	by      approvals.Decider
	refusal error
}

func refusedWith(words string) connectionVerdict {
	return connectionVerdict{outcome: record.ConnectionRefused, refusal: &Refusal{record.Refused, words}}
}

// Connections returns the gate for the connections of a call that was allowed to run with this plan.
func (c *Call) Connections(plan policy.Plan) *Connections {
	return &Connections{call: c, command: plan.Command, dir: plan.Dir, approved: slices.Clip(plan.Missing)}
}

// Connect decides on a program's connection to "host:port", and records it. It asks the operator if nothing covers the connection,
// and waits until ctx ends. If there is no refusal, done must be called when the connection has closed.
func (cs *Connections) Connect(ctx context.Context, program, hostPort string) (done func(sent, received int64, err error), refusal error) {
	need := approvals.Need{Kind: approvals.Host, Subject: hostPort, Program: program}
	verdict := cs.decide(ctx, need)
	return cs.call.recordConnection(need, verdict), verdict.refusal
}

// Outlive reports whether no connection has been allowed for this call only. If so, such an answer holds from then on only for the
// connections that wait for it, since a daemon that the call has left may live for the whole session.
func (cs *Connections) Outlive() bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.outlived = cs.outlived || !cs.answeredOnce
	return cs.outlived
}

// Refuse records a connection that the host itself forbids, and returns a refusal with these words.
func (cs *Connections) Refuse(program, hostPort, words string) error {
	verdict := refusedWith(words)
	cs.call.recordConnection(approvals.Need{Kind: approvals.Host, Subject: hostPort, Program: program}, verdict)
	return verdict.refusal
}

func (cs *Connections) decide(ctx context.Context, need approvals.Need) connectionVerdict {
	cs.mu.Lock()
	verdict, missing := cs.judge(need)
	if missing == nil {
		cs.mu.Unlock()
		return verdict
	}
	prompt := cs.promptFor(need, missing)
	prompt.waiters++
	cs.mu.Unlock()

	select {
	case <-prompt.answered:
	case <-ctx.Done():
	}

	cs.mu.Lock()
	defer cs.mu.Unlock()
	prompt.waiters--
	select {
	case <-prompt.answered:
	default:
		if prompt.waiters == 0 {
			prompt.withdraw()
			delete(cs.prompts, need)
		}
		refusal := &Refusal{record.Cancelled, "The program ended before the operator had decided on " + need.Subject + "."}
		return connectionVerdict{record.ConnectionCancelled, approvals.ByCancellation, refusal}
	}
	// The configuration may have changed during the wait.
	if now, _ := cs.judge(need); prompt.verdict.refusal == nil && now.refusal != nil {
		return now
	}
	return prompt.verdict
}

// judge returns the verdict that needs no person, or else what to ask for. The caller holds the lock.
func (cs *Connections) judge(need approvals.Need) (verdict connectionVerdict, missing []approvals.Need) {
	c := cs.call
	standing := c.session.Standing()
	standing.Operator = standing.Operator && !cs.ofServer
	plan, err := c.gate.options.Policy().JudgeConnection(standing, need, cs.dir, cs.approved)
	if _, denied := errors.AsType[*policy.HostError](err); denied {
		return connectionVerdict{record.ConnectionRefused, approvals.ByConfiguration, err}, nil
	}
	if err != nil || plan.AllowedBy == approvals.ByGrant {
		c.gate.Grants.NoteUse(c.session.id, plan.Needs)
	}
	if err != nil {
		return connectionVerdict{record.ConnectionRefused, approvals.ByRule, err}, nil
	}
	return connectionVerdict{outcome: record.ConnectionAllowed, by: plan.AllowedBy}, approvals.Uncovered(plan.Missing, cs.approved)
}

// promptFor returns the prompt for a need, and raises it if there is none. The caller holds the lock.
func (cs *Connections) promptFor(need approvals.Need, missing []approvals.Need) *connectionPrompt {
	if prompt := cs.prompts[need]; prompt != nil {
		return prompt
	}
	ctx, withdraw := context.WithCancel(cs.call.gate.ctx)
	prompt := &connectionPrompt{withdraw: withdraw, answered: make(chan struct{})}
	if cs.prompts == nil {
		cs.prompts = map[approvals.Need]*connectionPrompt{}
	}
	cs.prompts[need] = prompt
	missing = approvals.WithNeed(missing, need)
	go func() {
		defer withdraw()
		verdict, once := cs.ask(ctx, need, missing)
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if once && !cs.outlived {
			cs.answeredOnce = true
			cs.approved = append(cs.approved, missing...)
		}
		if verdict.outcome != record.ConnectionDenied && cs.prompts[need] == prompt {
			delete(cs.prompts, need)
		}
		prompt.verdict = verdict
		close(prompt.answered)
	}()
	return prompt
}

// ask waits for the operator. Once is true if the answer is yes and leaves no grant, so that the call itself must remember it.
func (cs *Connections) ask(ctx context.Context, need approvals.Need, missing []approvals.Need) (verdict connectionVerdict, once bool) {
	c := cs.call
	if !c.gate.options.Attended(ctx) {
		const words = "Connecting to %s needs approval, and no console is running. Ask the user to start `mcpconsole`, then try again."
		return refusedWith(fmt.Sprintf(words, need.Subject)), false
	}
	p := c.gate.options.Policy()
	plan := policy.Plan{Effect: policy.Effect{Command: cs.command, Dir: cs.dir}, Missing: c.withoutSecrets(missing)}
	request := c.prompt(p, Request{Plan: plan})
	request.Running = true
	for at := range request.Needs {
		request.Needs[at].Subject = p.Scanner.MaskPrompt(request.Needs[at].Subject)
	}
	defer c.AwaitPerson()()
	defer c.keepWaiting()()
	answer, err := c.askAside(ctx, p, request)
	switch {
	case err != nil:
		return refusedWith(fmt.Sprintf("The operator could not be asked about %s: %v.", need.Subject, err)), false
	case !answer.Allow:
		return connectionVerdict{record.ConnectionDenied, answer.By, denial("the connection to "+need.Subject, "it", answer.Decision)}, false
	}
	once = answer.Scope == approvals.Once || slices.ContainsFunc(request.Needs, approvals.Need.AsksEveryTime)
	return connectionVerdict{outcome: record.ConnectionAllowed, by: answer.By}, once
}
