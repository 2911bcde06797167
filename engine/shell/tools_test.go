//go:build linux

package shell

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
)

func keysOf(r response) string { return strings.Join(slices.Sorted(maps.Keys(r.keys)), " ") }

func TestResultKeys(t *testing.T) {
	f := newFixture(t, true)
	for _, c := range []struct {
		tool      string
		arguments object
		keys      string
		isError   bool
	}{
		{"execute_command", object{"command": "ls nope", "session_id": nil}, "command_type cwd error exit_code output success", true},
		{"execute_command", object{"command": "sudo ls"}, "error output success", true},
		{"execute_command", object{"command": "mkdir x"}, "command_type error output requires_approval session_id success waiting", true},
		{"execute_command", object{"command": 7}, "error output success", true},
		{"execute_command", object{}, "error output success", true},
		{"execute_read_command", object{"command": "mkdir x"}, "error output success", true},
		{
			"execute_read_command", object{"command": "ls .."},
			"directory error output requires_directory_approval session_id success waiting", true,
		},
		{"approve_command_type", object{"command_type": "write", "session_id": "s"}, "message success waiting", true},
		{"approve_command_type", object{"command_type": "root"}, "message success", true},
		{"approve_directory", object{"directory": "src"}, "directory message success", false},
		{"approve_directory", object{"directory": "~/.ssh"}, "directory message success", true},
		{"approve_directory", object{"directory": "~/.local/state/mcpconsole"}, "directory message success", true},
		{"list_available_commands", object{}, "blocked_commands read_commands system_commands write_commands", false},
		{"get_command_help", object{}, "capabilities examples permissions recommended_approach", false},
		{"get_configuration", object{}, "commands directory_whitelisting output security separator_support server", false},
	} {
		if r := f.call(c.tool, c.arguments); keysOf(r) != c.keys || r.isError != c.isError {
			t.Errorf("%s %v: got %v", c.tool, c.arguments, r.keys)
		}
	}
	for i, definition := range f.Info(f.policy).Tools {
		var got struct {
			Name        string
			InputSchema struct{ Properties map[string]any }
		}
		f.must(json.Unmarshal(definition, &got))
		if got.Name != tools()[i].name || len(got.InputSchema.Properties) != len(tools()[i].parameters) {
			t.Errorf("got %s", definition)
		}
	}
}

func TestTheListsOfCmdLineMCPAreCovered(t *testing.T) {
	lists := fmt.Sprint(newFixture(t, false).call("list_available_commands", object{}).keys)
	for name := range strings.FieldsSeq(`ls pwd cat less head tail grep find which du df file uname hostname uptime date whoami id env
		history man info help sort wc cp mv rm mkdir rmdir touch chmod chown ln echo printf tar gzip zip unzip awk sed ps top htop who
		netstat ifconfig ping ssh scp curl wget xargs sudo su bash sh zsh ksh csh fish screen tmux nc telnet nmap dd mkfs mount umount
		shutdown reboot passwd chpasswd useradd userdel groupadd groupdel eval exec source .`) {
		if !slices.Contains(strings.FieldsFunc(lists, func(r rune) bool { return strings.ContainsRune(" []", r) }), name) {
			t.Errorf("%s is on no list", name)
		}
	}
}

func TestTheHelpsExamplesAreAccepted(t *testing.T) {
	f := newFixture(t, true)
	for _, example := range f.help(request{Call: f.request("get_command_help", nil)})["examples"].([]object) {
		if verdict := f.check(example["command"].(string)); verdict.Refusal != "" {
			t.Errorf("%v: %s", example, verdict.Refusal)
		}
	}
}

func TestRequiredSessionID(t *testing.T) {
	f := newFixture(t, true, func(_ *fixture, o *setup) { o.Config.Security.RequireSessionID = true })
	if r := f.read("ls"); !strings.Contains(r.Error, "session_id") {
		t.Errorf("got %v", r.keys)
	}
	if r := f.call("execute_command", object{"command": "mkdir x", "session_id": "mine"}); r.keys["session_id"] != "mine" || f.exists("ws/x") {
		t.Errorf("got %v", r.keys)
	}
}

// The examples of cmd-line-mcp's manual, in its order.
func TestManualOfCmdLineMCP(t *testing.T) {
	f := newFixture(t, true, func(f *fixture, o *setup) {
		f.write("home/Documents/a.txt", "")
		o.Config.Security.WhitelistedDirectories = []string{f.ws, f.home}
	})
	session, data := object{"session_id": "session123"}, f.root+"/outside"
	listed := func(key string) string { return fmt.Sprint(f.call("list_directories", session).keys[key]) }
	if !strings.Contains(listed("whitelisted_directories"), f.ws) || listed("session_approved_directories") != "[]" {
		t.Error("wrong directories at first")
	}

	arguments := object{"directory": data, "session_id": "session123"}
	if r := f.call("approve_directory", arguments); r.Success || !f.plan("approve_directory", arguments).GrantOnly {
		t.Errorf("the assistant approved itself: %v", r.keys)
	}
	f.approveAll = true
	approved := f.call("approve_directory", arguments)
	f.granted = approved.asked
	if !approved.Success || approved.keys["directory"] != data || listed("session_approved_directories") != "["+data+"]" {
		t.Errorf("got %v", approved.keys)
	}

	if r := f.read("ls -la ~/Documents"); !strings.Contains(r.Output, "a.txt") || len(r.asked) > 0 {
		t.Errorf("got %v", r.keys)
	}
	r := f.call("execute_command", object{"command": "mkdir -p ~/Projects/new-folder", "session_id": "session123"})
	if !f.exists("home/Projects/new-folder") || len(r.asked) != 1 || !writes.Covers(r.asked[0]) {
		t.Errorf("got %v, asking %v", r.keys, r.asked)
	}
	r = f.call("approve_command_type", object{"command_type": "system", "remember": true})
	if len(r.asked) != 1 || r.asked[0].Subject != approvals.System || !r.Success {
		t.Errorf("got %v", r.keys)
	}
	whitelisting := f.call("get_configuration", object{}).keys["directory_whitelisting"].(map[string]any)
	if fmt.Sprint(whitelisting["whitelisted_directories"]) != listed("whitelisted_directories") || whitelisting["enabled"] != true {
		t.Errorf("got %v", whitelisting)
	}
	for line, want := range map[string]string{
		"ls | grep txt":          "names.txt",
		"mkdir dir; cd dir; pwd": "/ws/dir\n",
		`find . -name "*.log" &`: "./app.log\n",
	} {
		if r := f.execute(line); !strings.Contains(r.Output, want) {
			t.Errorf("%s: got %v", line, r.keys)
		}
	}
}

// The configurations of that manual, from the file to the verdict.
func TestConfigurationsOfCmdLineMCP(t *testing.T) {
	const file = `// In config.json
	{"security": {"whitelisted_directories": ["ws", "~/Documents"],
	  "auto_approve_directories_in_desktop_mode": false, "require_session_id": false},
	 "commands": {"read": ["ls", "cat", "grep"], "write": ["mkdir", "touch", "rm"],
	  "system": ["ping", "kubectl"], "blocked": ["sudo", "bash", "eval"]}}`
	for setting, verdicts := range map[string]map[string]string{
		"": {"ls ~/Documents | grep x": "read", "wc x": "refused", "ls ~": "read-directory home = read", "rm x": "delete = write",
			"kubectl get": "system = system", "ps": "refused"},
		"CMD_LINE_MCP_COMMANDS_READ=awk,jq,wc":                                {"cat x | wc": "read"},
		"CMD_LINE_MCP_COMMANDS_BLOCKED=npm,cat":                               {"cat x": "refused"},
		"CMD_LINE_MCP_SECURITY_WHITELISTED_DIRECTORIES=~,/var/data":           {"ls ~ /var/data": "read"},
		"CMD_LINE_MCP_SECURITY_AUTO_APPROVE_DIRECTORIES_IN_DESKTOP_MODE=true": {"ls ~": "read", "rm ~/x": "delete = write"},
		"CMD_LINE_MCP_SECURITY_ALLOW_COMMAND_SEPARATORS=false":                {"ls | grep x": "refused"},
	} {
		newFixture(t, true, func(f *fixture, o *setup) {
			f.write("config.json", file)
			f.write(".env", setting)
			var err error
			o.Config, err = config.Load(config.Source{File: f.root + "/config.json", EnvFile: f.root + "/.env", Directory: f.ws, UserHome: f.home})
			f.must(err)
		}).expect(verdicts)
	}
}
