//go:build unix

package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func pidOf(c *rig.Client, server string) int {
	pid, _ := strconv.Atoi(c.Succeeds(c.BeginCall(server+"__pid", object{}), "").Text())
	return pid
}

func TestEachSessionHasAProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "all")+shared+rig.Puppet(t, "own"))
	running := int(h.Server("own", "state", "ready").Get("pid").Int())
	a := h.Connect()
	b := h.Connect()
	wantEqual(t, "a shared server's process", pidOf(a, "all"), pidOf(b, "all"))
	wantEqual(t, "the first session's process", pidOf(a, "own"), running)
	wantIn(t, fmt.Sprint(b.Tools()), "own__pid")
	wantEqual(t, "processes after a list", h.Server("own", "state", "ready").Get("processes.#").Int(), 1)

	ofB := pidOf(b, "own")
	wantEqual(t, "the same process", ofB == running, false)
	wantEqual(t, "the row's processes", h.Server("own", "state", "ready").Get("processes.#.pid").Raw, fmt.Sprintf("[%d,%d]", running, ofB))
	a.Stdin.Close()
	wantGone(t, []int{running})
	wantEqual(t, "the other session's", pidOf(b, "own"), ofB)
	b.Stdin.Close()
	wantGone(t, []int{ofB})
	if next := pidOf(h.Connect(), "own"); next == running || next == ofB {
		t.Error("a process that had served a session was handed to the next")
	}
}

func TestASessionResourceOfARealServerStaysWithItsSession(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Table("every", rig.Program(t, "mcp-server-everything"))+"approval = 'never'")
	a := h.Connect()
	b := h.Connect()
	made := a.Call("every__gzip-file-as-resource", object{"name": "of-a.gz", "data": "data:text/plain;base64,c2VjcmV0"})
	uri := made.Get("result.content.0.uri").Str
	wantEqual(t, "its own session cannot read it", a.Request("resources/read", object{"uri": uri}).Failed(), false)
	wantEqual(t, "another session lists it", strings.Contains(b.Request("resources/list", object{}).Raw, "of-a.gz"), false)
	wantEqual(t, "another session cannot read it", b.Request("resources/read", object{"uri": uri}).Failed(), true)
}

func TestWhatAServerSaysLateReachesNoOtherSession(t *testing.T) {
	t.Parallel()
	const reply = `{"jsonrpc":"2.0","id":@ID,"result":{}}`
	late := []string{
		`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"about a"}}`,
		`{"jsonrpc":"2.0","id":"late","method":"elicitation/create","params":{"message":"about a"}}`,
		`{"jsonrpc":"2.0","method":"notifications/elicitation/complete","params":{"elicitationId":"about a"}}`,
	}
	h, _ := serve(t, rig.Puppet(t, "p")+shared)
	a := h.Client(rig.Options{Capabilities: canElicit})
	b := h.Client(rig.Options{Capabilities: canElicit})
	// While one session alone has used the process, whatever it says is that session's.
	a.Call("p__raw", object{"lines": []string{reply, late[0]}})
	a.Expect("notifications/message")
	a.Call("p__stderr", object{"text": "about a\n"})

	b.Call("p__raw", object{"lines": append(late, reply)})
	h.Server("p", "problems", "Remove shared = true")
	b.Fails(b.BeginCall("p__crash", object{}), "only the operator can see")
	wantEqual(t, "the other session heard", strings.Contains(fmt.Sprint(b.Frames()), "about a"), false)
}

func TestACrashQuotesOnlyThatSessionsProcess(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	a := h.Connect()
	b := h.Connect()
	b.Call("p__echo", object{})
	a.Call("p__stderr", object{"text": "about a\n"})
	crash := b.Fails(b.BeginCall("p__crash", object{}), "index out of range")
	wantEqual(t, "the other session's stderr is quoted", strings.Contains(crash.Raw, "about a"), false)
}

func TestAResultWithAConfiguredSecretWaitsForTheOperator(t *testing.T) {
	t.Parallel()
	const secret = "Zq8vT2mK9xLp4Rw7"
	h, _ := serve(t, scripted+rig.Table("every", rig.Program(t, "mcp-server-everything"))+"env.API_KEY = '"+secret+"'")
	c := h.Connect()
	denied := c.BeginCall("every__get-env", object{})
	wantIn(t, h.Pending(1)[0].Get("needs").Raw, "a secret of the configuration")
	h.Deny("it holds the key")
	wantEqual(t, "the model saw it", strings.Contains(c.Fails(denied, "withheld").Raw, secret), false)

	allowed := c.BeginCall("every__get-env", object{})
	h.Approve("session")
	c.Succeeds(allowed, secret)
	c.BeginCall("every__get-env", object{})
	h.Pending(1)
}
