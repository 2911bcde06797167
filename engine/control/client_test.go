package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
)

// filled returns a value with every field set, so that a test notices a field which is lost on the socket.
func filled[T any]() (value T) {
	count := int64(1 << 60)
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		count++
		switch {
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Unix(1_800_000_000, count%1e9).UTC()))
		case v.Type() == reflect.TypeFor[json.RawMessage]():
			v.SetBytes([]byte(`{"n":9223372036854775807,"s":"<&>"}`))
		case v.CanInt():
			v.SetInt(count)
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.Kind() == reflect.String:
			v.SetString(fmt.Sprint("é\x1b\n", count))
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.Map:
			key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(key)
			fill(element)
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(key, element)
		case v.Kind() == reflect.Struct:
			for declared, field := range v.Fields() {
				if declared.Tag.Get("json") != "-" { // Such a field is meant to stay in its own process.
					fill(field)
				}
			}
		}
	}
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func TestEveryFieldCrosses(t *testing.T) {
	detail := filled[record.Detail]()
	own := &fake{
		state: filled[operator.State](), server: filled[operator.ServerDetail](), lines: filled[[]record.Line](),
		calls: filled[[]record.Call](), details: map[record.ID]record.Detail{detail.ID: detail},
	}
	own.state.Pending[0].Command, own.state.Pending[0].Arguments = "cat \xff", []byte("{ \"a\" :\t\"\xfe\" }")
	home := newHome(t)
	serve(t, home, own, Options{})
	client := dial(t, home, Console)
	equals := func(want any) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, want)
			}
		}
	}
	logs, calls, command := filled[operator.LogQuery](), filled[operator.CallQuery](), filled[operator.Command]()
	equals(own.state)(client.State())
	equals(own.state)(client.State()) // This time the payloads come from the client's cache.
	equals(own.server)(client.Server("files"))
	equals(own.lines)(client.Logs(logs))
	equals(own.calls)(client.Calls(calls))
	equals(detail)(client.Call(detail.ID))
	equals("did " + command.ID)(client.Do(t.Context(), command))
	equals(filled[operator.EditResult]())(client.Edit(filled[operator.Edit]()))
	command.Decision.By = "console"
	equals([]operator.Command{command})(own.commands(), nil)
	own.with(func() { equals([]any{"files", logs, calls, filled[operator.Edit]()})(own.asked, nil) })
	if _, err := client.Call(1); fmt.Sprint(err) != "no such call" {
		t.Error(err)
	}
}

func TestAScriptEditsOnlyWhenLet(t *testing.T) {
	var scripted atomic.Bool
	own, home := &fake{}, newHome(t)
	serve(t, home, own, Options{Scripted: scripted.Load})
	script := dial(t, home, Script)
	for _, edit := range []operator.Edit{{Kind: operator.AddServer}, {Kind: operator.DisableServer, Preview: true}} {
		if _, err := script.Edit(edit); err == nil || len(own.asked) > 0 {
			t.Errorf("%+v reached the engine: %v", edit, err)
		}
	}
	scripted.Store(true)
	if _, err := script.Edit(operator.Edit{Kind: operator.AddServer}); err != nil {
		t.Error(err)
	}
}

func TestALargePayloadCrossesWholeAndOnce(t *testing.T) {
	large := strings.Repeat("é\xff", maxPartSize)
	own := &fake{state: operator.State{Pending: []approvals.Request{{ID: "a", Command: large, Arguments: []byte(large + large)}}}}
	home := newHome(t)
	serve(t, home, own, Options{})
	client := dial(t, home, Console)
	for range 2 {
		state, err := client.State()
		if err != nil || state.Pending[0].Command != large || string(state.Pending[0].Arguments) != large+large {
			t.Fatalf("the payload did not arrive whole: %v", err)
		}
		// A real prompt never changes. This one does, to show that the second state does not fetch it again.
		own.with(func() { own.state.Pending = []approvals.Request{{ID: "a", Command: "changed"}} })
	}
}

func TestAScriptReadsAndDeniesButAllowsOnlyWhenLet(t *testing.T) {
	var scripted atomic.Bool
	own, home := &fake{state: operator.State{Pending: prompts("a")}}, newHome(t)
	serve(t, home, own, Options{Scripted: scripted.Load})
	script := dial(t, home, Script)
	if state, err := script.State(); err != nil || len(state.Pending) != 1 {
		t.Fatal(state, err)
	}
	allow := decide("a", true)
	allow.Decision.By = "console"
	if _, err := script.Do(t.Context(), allow); !strings.Contains(fmt.Sprint(err), "approvals.scripted") {
		t.Errorf("allowing: %v", err)
	}
	_, denial := script.Do(t.Context(), decide("b", false))
	scripted.Store(true)
	_, approval := script.Do(t.Context(), allow)
	for _, action := range []operator.Action{
		operator.AcceptReload, operator.AcceptTool, operator.CallTool, operator.Preview, operator.Mute, "Decide", "",
	} {
		if _, err := script.Do(t.Context(), operator.Command{Action: action}); err == nil {
			t.Errorf("a script could %q", action)
		}
	}
	done := own.commands()
	if denial != nil || approval != nil || len(done) != 2 || done[0].Decision.Allow || done[1].Decision.By != "script" {
		t.Error(done, denial, approval)
	}
}

func TestWatchingLastsUntilEitherSideEnds(t *testing.T) {
	own, home := &fake{}, newHome(t)
	_, stop := serve(t, home, own, Options{})
	first, second := dial(t, home, Console), dial(t, home, Console)
	ctx, cancel := context.WithCancel(t.Context())
	watches := []<-chan struct{}{first.Watch(ctx), second.Watch(t.Context()), first.Watch(t.Context())}
	for _, watch := range watches {
		<-watch
	}
	own.change(func() {})
	for i, end := range []func(){cancel, func() { second.Close() }, stop} {
		if _, open := <-watches[i]; !open {
			t.Fatalf("watch %d missed a change", i)
		}
		end()
		for range watches[i] {
		}
		own.eventually(t, "the host has one watcher fewer", func() bool { return own.watchers == 2-i })
	}
	if _, err := first.State(); !errors.Is(err, ErrGone) {
		t.Error(err)
	}
	if _, err := Dial(home, Console); !errors.Is(err, socket.ErrNoHost) {
		t.Error(err)
	}
}

func TestCallsRunSideBySideAndCanBeCancelled(t *testing.T) {
	own, home := &fake{}, newHome(t)
	serve(t, home, own, Options{})
	client := dial(t, home, Console)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := client.Do(ctx, operator.Command{Action: operator.Preview})
		ended <- err
	}()
	own.eventually(t, "the preview runs", func() bool { return own.previews == 1 })
	var calls sync.WaitGroup
	for i := range 100 {
		calls.Go(func() {
			if text, err := client.Do(t.Context(), decide(fmt.Sprint(i), false)); err != nil || text != fmt.Sprint("did ", i) {
				t.Errorf("%d: %q, %v", i, text, err)
			}
		})
	}
	calls.Wait()
	cancel()
	if !errors.Is(<-ended, context.Canceled) {
		t.Error("not reported as cancelled")
	}
	own.eventually(t, "the preview ends in the host", func() bool { return own.previews == 0 })
}

func TestAPeerThatDoesNotReadDelaysNoOne(t *testing.T) {
	own, home := &fake{lines: []record.Line{{Text: strings.Repeat("x", 64<<10)}}}, newHome(t)
	_, stop := serve(t, home, own, Options{})
	deaf, err := handshake(t.Context(), home, Script)
	if err != nil {
		t.Fatal(err)
	}
	go func() { // The host stops reading these requests, so this blocks.
		for id := int64(1); deaf.send(t.Context(), request{ID: id, Method: methodLogs}) == nil; id++ {
		}
	}()
	own.eventually(t, "its requests pile up", func() bool { return len(own.asked) >= maxUnderWay })
	if _, err := dial(t, home, Console).Do(t.Context(), decide("a", true)); err != nil {
		t.Error(err)
	}
	own.with(func() {
		if len(own.asked) > maxUnderWay+64 {
			t.Errorf("%d replies are held for it", len(own.asked))
		}
	})
	stop()
}

func TestBadHellos(t *testing.T) {
	home := newHome(t)
	serve(t, home, &fake{state: operator.State{Host: operator.HostInfo{Version: "1.2.3"}}}, Options{})
	for line, want := range map[string]string{
		`{"Role":"console","Shape":"other"}`:         "(version 1.2.3, pid 0) is another version",
		`{"Role":"owner","Shape":"` + shape() + `"}`: "unknown role",
		"GET / HTTP/1.1\r\n":                         "",
		`{"Role":"` + strings.Repeat("x", 8<<10):     "",
	} {
		conn, err := socket.DialOperator(home)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(conn, line+`{"ID":1,"Method":"state"}`)
		said, _ := io.ReadAll(conn)
		conn.Close()
		if !strings.Contains(string(said), want) || strings.Contains(string(said), "State") {
			t.Errorf("%.40q: %s", line, said)
		}
	}
}

func BenchmarkState(b *testing.B) {
	for _, size := range []int{100, 5 << 20} {
		own, home := &fake{state: filled[operator.State]()}, newHome(b)
		own.state.Pending[0].Arguments = fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", size))
		serve(b, home, own, Options{})
		client := dial(b, home, Console)
		b.Run(fmt.Sprint("prompt of ", size), func(b *testing.B) {
			for b.Loop() {
				_, _ = client.State()
			}
		})
	}
}
