package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
)

// ScanArguments raises alerts for what goes to a server, and reports whether any is above low.
func (c *Call) ScanArguments(p *policy.Policy, arguments []byte) (alerted bool) {
	return c.raise(record.InArguments, p.Scanner.Arguments(arguments))
}

// ScanResult raises alerts for what comes back, and reports whether the result must wait in [Call.HoldResult].
func (c *Call) ScanResult(p *policy.Policy, result []byte) (hold bool) {
	return c.raise(record.InResult, p.Scanner.Result(result)) && p.Threats.Hold
}

func (c *Call) raise(place record.Place, findings []threat.Finding) (alerted bool) {
	if len(findings) == 0 {
		return false
	}
	about := c.snapshot()
	source := record.Alert{Call: about.ID, Session: about.Session, Server: about.Server, Tool: about.Tool, Place: place}
	raised, serious := c.gate.Alerts.Raise(source, findings)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alerts = append(c.alerts, raised...)
	return serious
}

// maxHeldResults bounds what one session can make the host keep.
const maxHeldResults = 4096

type heldResult struct {
	result  []byte
	expires time.Time
}

// HoldResult returns once the operator lets a result pass. The call has run by now, so if its
// caller stops waiting, the result is kept for the repeat, which [Call.TakeHeldResult] recognises.
func (c *Call) HoldResult(ctx context.Context, result []byte) error {
	key := c.key()
	c.session.keepResult(key, result)
	need := approvals.Need{
		Kind: approvals.EachTime, Subject: "pass on a result that raised an alert", Why: `the call has run, and threats.mode is "hold"`,
	}
	_, err := c.askOperator(ctx, Request{Plan: policy.Plan{Missing: []approvals.Need{need}}}, "result of "+key)
	if errors.Is(err, errStillWaiting) {
		return errResultStillWaiting
	}
	c.session.takeResult(key)
	if err != nil {
		return &Refusal{record.Withheld, fmt.Sprintf("The call has run, but its result raised an alert and was withheld. %v", err)}
	}
	return nil
}

// TakeHeldResult returns the result of an identical call that is being held, or nil if there is none.
func (c *Call) TakeHeldResult() []byte {
	if !c.session.holdsResults() {
		return nil
	}
	return c.session.takeResult(c.key())
}

func (s *Session) holdsResults() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.heldResults) > 0
}

func (s *Session) keepResult(key string, result []byte) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.heldResults, func(_ string, held heldResult) bool { return now.After(held.expires) })
	if len(s.heldResults) < maxHeldResults {
		s.heldResults[key] = heldResult{result, now.Add(s.gate.options.Policy().Approvals.Expire)}
	}
}

func (s *Session) takeResult(key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.heldResults[key]
	delete(s.heldResults, key)
	if time.Now().After(held.expires) {
		return nil
	}
	return held.result
}
