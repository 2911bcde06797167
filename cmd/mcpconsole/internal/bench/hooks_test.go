//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// BenchmarkHooks times each process that an agent starts for a call which needs no prompt, from its start to its end.
func BenchmarkHooks(b *testing.B) {
	h := rig.NewHome(b, "[approvals]\nauto_approve = ['write']\n")
	h.Serve()
	source := h.Read(filepath.Join(goRoot(b), "src/net/http/server.go"))
	file := filepath.Join(h.Work, "notes.txt")
	reads := rig.Object{"command": "grep -n note notes.txt | head -5"}
	const runs, claude = 101, "claude-code"
	median := func(times []time.Duration) string { return ms(quantile(times, 0.5)) }

	var starts []time.Duration
	for range runs {
		starts = append(starts, timed(1, func() { h.Run("--version") }))
	}
	row("the binary's own start", "%s", median(starts))

	for _, c := range []struct {
		what, agent, tool string
		input             rig.Object
		result            string
	}{
		{"a bookkeeping tool", claude, "TodoWrite", rig.Object{}, ""},
		{"a read of 10 KB", claude, "Read", rig.Object{"file_path": file}, source[:10_000]},
		{"a read of 100 KB", claude, "Read", rig.Object{"file_path": file}, source[:100_000]},
		{"a command that reads", claude, "Bash", reads, "1:first note"},
		{"a granted write of 10 KB", claude, "Write", rig.Object{"file_path": file, "content": source[:10_000]}, ""},
		{"a granted write of 100 KB", claude, "Write", rig.Object{"file_path": file, "content": source[:100_000]}, ""},
		{"a granted command", claude, "Bash", rig.Object{"command": "touch notes.txt"}, ""},
		{"Codex's command that reads", "codex", "Bash", reads, "1:first note"},
		{"Gemini's command that reads", "gemini", "run_shell_command", reads, "1:first note"},
	} {
		beforeTool, afterTool, resultKey := "PreToolUse", "PostToolUse", "stdout"
		if c.agent == "gemini" {
			beforeTool, afterTool, resultKey = "BeforeTool", "AfterTool", "llmContent"
		}
		var before, after, added []time.Duration
		for n := range runs {
			event := rig.Object{"session_id": "one", "cwd": h.Work, "tool_name": c.tool, "tool_input": c.input, "tool_use_id": fmt.Sprint(c.what, n)}
			event["hook_event_name"] = beforeTool
			answer, took := fireHook(b, h, c.agent, event)
			before = append(before, took)
			if replaced := gjson.Get(answer, "hookSpecificOutput.updatedInput.command").Str; replaced != "" {
				bare := timed(1, func() { h.Output("bash", "-c", c.input["command"].(string)+"; true") })
				added = append(added, timed(1, func() { h.Output("bash", "-c", replaced) })-bare)
			} else if c.tool == "Write" {
				h.Write(file, fmt.Sprint(c.input["content"], n))
			}
			event["hook_event_name"] = afterTool
			event["tool_response"] = rig.Object{resultKey: c.result}
			_, took = fireHook(b, h, c.agent, event)
			after = append(after, took)
		}
		words := fmt.Sprintf("before %s (9 in 10 within %s), after %s", median(before), ms(quantile(before, 0.9)), median(after))
		if added != nil {
			words += ", and running it in the console adds " + median(added)
		}
		row(c.what, "%s", words)
	}
	if calls := h.Rows("audit", "--limit", "10000", "outcome:ok"); len(calls) != 8*runs {
		b.Fatalf("the audit has %d calls, want %d", len(calls), 8*runs)
	}
}

func fireHook(b *testing.B, h *rig.Home, agent string, event rig.Object) (answer string, took time.Duration) {
	input, err := json.Marshal(event)
	must(b, err)
	cmd := h.Command("hook", agent)
	cmd.Stdin = bytes.NewReader(input)
	var printed []byte
	took = timed(1, func() { printed, err = cmd.Output() })
	must(b, err)
	if strings.Contains(string(printed), `"deny"`) {
		b.Fatalf("the hook has denied the call: %s", printed)
	}
	return string(printed), took
}
