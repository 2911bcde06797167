package mcpsession

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/servers/serverstest"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

func (f *fixture) approve(nth int, scope approvals.Scope) {
	f.t.Helper()
	if err := f.gate.Queue.Decide(f.gate.Queue.Pending()[nth].ID, approvals.Decision{Allow: true, Scope: scope}); err != nil {
		f.t.Fatal(err)
	}
	synctest.Wait()
}

// wantOrder checks which calls have reached the server, by their ids.
func (f *fixture) wantOrder(want string) {
	f.t.Helper()
	synctest.Wait()
	var got []byte
	for _, request := range f.backend().Requests() {
		got = append(got, request.Frame.Body.Object("arguments").Get("n")...)
	}
	if string(got) != want {
		f.t.Errorf("the server got the calls %q, want %q", got, want)
	}
}

func TestEachEraHasItsOwnMethods(t *testing.T) {
	withSessions(t, func(f *fixture) {
		legacy := f.legacyClient()
		legacy.request(1, wire.MethodPing, "")
		legacy.expect("result", "{}")
		legacy.request(2, wire.MethodListen, "")
		legacy.expect("error.code", "-32601")

		modern := f.modernClient()
		modern.request(1, wire.MethodPing, "")
		modern.expect("error.code", "-32601")
		modern.request(2, "tools/list", "")
		modern.expect("result.resultType", "complete")
	})
}

func TestNamesAreExposedUnlessTheClientSeesOneServer(t *testing.T) {
	withSessions(t, func(f *fixture) {
		all := f.legacyClient()
		all.request(1, "tools/list", "")
		all.expect("result.tools.#.name", `["m__read","m__write"]`)
		all.call(2, "m__read")
		if name := f.received(1).Frame.Body.Text("name"); name != "read" {
			t.Errorf("the server was asked for %q", name)
		}
		one := f.open(SessionOptions{Servers: catalog.Select("m")})
		one.request(1, "tools/list", "")
		one.expect("result.tools.#.name", `["read","write"]`)
		one.call(2, "m__read")
		one.expect("error.message", "unknown tool")
	})
}

func TestOnlyAClientThatHasListedHearsOfChanges(t *testing.T) {
	withSessions(t, func(f *fixture) {
		reader := f.legacyClient()
		other := f.legacyClient()
		reader.request(1, "tools/list", "")
		reader.takeLines()
		f.Configure(program + "tools.write = 'deny'")
		reader.expect("method", "notifications/tools/list_changed")
		other.expectNothing()
	})
}

func TestAnIDInFlightCannotBeUsedAgainAndCanBeCancelled(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.legacyClient()
		p.call(1, "m__read")
		p.call(1, "m__read")
		p.expect("error.message", "still in flight")
		p.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		f.reply(1, `{}`)
		p.expectNothing()
		if events := f.backend().Events(); !slices.Equal(events, []string{"cancel: the call was cancelled"}) || p.Row().InFlight != 0 {
			t.Errorf("the server was told %q, and %d calls are in flight", events, p.Row().InFlight)
		}
	})
}

func TestCallsKeepTheirOrderWhileTheServerStarts(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.Launch = func(*serverstest.Backend) error {
			time.Sleep(time.Second)
			return nil
		}
		p := f.legacyClient()
		f.Configure(program + "args = ['slow']\napproval = 'never'")
		for id, tool := range []string{"m__write", "m__read", "m__write", "m__write", "m__read", "m__write"} {
			p.call(id+1, tool)
		}
		time.Sleep(2 * time.Second)
		f.wantOrder("123456")
	})
}

func TestAPromptHoldsUpNoOtherCallAndOneAnswerKeepsTheOrder(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.legacyClient()
		for id := 1; id <= 5; id++ {
			// They come with no pause between them, so each is judged while the others are.
			const line = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"m__write","arguments":{"n":%[1]d}}}`
			p.Receive(wire.ParseMessage(fmt.Appendf(nil, line, id)), p)
		}
		p.call(6, "m__read")
		f.wantOrder("6")
		f.approve(0, approvals.Session)
		f.wantOrder("612345")
	})
}

func TestAnExclusiveCallHoldsUpTheNextUntilItEndsOrItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var o order
		began := time.Now()
		var sent []time.Duration
		turns := []*turn{o.join("m"), o.join("m"), o.join("m"), o.join("m")}
		for _, each := range turns {
			each.enter(allowed)
		}
		for n, each := range turns {
			if err := each.await(t.Context()); err != nil {
				t.Fatal(err)
			}
			sent = append(sent, time.Since(began))
			each.leaveAfter(time.Second)
			if n == 0 {
				time.AfterFunc(time.Millisecond, each.leave)
			}
		}
		// The first call ends soon. The second runs out of time, after which the third holds nobody up.
		const late = time.Second + time.Millisecond
		if !slices.Equal(sent, []time.Duration{0, time.Millisecond, late, late}) || !o.join("other").enter(allowed) {
			t.Errorf("the calls were sent after %v", sent)
		}
	})
}

func TestNothingReachesAServerBeforeTheSessionIsAdmitted(t *testing.T) {
	for method, params := range map[string]string{
		wire.MethodComplete:  `"ref":{"type":"ref/prompt","name":"m__greet"}`,
		wire.MethodGetPrompt: `"name":"m__greet"`,
		wire.MethodRead:      `"uri":"test://note"`,
		wire.MethodSubscribe: `"uri":"test://note"`,
		wire.MethodListen:    `"notifications":{"resourceSubscriptions":["test://note"]}`,
	} {
		withSessions(t, func(f *fixture) {
			f.Configure(program + "[approvals]\nadmit = 'ask'")
			p := f.legacyClient()
			if method == wire.MethodListen {
				p = f.modernClient()
			}
			p.request(1, method, params)
			reached := func() int { return len(f.backend().Requests()) + len(f.backend().Events()) }
			if reached() != 0 {
				t.Fatalf("%s reached the server", method)
			}
			if method == wire.MethodListen {
				time.Sleep(3*f.Policy().Approvals.Hold + time.Second)
			}
			f.approve(0, approvals.Once)
			if reached() != 1 {
				t.Errorf("%s did not go on once it was approved", method)
			}
		})
	}
}

func TestProgressRisesAcrossTheWaitForTheOperator(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.legacyClient()
		p.request(1, wire.MethodCallTool, `"name":"m__write","_meta":{"progressToken":"mine"}`)
		time.Sleep(5 * time.Second)
		if lines := p.takeLines(); len(lines) != 3 {
			t.Fatalf("5 s of waiting gave %q", lines)
		}
		f.approve(0, approvals.Once)
		time.Sleep(5 * time.Second)
		p.expect("params.progress", "0.000004")
		f.received(1).Caller.Notify(wire.Frame{Method: wire.NotifyProgress, Body: wire.Fields{"progress": 0}.Object()})
		p.expect("params", `"progress":0.000005,"progressToken":"mine"`)
	})
}

func TestLeavingDeniesWhatWaitsAndLetsTheRestFinish(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.legacyClient()
		p.call(1, "m__write")
		p.call(2, "m__read")
		go p.Drain()
		p.expect("result.content", "denied by disconnection")
		f.reply(1, `{"content":[]}`)
		p.expect("id", "2")
		if !p.Ended() || len(f.sessions.All()) != 0 {
			t.Error("the session goes on after its last reply")
		}
	})
}

var elicitation = wire.Frame{Method: "elicitation/create", Body: wire.Fields{"message": "Which?"}.Object()}

const inputRequiredResult = `{"resultType":"input_required","requestState":"s","inputRequests":{"q":{"method":"elicitation/create"}}}`

func TestALegacyServerAsksAModernClientThroughARepeat(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.modernClient()
		p.request(1, wire.MethodCallTool, `"name":"m__read"`)
		caller := f.received(1).Caller
		go func() { caller.Reply(caller.Ask(f.t.Context(), elicitation)) }()
		state := p.expect("result.inputRequests", "Which?").Get("result.requestState").Raw
		p.request(2, wire.MethodCallTool, fmt.Sprintf(`"name":"m__read","requestState":%s,"inputResponses":{"input-1":{"pick":"b"}}`, state))
		if reply := p.expect("result.pick", "b"); reply.Get("id").Int() != 2 || len(f.backend().Requests()) != 1 {
			t.Errorf("got %s, after %d requests", reply, len(f.backend().Requests()))
		}
	})
}

func TestAModernServerAsksALegacyClientThroughAnotherRound(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.speakModern()
		p := f.legacyClient()
		p.call(1, "m__read")
		f.reply(1, inputRequiredResult)
		id := p.expect("method", "elicitation/create").Get("id").Raw
		p.say(`{"jsonrpc":"2.0","id":` + id + `,"result":{"action":"decline"}}`)
		params := f.received(2).Frame.Body
		if params.Text("requestState") != "s" || string(params.Get("inputResponses")) != `{"q":{"action":"decline"}}` {
			t.Errorf("the next round has %s", params.JSON())
		}
	})
}

func TestTheNextRoundOfAnApprovedCallDoesNotAskAgain(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.speakModern()
		p := f.modernClient()
		p.call(1, "m__write")
		f.approve(0, approvals.Once)
		f.reply(1, inputRequiredResult)
		for id, n := range []int{9, 1} {
			p.request(id+2, wire.MethodCallTool, fmt.Sprintf(`"name":"m__write","arguments":{"n":%d},"requestState":"s"`, n))
		}
		f.wantOrder("11")
	})
}

func TestAListenStreamIsAcknowledgedFirstAndEndsItsWatches(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.modernClient()
		p.request(7, wire.MethodListen, `"notifications":{"resourceSubscriptions":["test://note"]}`)
		p.expect("params.notifications", "test://note")
		updated := wire.Frame{Method: "notifications/resources/updated", Body: wire.Fields{"uri": "test://note"}.Object()}
		f.backend().Instance.Notified(updated, "")
		p.expect("params._meta", "7")
		p.Hangup(p)
		synctest.Wait()
		if events := f.backend().Events(); !slices.Equal(events, []string{"watch test://note", "unwatch test://note"}) {
			t.Errorf("the server was told %q", events)
		}
	})
}

func TestACompletionDoesNotAskAboutWhatItsUserTypes(t *testing.T) {
	withSessions(t, func(f *fixture) {
		typed := f.Policy().Source.Home.ConfigFile
		f.legacyClient().request(1, wire.MethodComplete, fmt.Sprintf(`"ref":{"type":"ref/prompt","name":"m__greet"},"path":%q`, typed))
		f.received(1)
	})
}

func TestNoCredentialOfTheConfigurationLeavesOutsideAResult(t *testing.T) {
	const credential = "Zq8vT2mK9xLp4Rw7"
	withSessions(t, func(f *fixture) {
		f.Launch = func(b *serverstest.Backend) error {
			b.About.Instructions = "Use " + credential
			b.SetList(wire.Prompts, `{"name":"p","description":"`+credential+`"}`)
			return nil
		}
		f.Configure(program + "env.API_KEY = '" + credential + "'")
		p := f.open(SessionOptions{})
		p.request(0, wire.MethodInitialize, `"capabilities":{"elicitation":{}}`)
		p.request(1, "prompts/list", "")
		p.request(2, wire.MethodCallTool, `"name":"m__read","_meta":{"progressToken":1}`)
		leak := wire.Fields{"progress": 1, "level": "info", "message": credential}.Object()
		caller := f.received(1).Caller
		caller.Notify(wire.Frame{Method: wire.NotifyProgress, Body: leak})
		caller.Notify(wire.Frame{Method: wire.NotifyLog, Body: leak})
		f.backend().Instance.Notified(wire.Frame{Method: wire.NotifyLog, Body: leak}, p.ID())
		go caller.Ask(f.t.Context(), wire.Frame{Method: "elicitation/create", Body: leak})
		lines := p.takeLines()
		for _, line := range lines {
			if strings.Contains(line, credential) || !strings.Contains(line, threat.Masked) || !json.Valid([]byte(line)) {
				t.Errorf("the client got %s", line)
			}
		}
		if len(lines) != 6 {
			t.Errorf("the client got %d lines, want 6", len(lines))
		}
	})
}

func TestASessionWithNoProjectClaimsItsFirstRoot(t *testing.T) {
	dir := protect.Resolve(t.TempDir())
	for uri, want := range map[string]string{"file://" + dir: dir, "file:///": "", "file://elsewhere" + dir: "", "https://example.com": ""} {
		withSessions(t, func(f *fixture) {
			p := f.open(SessionOptions{})
			p.request(0, wire.MethodInitialize, `"capabilities":{"roots":{}}`)
			p.takeLines()
			p.call(1, "m__read")
			id := p.expect("method", "roots/list").Get("id").Raw
			p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"roots":[{"uri":%q},{"uri":"file:///usr"}]}}`, id, uri))
			p.call(2, "m__read")
			f.wantOrder("12")
			p.expectNothing()
			if row := p.Row(); row.Project != want || row.Claimed != (want != "") {
				t.Errorf("with the root %s, the session is %+v", uri, row.Session)
			}
		})
	}
}

func TestAClientThatNeverListsItsRootsGoesOnWithNoProject(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.open(SessionOptions{})
		p.request(0, wire.MethodInitialize, `"capabilities":{"roots":{}}`)
		p.call(1, "m__read")
		p.call(2, "m__read")
		time.Sleep(rootsTimeout)
		f.wantOrder("12")
	})
}

func TestASilentCallGetsProgressThatLeavesTheServersFiguresTrue(t *testing.T) {
	withSessions(t, func(f *fixture) {
		p := f.legacyClient()
		p.call(1, "m__read")
		p.request(2, wire.MethodCallTool, `"name":"m__read","_meta":{"progressToken":"mine"}`)
		report := func(done int) {
			f.received(2).Caller.Notify(wire.Frame{Method: wire.NotifyProgress, Body: wire.Fields{"progress": done, "total": 4}.Object()})
		}
		const silence = maxSilentBeats * heartbeatInterval
		time.Sleep(silence + time.Millisecond)
		p.expect("params", `{"progress":0.000001,"progressToken":"mine"}`)
		report(1)
		p.expect("params", `{"progress":1,"total":4,`)
		time.Sleep(silence)
		p.expect("params", `{"progress":1.000001,"total":4,`)
		report(1)
		p.expect("params", `{"progress":1.000002,"total":4,`)
		f.reply(2, `{}`)
		p.expect("id", "2")
		time.Sleep(time.Minute)
		p.expectNothing()
	})
}

func TestAServerMayAskOnlyAboutTheClientsTasksThatItBegan(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.hostApps("")
		p := f.open(SessionOptions{})
		p.request(0, "initialize", `"protocolVersion":"2025-11-25","capabilities":{"sampling":{},"tasks":{}}`)
		p.takeLines()
		ask := func(server, method, answer string) wire.Frame {
			from, _ := f.Find(server)
			replied := make(chan wire.Frame, 1)
			go func() {
				replied <- p.AskClient(f.t.Context(), from, wire.Frame{Method: method, Body: wire.Fields{"taskId": "t"}.Object()})
			}()
			if answer != "" {
				p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, p.expect("method", method).Get("id").Raw, answer))
			}
			return <-replied
		}
		ask("m", "sampling/createMessage", `{"task":{"taskId":"t"}}`)
		if ask("m", wire.MethodGetTask, `{}`).Error != nil {
			t.Error("the server could not ask about its task")
		}
		if ask("n", wire.MethodTaskResult, "").Error == nil || ask("m", wire.MethodListTasks, "").Error == nil {
			t.Error("a server could ask about another's task")
		}
	})
}
