package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
)

// running returns the connections of a new call, for which the operator has approved these needs once.
func (f *fixture) running(approved ...approvals.Need) *Connections {
	return f.begin("{}").Connections(policy.Plan{Effect: policy.Effect{Command: "npm install"}, Missing: approved})
}

// connect makes a connection that, if it is allowed, sends one byte and receives ten.
func connect(ctx context.Context, cs *Connections, program, hostPort string) <-chan error {
	return inBackground(func() error {
		done, refusal := cs.Connect(ctx, program, hostPort)
		if refusal == nil {
			done(1, 10, nil)
		}
		return refusal
	})
}

func (f *fixture) wantConnections(want ...string) {
	f.t.Helper()
	var got []string
	for _, c := range f.audit.connections {
		got = append(got, fmt.Sprintf("%s %s:%d %s by %s x%d %d/%d", c.Program, c.Host, c.Port, c.Outcome, c.By, c.Count, c.Sent, c.Received))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the audit has %q, want %q", got, want)
	}
}

func (f *fixture) wantPending(want int) {
	f.t.Helper()
	synctest.Wait()
	if got := len(f.Queue.Pending()); got != want {
		f.t.Fatalf("%d requests wait, want %d", got, want)
	}
}

func TestOnceCoversAHostForOneProgramAndOneCall(t *testing.T) {
	withGate(t, func(f *fixture) {
		ctx, cs := f.t.Context(), f.running()
		var waiting []<-chan error
		for range 2 * approvals.MaxPending {
			waiting = append(waiting, connect(ctx, cs, "npm", "a.test:443"))
		}
		if request := f.Queue.Pending()[0]; !request.Running || request.Command != "npm install" {
			t.Errorf("the request is %+v", request)
		}
		time.Sleep(5 * time.Minute)
		f.must(f.answer(approvals.Once))
		for _, result := range waiting {
			f.must(<-result)
		}
		cs.call.Finish(record.OK, nil, 0)
		f.must(<-connect(ctx, cs, "npm", "a.test:443"))
		f.wantDecisions("allowed by console")
		f.wantConnections("npm a.test:443 allowed by console x129 129/1290")

		connect(ctx, cs, "curl", "a.test:443")
		connect(ctx, cs, "npm", "a.test:80")
		connect(ctx, f.running(), "npm", "a.test:443")
		f.wantPending(3)
	})
}

func TestWhatWasApprovedWithTheCallDoesNotAskAgain(t *testing.T) {
	withGate(t, func(f *fixture) {
		cs := f.running(approvals.Need{Kind: approvals.Host, Subject: "a.test:443", Program: "curl"})
		f.must(<-connect(f.t.Context(), cs, "curl", "a.test:443"))
		connect(f.t.Context(), cs, "curl", "b.test:443")
		f.wantPending(1)
	})
}

func TestAGrantForAHostServesLaterCallsUntilItIsRevoked(t *testing.T) {
	for _, scope := range []approvals.Scope{approvals.Session, approvals.Always} {
		withGate(t, func(f *fixture) {
			ctx, cs := f.t.Context(), f.running()
			first, other := connect(ctx, cs, "npm", "a.test:443"), connect(ctx, f.running(), "npm", "a.test:443")
			f.must(f.Queue.Decide(f.Queue.Pending()[0].ID, approvals.Decision{Allow: true, Scope: scope, By: approvals.ByConsole}))
			f.must(errors.Join(<-first, <-other, <-connect(ctx, f.running(), "npm", "a.test:443")))
			f.must(f.Revoke(append(f.Grants.List(f.session.id), f.Grants.Rules()...)[0].ID))
			connect(ctx, cs, "npm", "a.test:443")
			f.wantPending(1)
		})
	}
}

func TestADenialIsRememberedForTheCall(t *testing.T) {
	withGate(t, func(f *fixture) {
		ctx, cs := f.t.Context(), f.running()
		first := connect(ctx, cs, "npm", "a.test:443")
		f.must(f.answer(""))
		f.wantOutcome(<-first, record.Denied, "The operator denied the connection to a.test:443.")
		f.wantOutcome(<-connect(ctx, cs, "npm", "a.test:443"), record.Denied, "a.test:443")
		f.wantOutcome(<-connect(ctx, cs, "npm", "b.test:443"), record.Denied, "The connection to b.test:443 was denied: the request expired")
		f.wantDecisions("denied by console", "denied by expiry")
		f.wantConnections("npm a.test:443 denied by console x2 0/0", "npm b.test:443 denied by expiry x1 0/0")
		connect(ctx, f.running(), "npm", "a.test:443")
		f.wantPending(1)
	})
}

func TestThePromptIsWithdrawnWhenItsLastProgramEnds(t *testing.T) {
	withGate(t, func(f *fixture) {
		cs := f.running()
		firstCtx, endFirst := context.WithCancel(f.t.Context())
		secondCtx, endSecond := context.WithCancel(f.t.Context())
		first, second := connect(firstCtx, cs, "curl", "a.test:443"), connect(secondCtx, cs, "curl", "a.test:443")
		endFirst()
		f.wantOutcome(<-first, record.Cancelled, "ended")
		f.wantPending(1)
		endSecond()
		f.wantOutcome(<-second, record.Cancelled, "ended")
		f.wantPending(0)
		connect(f.t.Context(), cs, "curl", "a.test:443")
		f.wantPending(1)
	})
}

func TestAConnectionIsRefusedWithNoConsoleOrNoRecord(t *testing.T) {
	withGate(t, func(f *fixture) {
		ctx, cs := f.t.Context(), f.running()
		f.unattended = true
		f.wantOutcome(<-connect(ctx, cs, "npm", "a.test:443"), record.Refused, "no console is running")
		f.unattended = false
		f.audit.fault = errors.New("the disk is full")
		result := connect(ctx, cs, "npm", "a.test:443")
		_ = f.answer(approvals.Once)
		f.wantOutcome(<-result, record.Denied, "the disk is full")
	})
}

func TestAHostThatIsDeniedDuringTheWaitIsRefused(t *testing.T) {
	withGate(t, func(f *fixture) {
		result := connect(f.t.Context(), f.running(), "npm", "a.test:443")
		next := *f.policy.Config
		next.Network.Deny = config.HostRules{{Host: "a.test"}}
		f.policy = f.policy.Next(&next)
		f.must(f.answer(approvals.Once))
		f.wantOutcome(<-result, record.Error, "network.deny")
		f.wantConnections("npm a.test:443 refused by configuration x1 0/0")
	})
}

func TestTheRecordOfConnectionsIsBoundedAndMasked(t *testing.T) {
	withGate(t, func(f *fixture) {
		ctx, cs := f.t.Context(), f.running()
		f.policy.Network = config.Network{Allow: config.HostRules{{Host: "good.test"}}, Deny: config.HostRules{{Host: "*.bad.test"}}}
		for n := range maxConnectionRecords + 5 {
			<-connect(ctx, cs, "node", fmt.Sprintf("%d.bad.test:443", n))
		}
		done, refusal := cs.Connect(ctx, "node", "good.test:443")
		f.must(refusal)
		done(0, 0, errors.New("no route for "+configuredSecret))
		past := f.audit.connections[maxConnectionRecords:]
		if len(past) != 2 || past[0].Host != "" || past[0].Count != 5 || past[1].Host != "good.test" || past[1].Failed != 1 {
			t.Errorf("past the limit, the audit has %+v", past)
		}
		if reason := past[1].Reason; !strings.HasPrefix(reason, "no route") || strings.Contains(reason, configuredSecret) {
			t.Errorf("the reason is %q", reason)
		}
	})
}
