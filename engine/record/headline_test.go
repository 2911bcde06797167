//go:build unix

package record

import (
	"testing"

	"mcpconsole/approvals"
)

func TestACallIsTitledByItsCommandOrItsFiles(t *testing.T) {
	for _, c := range []struct{ server, tool, arguments, want string }{
		{"shell", "execute_command", `{"cwd":"/x","command":"make \"all\""}`, `make "all"`},
		{"shell", "execute_command", `{"command":"echo cut sho\u00…`, "echo cut sho…"},
		{"codex", "Bash", `{"file_path":"decoy","command":"npm test","description":"Run the tests"}`, "npm test"},
		{"codex", "Edit", `{"file_path":"/home/u/web/a.js","old_string":"cut sho…`, "Edit a.js"},
		{"codex", "Grep", `{"path":"/home/u/web/src","pattern":"TODO"}`, "Grep TODO in src"},
		{"codex", "patch", `{"command":"*** Begin Patch\n*** Delete File: a \"b\"\n*** Add File: c\n+*** Add File: d\n…`, `patch a "b", c`},
		{"codex", "WebFetch", `{"prompt":"Sum it up","url":"https://example.com/a"}`, "WebFetch https://example.com/a"},
		{"files", "edit_file", `{"edits":[{"path":"decoy"}],"path":"/home/u/webapp/a"}`, "edit_file ~/webapp/a"},
		{"files", "read_file", `{"path":"/home/u/web/../../../etc/hosts"}`, "read_file /etc/hosts"},
		{"files", "read_many", `{"paths":["/home/u/web/a","b"]}`, "read_many a, b"},
		{"files", "move_file", `{"destination":"/home/u/web/b","source":"/home/u/web/a"}`, "move_file a → b"},
		{"other", "execute_command", `{"command":"ls"}`, "execute_command ls"},
		{"weather", "forecast", `{"city":"Oslo","days":3}`, "forecast Oslo days=3"},
	} {
		call := Call{Client: "codex", Server: c.server, Project: "/home/u/web", Method: "tools/call", Tool: c.tool, Arguments: c.arguments}
		if got := call.Title("/home/u"); got != c.want {
			t.Errorf("%s is titled %q, and not %q", c.arguments, got, c.want)
		}
	}
}

func TestARightIsWordedFromItsProject(t *testing.T) {
	for want, right := range map[string]approvals.Need{
		"run `make` here":                                {Kind: approvals.Program, Subject: "make", Dir: "/home/u/web"},
		"run `make` in ./docs":                           {Kind: approvals.Program, Subject: "make", Dir: "/home/u/web/docs"},
		"run `make` in ~/webapp":                         {Kind: approvals.Program, Subject: "make", Dir: "/home/u/webapp"},
		"read /home/user2 and all under it":              {Kind: approvals.ReadDir, Subject: "/home/user2"},
		"run any program in the sandbox of this project": {Kind: approvals.Project, Subject: "/home/u/web"},
	} {
		if got := RightWords(right, "/home/u/web", "/home/u"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
