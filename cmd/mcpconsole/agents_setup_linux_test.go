package main

import (
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// awaitTools takes turns until the model is offered the console's tools. Some clients start the conversation before their servers.
func awaitTools(t *testing.T, a *agents.Agent) {
	t.Helper()
	rig.Eventually(t, "the console's tools", func() bool {
		if a.Search != nil {
			return strings.Contains(a.Call(a.Search("mcpconsole")), "execute_command")
		}
		if strings.Contains(strings.Join(a.Offered(), " "), "execute_command") {
			return true
		}
		a.Call(a.Read(a.Project + "/hello.txt"))
		return false
	})
}
