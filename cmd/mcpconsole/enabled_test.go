//go:build unix

package main

import (
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestADisabledServerIsStoppedAndHiddenUntilTheOperatorEnablesIt(t *testing.T) {
	t.Parallel()
	table := rig.Puppet(t, "p") + "\ntools = { '*' = 'deny', 'p*' = 'default' }\n"
	h, host := serve(t, table)
	pid := int(h.Server("p", "state", "ready").Get("pid").Int())
	c := h.Connect()
	c.Succeeds(c.BeginCall("p__pid", object{}), "")
	listed := func(c *rig.Client, name string) bool { return strings.Contains(strings.Join(c.Tools(), " "), name) }
	wantEqual(t, "a tool that fits the longer pattern is listed", listed(c, "p__pid"), true)
	wantEqual(t, "a tool that fits only * is listed", listed(c, "p__echo"), false)

	h.Configure(table + "enabled = false\n")
	h.Server("p", "state", "disabled")
	rig.Eventually(t, "the process to end", func() bool { return !rig.Alive(pid) })
	wantEqual(t, "a tool is listed", listed(c, "p__"), false)
	c.Fails(c.BeginCall("p__pid", object{}), "enabled = false")
	wantIn(t, h.Run("doctor"), "disabled")

	h.Configure(table)
	host.Says("open the console to accept it")
	h.Server("p", "state", "disabled")
}
