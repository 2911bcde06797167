package tui

import (
	"errors"
	"reflect"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
)

func TestAddingKeepsWhatWasTypedAndHidesItsSecret(t *testing.T) {
	const line = "API_KEY=hunter2-typed tool"
	narrow.run(t, func(c *console) {
		c.set(func() {
			c.edited = func(edit operator.Edit) (operator.EditResult, error) {
				if edit.New.Text != line || edit.Server == "taken" {
					return operator.EditResult{}, errors.New("that will not do")
				}
				return operator.EditResult{Changed: true, Servers: []string{"tool"}, Diff: []string{"+ [mcp.tool]"}}, nil
			}
		})
		c.press("+", line[:len(line)-1], enter)
		c.shows("that will not do", "API_KEY=••••••••••••• too")
		c.press("l", enter, "r", "\x15taken", enter)
		c.shows("that will not do", "+ [mcp.tool]")
		c.press("b", enter)
		c.shows("Added server tool")
		c.set(func() {
			if last := c.edits[len(c.edits)-1]; last.Preview || !last.New.Sandbox || last.Server != "" {
				t.Errorf("it sent %+v", last)
			}
		})
	})
}

func TestAToolsNameCannotWidenItsRule(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.set(func() {
			c.server = operator.ServerDetail{Server: c.state.Servers[0], ToolList: []operator.Entry{
				{Name: "*", Exposed: "files___"}, {Name: "files__wipe", Exposed: "files__files__wipe"}, {Name: "read", Exposed: "files__read"},
			}}
		})
		c.press("1", enter, "A", "j", "K", "j", "D")
		var got []string
		c.set(func() {
			for _, edit := range c.edits {
				got = append(got, edit.Tools[0]+" "+string(edit.Rule))
			}
		})
		if want := []string{"files___ allow", "files__files__wipe ask", "read deny"}; !reflect.DeepEqual(got, want) {
			t.Errorf("it set %q, want %q", got, want)
		}
	})
}

func TestTheGateColumnShowsSavedRules(t *testing.T) {
	rule := func(tool, version, project string, deny bool) approvals.Grant {
		need := approvals.Need{Kind: approvals.Tool, Subject: tool, Version: version, Dir: project}
		return approvals.Grant{Need: need, Project: project, Deny: deny}
	}
	narrow.run(t, func(c *console) {
		c.set(func() {
			c.server = operator.ServerDetail{Server: c.state.Servers[0]}
			for _, name := range []string{"write", "wipe", "move", "older"} {
				c.server.ToolList = append(c.server.ToolList, operator.Entry{Name: name, Exposed: name, Digest: "2", Gate: config.Ask})
			}
			c.state.Rules = []approvals.Grant{
				rule("write", "2", "/w/webapp", false), rule("wipe", "1", "/w/api", true), rule("older", "1", "/w/api", false),
				rule("move", "2", "/w/webapp", false), rule("move", "2", "/w/api", false),
			}
		})
		c.press("1", enter)
		c.shows("write  allowed in webapp", "wipe   refused in api", "move   allowed in 2 projects", "older  ask")
	})
}
