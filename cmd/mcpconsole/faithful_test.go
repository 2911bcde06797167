//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestExtensionsReachBothSides(t *testing.T) {
	t.Parallel()
	for _, serverEra := range eras {
		h, _ := serve(t, rig.Puppet(t, "p", "-revision", serverEra, "-extension", "example.com/server", "-journal", "@ROOT/journal"))
		h.Server("p", "state", "ready")
		for _, era := range eras {
			for _, key := range []string{"extensions", "experimental"} {
				mine := fmt.Sprintf("example.com/%s-%s", key, era)
				c := h.Client(rig.Options{Revision: era, Capabilities: object{key: object{mine: object{}}}})
				wantIn(t, c.Frames()[0].Get("result.capabilities.extensions").Raw, `"example.com/server":{"by":"puppet"}`)
				// What a server lists may depend on the client, so a list is enough.
				c.Tools()
				rig.Eventually(t, "the server to be told of "+mine, func() bool { return strings.Contains(h.Read("journal"), mine) })
			}
		}
	}
}

func TestWhatAStrictClientWouldRefuseIsRepairedAndDiagnosed(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	reply := func(members string) string {
		got := c.Call("p__raw", object{"lines": []string{`{"jsonrpc":"2.0","id":@ID,` + members + `}`}}).Raw
		_, got, _ = strings.Cut(got, `"id":`)
		_, got, _ = strings.Cut(got, ",")
		return strings.TrimSuffix(strings.TrimSpace(got), "}")
	}
	const sound = `"result":{"content":[{"type":"text","text":"{\"title\":null}"},` +
		`{"type":"image","data":"","mimeType":"image/png","_meta":{"title":null}}],"structuredContent":{"title":null}}`
	wantEqual(t, "a sound reply", reply(sound), sound)
	wantEqual(t, "its problems", h.Server("p", "state", "ready").Get("problems").String(), "")

	const hello = `{"type":"text","text":"hello"}`
	for sent, want := range map[string]string{
		`"result":{"content":[]},"took":3`:                                           `"result":{"content":[]}`,
		`"result":{"content":null,"isError":null,"_meta":null}`:                      `"result":{"content":[]}`,
		`"result":{"content":"hello"}`:                                               `"result":{"content":[` + hello + `]}`,
		`"result":{"content":` + hello + `}`:                                         `"result":{"content":[` + hello + `]}`,
		`"result":{"content":[{"type":"text","text":"hello","annotations" : null}]}`: `"result":{"content":[` + hello + `]}`,
		`"result":{"content":[` + hello + `,{"type":"text","text":[1]},{"type":"text"}]}`: `"result":{"content":[` + hello +
			`,{"type":"text","text":"[1]"},{"type":"text","text":""}]}`,
		`"result":{"content":[{"resource":{"uri":"a:b","blob":null}}]}`: `"result":{"content":[{"resource":{"uri":"a:b"}}]}`,
		`"result":{"content":[],"isError":"true"}`:                      `"result":{"content":[],"isError":true}`,
		`"error":{"code":"ENOENT","message":"gone"}`:                    `"error":{"code":-32603,"message":"gone"}`,
		`"error":{"code":7}`:                                            `"error":{"code":7,"message":"{\"code\":7}"}`,
	} {
		wantEqual(t, sent, reply(sent), want)
	}
	h.Server("p", "problems", "was repaired")
	wantOutcomes(t, h, map[string]int{"error": 3, "invalid": 7, "ok": 1})
}

func TestACallFailsWhenItsLaunchersChildIsKilled(t *testing.T) {
	t.Parallel()
	puppet := rig.Build(t, "plain", "mcpconsole/cmd/mcpconsole/internal/puppet")
	h, _ := serve(t, rig.Table("p", "sh", "-c", `"$0" "$@"; exit 0`, puppet, "-journal", "@ROOT/journal"))
	c := h.Connect()
	var pid int
	if _, err := fmt.Sscan(c.Call("p__pid", object{}).Text(), &pid); err != nil {
		t.Fatal(err)
	}
	id := c.BeginCall("p__hang", object{})
	rig.Eventually(t, "the call to arrive", func() bool { return strings.Contains(h.Read("journal"), `"hang"`) })
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	c.Fails(id, "did not answer")
	c.Succeeds(c.BeginCall("p__echo", object{"text": "again"}), "again")
	wantOutcomes(t, h, map[string]int{"error": 1, "ok": 2})
}

func TestAResultIsFittedToItsOutputSchemaIfNothingIsLost(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"n":{"type":"number"}},"required":["n"]}`
	h := rig.NewHome(t, rig.Puppet(t, "p", "-tools", "@ROOT/tools.json")+"approval = 'never'\n")
	h.Write("tools.json", `[{"name":"typed","inputSchema":{"type":"object"},"outputSchema":`+schema+`}]`)
	h.Serve()
	c := h.Connect()
	block := func(text string) string { return fmt.Sprintf(`{"text":%q,"type":"text"}`, text) }
	// The one sound result comes first, because a diagnosis is that of the tool's latest result.
	for _, result := range []struct{ sent, want string }{
		{`"content":[],"isError":true,"structuredContent":{"n":7}`, ""},
		{`"content":[` + block(`{"n":1}`) + `]`, `"content":[` + block(`{"n":1}`) + `],"structuredContent":{"n":1}`},
		{`"content":[` + block(`{"m":1}`) + `]`, ""},
		{`"content":[],"isError":true,"structuredContent":{"why":7}`, `"content":[` + block(`{"why":7}`) + `],"isError":true`},
	} {
		got := c.Call("p__typed", object{"result": json.RawMessage("{" + result.sent + "}")})
		wantEqual(t, result.sent, got.Get("result").Raw, "{"+cmp.Or(result.want, result.sent)+"}")
	}
	h.Server("p", "problems", `A result of \"typed\"`)
}
