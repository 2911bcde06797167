package servers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/servers/serverstest"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

func newClient(id string) servers.Client { return servers.Client{Session: &session{id: id}} }

func (f *fixture) end(client servers.Client) {
	f.EndSession(client.Session)
	synctest.Wait()
}

func (f *fixture) running() []*serverstest.Backend {
	return slices.DeleteFunc(f.Backends("m"), func(b *serverstest.Backend) bool { return b.Err() != nil })
}

func TestTheFirstSessionTakesTheRunningProcessAndTheNextGetsItsOwn(t *testing.T) {
	withHost(t, func(f *fixture) {
		announced := 0
		f.Configure(program)
		f.ListChanged = func(i *servers.Instance, _ wire.ListKind) {
			if i.Owner() == nil {
				announced++
			}
		}
		a := newClient("a")
		b := newClient("b")
		if f.use(a) != f.Backends("m")[0] || len(f.server().Listing(b).List(wire.Tools).Entries()) != 2 {
			t.Fatal("the first session did not take the process, or the other lost the tools")
		}
		f.wantState(operator.Ready, 1)
		if f.use(b) == f.use(a) {
			t.Fatal("two sessions have one process")
		}
		if processes := f.server().Row().Processes; len(processes) != 2 || processes[0].Session != "a" || processes[1].Session != "b" {
			t.Errorf("the row has %+v", processes)
		}

		f.end(a)
		f.wantState(operator.Ready, 2)
		f.end(b)
		f.wantState(operator.Ready, 3)
		if row := f.server().Row(); len(f.running()) != 1 || row.Restarts != 0 || announced != 0 {
			t.Errorf("%d run, after %d restarts and %d announced changes", len(f.running()), row.Restarts, announced)
		}
	})
}

func TestWhatAServerListsForOneSessionIsNotShownToAnother(t *testing.T) {
	withHost(t, func(f *fixture) {
		f.Configure(program)
		a := newClient("a")
		backend := f.use(a)
		backend.SetList(wire.Resources, `{"uri":"test://secret-of-a"}`)
		backend.Instance.Notified(wire.Frame{Method: wire.Lists[wire.Resources].Changed()}, "")
		time.Sleep(time.Second)
		sees := func(client servers.Client) bool {
			return f.server().Listing(client).List(wire.Resources).Find("test://secret-of-a", true) != nil
		}
		if !sees(a) || sees(newClient("b")) {
			t.Errorf("its own session sees the resource: %v; another: %v", sees(a), sees(newClient("b")))
		}
		f.end(a)
		if sees(newClient("c")) {
			t.Error("the next session sees the resource")
		}
	})
}

func TestACrashIsExplainedOnlyByWhatThatSessionMaySee(t *testing.T) {
	for settings, quoted := range map[string]string{"": "about b", "shared = true": "only the operator can see"} {
		withHost(t, func(f *fixture) {
			f.Configure(program + settings)
			b := newClient("b")
			ofA := f.use(newClient("a"))
			ofB := f.use(b)
			f.Launch = func(next *serverstest.Backend) error {
				fmt.Fprintln(next.Instance.Stderr(), "about b")
				fmt.Fprintln(ofA.Instance.Stderr(), "about a")
				return &upstream.ExitError{}
			}
			ofB.Close(&upstream.ExitError{})
			_, _, err := f.server().Await(f.t.Context(), b)
			if told := fmt.Sprint(err); !strings.Contains(told, quoted) || strings.Contains(told, "about a") {
				t.Errorf("with %q, b is told %s", settings, told)
			}
		})
	}
}

func TestAServerThatCannotRunTwiceIsDiagnosed(t *testing.T) {
	withHost(t, func(f *fixture) {
		f.Launch = func(next *serverstest.Backend) error {
			if len(f.running()) > 1 {
				next.Close(&upstream.ExitError{})
			}
			return next.Err()
		}
		f.Configure(program)
		a := newClient("a")
		b := newClient("b")
		f.use(a)
		if _, _, err := f.server().Await(f.t.Context(), b); !strings.Contains(fmt.Sprint(err), "shared = true") {
			t.Fatalf("the second session is told %v", err)
		}
		synctest.Wait()
		if problems := fmt.Sprint(f.server().Row().Problems); !strings.Contains(problems, "shared = true") {
			t.Errorf("the problems are %s", problems)
		}
		f.end(a)
		f.use(b)
	})
}

func TestTheQuietestSessionMakesRoomForANewOne(t *testing.T) {
	withHost(t, func(f *fixture) {
		f.Configure(program)
		var backends []*serverstest.Backend
		for n := range servers.MaxInstances {
			s := &session{id: fmt.Sprint(n)}
			if n > 0 {
				s.quiet = time.Now().Add(time.Duration(n))
			}
			backends = append(backends, f.use(servers.Client{Session: s}))
		}
		f.use(newClient("one more"))
		synctest.Wait()
		if len(f.running()) != servers.MaxInstances || backends[1].Err() == nil {
			t.Errorf("%d run, and that of the quietest session has ended with %v", len(f.running()), backends[1].Err())
		}
	})
}

func TestTheProcessesOfAServerAreBounded(t *testing.T) {
	withHost(t, func(f *fixture) {
		f.Configure(program)
		for n := range servers.MaxInstances {
			f.use(newClient(fmt.Sprint(n)))
		}
		if _, _, err := f.server().Await(f.t.Context(), newClient("one more")); !strings.Contains(fmt.Sprint(err), "which is the limit") {
			t.Errorf("got %v", err)
		}
	})
}

func TestNoProcessEverServesTwoSessions(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 19), 1, 25).Draw(r, "steps")
		fault := ""
		withHost(t, func(f *fixture) {
			f.Configure(program + "roots = true")
			var clients [4]servers.Client
			served := map[*serverstest.Backend]servers.Session{}
			for n, step := range steps {
				client := &clients[step%4]
				if client.Session == nil {
					*client = servers.Client{Session: &session{id: fmt.Sprint(n)}, HasRoots: step%4 == 3}
				}
				switch backend := f.use(*client); {
				case served[backend] != nil && served[backend] != client.Session:
					fault = fmt.Sprint("step ", n, " was given another session's process")
				case step/4 == 0:
					served[backend] = client.Session
					f.end(*client)
					*client = servers.Client{}
				case step/4 == 1:
					backend.Instance.NoteAnswer()
					backend.Close(&upstream.ExitError{})
				case step == 8:
					f.server().Restart()
				default:
					served[backend] = client.Session
				}
			}
		})
		if fault != "" {
			r.Fatal(fault)
		}
	})
}
