package gate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
)

func TestAReadNeedsNoDecisionAndIsRecordedMasked(t *testing.T) {
	withGate(t, func(f *fixture) {
		f.must(<-f.act(`{"key":"`+configuredSecret+`"}`, policy.Effect{Verdict: record.VerdictRead}))
		f.wantDecisions()
		if stored := fmt.Sprint(f.audit.calls); len(f.audit.calls) != 1 || strings.Contains(stored, configuredSecret) {
			t.Errorf("the audit has %s", stored)
		}
	})
}

func TestEveryWriteHasItsDecision(t *testing.T) {
	withGate(t, func(f *fixture) {
		denied := f.write("1")
		f.must(f.answer(""))
		f.wantOutcome(<-denied, record.Denied, "The operator denied this call")
		allowed := f.write("2")
		f.must(f.answer(approvals.Session))
		f.must(<-allowed)
		f.must(<-f.write("3"))
		f.wantDecisions("denied by console", "allowed by console", "allowed by grant")
	})
}

func TestAWriteThatCannotBeRecordedDoesNotRun(t *testing.T) {
	withGate(t, func(f *fixture) {
		f.policy.Approvals.AutoApprove = []string{approvals.Write}
		f.audit.fault = errors.New("the disk is full")
		f.wantOutcome(<-f.write("1"), record.Denied, "the disk is full")
	})
}

func TestARuleThatCannotBeSavedIsRecordedAsADenial(t *testing.T) {
	withGate(t, func(f *fixture) {
		waiting := f.write("1")
		f.must(os.WriteFile(f.policy.Source.Home.Path("rules.json"), []byte("{"), 0o600))
		if err := f.answer(approvals.Always); err == nil {
			t.Error("the operator was not told")
		}
		f.wantOutcome(<-waiting, record.Denied, "rules.json is damaged")
		f.wantDecisions("denied by fault")
	})
}

func TestALateApprovalServesTheRepeatOnce(t *testing.T) {
	withGate(t, func(f *fixture) {
		f.wantOutcome(<-f.write(`{"a":1,"b":2}`), record.Deferred, "still waiting")
		f.must(f.answer(approvals.Once))
		if grants := f.session.Row().Grants; len(grants) != 1 || grants[0].Need.String() != `repeat the call edit a=1 b=2` {
			t.Errorf("the session lists %+v", grants)
		}
		f.must(<-f.write(`{"b":2, "a":1}`))
		f.wantOutcome(<-f.write(`{"a":1,"b":2}`), record.Deferred, "still waiting")
	})
}

func TestAskingAheadServesOneLaterCall(t *testing.T) {
	withGate(t, func(f *fixture) {
		ahead := policy.Effect{Verdict: record.VerdictWrite, Needs: []approvals.Need{writes}, GrantOnly: true}
		for range 2 {
			asking := f.act("ahead", ahead)
			f.must(f.answer(approvals.Once))
			f.must(<-asking)
		}
		f.must(<-f.write("1"))
		f.must(<-f.write("2"))
		f.wantOutcome(<-f.write("3"), record.Deferred, "still waiting")
	})
}

func TestTheNextRoundIsAllowedOnceUnderItsKey(t *testing.T) {
	withGate(t, func(f *fixture) {
		plan := policy.Plan{Missing: []approvals.Need{writes}}
		f.begin("first").AllowNextRound("round", plan)
		var outcomes []bool
		for _, round := range []string{"another", "round", "round"} {
			_, err := f.begin(round).Authorize(f.t.Context(), Request{Plan: plan, Round: round})
			outcomes = append(outcomes, err == nil)
		}
		if !slices.Equal(outcomes, []bool{false, true, false}) {
			t.Errorf("allowed: %v", outcomes)
		}
	})
}

func TestAGrantNeverKeepsASecret(t *testing.T) {
	withGate(t, func(f *fixture) {
		need := approvals.Need{Kind: approvals.Program, Subject: "deploy " + configuredSecret}
		waiting := f.act("1", policy.Effect{Verdict: record.VerdictUnlisted, Needs: []approvals.Need{need}})
		f.must(f.answer(approvals.Always))
		f.must(<-waiting)
		if kept := fmt.Sprint(f.Grants.Rules(), f.session.Row().Grants, f.audit.decisions); strings.Contains(kept, configuredSecret) {
			t.Errorf("kept %s", kept)
		}
	})
}

func TestGrantsExpireOnlyWhileTheSessionIsIdle(t *testing.T) {
	withGate(t, func(f *fixture) {
		waiting := f.write("1")
		f.must(f.answer(approvals.Session))
		f.must(<-waiting)
		long := f.begin("long")
		time.Sleep(2 * f.policy.Security.SessionTimeout)
		f.must(<-f.write("2"))
		long.Finish(record.OK, nil, 0)
		time.Sleep(2 * f.policy.Security.SessionTimeout)
		f.wantOutcome(<-f.write("3"), record.Deferred, "still waiting")
	})
}

func TestAPauseHoldsCallsUntilItEndsOrTheCallerGivesUp(t *testing.T) {
	withGate(t, func(f *fixture) {
		f.session.SetPaused(true)
		f.wantOutcome(f.begin("1").WaitOutPause(f.t.Context()), record.Deferred, "paused")
		c := f.begin("2")
		waiting := inBackground(func() error { return c.WaitOutPause(f.t.Context()) })
		if !c.Waiting() {
			t.Error("the call does not show as waiting")
		}
		f.session.SetPaused(false)
		f.must(<-waiting)
	})
}

func TestWithNoConsoleTheClientIsAskedOnlyIfThatIsAllowed(t *testing.T) {
	withGate(t, func(f *fixture) {
		f.unattended = true
		f.userAnswer = new(true)
		f.wantOutcome(<-f.write("1"), record.Refused, "no console is running")
		f.policy.Approvals.Elicit = true
		f.must(<-f.write("2"))
		f.userAnswer = new(false)
		f.wantOutcome(<-f.write("3"), record.Denied, "denied")
		f.wantDecisions("allowed by client", "denied by client")
	})
}

func TestAHeldResultIsKeptForTheRepeat(t *testing.T) {
	withGate(t, func(f *fixture) {
		result := []byte(`{"text":"` + configuredSecret + `"}`)
		first := f.begin("same")
		if !first.ScanResult(f.policy, result) {
			t.Fatal("the result is not held")
		}
		f.wantOutcome(first.HoldResult(f.t.Context(), result), record.Withheld, "will not run again")
		f.must(f.answer(approvals.Once))

		if f.begin("other").TakeHeldResult() != nil {
			t.Error("another call got the result")
		}
		repeat := f.begin("same")
		if got := repeat.TakeHeldResult(); string(got) != string(result) {
			t.Fatalf("the repeat got %s", got)
		}
		f.must(repeat.HoldResult(f.t.Context(), result))
		if f.begin("same").TakeHeldResult() != nil {
			t.Error("the result was kept after it had been passed on")
		}
	})
}

func TestRepeatedAlertsAreCountedAndMutesOfTwoHostsAreBothKept(t *testing.T) {
	withGate(t, func(f *fixture) {
		alerted := func() bool {
			c := f.begin("1")
			defer c.Judged(policy.Effect{Verdict: record.VerdictRead}, nil)
			return c.ScanArguments(f.policy, []byte(`{"path":"/etc/shadow"}`))
		}
		alerted()
		if !alerted() || len(f.audit.alerts) != 2 || len(f.Alerts.Latest()) != 1 || f.Alerts.Latest()[0].Count != 2 {
			t.Fatalf("the screen has %+v", f.Alerts.Latest())
		}
		other := f.openGate()
		f.must(other.Alerts.SetMuted("agent", f.audit.alerts[0].Pattern, true))
		f.must(f.Alerts.SetMuted("another", "keys", true))
		if alerted() || len(other.Alerts.Muted()) != 2 {
			t.Errorf("the mutes are %v", other.Alerts.Muted())
		}
	})
}

func TestTheResultOfReadingSecretsIsNotStored(t *testing.T) {
	withGate(t, func(f *fixture) {
		const unrecognised = "hunter2"
		result := []byte(`{"text":"` + unrecognised + ` ` + configuredSecret + `"}`)
		c := f.begin("{}")
		c.Judged(policy.Effect{Verdict: record.VerdictRead, ReadsSecrets: true}, nil)
		c.ScanResult(f.policy, result)
		c.Finish(record.OK, result, len(result))
		if stored := fmt.Sprint(f.audit.calls, f.audit.alerts); len(f.audit.alerts) == 0 || strings.Contains(stored, unrecognised) {
			t.Errorf("the audit has %s", stored)
		}
	})
}
