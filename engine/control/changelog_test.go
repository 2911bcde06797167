package control

import (
	"context"
	"fmt"
	"net"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// fakeLog is a change log that fills every field of its answers, and remembers the arguments that it was given.
type fakeLog struct {
	lock      sync.Mutex
	arguments []any
	undoTakes time.Duration
}

func (f *fakeLog) note(arguments ...any) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.arguments = append(f.arguments, arguments...)
}

// noted returns the arguments since it was last called.
func (f *fakeLog) noted() []any {
	f.lock.Lock()
	defer f.lock.Unlock()
	arguments := f.arguments
	f.arguments = nil
	return arguments
}

func (f *fakeLog) ChangedSessions(filter record.Filter) ([]record.ChangedSession, error) {
	f.note(filter)
	return filled[[]record.ChangedSession](), nil
}

func (f *fakeLog) ChangeSets(query operator.ChangeQuery) ([]record.ChangeSet, error) {
	f.note(query)
	return filled[[]record.ChangeSet](), nil
}

func (f *fakeLog) Changes(call record.ID, offset, limit int) ([]record.Change, error) {
	f.note(call, offset, limit)
	return filled[[]record.Change](), nil
}

func (f *fakeLog) Diff(change int64) (operator.Diff, error) {
	f.note(change)
	return filled[operator.Diff](), nil
}

func (f *fakeLog) Undo(_ context.Context, request operator.UndoRequest) (operator.UndoPlan, error) {
	f.note(request)
	time.Sleep(f.undoTakes)
	return filled[operator.UndoPlan](), nil
}

func (f *fakeLog) Visit() (time.Time, error) {
	f.note("visit")
	return filled[time.Time](), nil
}

func TestEveryFieldOfTheChangeLogCrosses(t *testing.T) {
	home, own := newHome(t), &fake{}
	serve(t, home, own, Options{})
	client := dial(t, home, Console)
	equals := func(want any, arguments ...any) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, want)
			}
			if noted := own.noted(); !reflect.DeepEqual(noted, arguments) {
				t.Errorf("the engine was given %+v\nwant %+v", noted, arguments)
			}
		}
	}
	query, undo, call := filled[operator.ChangeQuery](), filled[operator.UndoRequest](), filled[record.ID]()
	equals(filled[[]record.ChangedSession](), query.Filter)(client.ChangedSessions(query.Filter))
	equals(filled[[]record.ChangeSet](), query)(client.ChangeSets(query))
	equals(filled[[]record.Change](), call, 2, 3)(client.Changes(call, 2, 3))
	equals(filled[operator.Diff](), int64(4))(client.Diff(4))
	equals(filled[operator.UndoPlan](), undo)(client.Undo(t.Context(), undo))
	equals(filled[time.Time](), "visit")(client.Visit())
}

func TestAScriptMayPlanAnUndoAndConfirmsOnlyIfScriptsMayApprove(t *testing.T) {
	for _, scripted := range []bool{false, true} {
		home, own := newHome(t), &fake{}
		serve(t, home, own, Options{Scripted: func() bool { return scripted }})
		script := dial(t, home, Script)
		if _, err := script.Undo(t.Context(), operator.UndoRequest{Call: 1}); err != nil || len(own.noted()) != 1 {
			t.Errorf("scripted = %v: asking for the plan gave %v", scripted, err)
		}
		_, err := script.Undo(t.Context(), operator.UndoRequest{Call: 1, Confirm: "digest"})
		refused := fmt.Sprint(err) == errScriptedUndo.Error()
		if reached := len(own.noted()) > 0; reached != scripted || refused == scripted {
			t.Errorf("scripted = %v: confirming gave %v, and reached the engine: %v", scripted, err, reached)
		}
		if _, err := script.Visit(); err == nil || len(own.noted()) > 0 {
			t.Errorf("scripted = %v: a script's visit was noted", scripted)
		}
	}
}

func TestAGuestCannotUseTheChangeLog(t *testing.T) {
	home, own := newHome(t), &fake{}
	serve(t, home, own, Options{Scripted: func() bool { return true }})
	codec, err := handshake(t.Context(), home, roleGuest)
	if err != nil {
		t.Fatal(err)
	}
	defer codec.close()
	var watch request
	if err := codec.receive(&watch, noLimit); err != nil {
		t.Fatal(err)
	}
	for _, message := range []any{
		request{ID: 100, Method: methodChangeSets},
		request{ID: 101, Method: methodUndo, Undo: operator.UndoRequest{Confirm: "digest"}},
		reply{ID: watch.ID, Signal: true},
	} {
		if err := codec.send(t.Context(), message); err != nil {
			t.Fatal(err)
		}
	}
	// The hub reads in order, so it has read both requests by the time that it acts on the signal.
	var next request
	if err := codec.receive(&next, noLimit); err != nil || next.Method != methodState || len(own.noted()) > 0 {
		t.Errorf("after a guest's requests the hub sent %+v, %v", next, err)
	}
}

func TestALongUndoDoesNotTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		go serveHost(newCodec(t.Context(), theirs), &fake{fakeLog: fakeLog{undoTakes: time.Hour}})
		client := newClient(newCodec(t.Context(), ours), noLimit)
		defer client.Close()
		if plan, err := client.Undo(t.Context(), operator.UndoRequest{Confirm: "digest"}); err != nil || plan.Done == 0 {
			t.Errorf("got %+v, %v", plan, err)
		}
	})
}
