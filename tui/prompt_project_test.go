package tui

import (
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

func TestTheProjectIsOfferedWithinNineLines(t *testing.T) {
	for key, scope := range map[string]approvals.Scope{"p": approvals.ProjectSession, "P": approvals.ProjectAlways} {
		narrow.run(t, func(c *console) {
			request := shellRequest("r1", "git push")
			request.OffersUnconfined = true
			request.OffersProject = true
			request.Needs = []approvals.Need{
				{Kind: approvals.Program, Subject: "git push", Dir: webapp},
				{Kind: approvals.Host, Subject: "github.com:443", Program: "git"},
				{Kind: approvals.Login, Subject: "git"},
			}
			const words = "Pushes 1 commit to main on origin (https://example.com/webapp.git): 5126222 Fix the total"
			request.Effects = []approvals.Effect{{Words: words, Destructive: true}}
			request.Undo = "You can undo its changes to files, but not what it does elsewhere."
			c.askInProject(request)
			c.shows("any sandboxed work here, this session", "`git push` here, github.com, your login, this session")
			if len(c.promptLines()) > 9 {
				t.Errorf("the prompt is too tall:\n%s", c.screen())
			}
			c.wait(longWait())
			c.press(key)
			decision := approvals.Decision{Allow: true, Scope: scope, By: approvals.ByConsole}
			c.sent(operator.Command{Action: operator.Decide, ID: "r1", Decision: decision})
		})
	}
}

func TestTheProjectsKeysDoNothingWhereItIsNotOffered(t *testing.T) {
	narrow.run(t, func(c *console) {
		c.askInProject(shellRequest("r1", "make"))
		c.lacks("sandboxed work")
		for _, key := range []string{"p", "P"} {
			c.wait(longWait())
			c.press(key)
		}
		c.sent()
	})
}
