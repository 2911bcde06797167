package main

import (
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// offers reports whether the model can find one of the console's tools.
func offers(a *agents.Agent, tool string) bool {
	if a.Search != nil {
		return strings.Contains(a.Call(a.Search("mcpconsole")), tool)
	}
	return strings.Contains(strings.Join(a.Offered(), " "), tool)
}

// takeTurnsUntil keeps the conversation going until a condition holds. Some clients begin it before their servers have answered.
func takeTurnsUntil(t *testing.T, a *agents.Agent, what string, holds func() bool) {
	t.Helper()
	rig.Eventually(t, what, func() bool {
		a.Call(a.Read(filepath.Join(a.Project, "hello.txt")))
		return holds()
	})
}

func awaitTools(t *testing.T, a *agents.Agent) {
	t.Helper()
	takeTurnsUntil(t, a, "the console's tools", func() bool { return offers(a, "execute_command") })
}
