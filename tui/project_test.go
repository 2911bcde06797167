package tui

import (
	"regexp"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func TestProjectsAreShortened(t *testing.T) {
	for project, want := range map[string]string{
		"":                              "",
		"/srv/long-name-of-कःaaaaaa":    "long-n…\u200bःaaaaaa",
		"/home/u":                       "~",
		"/home/u/api":                   "~/api",
		"/home/u2/api":                  "/home/u2/api",
		"/home/u/work/clients/shop/api": "api",
		"/srv/a-very-long-project-name": "a-very…ct-name",
	} {
		if got := projectName(project, "/home/u", maxProjectWidth); got != want {
			t.Errorf("%q is shown as %q, want %q", project, got, want)
		}
	}
}

func TestPanesShowTheProject(t *testing.T) {
	narrow.populated(t, func(c *console) {
		network := approvals.Need{Kind: approvals.Category, Subject: approvals.Network}
		used := time.Date(2026, 3, 4, 10, 30, 0, 0, time.Local)
		c.set(func() {
			c.state.Host.UserHome = "/home/u"
			c.state.Sessions = []operator.Session{
				{Session: record.Session{ID: "s1", Client: "editor", Project: "/home/u/api", Directory: "/home/u/api/cmd"}},
				{Session: record.Session{ID: "s2", Client: "remote", Project: "/home/u/web", Claimed: true}},
			}
			c.state.Rules = []approvals.Grant{
				{ID: "r1", Need: network, Deny: true, Project: "/home/u/api", Origin: "editor: curl", LastUsed: used},
				{ID: "r2", Need: network, Project: "/home/u/web"},
				{ID: "r3", Need: network, Project: approvals.NoProject},
				{ID: "r4", Need: network},
			}
			c.calls[0].Project = "/home/u/api"
		})
		c.shows("editor · ~/api")
		c.press(enter)
		c.shows("Project    ~/api")
		c.press("3")
		c.shows("› never   use the network", "last used 2026-03-04 10:30 · saved for editor: curl")
		groups := regexp.MustCompile(`(?s)~/api.*never.*~/web.*always.*Sessions with no project.*always.*Every project.*always`)
		if !groups.MatchString(c.screen()) {
			t.Errorf("the rules are not grouped by project:\n%s", c.screen())
		}
		c.press("2")
		c.shows(" ~/api", "?~/web")
		c.press(enter)
		c.shows("Started in ~/api/cmd", "never   use the network", "Every project")
		c.lacks("~/web", "no project", "claims")
		c.press(esc, "j", enter)
		c.shows("~/web  as the client claims")
	})
}
