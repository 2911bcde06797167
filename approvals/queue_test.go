package approvals

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

type memory struct {
	rules []Grant
	err   error
}

func (m *memory) Load() (Rules, error) { return m.rules, m.err }

func (m *memory) Update(change func(Rules) (Rules, error)) error {
	if m.err != nil {
		return m.err
	}
	rules, err := change(slices.Clone(m.rules))
	if err == nil {
		m.rules = rules
	}
	return err
}

var write = Need{Kind: Category, Subject: Write, Program: "touch"}

type fixture struct {
	*Queue
	t         *testing.T
	store     *memory
	recorded  []Decision
	recordErr error
	projects  map[string]string // by session
	size      int               // of each request
}

func withQueue(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, store: &memory{}}
		grants, _ := OpenGrants(f.store, func() {})
		f.Queue = NewQueue(grants, func() {})
		for _, session := range []string{"a", "b"} {
			grants.OpenSession(session)
			f.OpenSession(session)
			defer f.CloseSession(session, ByShutdown)
		}
		test(f)
	})
}

func (f *fixture) holds(session string, need Need) bool {
	return Uncovered([]Need{need}, f.grants.Held(session)) == nil
}

// ask returns once the caller waits, or has its answer.
func (f *fixture) ask(ctx context.Context, session, key string, needs ...Need) <-chan result {
	answered := make(chan result, 1)
	go func() {
		answer, err := f.Ask(ctx, Question{
			Request: Request{Session: session, Project: f.projects[session], Needs: needs}, Key: key, Summary: "the call " + key, Size: f.size,
			Hold: 50 * time.Second, Expire: 10 * time.Minute,
			Record: func(_ Request, d Decision) error {
				if d.Allow && f.recordErr != nil {
					return f.recordErr
				}
				f.recorded = append(f.recorded, d)
				return nil
			},
		})
		answered <- result{answer, err}
	}()
	synctest.Wait()
	return answered
}

func (f *fixture) call(session, key string, needs ...Need) <-chan result {
	return f.ask(context.Background(), session, key, needs...)
}

func (f *fixture) allow(scope Scope) {
	f.t.Helper()
	if err := f.Decide(f.Pending()[0].ID, Decision{Allow: true, Scope: scope, By: "console"}); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) wantPending(n int) {
	f.t.Helper()
	if got := len(f.Pending()); got != n {
		f.t.Fatalf("%d requests wait, want %d", got, n)
	}
}

func (f *fixture) want(got result, allowed bool, err error) {
	f.t.Helper()
	if got.answer.Allow != allowed || !errors.Is(got.err, err) {
		f.t.Fatalf("got %+v and %v, want allowed=%v and %v", got.answer, got.err, allowed, err)
	}
}

func TestCovers(t *testing.T) {
	dir := func(kind Kind, path string) Need { return Need{Kind: kind, Subject: filepath.FromSlash(path)} }
	each := Need{Kind: EachTime, Subject: "x"}
	for _, test := range []struct {
		held, wanted Need
		covers       bool
	}{
		{dir(ReadDir, "/a"), dir(ReadDir, "/a/b"), true},
		{dir(ReadDir, "/"), dir(ReadDir, "/a"), true},
		{dir(ReadDir, "/a"), dir(ReadDir, "/ab"), false},
		{dir(ReadDir, "/a"), dir(WriteDir, "/a"), false},
		{dir(WriteDir, "/a"), dir(ReadDir, "/a/b"), true},
		{dir(ReadDir, ""), dir(ReadDir, "/a"), false},
		{Need{Kind: Category, Subject: System}, Need{Kind: Category, Subject: Network}, false},
		{write, Need{Kind: Program, Subject: Write}, false},
		{Need{Kind: Tool, Subject: "t", Version: "1"}, Need{Kind: Tool, Subject: "t", Version: "2"}, false},
		{each, each, true},
		{each, Need{Kind: EachTime, Subject: "y"}, false},
	} {
		if got := test.held.Covers(test.wanted); got != test.covers {
			t.Errorf("%+v covers %+v: %v", test.held, test.wanted, got)
		}
	}
}

func TestScopes(t *testing.T) {
	for scope, want := range map[Scope][2]bool{Once: {false, false}, Session: {true, false}, Always: {true, true}} {
		withQueue(t, func(f *fixture) {
			answered := f.call("a", "k", write, Need{Kind: Admission})
			f.allow(scope)
			f.want(<-answered, true, nil)
			if got := [2]bool{f.holds("a", write), f.holds("b", write)}; got != want {
				t.Errorf("after %s the two sessions hold it: %v", scope, got)
			}
			if admission := (Need{Kind: Admission}); !f.holds("a", admission) || f.holds("b", admission) {
				t.Errorf("after %s, admission is not that session's alone", scope)
			}
			for _, grant := range append(f.grants.List("a"), f.grants.Rules()...) {
				if _, err := f.grants.Revoke(grant.ID); err != nil {
					t.Fatal(err)
				}
			}
			if f.holds("a", write) {
				t.Errorf("%s outlived its revocation", scope)
			}
		})
	}
}

func TestAnApprovalLetsTheRepeatRunOnce(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.want(<-f.call("a", "k", write), false, ErrStillWaiting)
		if f.Pending()[0].Held {
			t.Error("the request still counts as held")
		}
		f.allow(Once)
		f.call("b", "k", write)
		f.call("a", "other", write)
		f.call("a", "k", write, Need{Kind: Program, Subject: "go"})
		f.wantPending(3)
		f.want(<-f.call("a", "k", write), true, nil)
		f.want(<-f.call("a", "k", write), false, ErrStillWaiting)
	})
}

func TestADenialReachesTheRepeat(t *testing.T) {
	withQueue(t, func(f *fixture) {
		<-f.call("a", "k", write)
		if err := f.Decide(f.Pending()[0].ID, Decision{By: "console", Reason: "not today"}); err != nil {
			t.Fatal(err)
		}
		if got := <-f.call("a", "k", write); got.answer.Reason != "not today" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestIdenticalCallsShareAPromptAndOneRuns(t *testing.T) {
	withQueue(t, func(f *fixture) {
		first, second := f.call("a", "k", write), f.call("a", "k", write)
		f.wantPending(1)
		id := f.Pending()[0].ID
		f.allow(Session)
		f.want(<-first, false, ErrTaken)
		f.want(<-second, true, nil)
		if f.Decide(id, Decision{}) == nil {
			t.Error("a second answer was accepted")
		}
	})
}

func TestASessionGrantAnswersWhatItCovers(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.call("a", "1", write)
		covered := f.call("a", "2", write)
		f.call("a", "3", write, Need{Kind: EachTime})
		f.call("b", "4", write)
		f.allow(Session)
		f.want(<-covered, true, nil)
		f.wantPending(2)
	})
}

func TestEverythingElseMeansNo(t *testing.T) {
	for by, end := range map[Decider]func(*fixture, context.CancelFunc){
		"expiry":        func(*fixture, context.CancelFunc) { time.Sleep(11 * time.Minute) },
		"cancellation":  func(_ *fixture, cancel context.CancelFunc) { cancel() },
		"disconnection": func(f *fixture, _ context.CancelFunc) { f.CloseSession("a", ByDisconnection) },
	} {
		withQueue(t, func(f *fixture) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			answered := f.ask(ctx, "a", "k", write)
			end(f, cancel)
			synctest.Wait()
			if (<-answered).answer.Allow || len(f.recorded) != 1 || f.recorded[0] != (Decision{By: by}) {
				t.Errorf("%s: recorded %+v", by, f.recorded)
			}
			f.wantPending(0)
		})
	}
}

func TestAnApprovalThatCannotBeKeptIsADenial(t *testing.T) {
	full := errors.New("disk full")
	for _, breakIt := range []func(*fixture){func(f *fixture) { f.recordErr = full }, func(f *fixture) { f.store.err = full }} {
		withQueue(t, func(f *fixture) {
			breakIt(f)
			answered := f.call("a", "k", write)
			if err := f.Decide(f.Pending()[0].ID, Decision{Allow: true, Scope: Always}); !errors.Is(err, full) {
				t.Errorf("got %v", err)
			}
			f.want(<-answered, false, nil)
			if f.grants.Held("a") != nil || len(f.store.rules) > 0 {
				t.Error("it was granted all the same")
			}
			if len(f.recorded) != 1 || f.recorded[0].Allow || f.recorded[0].By != ByFault {
				t.Errorf("recorded %+v, want only the denial", f.recorded)
			}
		})
	}
}

func TestUnofferedAnswersAreRefused(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.call("a", "k", write)
		for _, decision := range []Decision{{Allow: true}, {Allow: true, Scope: Once, Unconfined: true}} {
			if f.Decide(f.Pending()[0].ID, decision) == nil {
				t.Errorf("%+v was accepted", decision)
			}
		}
	})
}

func TestPendingLimit(t *testing.T) {
	withQueue(t, func(f *fixture) {
		for n := range MaxPending {
			f.call("a", fmt.Sprint(n), write)
		}
		f.want(<-f.call("a", "one more", write), false, ErrTooMany)
		f.call("b", "k", write)
		f.wantPending(MaxPending + 1)
	})
}

func TestAPassForAnyCallServesOne(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.grants.GrantOnce("a", Pass{Key: AnyCall, Needs: []Need{write}})
		use := func(session string, needs ...Need) bool {
			_, ok := f.grants.UseOnce(session, needs, "k", AnyCall)
			return ok
		}
		got := []bool{use("b", write), use("a", write, Need{Kind: Program}), use("a", write), use("a", write)}
		if !slices.Equal(got, []bool{false, false, true, false}) {
			t.Errorf("the pass served %v, want only the third call", got)
		}
	})
}

func TestALateOnceIsListedUntilItIsRevokedOrExpires(t *testing.T) {
	for name, end := range map[string]func(*fixture, Grant){
		"revoked": func(f *fixture, pass Grant) { _, _ = f.grants.Revoke(pass.ID) },
		"expired": func(*fixture, Grant) { time.Sleep(11 * time.Minute) },
		"idle":    func(f *fixture, _ Grant) { f.grants.ExpireGrants("a") },
	} {
		withQueue(t, func(f *fixture) {
			<-f.call("a", "k", write)
			f.allow(Once)
			listed := f.grants.List("a")
			if len(listed) != 1 || listed[0].Need.String() != "repeat the call k" {
				t.Fatalf("the session lists %+v", listed)
			}
			end(f, listed[0])
			if left := f.grants.List("a"); len(left) > 0 {
				t.Errorf("once %s, the session still lists %+v", name, left)
			}
			f.want(<-f.call("a", "k", write), false, ErrStillWaiting)
		})
	}
}

func TestAPassDoesNotStandInForARevokedGrant(t *testing.T) {
	withQueue(t, func(f *fixture) {
		each := Need{Kind: EachTime, Subject: "x"}
		<-f.call("a", "k", write, each)
		f.allow(Session)
		if _, err := f.grants.Revoke(f.grants.List("a")[0].ID); err != nil {
			t.Fatal(err)
		}
		f.want(<-f.call("a", "k", write, each), false, ErrStillWaiting)
	})
}

func TestAnEditedRuleCannotGrantWhatAsksEachTime(t *testing.T) {
	withQueue(t, func(f *fixture) {
		each := Need{Kind: EachTime, Subject: "x"}
		f.store.rules = []Grant{{ID: "edited", Need: each}}
		if f.holds("a", each) {
			t.Error("the rule covers it")
		}
	})
}

func TestWaitingRequestsAreBoundedInBytes(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.size = MaxPendingSize / 4
		for _, session := range []string{"a", "b"} {
			f.call(session, "1", write)
			f.call(session, "1", write)
			f.want(<-f.call(session, "2", write), false, ErrTooLarge)
		}
		f.OpenSession("c")
		f.size = 1
		f.want(<-f.call("c", "1", write), false, ErrTooLarge)
		f.allow(Once)
		f.want(<-f.call("c", "1", write), false, ErrStillWaiting)
	})
}

func (f *fixture) setProjects(a, b string) {
	f.projects = map[string]string{"a": a, "b": b}
	for session, project := range f.projects {
		f.grants.SetProject(session, project)
	}
}

func TestARuleHoldsInItsProjectAndAReleasedOneInAll(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		holds bool
	}{{"/p", "/p", true}, {"/p", "/q", false}, {"/p", "", false}, {"", "/p", false}, {"", "", true}} {
		withQueue(t, func(f *fixture) {
			released := Need{Kind: Category, Subject: System}
			f.store.rules = Rules{{ID: "old", Need: released}}
			f.setProjects(c.a, c.b)
			f.call("a", "k", write)
			f.allow(Always)
			if f.holds("b", write) != c.holds || !f.holds("b", released) {
				t.Errorf("saved in %q, it holds in %q: %v", c.a, c.b, !c.holds)
			}
		})
	}
}

func TestAlwaysSavesProgramsAndNeverACategory(t *testing.T) {
	in := func(subject, program string) Need {
		return Need{Kind: Category, Subject: subject, Program: program, Dir: "/p"}
	}
	final := Need{Kind: Category, Subject: Delete, Program: "git push", Irreversible: true}
	request := Request{Needs: []Need{in(Write, "mkdir"), in(Write, "touch"), in(Delete, ""), final}}
	forSession, rules := request.Grants(Always)
	if !slices.Equal(forSession, []Need{in(Delete, "")}) || !slices.Equal(rules, []Need{in(Write, "mkdir"), in(Write, "touch")}) {
		t.Errorf("always leaves %v for the session, and the rules %v", forSession, rules)
	}
	forSession, rules = request.Grants(Session)
	if !slices.Equal(forSession, []Need{in(Write, ""), in(Delete, "")}) || rules != nil || Uncovered([]Need{final}, forSession) == nil {
		t.Errorf("session leaves %v, and the rules %v", forSession, rules)
	}
}

func TestNeverRefusesWhatWaitsAndWhatComesLaterInItsProject(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.setProjects("/p", "/q")
		cache := Need{Kind: WriteDir, Subject: "/cache"}
		first := f.call("a", "1", write, cache)
		second := f.call("a", "2", write)
		f.call("a", "3", cache)
		f.call("b", "4", write)
		if err := f.Decide(f.Pending()[0].ID, Decision{Scope: Always}); err != nil {
			t.Fatal(err)
		}
		f.want(<-first, false, nil)
		if by := (<-second).answer.By; by != ByRule {
			t.Errorf("the second was denied by %q", by)
		}
		f.wantPending(2)

		time.Sleep(2 * time.Minute)
		f.grants.NoteUse("a", []Need{write})
		if rules := f.grants.Rules(); len(rules) != 1 || !rules[0].LastUsed.Equal(time.Now()) || rules.Rights() != nil {
			t.Errorf("the rules are %+v", rules)
		}
	})
}
