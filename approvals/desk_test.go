package approvals

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

type memory struct {
	rules []Grant
	err   error
}

func (m *memory) Load() ([]Grant, error) { return m.rules, m.err }

func (m *memory) Save(rules []Grant) error {
	m.rules = rules
	return nil
}

var write = Need{Kind: Category, Subject: Write}

type bench struct {
	*Desk
	t         *testing.T
	store     *memory
	recorded  []Decision
	recordErr error
}

func withDesk(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, store: &memory{}}
		b.Desk, _ = Open(b.store, func() {})
		b.Enter("a")
		b.Enter("b")
		test(b)
		b.Leave("a", "shutdown")
		b.Leave("b", "shutdown")
	})
}

// ask returns once the caller waits, or has its answer.
func (b *bench) ask(ctx context.Context, session, key string, needs ...Need) <-chan result {
	answered := make(chan result, 1)
	go func() {
		answer, err := b.Ask(ctx, Question{
			Request: Request{Session: session, Needs: needs}, Key: key, Hold: 50 * time.Second, Expire: 10 * time.Minute,
			Record: func(_ Request, d Decision) error {
				b.recorded = append(b.recorded, d)
				return b.recordErr
			},
		})
		answered <- result{answer, err}
	}()
	synctest.Wait()
	return answered
}

func (b *bench) call(session, key string, needs ...Need) <-chan result {
	return b.ask(context.Background(), session, key, needs...)
}

func (b *bench) allow(scope Scope) {
	b.t.Helper()
	if err := b.Decide(b.Pending()[0].ID, Decision{Allow: true, Scope: scope, By: "console"}); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) wantPending(n int) {
	b.t.Helper()
	if got := len(b.Pending()); got != n {
		b.t.Fatalf("%d requests wait, want %d", got, n)
	}
}

func (b *bench) want(got result, allowed bool, err error) {
	b.t.Helper()
	if got.answer.Allow != allowed || !errors.Is(got.err, err) {
		b.t.Fatalf("got %+v and %v, want allowed=%v and %v", got.answer, got.err, allowed, err)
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
		{each, each, false},
	} {
		if got := test.held.Covers(test.wanted); got != test.covers {
			t.Errorf("%+v covers %+v: %v", test.held, test.wanted, got)
		}
	}
}

func TestScopes(t *testing.T) {
	for scope, want := range map[Scope][2]bool{Once: {false, false}, Session: {true, false}, Always: {true, true}} {
		withDesk(t, func(b *bench) {
			answered := b.call("a", "k", write, Need{Kind: Admission})
			b.allow(scope)
			b.want(<-answered, true, nil)
			if got := [2]bool{b.Missing("a", []Need{write}) == nil, b.Missing("b", []Need{write}) == nil}; got != want {
				t.Errorf("after %s the two sessions hold it: %v", scope, got)
			}
			if admission := []Need{{Kind: Admission}}; b.Missing("a", admission) != nil || b.Missing("b", admission) == nil {
				t.Errorf("after %s, admission is not that session's alone", scope)
			}
			for _, grant := range append(b.Grants("a"), b.Rules()...) {
				if _, err := b.Revoke(grant.ID); err != nil {
					t.Fatal(err)
				}
			}
			if b.Missing("a", []Need{write}) == nil {
				t.Errorf("%s outlived its revocation", scope)
			}
		})
	}
}

func TestAnApprovalLetsTheRepeatRunOnce(t *testing.T) {
	withDesk(t, func(b *bench) {
		b.want(<-b.call("a", "k", write), false, ErrStillWaiting)
		if b.Pending()[0].Held {
			t.Error("the request still counts as held")
		}
		b.allow(Once)
		b.call("b", "k", write)
		b.call("a", "other", write)
		b.call("a", "k", write, Need{Kind: Program, Subject: "go"})
		b.wantPending(3)
		b.want(<-b.call("a", "k", write), true, nil)
		b.want(<-b.call("a", "k", write), false, ErrStillWaiting)
	})
}

func TestADenialReachesTheRepeat(t *testing.T) {
	withDesk(t, func(b *bench) {
		<-b.call("a", "k", write)
		if err := b.Decide(b.Pending()[0].ID, Decision{By: "console", Reason: "not today"}); err != nil {
			t.Fatal(err)
		}
		if got := <-b.call("a", "k", write); got.answer.Reason != "not today" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestIdenticalCallsShareAPromptAndOneRuns(t *testing.T) {
	withDesk(t, func(b *bench) {
		first, second := b.call("a", "k", write), b.call("a", "k", write)
		b.wantPending(1)
		id := b.Pending()[0].ID
		b.allow(Session)
		b.want(<-first, false, ErrTaken)
		b.want(<-second, true, nil)
		if b.Decide(id, Decision{}) == nil {
			t.Error("a second answer was accepted")
		}
	})
}

func TestASessionGrantAnswersWhatItCovers(t *testing.T) {
	withDesk(t, func(b *bench) {
		b.call("a", "1", write)
		covered := b.call("a", "2", write)
		b.call("a", "3", write, Need{Kind: EachTime})
		b.call("b", "4", write)
		b.allow(Session)
		b.want(<-covered, true, nil)
		b.wantPending(2)
	})
}

func TestEverythingElseMeansNo(t *testing.T) {
	for by, end := range map[string]func(*bench, context.CancelFunc){
		"expiry":        func(*bench, context.CancelFunc) { time.Sleep(11 * time.Minute) },
		"cancellation":  func(_ *bench, cancel context.CancelFunc) { cancel() },
		"disconnection": func(b *bench, _ context.CancelFunc) { b.Leave("a", "disconnection") },
	} {
		withDesk(t, func(b *bench) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			answered := b.ask(ctx, "a", "k", write)
			end(b, cancel)
			synctest.Wait()
			if (<-answered).answer.Allow || len(b.recorded) != 1 || b.recorded[0] != (Decision{By: Decider(by)}) {
				t.Errorf("%s: recorded %+v", by, b.recorded)
			}
			b.wantPending(0)
		})
	}
}

func TestAnApprovalThatCannotBeKeptIsADenial(t *testing.T) {
	full := errors.New("disk full")
	for _, breakIt := range []func(*bench){func(b *bench) { b.recordErr = full }, func(b *bench) { b.store.err = full }} {
		withDesk(t, func(b *bench) {
			breakIt(b)
			answered := b.call("a", "k", write)
			if err := b.Decide(b.Pending()[0].ID, Decision{Allow: true, Scope: Always}); !errors.Is(err, full) {
				t.Errorf("got %v", err)
			}
			b.want(<-answered, false, nil)
			if b.Granted("a") != nil {
				t.Error("it was granted all the same")
			}
		})
	}
}

func TestUnofferedAnswersAreRefused(t *testing.T) {
	withDesk(t, func(b *bench) {
		b.call("a", "k", write)
		for _, decision := range []Decision{{Allow: true}, {Allow: true, Scope: Once, Unconfined: true}} {
			if b.Decide(b.Pending()[0].ID, decision) == nil {
				t.Errorf("%+v was accepted", decision)
			}
		}
	})
}

func TestPendingLimit(t *testing.T) {
	withDesk(t, func(b *bench) {
		for n := range MaxPending {
			b.call("a", fmt.Sprint(n), write)
		}
		b.want(<-b.call("a", "one more", write), false, ErrTooMany)
		b.call("b", "k", write)
		b.wantPending(MaxPending + 1)
	})
}

func TestALoanServesOneCall(t *testing.T) {
	withDesk(t, func(b *bench) {
		b.Lend("a", []Need{write})
		wanted := []Need{write}
		if b.Borrow("b", wanted) || b.Borrow("a", []Need{write, {Kind: Program}}) || !b.Borrow("a", wanted) || b.Borrow("a", wanted) {
			t.Error("the loan did not serve exactly the one call that it covers")
		}
	})
}
