package main

import (
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestARequestIsWithdrawnOnEscAndWhenTheClientsTerminalCloses(t *testing.T) {
	t.Parallel()
	agents.Each(t, agents.All, func(t *testing.T, client *agents.Client) {
		h := rig.NewHome(t, scripted+"hold = \"5m\"\n")
		a := agents.New(h, client, agents.Bridge(h))
		h.Serve()
		flags := a.Unasking
		if client == agents.Codex {
			// Codex uses its daemon only if no flag overrides its configuration.
			flags = nil
			h.Write(a.ConfigFile(), h.Read(a.ConfigFile())+"default_tools_approval_mode = \"approve\"\n")
		}
		a.Interactive(flags...)
		awaitTools(t, a)
		write := a.Tool("execute_command", object{"command": "echo ran >> marker"})
		marker := filepath.Join(a.Project, "marker")

		a.Hold(write)
		a.Interrupt()
		h.Pending(0)

		// The earlier cancellation does not count against the same call in a later turn.
		a.Prompt("try again")
		a.Hold(write)
		h.Approve("once")
		a.Result()
		wantEqual(t, "written after Esc and one approval", h.Read(marker), "ran\n")

		a.Hold(write)
		a.Terminal.Close()
		h.Pending(0)
		rig.Eventually(t, "all three calls to be recorded as ended", func() bool {
			rows := h.Run("audit", "--json")
			return strings.Count(rows, "\n") == 3 && !strings.Contains(rows, `"outcome":"waiting"`)
		})
		wantEqual(t, "written after the terminal closed", h.Read(marker), "ran\n")
	})
}
