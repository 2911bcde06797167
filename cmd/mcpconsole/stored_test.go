//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestWhatASecretFileHoldsIsNotStored(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work"))
	h.Write("work/.env", "MAILGUN=QQold\n")
	h.Write("work/g/.env", "BEFORE=QQcontext\nMAILGUN=QQgrep\n# the password\n")
	host := h.Serve()
	c := h.Connect()
	approved := func(tool string, arguments object) {
		id := c.BeginCall(tool, arguments)
		h.Pending(1)
		h.Approve("once")
		c.Succeeds(id, "")
	}
	approved("files__write_file", object{"path": h.Path("work/.env.local"), "content": "MAILGUN=QQwrite"})
	approved("files__edit_file", object{"path": h.Path("work/.env"), "edits": []object{{"oldText": "QQold", "newText": "QQnew"}}})
	for _, line := range []string{"echo MAILGUN=QQecho >> .env", "cat >>.env <<EOF\nMAILGUN=QQhere\nEOF", "echo QQtee | tee -a .env"} {
		approved("execute_command", object{"command": line})
	}
	denied := c.BeginCall("execute_command", object{"command": "sed -i s/QQnew/QQdenied/ .env"})
	h.Pending(1)
	h.Deny("no")
	c.Fails(denied, "")
	c.Fails(c.BeginCall("execute_read_command", object{"command": "echo MAILGUN=QQrefused >> .env"}), "")
	c.Call("absent__write_file", object{"path": ".env", "content": "MAILGUN=QQunrouted"})
	for _, line := range []string{"grep -r MAILGUN g", "grep -rn -C1 MAILGUN g", "grep -r -C1 MAILGUN g"} {
		c.Succeeds(c.BeginCall("execute_read_command", object{"command": line}), "QQgrep")
	}
	host.Stop(syscall.SIGTERM)

	wantIn(t, h.Read("work/.env"), "QQnew", "QQecho", "QQhere", "QQtee")
	files := stateFiles(t, h)
	wantIn(t, files["audit.db"], "write_file", "work/.env.local", "echo MAILGUN=[masked] >> .env", "g/.env:2:[masked]")
	files["serve's log"] = host.Stderr.String()
	for name, content := range files {
		for marker := range strings.FieldsSeq("old new context grep write echo here tee denied refused unrouted") {
			if at := strings.Index(content, "QQ"+marker); at >= 0 {
				t.Errorf("%s holds %q", name, content[max(0, at-80):at+2+len(marker)])
			}
		}
	}
}

func TestAWriteToASecretFileIsReplayedWithItsValues(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "[approvals]\nauto_approve = [\"write\"]\n")
	console := h.Console(160, 45)
	c := h.Connect()
	c.Succeeds(c.BeginCall("execute_command", object{"command": "echo MAILGUN=QQecho >> .env"}), "")
	console.Type("4")
	console.Shows("R replay", "MAILGUN=[masked]")
	console.Type("R")
	rig.Eventually(t, "the replay", func() bool { return strings.Count(h.Read("work/.env"), "QQecho") == 2 })
}
