package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
)

// ScanArguments raises alerts for what goes to a server, and reports whether any is above low.
// The alerts of a call that is not yet judged are raised by [Call.Judged].
func (c *Call) ScanArguments(p *policy.Policy, arguments []byte) (alerted bool) {
	return c.noteFindings(p.Scanner.Arguments(arguments))
}

// ScanAction is like [Call.ScanArguments] for the call's own arguments, and ranks the alerts by what the call would do.
func (c *Call) ScanAction(p *policy.Policy, effect policy.Effect) (alerted bool) {
	return c.noteFindings(findInCall(p, c.snapshot().Project, effect, c.arguments))
}

func (c *Call) noteFindings(findings []threat.Finding) (alerted bool) {
	if len(findings) == 0 {
		return false
	}
	c.mu.Lock()
	judged := c.judged
	if !judged {
		c.unraised = append(c.unraised, findings...)
	}
	c.mu.Unlock()
	if judged {
		c.raise(record.InArguments, findings)
	}
	return anyAboveLow(c.gate.Alerts.unmuted(c.Server(), findings))
}

// ScanResult raises alerts for what comes back, and reports whether the result must wait in [Call.HoldResult].
func (c *Call) ScanResult(p *policy.Policy, result []byte) (hold bool) {
	raised, alerted := c.raise(record.InResult, p.Scanner.Result(result))
	// The result of the operator's own call goes only to the console, which masks it.
	return alerted && p.Threats.Hold || slices.ContainsFunc(raised, isCredential) && c.session.transport != record.ViaConsole
}

func isCredential(alert record.Alert) bool {
	return threat.Finding{Kind: alert.Kind, Pattern: alert.Pattern}.IsCredential()
}

func (c *Call) raise(place record.Place, findings []threat.Finding) (raised []record.Alert, serious bool) {
	if len(findings) == 0 {
		return nil, false
	}
	c.mu.Lock()
	about := record.Alert{Call: c.record.ID, Session: c.record.Session, Server: c.record.Server, Tool: c.record.Tool, Place: place}
	c.mu.Unlock()
	c.hideContexts(place, findings)
	raised, serious = c.gate.Alerts.Raise(about, findings)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alerts = append(c.alerts, raised...)
	return raised, serious
}

// maxHeldResults bounds what one session can make the host keep.
const maxHeldResults = 4096

type heldResult struct {
	result []byte
	// need says why it waits.
	need    approvals.Need
	expires time.Time
}

// HoldResult returns once the operator lets a result pass. The call has run by now, so if its
// caller stops waiting, the result is kept for the repeat, which [Call.TakeHeldResult] recognises.
func (c *Call) HoldResult(ctx context.Context, result []byte) error {
	key := c.key()
	need := c.whyHeld()
	c.session.keepResult(key, heldResult{result: result, need: need})
	request := Request{Plan: policy.Plan{Missing: []approvals.Need{need}}, heldSize: len(result)}
	_, err := c.askOperator(ctx, request, "result of "+key)
	if errors.Is(err, errStillWaiting) {
		return errResultStillWaiting
	}
	c.session.takeResult(key)
	if err != nil {
		const words = "The call has run, but its result was withheld, because only the operator may %s. %s"
		return &Refusal{record.Withheld, fmt.Sprintf(words, need, strings.TrimPrefix(err.Error(), notRun))}
	}
	return nil
}

func (c *Call) whyHeld() approvals.Need {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.heldFor != approvals.Need{}:
		return c.heldFor
	case slices.ContainsFunc(c.alerts, func(alert record.Alert) bool { return alert.Place == record.InResult && isCredential(alert) }):
		return approvals.Need{
			Kind: approvals.EachTime, Subject: "pass on a result that holds a secret of the configuration",
			Why: "the call has run, and the model would see the secret",
		}
	}
	return approvals.Need{
		Kind: approvals.EachTime, Subject: "pass on a result that raised an alert", Why: `the call has run, and threats.mode is "hold"`,
	}
}

// TakeHeldResult returns the result of an identical call that is being held, or nil if there is none.
func (c *Call) TakeHeldResult() []byte {
	if !c.session.holdsResults() {
		return nil
	}
	held := c.session.takeResult(c.key())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heldFor = held.need
	return held.result
}

func (s *Session) holdsResults() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.heldResults) > 0
}

func (s *Session) keepResult(key string, held heldResult) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.heldResults, func(_ string, old heldResult) bool { return now.After(old.expires) })
	if len(s.heldResults) < maxHeldResults {
		held.expires = now.Add(s.gate.options.Policy().Approvals.Expire)
		s.heldResults[key] = held
	}
}

func (s *Session) takeResult(key string) heldResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.heldResults[key]
	delete(s.heldResults, key)
	if time.Now().After(held.expires) {
		return heldResult{}
	}
	return held
}
