package mcpsession

import (
	"fmt"
	"testing"
	"time"

	"mcpconsole/engine/servers/serverstest"
	"mcpconsole/engine/wire"
)

const page = "ui://clock/page.html"

func appTool(name, ui string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"_meta":{"ui":{%s}}}`, name, ui)
}

// hostApps makes m and n servers with the same App, of which only n lists the page. The server plain has no App.
func (f *fixture) hostApps(rulesOfM string) {
	f.Launch = func(b *serverstest.Backend) error {
		switch name := b.Instance.Server().Name(); name {
		case "plain":
			return nil
		case "n":
			b.SetList(wire.Resources, `{"uri":"`+page+`","name":"page"}`)
			fallthrough
		default:
			b.SetList(wire.Tools, appTool("show", `"resourceUri":"`+page+`"`), appTool("tick", `"visibility":["app"]`),
				appTool("only_"+name, ""), appTool("think_"+name, `"visibility":["model"]`))
		}
		return nil
	}
	f.Configure(program + "args = ['app']\n" + rulesOfM + "\n[mcp.n]\ncommand = 'x'\nshared = true\n[mcp.plain]\ncommand = 'x'\nshared = true")
	time.Sleep(time.Second) // The servers take turns to save their pins.
}

// wantLast checks one parameter of the last request that a server has had, and how many it has had.
func (f *fixture) wantLast(server string, count int, key, want string) {
	f.t.Helper()
	backends := f.Backends(server)
	requests := backends[len(backends)-1].Requests()
	if len(requests) != count || requests[count-1].Frame.Body.Text(key) != want {
		f.t.Fatalf("%s has had %d requests, want %d, the last with the %s %q", server, len(requests), count, key, want)
	}
}

func TestAnAppCallsItsOwnServerByItsOwnNames(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.hostApps("")
		p := f.legacyClient()
		p.call(1, "only_m")
		f.wantLast("m", 1, "name", "only_m")
		for at, name := range []string{"think_m", "read"} {
			p.call(2+at, name)
			p.expect("error.message", "unknown tool")
		}
		p.call(4, "tick")
		p.expect("error.message", "unknown which is meant")

		p.call(5, "n__show")
		p.call(6, "tick")
		f.wantLast("n", 2, "name", "tick")
		other := f.legacyClient()
		other.call(1, "tick")
		other.expect("error.message", "unknown which is meant")

		p.request(7, wire.MethodRead, `"uri":"`+page+`"`)
		p.call(8, "tick")
		p.expect("error.message", "unknown which is meant")
	})
}

func TestAnAppsCallGetsRoundNoRule(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.hostApps(`tools = { tick = "deny", m__only_m = "ask" }`)
		p := f.legacyClient()
		p.call(1, "m__show")
		p.call(2, "tick")
		p.expect("@this", "denie")
		p.call(3, "only_m")
		f.wantLast("m", 1, "name", "show")
		f.approve(0, "once")
		f.wantLast("m", 2, "name", "only_m")
		if requests := f.Backends("n")[0].Requests(); len(requests) > 0 {
			t.Errorf("the other server got %s", requests[0].Frame.Line())
		}
	})
}

func TestTwoAppsWithOneURIStayApart(t *testing.T) {
	withSessions(t, func(f *fixture) {
		f.hostApps("")
		const renamed = "ui://n__clock/page.html"
		p := f.legacyClient()
		p.request(1, "tools/list", "")
		p.expect("result.tools.#._meta.ui.resourceUri", fmt.Sprintf(`[%q,%q]`, page, renamed))
		p.request(2, "resources/list", "")
		p.expect("result.resources.#.uri", renamed)

		p.request(3, wire.MethodRead, `"uri":"`+page+`"`)
		f.wantLast("m", 1, "uri", page)
		p.request(4, wire.MethodRead, `"uri":"`+renamed+`"`)
		f.wantLast("n", 1, "uri", page)
		f.Backends("n")[0].Requests()[0].Caller.Reply(wire.Frame{Body: wire.Members([]byte(`{"contents":[{"uri":"` + page + `"}]}`))})
		p.expect("result.contents.0.uri", renamed)
	})
}
