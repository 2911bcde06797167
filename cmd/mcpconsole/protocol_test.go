//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
)

var canElicit = object{"elicitation": object{}}

// answering makes a call, and answers the one request for input that it brings, in the way of the client's era.
func answering(c *rig.Client, tool string, arguments, answer object) rig.Reply {
	id := c.BeginCall(tool, arguments)
	if c.Revision != rig.Modern {
		asked := c.Next("a request", func(f gjson.Result) bool { return f.Get("id").Exists() && f.Get("method").Exists() })
		c.Send(object{"id": asked.Get("id").Value(), "result": answer})
		return c.Reply(id)
	}
	interim := c.Reply(id).Get("result")
	return c.Request("tools/call", object{
		"name": tool, "arguments": arguments, "requestState": interim.Get("requestState").Str,
		"inputResponses": object{interim.Get("inputRequests.@keys.0").Str: answer},
	})
}

var accepted = object{"action": "accept", "content": object{"name": "the answer"}}

func TestEveryPairingOfRevisions(t *testing.T) {
	t.Parallel()
	var tables []string
	for _, revision := range wire.Revisions {
		tables = append(tables, rig.Puppet(t, revision, "-revision", revision))
	}
	h, _ := serve(t, strings.Join(tables, ""))
	for _, revision := range wire.Revisions {
		c := h.Client(rig.Options{Revision: revision, Capabilities: canElicit})
		wantIn(t, c.Frames()[0].Raw, revision)
		listed := c.Request("tools/list", object{})
		wantEqual(t, "the list has ttlMs", listed.Get("result.ttlMs").Exists(), revision == rig.Modern)
		for _, server := range wire.Revisions {
			wantEqual(t, "revision", h.Server(server, "state", "ready").Get("revision").Str, server)
			id := c.BeginCall(server+"__slow", object{"text": "done"})
			reply := c.Succeeds(id, "done")
			if revision == rig.Modern {
				wantEqual(t, "resultType", reply.Get("result.resultType").Str, "complete")
			}
			c.Next("progress", func(f gjson.Result) bool { return f.Get("params.progressToken").Int() == int64(id) })
			wantIn(t, answering(c, server+"__ask", object{"text": "who?"}, accepted).Text(), "the answer")
		}
		wantIn(t, c.Request("resources/read", object{"uri": "puppet://note"}).Raw, "a note")
	}
}

func TestAResourceIsRoutedByItsURIAlone(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	wantIn(t, h.Connect().Request("resources/read", object{"uri": "puppet://note", "type": "ref/prompt"}).Raw, "a note")
}

func TestUnknownThingsArriveUnchanged(t *testing.T) {
	t.Parallel()
	const odd = `{"big":9223372036854775807,"exact":1.10,"new":[{"é":"\u00e9<"}]}`
	h := rig.NewHome(t, rig.Puppet(t, "p", "-tools", "@ROOT/tools.json"))
	h.Write("tools.json", `[{"name":"t","inputSchema":{"type":"object","properties":{"n":{"maximum":9223372036854775807}}},`+
		`"x-new":{"exact":1.10}}]`)
	h.Serve()
	c := h.Connect()
	wantIn(t, c.Request("tools/list", object{}).Raw, `"maximum":9223372036854775807`, `"x-new":{"exact":1.10}`)
	c.Line(`{"jsonrpc":"2.0","id":9223372036854775807,"x":1,"method":"tools/call",` +
		`"params":{"name":"p__request","y":2,"arguments":` + odd + `,"_meta":{"z":` + odd + `}}}`)
	wantIn(t, c.Reply(9223372036854775807).Text(), `"arguments":`+odd, `"z":`+odd, `"x":1`, `"y":2`)
	result := `{"content":[{"type":"hologram","v":` + odd + `}],"later":` + odd + `}`
	wantIn(t, c.Call("p__raw", object{"lines": []string{`{"result":` + result + `,"jsonrpc":"2.0","id":@ID}`}}).Raw, result)
}

func TestMalformedLinesGetErrorsAndTheConnectionLives(t *testing.T) {
	eitherBridge(t, testMalformedLines)
}

func testMalformedLines(t *testing.T, relayed bool) {
	h, _ := serve(t, rig.Puppet(t, "p", "-journal", "@ROOT/journal"))
	c := h.Client(rig.Options{Relayed: relayed})
	for line, code := range map[string]int64{
		"not json": -32700, "leaving": -32700, "[]": -32600, "7": -32600, `[{"jsonrpc":"2.0","id":1,"method":"ping"}]`: -32600,
	} {
		c.Line(line)
		wantEqual(t, line, c.Reply(nil).Get("error.code").Int(), code)
	}
	c.Line(`{"jsonrpc":"2.0","id":"dup","method":"tools/call","params":{"name":"p__echo","name":"p__write"}}`)
	c.Fails("dup", "twice")
	c.Line(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"p__write"}}`)
	c.Fails(c.Begin("custom/write", object{}), "not supported")
	c.Fails(c.BeginCall("p__nothing", object{}), "unknown tool")
	c.Succeeds(c.BeginCall("p__echo", object{"text": "alive"}), "alive")
	wantEqual(t, "a write was forwarded", strings.Contains(h.Read("journal"), "write"), false)
}

func TestBatches(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Client(rig.Options{Revision: wire.WithBatches})
	c.Line(`[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","method":"notifications/x"},` +
		`{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":"p__echo","arguments":{"text":"hi"}}}]`)
	wantEqual(t, "ids", c.Next("the batch", gjson.Result.IsArray).Get("#.id").Raw, `["a","b"]`)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Puppet(t, "p"))
	h.Binary = rig.PlainBinary(t)
	host := h.Serve()
	c := h.Connect()
	deep := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
	c.Line(`{"jsonrpc":"2.0","id":"deep","method":"tools/call","params":{"name":"p__echo","arguments":{"a":` + deep + `}}}`)
	c.Fails("deep", "512 deep")
	c.Fails(c.BeginCall("p__raw", object{"lines": []string{`{"jsonrpc":"2.0","id":@ID,"result":{"a":` + deep + `}}`}}), "512 deep")
	huge := strings.Repeat("x", 70<<20)
	c.Line(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"p__echo","arguments":{"a":"` + huge + `"}},"id":"huge"}`)
	c.Fails("huge", "64 MiB")
	c.Fails(c.BeginCall("p__big", object{"size": 300 << 20}), "64 MiB")
	c.Fails(c.BeginCall("execute_command", object{"command": "echo " + strings.Repeat("x", 1<<20)}), "limit")
	for n := range 64 {
		c.BeginCall("p__write", object{"text": n})
	}
	h.Pending(64)
	c.Fails(c.BeginCall("p__write", object{}), "64 requests waiting")
	c.Succeeds(c.BeginCall("p__echo", object{"text": "alive"}), "alive")

	if peak := host.Memory(rig.PeakResident); peak > 200<<20 {
		t.Errorf("the host took %d MiB", peak>>20)
	}
}

func TestSixteenSessionsWithCollidingIDs(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "old")+shared+rig.Puppet(t, "new", "-revision", rig.Modern)+shared)
	var clients []*rig.Client
	for n := range 16 {
		clients = append(clients, h.Client(rig.Options{Revision: []string{wire.LatestLegacy, rig.Modern}[n%2], Capabilities: canElicit}))
	}
	var calling sync.WaitGroup
	for n, c := range clients {
		calling.Go(func() {
			mine := fmt.Sprintf("<client %d>", n)
			for round := range 10 {
				tool := []string{"old__slow", "new__slow"}[round%2]
				wantEqual(t, "reply", c.Call(tool, object{"text": mine, "ms": 15}).Text(), mine)
			}
			reply := answering(c, "new__ask", object{"text": mine}, object{"action": "accept", "content": object{"name": n}})
			wantIn(t, reply.Text(), fmt.Sprintf(`"name":%d}`, n))
			progress := 0
			for _, frame := range c.Frames() {
				for _, said := range gjson.GetMany(frame.Raw, "params.message", "params.data") {
					if said.Exists() && said.Str != mine {
						t.Errorf("client %d got %s", n, frame.Raw)
					}
				}
				progress += strings.Count(frame.Raw, "notifications/progress")
			}
			wantEqual(t, "progress notifications", progress, 30)
		})
	}
	calling.Wait()
}

func TestRootsOnlyWhenConfigured(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "old")+rig.Puppet(t, "new", "-revision", rig.Modern)+
		rig.Puppet(t, "old-roots")+"roots = true"+rig.Puppet(t, "new-roots", "-revision", rig.Modern)+"roots = true")
	for _, revision := range []string{wire.LatestLegacy, rig.Modern} {
		c := h.Client(rig.Options{Revision: revision, Capabilities: object{"roots": object{}}})
		for _, server := range []string{"old", "new"} {
			arguments := object{"method": "roots/list"}
			wantIn(t, c.Call(server+"__ask", arguments).Text(), "roots = true")
			wantIn(t, answering(c, server+"-roots__ask", arguments, object{"roots": []object{{"uri": "file:///work"}}}).Text(), "file:///work")
		}
		wantEqual(t, "the server is told of roots", strings.Contains(c.Call("new__request", object{}).Text(), "roots"), false)
	}
}

func TestAServerThatAsksForRootsAsItStartsGetsAModernClientsDirectory(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Table("files", rig.Program(t, "mcp-server-filesystem"))+"roots = true")
	h.Work = filepath.Dir(h.Write("my project/notes.txt", "x"))
	c := h.Client(rig.Options{Revision: rig.Modern, Capabilities: object{"roots": object{}}})
	c.Tools()
	rig.Eventually(t, "the server has the root", func() bool {
		return strings.Contains(c.Call("files__list_allowed_directories", object{}).Text(), h.Work)
	})
}

func TestSubscriptionsAndListChanges(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-tools", "@ROOT/tools.json", "-journal", "@ROOT/journal")+shared)
	old, modern, other := h.Connect(), h.Client(rig.Options{Revision: rig.Modern}), h.Connect()
	old.Tools()
	old.Succeeds(old.Begin("resources/subscribe", object{"uri": "puppet://note"}), "")
	filter := object{"toolsListChanged": true, "resourceSubscriptions": []string{"puppet://note"}}
	listen := modern.Begin("subscriptions/listen", object{"notifications": filter})
	wantIn(t, modern.Expect("notifications/subscriptions/acknowledged").Raw, "toolsListChanged", "puppet://note")

	other.Fails(other.BeginCall("p__crash", object{}), "exit code 7")
	rig.Eventually(t, "a new subscription", func() bool { return strings.Count(h.Read("journal"), "resources/subscribe") == 2 })
	other.Call("p__notify", object{"method": "notifications/resources/updated", "params": object{"uri": "puppet://note"}})
	old.Expect("notifications/resources/updated")
	wantIn(t, modern.Expect("notifications/resources/updated").Raw, fmt.Sprintf(`subscriptionId":%d`, listen))
	wantEqual(t, "a session that did not subscribe heard", strings.Contains(fmt.Sprint(other.Frames()), "resources/updated"), false)

	h.Write("tools.json", `[{"name":"added","inputSchema":{"type":"object"}}]`)
	other.Call("p__notify", object{"method": "notifications/tools/list_changed", "params": object{}})
	wantIn(t, fmt.Sprint(old.Tools()), "p__added")
	old.Expect("notifications/tools/list_changed")
	modern.Expect("notifications/tools/list_changed")

	old.Request("resources/unsubscribe", object{"uri": "puppet://note"})
	modern.Send(object{"method": "notifications/cancelled", "params": object{"requestId": listen}})
	rig.Eventually(t, "the end of the subscription", func() bool { return strings.Contains(h.Read("journal"), "resources/unsubscribe") })
}

func TestLogLevelsAreEachSessionsOwn(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	for level, want := range map[string]int{"debug": 3, "error": 0} {
		c := h.Connect()
		c.Succeeds(c.Begin("logging/setLevel", object{"level": level}), "")
		c.Call("p__slow", object{})
		wantEqual(t, level, strings.Count(fmt.Sprint(c.Frames()), "notifications/message"), want)
	}
}

func TestAClientThatStopsReadingDelaysNoOther(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-journal", "@ROOT/journal"))
	deaf := h.Command("connect")
	requests, _ := deaf.StdinPipe()
	if _, err := deaf.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	h.Start(deaf)
	for id := range 20 {
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"p__big","arguments":{"size":300000}}}`+"\n", id)
	}
	rig.Eventually(t, "its calls", func() bool { return strings.Count(h.Read("journal"), `"big"`) == 20 })
	c := h.Connect()
	for range 20 {
		wantEqual(t, "size", len(c.Call("p__big", object{"size": 300_000}).Text()), 300_000)
	}
}

// eitherBridge runs a test with a bridge that hands its streams over, and with one that relays.
func eitherBridge(t *testing.T, test func(t *testing.T, relayed bool)) {
	t.Parallel()
	t.Run("handed over", func(t *testing.T) { test(t, false) })
	t.Run("relayed", func(t *testing.T) { test(t, true) })
}

func TestTheBridgeOutlivesTheHost(t *testing.T) { eitherBridge(t, testTheBridgeOutlivesTheHost) }

func testTheBridgeOutlivesTheHost(t *testing.T, relayed bool) {
	h := rig.NewHome(t, scripted+rig.Puppet(t, "p"))
	write := object{"path": h.Path("out"), "text": "x"}
	c := h.Client(rig.Options{Name: "patient", Relayed: relayed})
	wantIn(t, fmt.Sprint(c.Tools()), "execute_command")
	c.Fails(c.BeginCall("p__echo", object{}), "start the console")

	host := h.Serve()
	c.Expect("notifications/tools/list_changed")
	id := c.BeginCall("p__write", write)
	h.Approve("session")
	c.Succeeds(id, "written")
	hanging := c.BeginCall("p__hang", object{})
	c.Call("p__echo", object{})
	offline := func(args ...string) string { return fmt.Sprint(h.Connect(args...).Tools()) }
	rig.Eventually(t, "the tools to be saved", func() bool { return len(h.Glob(h.State()+"/tools/*.json")) == 1 })
	host.Stop(syscall.SIGKILL)
	c.Fails(hanging, "may or may not")
	wantIn(t, offline(), "p__echo", "execute_command")
	wantIn(t, offline("--server", "p"), " echo ")
	modern := h.Client(rig.Options{Revision: rig.Modern, Relayed: relayed})
	modern.Begin("subscriptions/listen", object{"notifications": object{"toolsListChanged": true}})
	modern.Expect("notifications/subscriptions/acknowledged")
	h.Client(rig.Options{Name: "silent", Revision: rig.Modern, Relayed: relayed})

	h.Serve()
	rig.Eventually(t, "the name of a client that has not spoken since", func() bool { return strings.Contains(h.Run("sessions"), "silent") })
	modern.Expect("notifications/tools/list_changed")
	c.BeginCall("p__write", write)
	wantEqual(t, "who asks again", h.Pending(1)[0].Get("client").Str, "patient")
	wantEqual(t, "written", h.Read("out"), "x")
}

func TestEveryRequestIsAnsweredThroughKills(t *testing.T) {
	eitherBridge(t, func(t *testing.T, relayed bool) {
		h := rig.NewHome(t, rig.Puppet(t, "p"))
		h.Binary = rig.PlainBinary(t)
		c := h.Client(rig.Options{Relayed: relayed})
		for round := range 30 {
			host := h.Serve()
			c.Succeeds(c.BeginCall("p__echo", object{}), "")
			var ids []int
			for n := range 40 {
				if n == round {
					go func() { _ = host.Kill() }() // If this fails, so does Wait below.
				}
				ids = append(ids, c.BeginCall("p__echo", object{"padding": strings.Repeat("x", n%4*n*1000)}))
			}
			host.Wait()
			for _, id := range ids {
				c.Reply(id)
			}
		}
	})
}

func TestHalfALineSurvivesTheHostsStop(t *testing.T) {
	t.Parallel()
	h, host := serve(t, "")
	c := h.Connect()
	fmt.Fprint(c.Stdin, `{"jsonrpc":"2.0","id":"whole","method":"ping"}`+"\n"+`{"jsonrpc":"2.0","id":"half",`)
	c.Reply("whole")
	host.Stop(syscall.SIGTERM)
	c.Line(`"method":"ping"}`)
	c.Succeeds("half", "")
}

// A launcher that shares its streams with the bridge may make them blocking.
func TestBlockingStreamsDoNotFreezeTheHost(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	pipe, into, pipeErr := os.Pipe()
	if err != nil || pipeErr != nil {
		t.Fatal(err, pipeErr)
	}
	for shared, requests := range map[*os.File]*os.File{pipe: into, os.NewFile(uintptr(pair[0]), ""): os.NewFile(uintptr(pair[1]), "")} {
		defer shared.Close()
		defer requests.Close()
		cmd := h.Command("connect")
		cmd.Stdin = shared
		bridge := h.Start(cmd)
		for id := range 2 {
			fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", id)
			rig.Eventually(t, "the reply", func() bool { return strings.Count(bridge.Stdout.String(), "result") > id })
			if err := syscall.SetNonblock(int(shared.Fd()), false); err != nil {
				t.Fatal(err)
			}
		}
	}
	c := h.Connect()
	for range 10 {
		wantEqual(t, "size", len(c.Call("p__big", object{"size": 3 << 20}).Text()), 3<<20)
	}
}

func TestSubscriptionsResumeWithASlowServer(t *testing.T) {
	t.Parallel()
	h, host := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	c.Succeeds(c.Begin("resources/subscribe", object{"uri": "puppet://note"}), "")
	host.Stop(syscall.SIGTERM)
	h.Configure(rig.Puppet(t, "p", "-delay", "4s", "-journal", "@ROOT/journal"))
	h.Serve()
	rig.Eventually(t, "the subscription", func() bool { return strings.Contains(h.Read("journal"), "resources/subscribe") })
}

func TestAQuestionOutlivesTheCallThatCarriedIt(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Client(rig.Options{Revision: rig.Modern, Capabilities: canElicit})
	c.Call("p__echo", object{})
	asking, slow := c.BeginCall("p__ask", object{"ms": 300}), object{"text": "slow", "ms": 900}
	interim := c.Call("p__slow", slow).Get("result")
	h.AwaitRows("audit", "--tool", "slow")
	c.Succeeds(c.Begin("tools/call", object{
		"name": "p__slow", "arguments": slow, "requestState": interim.Get("requestState").Str,
		"inputResponses": object{interim.Get("inputRequests.@keys.0").Str: accepted},
	}), "slow")
	c.Succeeds(asking, "the answer")
}

func TestALegacyClientGetsNothingThatItCannotParse(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-revision", rig.Modern))
	c := h.Client(rig.Options{Capabilities: canElicit})
	result := func(members string) object {
		return object{"lines": []string{`{"jsonrpc":"2.0","id":@ID,"result":{` + members + `}}`}}
	}
	wantEqual(t, "result", c.Call("p__raw", result(`"content":[],"structuredContent":[1]`)).Get("result").Raw, `{"content":[]}`)
	const byURL = `"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":{"mode":"url"}}}`
	c.Fails(c.BeginCall("p__raw", result(byURL)), "by URL")
}

func TestOneServerUnderItsOwnNames(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Connect("--server", "p")
	wantEqual(t, "serverInfo", c.Frames()[0].Get("result.serverInfo.name").Str, "puppet")
	c.Succeeds(c.BeginCall("echo", object{"text": "own"}), "own")
	c.Fails(c.BeginCall("execute_command", object{"command": "ls"}), "unknown tool")
	wantEqual(t, "the shell's tools", len(h.Connect("--server", "shell").Tools()), 9)

	for flag, complaint := range map[string]string{"--server": `no server is called "nope"`, "--config": "use `mcpconsole stdio`"} {
		wrong := h.Command("connect", flag, "nope")
		if _, err := wrong.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		h.Start(wrong).Says(complaint)
	}
}

func TestPipedRequestsAreAnsweredBeforeExit(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	h.Server("p", "state", "ready")
	for _, command := range []string{"connect", "stdio"} {
		cmd := h.Command(command)
		cmd.Stdin = strings.NewReader(callBody("p__slow", `{"text":"late","ms":200}`, ""))
		p := h.Start(cmd)
		wantEqual(t, "exit code", p.Wait(), 0)
		wantIn(t, p.Stdout.String(), `"text":"late"`)
	}
}
