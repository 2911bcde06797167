package control

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
)

// fake is an engine that remembers what it was asked.
type fake struct {
	fakeLog
	mu       sync.Mutex
	state    operator.State
	server   operator.ServerDetail
	lines    []record.Line
	calls    []record.Call
	details  map[record.ID]record.Detail
	asked    []any
	done     []operator.Command
	changed  changes.Signal
	watchers int
	previews int           // under way; each lasts until it is cancelled
	frozen   chan struct{} // State and Do wait for it
}

func (f *fake) with(use func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use()
}

func (f *fake) change(alter func()) {
	f.with(alter)
	f.changed.Now()
}

func (f *fake) Edit(edit operator.Edit) (operator.EditResult, error) {
	f.with(func() { f.asked = append(f.asked, edit) })
	return filled[operator.EditResult](), nil
}

func (f *fake) waitWhileFrozen() {
	var frozen chan struct{}
	f.with(func() { frozen = f.frozen })
	if frozen != nil {
		<-frozen
	}
}

func (f *fake) Watch(ctx context.Context) <-chan struct{} {
	signal := f.changed.Watch(ctx)
	f.with(func() { f.watchers++ })
	context.AfterFunc(ctx, func() { f.with(func() { f.watchers-- }) })
	return signal
}

func (f *fake) State() (state operator.State, _ error) {
	f.waitWhileFrozen()
	f.with(func() { state = f.state })
	return state, nil
}

func (f *fake) ScriptState() (operator.State, error) { return f.State() }

func (f *fake) Server(name string) (operator.ServerDetail, error) {
	f.with(func() { f.asked = append(f.asked, name) })
	return f.server, nil
}

func (f *fake) Logs(query operator.LogQuery) ([]record.Line, error) {
	f.with(func() { f.asked = append(f.asked, query) })
	return f.lines, nil
}

func (f *fake) Calls(query operator.CallQuery) ([]record.Call, error) {
	f.with(func() { f.asked = append(f.asked, query) })
	return f.calls, nil
}

func (f *fake) Call(id record.ID) (record.Detail, error) {
	if detail, ok := f.details[id]; ok {
		return detail, nil
	}
	return record.Detail{}, errors.New("no such call")
}

func (f *fake) Do(ctx context.Context, command operator.Command) (string, error) {
	f.waitWhileFrozen()
	if command.Action == operator.Preview {
		f.with(func() { f.previews++ })
		<-ctx.Done()
		f.with(func() { f.previews-- })
	}
	f.change(func() {
		f.done = append(f.done, command)
		f.state.Pending = slices.DeleteFunc(slices.Clone(f.state.Pending), func(r approvals.Request) bool { return r.ID == command.ID })
	})
	return "did " + command.ID, nil
}

func (f *fake) commands() (done []operator.Command) {
	f.with(func() { done = slices.Clone(f.done) })
	return done
}

// eventually checks the condition under the fake's lock.
func (f *fake) eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return holds()
	})
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never true: " + what)
		}
	}
}

// serve runs a hub that accepts this process in any role, until stop is called or the test ends.
func serve(t testing.TB, home config.Home, own Engine, options Options) (hub *Hub, stop func()) {
	t.Helper()
	claimed, err := socket.Claim(home)
	if err != nil {
		t.Fatal(err)
	}
	hub = NewHub(own, options)
	hub.checkProcess = func(int, Role) error { return nil }
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- hub.Serve(ctx, claimed.Operator) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := errors.Join(<-served, claimed.Close()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return hub, stop
}

func newHome(t testing.TB) config.Home { return config.Home{State: t.TempDir()} }

func dial(t testing.TB, home config.Home, role Role) *Client {
	t.Helper()
	client, err := Dial(home, role)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func prompts(ids ...string) (pending []approvals.Request) {
	for _, id := range ids {
		pending = append(pending, approvals.Request{ID: id, Created: time.Now()})
	}
	return pending
}

func decide(id string, allow bool) operator.Command {
	return operator.Command{Action: operator.Decide, ID: id, Decision: approvals.Decision{Allow: allow, Scope: approvals.Once}}
}
