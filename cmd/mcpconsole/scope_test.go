//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// seenServers returns the prefixes of the tools that a client is offered.
func seenServers(c *rig.Client) string {
	var servers []string
	for _, tool := range c.Tools() {
		if server, _, hosted := strings.Cut(tool, "__"); hosted {
			servers = append(servers, server)
		}
	}
	return strings.Join(slices.Compact(servers), " ")
}

func TestAServerIsHiddenFromOtherProjectsAndFromAClientThatLeavesItOut(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	h.Write("other/file", "")
	other := h.Path("other")
	h.Configure(rig.Puppet(t, "all") + rig.Puppet(t, "own") + fmt.Sprintf("projects = [%q]\n", other) +
		rig.Puppet(t, "rest") + fmt.Sprintf("except_projects = [%q]\n", other))
	h.Serve()
	for _, name := range []string{"all", "own", "rest"} {
		h.Server(name, "state", "ready")
	}
	here := h.Connect()
	wantEqual(t, "here", seenServers(here), "all rest")
	here.Fails(here.BeginCall("own__echo", nil), "own__echo")
	wantEqual(t, "in the other project", seenServers(h.Connect("--project", other)), "all own")

	alone := h.Connect("--server", "own")
	alone.Fails(alone.BeginCall("echo", nil), "not offered in this session's project")

	without := h.Connect("--except", "all", "--except", "gone")
	wantEqual(t, "with one left out", seenServers(without), "rest")
	without.Fails(without.BeginCall("all__echo", nil), "all__echo")
}
