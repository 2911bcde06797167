package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestCodexListsOnceAndStillGetsTheToolsOfASlowServer(t *testing.T) {
	t.Parallel()
	agents.Isolate(t, func() {
		h := rig.NewHome(t, scripted+heldBack("slow", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work"))
		h.Write("go", "")
		first := h.Serve()
		h.Server("slow", "state", "ready")
		first.Stop(syscall.SIGTERM)
		if err := os.Remove(h.Path("go")); err != nil {
			t.Fatal(err)
		}

		a := agents.New(h, agents.Codex)
		h.Run("install", "codex", "--yes")
		h.Serve()
		a.Headless()
		wantIn(t, allText(a.Request()), "servers: shell, slow.")
		h.Server("slow", "state", "starting")
		wantEqual(t, "the slow server's tool is offered", offers(a, "slow__read_text_file"), true)
		a.Begin(a.Tool("slow__read_text_file", object{"path": h.Path("work/notes.txt")}))
		h.Write("go", "")
		wantIn(t, a.Result(), "first note")
	})
}

func TestCodexsFirstTurnHasTheToolsOfAServerThatTakesSecondsToStart(t *testing.T) {
	t.Parallel()
	agents.Isolate(t, func() {
		h := rig.NewHome(t, scripted+heldBack("slow", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work"))
		a := agents.New(h, agents.Codex)
		h.Run("install", "codex", "--yes")
		h.Serve()
		a.Headless()
		h.AwaitRows("sessions")
		time.Sleep(3 * time.Second) // Left to itself, Codex waits for one.
		h.Write("go", "")
		wantIn(t, allText(a.Request()), "servers: shell, slow.")
	})
}

func TestARealClientGetsTheShellAndTheInstructionsBeforeAHostHasEverRun(t *testing.T) {
	t.Parallel()
	agents.Each(t, agents.All, func(t *testing.T, client *agents.Client) {
		h := rig.NewHome(t, scripted)
		a := agents.New(h, client, agents.Bridge(h))
		a.Headless(a.Unasking...)
		// Claude Code and Codex offer no MCP tool before a search, and Codex shows only the start of the instructions until then.
		takeTurnsUntil(t, a, "the instructions", func() bool { return strings.Contains(allText(a.Request()), "Tools of these servers: shell.") })
		awaitTools(t, a)
		instructions := h.Client(rig.Options{Revision: rig.Modern}).Request("server/discover", object{}).Get("result.instructions").Str
		wantIn(t, instructions, "still waiting")
		wantIn(t, allText(a.Request()), strings.Split(instructions, "\n")...)

		read := a.Tool("execute_read_command", object{"command": "cat hello.txt"})
		wantIn(t, a.Call(read), "start", "mcpconsole")

		h.Serve()
		h.AwaitRows("sessions")
		wantIn(t, a.Call(read), "hello from the project")
	})
}

// allText joins the strings in a JSON value.
func allText(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.Str
	}
	var text strings.Builder
	for _, member := range value.ForEach {
		text.WriteString(allText(member) + "\n")
	}
	return text.String()
}
