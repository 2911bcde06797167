//go:build unix

package main

import (
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// heldBack is the table for a server that starts only while the file "go" exists.
func heldBack(name string, command ...string) string {
	return rig.Table(name, "sh", append([]string{"-c", `until [ -e "$0" ]; do sleep 0.1; done; exec "$@"`, "@ROOT/go"}, command...)...)
}

func TestAnApprovedCmdletThatIsCancelledInTheQueueDoesNotRun(t *testing.T) {
	h, c := slowHome(t)
	write := c.BeginCall("setSlow", object{"name": "write", "wait": 0})
	h.Pending(1)
	running := beginSlow(c, 3000, "a")
	h.Approve("once")
	c.Send(object{"method": "notifications/cancelled", "params": object{"requestId": write}})
	running()
	beginSlow(c, 0, "b")()
	wantEqual(t, "what ran", h.Read("ops/order"), "a b ")
}

func TestACallThatIsCancelledWhileItsServerStartsDoesNotRun(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, heldBack("p", rig.Build(t, "plain", "mcpconsole/cmd/mcpconsole/internal/puppet"))+`approval = "never"`)
	c := h.Connect()
	id := c.BeginCall("p__write", writing(h, "x"))
	c.Send(object{"method": "notifications/cancelled", "params": object{"requestId": id}})
	c.Request("ping", object{})
	h.Write("go", "")
	c.Succeeds(c.BeginCall("p__echo", object{"text": "started"}), "started")
	wantEqual(t, "written", h.Read("out"), "")
}
