package gate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
)

// memoryAudit keeps the last record of each call, and the decisions in order.
type memoryAudit struct {
	mu        sync.Mutex
	fault     error
	calls     map[record.ID]record.Call
	decisions []record.Decision
	alerts    []record.Alert

	connections []record.Connection
}

func (a *memoryAudit) Commit(call record.Call, decision record.Decision) error {
	if a.fault != nil {
		return a.fault
	}
	a.Call(call)
	a.Decision(decision)
	return nil
}

func (a *memoryAudit) Call(call record.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls[call.ID] = call
}

func (a *memoryAudit) Decision(decision record.Decision) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.decisions = append(a.decisions, decision)
}

func (a *memoryAudit) Alert(alert record.Alert) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.alerts = append(a.alerts, alert)
}

func (a *memoryAudit) Connection(connection record.Connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := slices.IndexFunc(a.connections, func(c record.Connection) bool { return c.ID == connection.ID }); at >= 0 {
		a.connections[at] = connection
	} else {
		a.connections = append(a.connections, connection)
	}
}

func (*memoryAudit) Session(record.Session) {}

// A fixture is a gate with one session. It also stands in for the caller.
type fixture struct {
	*Gate
	t          *testing.T
	policy     *policy.Policy
	audit      *memoryAudit
	session    *Session
	unattended bool
	// userAnswer is what the client's user says. If it is nil, the client cannot ask.
	userAnswer *bool
}

const configuredSecret = "Zq8vT2mK9xLp4Rw7"

func withGate(t *testing.T, test func(*fixture)) {
	source := config.Source{Home: config.Home{State: t.TempDir(), ConfigFile: filepath.Join(t.TempDir(), "config.toml")}}
	cfg, err := config.Load(source)
	if err != nil {
		t.Fatal(err)
	}
	cfg.Secrets = []string{configuredSecret}
	cfg.Credentials = cfg.Secrets
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, policy: policy.New(cfg, source), audit: &memoryAudit{calls: map[record.ID]record.Call{}}}
		f.Gate = f.openGate()
		f.session = f.OpenSession(record.ViaConnect, project.Place{})
		defer f.session.Close(approvals.ByShutdown)
		test(f)
	})
}

// openGate opens a gate on the fixture's state directory, as another process would.
func (f *fixture) openGate() *Gate {
	g, err := Open(f.t.Context(), Options{
		Policy: func() *policy.Policy { return f.policy }, Audit: f.audit, Changes: &changes.Signal{},
		Report: func(string) {}, Attended: func(context.Context) bool { return !f.unattended },
	})
	f.must(err)
	return g
}

func (*fixture) KeepWaiting(time.Duration) func()      { return func() {} }
func (*fixture) AwaitTurnToAsk(context.Context) error  { return nil }
func (*fixture) Prompted(bool)                         {}
func (f *fixture) CanElicit() bool                     { return f.userAnswer != nil }
func (f *fixture) Elicit(context.Context, string) bool { return *f.userAnswer }

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) begin(arguments string) *Call {
	c := f.session.Begin(record.Call{ID: record.NewID(), Time: time.Now(), Method: "hook"}, []byte(arguments), f)
	c.Describe("agent", "edit")
	return c
}

// inBackground returns once work waits, or has returned.
func inBackground(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	synctest.Wait()
	return result
}

// act takes an action with this effect through the policy and the gate, and finishes it.
func (f *fixture) act(arguments string, effect policy.Effect) <-chan error {
	c := f.begin(arguments)
	effect.Complete = true
	plan, err := f.policy.Judge(f.session.Standing(), policy.Action{Effect: effect})
	f.must(err)
	c.Judged(plan.Effect, nil)
	return inBackground(func() error {
		_, err := c.Authorize(f.t.Context(), Request{Plan: plan})
		outcome := record.OK
		if err != nil {
			outcome = OutcomeOf(err)
		}
		c.Finish(outcome, nil, 0)
		return err
	})
}

var writes = approvals.Need{Kind: approvals.Category, Subject: approvals.Write, Program: "touch"}

func (f *fixture) write(arguments string) <-chan error {
	return f.act(arguments, policy.Effect{Verdict: record.VerdictWrite, Needs: []approvals.Need{writes}})
}

// answer decides the one request that waits. An empty scope denies it.
func (f *fixture) answer(scope approvals.Scope) error {
	f.t.Helper()
	pending := f.Queue.Pending()
	if len(pending) != 1 {
		f.t.Fatalf("%d requests wait, want 1", len(pending))
	}
	return f.Queue.Decide(pending[0].ID, approvals.Decision{Allow: scope != "", Scope: scope, By: approvals.ByConsole})
}

func (f *fixture) wantOutcome(err error, want record.Outcome, words string) {
	f.t.Helper()
	if OutcomeOf(err) != want || !strings.Contains(fmt.Sprint(err), words) {
		f.t.Errorf("got %s with %q, want %s with %q", OutcomeOf(err), err, want, words)
	}
}

func (f *fixture) wantDecisions(want ...string) {
	f.t.Helper()
	var got []string
	for _, decision := range f.audit.decisions {
		verb := "denied"
		if decision.Allow {
			verb = "allowed"
		}
		got = append(got, verb+" by "+string(decision.By))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the audit has %q, want %q", got, want)
	}
}
