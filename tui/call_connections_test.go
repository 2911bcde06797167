package tui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

func TestALongHostIsShownWholeInItsPrompt(t *testing.T) {
	narrow.run(t, func(c *console) {
		const hostPort = "registry.npmjs.org.downloads.mirror.example.test:443"
		request := shellRequest("r1", "npm install")
		request.Running = true
		request.Needs = []approvals.Need{{Kind: approvals.Host, Subject: hostPort, Program: "npm"}}
		c.askInProject(request)
		c.shows("runs npm, which wants to connect to", hostPort, "npm install", "for this call")
	})
}

func TestACallsConnectionsTakeALineEach(t *testing.T) {
	got := ansi.Strip(strings.Join(connectionLines([]record.Connection{
		{Program: "npm", Host: "a.test", Port: 443, Outcome: record.ConnectionAllowed, Count: 3, Sent: 12, Received: 34},
		{Program: "n\x1b[2Jpm", Host: "2001:db8::1", Port: 22, Outcome: record.ConnectionDenied, Count: 1, Reason: "No\x1b[2J."},
		{Outcome: record.ConnectionRefused, Count: 9},
	}, 100), "\n"))
	for _, want := range []string{"allowed a.test:443 · npm · 3 times · sent 12B", "denied [2001:db8::1]:22", "[2Jpm", "[2J.", "other hosts"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
