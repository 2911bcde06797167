package departure

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append(before, text...), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheCancellationOfThisCallInThisProjectCounts(t *testing.T) {
	call := Call{
		Client: "gemini-cli-mcp-client", Directory: "/project", UserHome: t.TempDir(),
		Tool: "write", Arguments: []byte(`{"path":"a","lines":[1]}`), Arrived: time.Now(),
	}
	if Watch(call) != nil {
		t.Fatal("something is watched where Gemini has saved nothing")
	}
	appendTo(t, filepath.Join(call.UserHome, ".gemini/projects.json"), `{"projects":{"/project":"project","/other":"other"}}`)
	left := Watch(call)
	ended := func(tool, arguments, status string, after time.Duration) string {
		const line = `{"toolCalls":[{"displayName":"%s (mcpconsole MCP Server)","args":%s,"status":%q,"timestamp":%s}]}` + "\n"
		at, _ := json.Marshal(call.Arrived.Add(after))
		return fmt.Sprintf(line, tool, arguments, status, at)
	}
	const same = `{"lines":[1],"wait_for_previous":true,"path":"a"}`
	cancelled := ended("write", same, "cancelled", time.Second)
	for _, step := range []struct{ what, file, text string }{
		{"an earlier call", "project/chats/a.jsonl", ended("write", same, "cancelled", -time.Second)},
		{"another tool", "project/chats/a.jsonl", ended("write_all", same, "cancelled", time.Second)},
		{"other arguments", "project/chats/a.jsonl", ended("write", `{"path":"a","lines":[2]}`, "cancelled", time.Second)},
		{"a call that ran", "project/chats/a.jsonl", ended("write", same, "success", time.Second)},
		{"another project", "other/chats/a.jsonl", cancelled},
		{"a damaged line", "project/chats/a.jsonl", `{"cancelled"` + "\n"},
		{"half a line", "project/chats/parent/b.jsonl", cancelled[:40]},
	} {
		appendTo(t, filepath.Join(call.UserHome, ".gemini/tmp", step.file), step.text)
		if how := left(); how != "" {
			t.Fatalf("after %s, %s", step.what, how)
		}
	}
	appendTo(t, filepath.Join(call.UserHome, ".gemini/tmp/project/chats/parent/b.jsonl"), cancelled[40:])
	if left() == "" {
		t.Error("the cancellation was missed")
	}
}

func TestAHooksCallIsLeftOnceItsOwnChatHasALaterCancellation(t *testing.T) {
	dir := t.TempDir()
	arrived := time.Now()
	left := WatchGeminiChat(filepath.Join(dir, "own.jsonl"), arrived)
	cancelled := func(after time.Duration) string {
		at, _ := json.Marshal(arrived.Add(after))
		return fmt.Sprintf(`{"toolCalls":[{"displayName":"Invoke Subagent","status":"cancelled","timestamp":%s}]}`+"\n", at)
	}
	appendTo(t, filepath.Join(dir, "own.jsonl"), cancelled(-time.Second))
	appendTo(t, filepath.Join(dir, "other.jsonl"), cancelled(time.Second))
	if how := left(); how != "" {
		t.Fatalf("after an earlier cancellation and one in another chat, %s", how)
	}
	appendTo(t, filepath.Join(dir, "own.jsonl"), cancelled(time.Second))
	if left() == "" {
		t.Error("the cancellation was missed")
	}
}
