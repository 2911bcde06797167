package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// denyInClient denies the tool read_text_file of the server "files" as the client's own users do, and returns the file that says so.
func denyInClient(h *rig.Home, a *agents.Agent) (path string) {
	config := h.Read(a.ConfigFile())
	switch a.Client {
	case agents.Claude:
		return h.Write("user/.claude/settings.json", `{"permissions": {"deny": ["mcp__files__read_text_file"]}}`+"\n")
	case agents.Codex:
		return h.Write(a.ConfigFile(), config+`disabled_tools = ["read_text_file"]`+"\n")
	case agents.Gemini:
		const rule = "[[rule]]\nmcpName = \"files\"\ntoolName = \"read_text_file\"\ndecision = \"deny\"\npriority = 500\n"
		return h.Write("user/.gemini/policies/mine.toml", rule)
	default:
		return h.Write(a.ConfigFile(), strings.Replace(config, "{", "{\n"+`  "permission": {"files_read_text_file": "deny"},`, 1))
	}
}

var codexState = regexp.MustCompile(`(?m)^\[tui.*\n(.+\n)*\n?`)

// clientSettings returns the content of a client's files, apart from the state that Claude Code and Codex keep beside their servers.
func clientSettings(h *rig.Home, paths ...string) (all string) {
	for _, path := range paths {
		content := h.Read(path)
		if filepath.Base(path) == agents.Claude.File {
			content = gjson.Get(content, "mcpServers|@ugly").Raw
		}
		all += codexState.ReplaceAllString(content, "")
	}
	return all
}

func TestARealClientFromImportToUninstall(t *testing.T) {
	t.Parallel()
	agents.Each(t, agents.All, func(t *testing.T, client *agents.Client) {
		h := rig.NewHome(t, scripted)
		files := []string{rig.Program(t, "mcp-server-filesystem"), h.Path("user/project")}
		a := agents.New(h, client, agents.Server{Name: "files", Command: files})
		rules := denyInClient(h, a)
		before := clientSettings(h, a.ConfigFile(), rules)

		h.Run("import", "--yes")
		h.Run("install", client.Name, "--yes")
		h.Serve()
		h.Server("files", "state", "ready")
		// From here on, the test fails if the client asks its user anything.
		a.Interactive(a.Asking...)
		awaitTools(t, a)

		request := a.Hold(a.Tool("execute_command", object{"command": "echo shell >> marker"}))
		wantEqual(t, "the request's project", request.Get("project").Str, a.Project)
		wantEqual(t, "written before the approval", h.Read("user/project/marker"), "")
		h.Approve("once")
		a.Result()
		wantEqual(t, "written in the client's project", h.Read("user/project/marker"), "shell\n")
		wantEqual(t, "written where the host started", h.Read("work/marker"), "")

		hosted := filepath.Join(a.Project, "hosted")
		write := a.Tool("files__write_file", object{"path": hosted, "content": "from the server"})
		a.Hold(write)
		h.Deny("use the staging folder")
		wantIn(t, a.Result(), "use the staging folder")
		wantEqual(t, "written after a denial", h.Read(hosted), "")
		a.Hold(write)
		h.Approve("once")
		wantIn(t, a.Result(), "Successfully wrote")
		wantEqual(t, "written by the server", h.Read(hosted), "from the server")

		// The server has two tools that read a file, and the user has denied only one.
		read := object{"path": hosted}
		wantIn(t, a.Call(a.Tool("files__read_file", read)), "from the server")
		for _, denied := range []agents.Call{a.Tool("files__read_text_file", read), a.MCP("files", "read_text_file", read)} {
			if told := a.Call(denied); strings.Contains(told, "from the server") {
				t.Errorf("the denied tool ran as %s: %s", denied.Name, told)
			}
		}
		wantEqual(t, "answers given by a person", strings.Count(h.Run("audit", "--json"), `"by":"script"`), 3)

		a.Hold(write)
		a.Process.Stop(syscall.SIGKILL)
		h.Pending(0)
		h.Run("uninstall", client.Name, "--yes")
		wantEqual(t, "the client's files", clientSettings(h, a.ConfigFile(), rules), before)
	})
}
