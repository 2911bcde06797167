package control

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
)

func join(t *testing.T, home config.Home, own Engine) (leave func()) {
	ctx, leave := context.WithCancel(t.Context())
	go Join(ctx, home, own)
	return leave
}

func pendingIDs(host operator.Host) string {
	state, _ := host.State()
	var ids []string
	for _, prompt := range state.Pending {
		ids = append(ids, prompt.ID)
	}
	return strings.Join(ids, " ")
}

// await waits until exactly these prompts are pending. It reads the state only when signalled, as a console does.
func await(t *testing.T, host operator.Host, ids string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for changes := host.Watch(ctx); pendingIDs(host) != ids; {
		<-changes
	}
}

func TestAGuestFollowsWhicheverHostRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the guest to look for a host again")
	}
	t.Parallel()
	home, guest := newHome(t), &fake{state: operator.State{Pending: prompts("g")}}
	leave := join(t, home, guest)
	hub, stop := serve(t, home, &fake{}, Options{})
	await(t, hub, "g")
	guest.eventually(t, "it is watched", func() bool { return guest.watchers == 1 })
	stop()
	guest.eventually(t, "it is not watched", func() bool { return guest.watchers == 0 })

	hub, _ = serve(t, home, &fake{state: operator.State{Pending: prompts("h")}}, Options{})
	await(t, hub, "g h")
	guest.change(func() { guest.state.Pending = prompts("later") })
	await(t, dial(t, home, Console), "h later")
	leave()
	await(t, hub, "h")
}

func TestCommandsReachTheOwner(t *testing.T) {
	changed := func(call record.ID) []operator.Alert {
		return []operator.Alert{{Alert: record.Alert{Server: "files", Call: call, Kind: operator.KindToolChanged}}}
	}
	own := &fake{
		state:   operator.State{Pending: prompts("h"), Alerts: changed(1)},
		details: map[record.ID]record.Detail{1: {Request: "host's"}, 3: {Call: record.Call{Session: "s"}}},
	}
	guest := &fake{
		state: operator.State{Pending: prompts("g"), Alerts: changed(2), Sessions: []operator.Session{
			{Session: record.Session{ID: "s"}, Grants: []approvals.Grant{{ID: "grant"}}},
		}},
		details: map[record.ID]record.Detail{1: {Request: "forged"}, 2: {Request: "guest's"}, 3: {Request: "also in the audit"}},
	}
	home := newHome(t)
	hub, _ := serve(t, home, own, Options{})
	join(t, home, guest)
	await(t, hub, "h g")

	for id, want := range map[record.ID]string{1: "host's", 2: "guest's", 3: "also in the audit"} {
		if detail, err := hub.Call(id); err != nil || detail.Request != want {
			t.Errorf("call %d: %q, %v", id, detail.Request, err)
		}
	}
	if _, err := dial(t, home, Script).Do(t.Context(), decide("g", true)); err == nil {
		t.Error("a script approved a guest's request")
	}
	state, _ := hub.State()
	for _, command := range []operator.Command{
		{Action: operator.AcceptTool, Server: state.Alerts[0].Server}, {Action: operator.AcceptTool, Server: state.Alerts[1].Server},
		{Action: operator.Revoke, ID: "grant"}, {Action: operator.EndSession, ID: "s"}, {Action: operator.CancelCall, Call: 2},
		{Action: operator.KillJob, ID: "s"},
		{Action: operator.AcceptReload, ID: "g"}, decide("h", false), decide("g", true),
	} {
		if _, err := hub.Do(t.Context(), command); err != nil {
			t.Fatal(err)
		}
	}
	if ids := pendingIDs(hub); ids != "" {
		t.Errorf("still shown after their decisions: %s", ids)
	}
	for engine, want := range map[*fake][]string{
		own:   {"accept-tool files", "accept-reload g", "decide h"},
		guest: {"accept-tool files", "revoke grant", "end-session s", "cancel-call ", "kill-job s", "decide g"},
	} {
		var got []string
		for _, command := range engine.commands() {
			got = append(got, fmt.Sprint(command.Action, " ", command.ID, command.Server))
		}
		if !slices.Equal(got, want) || engine.commands()[len(got)-1].Decision.By != "console" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGuestCannotStandInForAnother(t *testing.T) {
	own, first := &fake{state: operator.State{Pending: prompts("h")}}, &fake{state: operator.State{Pending: prompts("g")}}
	second := &fake{state: operator.State{Pending: prompts("h", "g", "", "its-own")}}
	home := newHome(t)
	hub, _ := serve(t, home, own, Options{})
	join(t, home, first)
	await(t, hub, "h g")
	join(t, home, second)
	await(t, hub, "h g its-own")
	for _, id := range []string{"h", "g"} {
		if _, err := hub.Do(t.Context(), decide(id, false)); err != nil {
			t.Fatal(err)
		}
	}
	if len(own.commands()) != 1 || len(first.commands()) != 1 || len(second.commands()) != 0 {
		t.Error(own.commands(), first.commands(), second.commands())
	}
}

func TestAGuestCannotCallTheHost(t *testing.T) {
	own, home := &fake{state: operator.State{Pending: prompts("h")}}, newHome(t)
	serve(t, home, own, Options{Scripted: func() bool { return true }})
	codec, err := handshake(t.Context(), home, roleGuest)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(codec.conn, `{"ID":9,"Method":"do","Command":{"Action":"decide","ID":"h"}} {"ID":10,"Method":"state"} the end`)
	if said, _ := io.ReadAll(codec.conn); strings.Contains(string(said), "Pending") || len(own.commands()) > 0 {
		t.Errorf("it was told %s, and did %v", said, own.commands())
	}
}

func TestAStuckGuestDelaysNothingAndIsDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the guest's timeout")
	}
	t.Parallel()
	guest, home := &fake{state: operator.State{Pending: prompts("g")}}, newHome(t)
	hub, _ := serve(t, home, &fake{state: operator.State{Pending: prompts("h")}}, Options{})
	join(t, home, guest)
	await(t, hub, "g h")
	frozen := make(chan struct{})
	defer close(frozen)
	guest.change(func() { guest.frozen = frozen })
	if _, err := hub.Do(t.Context(), decide("h", true)); err != nil || pendingIDs(hub) != "g" {
		t.Fatal(err, pendingIDs(hub))
	}
	if _, err := hub.Do(t.Context(), decide("g", false)); !strings.Contains(fmt.Sprint(err), "does not answer") || pendingIDs(hub) != "" {
		t.Error(err, pendingIDs(hub))
	}
}

func TestAGuestOfAnotherVersionIsANotice(t *testing.T) {
	home := newHome(t)
	hub, _ := serve(t, home, &fake{}, Options{})
	conn, err := socket.DialOperator(home)
	if err != nil {
		t.Fatal(err)
	}
	notices := func() string {
		state, _ := hub.State()
		return strings.Join(state.Notices, "")
	}
	fmt.Fprintln(conn, `{"Role":"guest","Shape":"other"}`)
	eventually(t, "the notice appears", func() bool { return strings.Contains(notices(), "another version") })
	conn.Close()
	eventually(t, "the notice goes", func() bool { return notices() == "" })
}
