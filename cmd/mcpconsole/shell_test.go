//go:build unix

package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func shellResult(reply rig.Reply) gjson.Result { return reply.Get("result.structuredContent") }

func readLine(c *rig.Client, line string) gjson.Result {
	return shellResult(c.Call("execute_read_command", object{"command": line}))
}

func TestShellReadsAtOnceAndWritesAfterApproval(t *testing.T) {
	h, _ := serve(t, scripted)
	c := h.Connect()
	reply := c.Call("execute_read_command", object{"command": `for f in *.txt; do echo "$f: $(wc -w < "$f" | tr -d ' ')"; done 2>&1`})
	wantEqual(t, "the result", shellResult(reply).Raw,
		`{"command_type":"read","error":"","exit_code":0,"output":"notes.txt: 2\n","success":true}`)
	wantEqual(t, "the text", reply.Text(), "notes.txt: 2\n[mcpconsole] exit status 0")

	const write = "cat > notes.txt <<'EOF'\nsecond note\nEOF"
	wantIn(t, readLine(c, write).Get("error").Str, "execute_command")
	id := c.BeginCall("execute_command", object{"command": write})
	h.Deny("not now")
	wantEqual(t, "the keys of a denial", shellResult(c.Fails(id, "not now")).Get("@keys").Raw, `["denied","error","output","success"]`)
	wantEqual(t, "the file after a denial", h.Read("work/notes.txt"), "first note\n")

	id = c.BeginCall("execute_command", object{"command": write})
	h.Approve("session")
	c.Succeeds(id, `"command_type":"write"`)
	c.Succeeds(c.BeginCall("execute_command", object{"command": "sed -i.bak s/second/third/ notes.txt"}), `"exit_code":0`)
	wantEqual(t, "the file", h.Read("work/notes.txt"), "third note\n")

	// The grant covers neither another directory, nor a file that later runs ungated.
	for _, path := range []string{"../new.txt", ".mcp.json"} {
		id = c.BeginCall("execute_command", object{"command": "cp notes.txt " + path})
		h.Deny("not there")
		c.Fails(id, "not there")
		wantEqual(t, path, h.Read("work/"+path), "")
	}
	wantIn(t, h.Run("call", "execute_read_command", `{"command":"cat notes.txt"}`), "third note")
}

func TestShellKeepsProtectedFilesUnderAWhitelistedHome(t *testing.T) {
	for _, confine := range []bool{true, false} {
		t.Run(fmt.Sprint("confine=", confine), func(t *testing.T) {
			h := rig.NewHome(t, fmt.Sprintf("# MARKER\n[security]\nwhitelisted_directories = ['~']\nconfine = %t\n"+
				"[approvals]\nauto_approve = ['write']\n", confine))
			h.Write("user/.ssh/key", "MARKER\n")
			h.Write("user/docs/a.txt", "plain\n")
			h.Work = h.User
			// With no console, what would ask is answered at once.
			c := h.Client(rig.Options{Args: []string{"stdio", "--server", "shell"}})
			for _, line := range []string{
				"cat ~/.ssh/key", "grep -rh MARK ~", "cat .config/*/*", "find .config -type f -name '*.toml' -exec cat {} +",
				"cp -r .config copy; grep -rh MARK copy", "find .config -name '*.toml' -delete", "echo > .config/mcpconsole/config.toml",
			} {
				if reply := c.Call("execute_command", object{"command": line}); strings.Contains(reply.Raw, "MARKER") {
					t.Errorf("%s: %s", line, reply.Text())
				}
			}
			wantIn(t, h.Read(h.ConfigFile()), "MARKER")
			c.Succeeds(c.BeginCall("execute_command", object{"command": "cp docs/a.txt b.txt && cat b.txt"}), "plain")
		})
	}
}

func TestShellRunsAnUnlistedProgramByItsSubcommand(t *testing.T) {
	h, _ := serve(t, scripted)
	h.Write("outside.txt", "MARKER")
	h.Write("work/Makefile", "test:\n\t@cat ../outside.txt || true\n\t@echo passed\n")
	c := h.Connect()
	id := c.BeginCall("execute_command", object{"command": "make test"})
	h.Approve("session")
	if reply := c.Succeeds(id, "passed"); runtime.GOOS == "linux" && strings.Contains(reply.Raw, "MARKER") {
		t.Errorf("it was not confined: %s", reply.Text())
	}
	c.Succeeds(c.BeginCall("execute_command", object{"command": "make test 2>&1 | tail -1"}), "passed")
	id = c.BeginCall("execute_command", object{"command": "make install"})
	h.Deny("only tests")
	c.Fails(id, "only tests")
}

func TestShellJobOutlivesItsCall(t *testing.T) {
	h, _ := serve(t, "")
	c := h.Connect()
	job := object{"job_id": readLine(c, "tail -f notes.txt &").Get("job_id").Str}
	wantIn(t, h.Connect().Call("get_job_output", job).Text(), "no such job")
	h.Write("work/notes.txt", "first note\nsecond note\n")
	rig.Eventually(t, "the job's new output", func() bool { return strings.Contains(c.Call("get_job_output", job).Text(), "second note") })
	job["kill"] = true
	wantIn(t, shellResult(c.Call("get_job_output", job)).Raw, `"running":false`)
}

func TestShellTakesThePlaceOfCmdLineMCP(t *testing.T) {
	h := rig.NewHome(t, "")
	h.Write("data/a.txt", "b\na\n")
	config := h.Write("cmd.json", `{
		"server": {"name": "cmd-line-mcp"},
		"security": {"whitelisted_directories": ["/nowhere"], "require_session_id": true}, // as its manual has comments
		"commands": {"read": ["ls", "cat"], "blocked": ["rev"], "dangerous_patterns": [";", "(\\w+) \\1 \\1"]},
		"output": {"max_size": 1000}
	}`)
	env := h.Write("settings.env", "export CMD_LINE_MCP_SECURITY_WHITELISTED_DIRECTORIES=\""+h.Path("data")+"\" # over the file\n"+
		"CMD_LINE_MCP_SECURITY_REQUIRE_SESSION_ID=true\n")
	h.Env = append(h.Env, "CMD_LINE_MCP_SECURITY_REQUIRE_SESSION_ID=false", "CMD_LINE_MCP_COMMANDS_READ=sort, seq")
	c := h.Client(rig.Options{Args: []string{"stdio", "--server", "shell", "--config", config, "--env", env}})

	wantEqual(t, "the number of tools", len(c.Tools()), 9)
	wantEqual(t, "the whitelist", shellResult(c.Call("list_directories", object{})).Get("whitelisted_directories.0").Str, h.Path("data"))
	wantEqual(t, "a read", readLine(c, "cat a.txt | sort").Get("output").Str, "a\nb\n")
	wantEqual(t, "a separator in quotes", readLine(c, "ls 'x;y'").Get("exit_code").Exists(), true)
	wantEqual(t, "cut", readLine(c, "seq 1000").Get("truncated").Bool(), true)
	for line, why := range map[string]string{"head a.txt": "not a listed command", "rev a.txt": "blocked", "sudo ls": "blocked",
		"ls; ls": "chained with ;", "ls x x x": "pattern"} {
		refusal := readLine(c, line)
		wantIn(t, refusal.Get("error").Str, why)
		wantEqual(t, line+" has an exit code", refusal.Get("exit_code").Exists(), false)
	}
	asked := c.Call("execute_command", object{"command": "ls " + h.Work, "session_id": "mine"})
	wantIn(t, shellResult(asked).Raw, `"requires_directory_approval":true`, `"session_id":"mine"`, h.Work)
	for tool, arguments := range map[string]object{
		"approve_directory": {"directory": h.Work}, "approve_command_type": {"command_type": "write"},
	} {
		wantIn(t, c.Call(tool, arguments).Text(), `"success":false`)
	}
}

func TestCheckGivesTheVerdictAndRunsNothing(t *testing.T) {
	h := rig.NewHome(t, "")
	for line, verdict := range map[string]string{
		"git log | head": "read", "rm notes.txt": "write", "ps aux": "system", "go test ./...": "unlisted",
		"rm -rf ~": "refused", "echo x > /etc/x": "refused", "cat x | python3": "refused",
	} {
		stdout, _, _ := h.Try("check", line)
		wantEqual(t, line, strings.Join(strings.Fields(stdout)[:2], " "), "verdict "+verdict)
	}
	wantEqual(t, "the file", h.Read("work/notes.txt"), "first note\n")
}
