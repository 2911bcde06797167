//go:build linux

package policy

import (
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
)

func TestWhereTheProjectIsOfferedAndHonoured(t *testing.T) {
	root := protect.Resolve(t.TempDir())
	granted := approvals.Rules{{Need: approvals.Need{Kind: approvals.Project, Subject: root}}}
	never := approvals.Grant{Deny: true, Need: approvals.Need{Kind: approvals.Program, Subject: "make"}}
	for name, c := range map[string]struct {
		rules                      approvals.Rules
		noUndo, noSandbox, claimed bool
		asks, offers, refused      bool
	}{
		"the first prompt":    {asks: true, offers: true},
		"granted":             {rules: granted},
		"no undo":             {noUndo: true, asks: true},
		"granted, no undo":    {rules: granted, noUndo: true, asks: true},
		"granted, no sandbox": {rules: granted, noSandbox: true, asks: true},
		"granted, claimed":    {rules: granted, claimed: true, asks: true, offers: true},
		"granted, but never":  {rules: append(approvals.Rules{never}, granted...), refused: true},
	} {
		settings := &config.Config{Security: config.Security{Confine: true}, Undo: config.Undo{Enabled: true}}
		p := New(settings, config.Source{UserHome: t.TempDir()})
		p.Shell.Sandbox = func() bool { return !c.noSandbox }
		session := Session{Place: project.Place{Root: root, Dir: root, Claimed: c.claimed}, NoUndo: c.noUndo, Held: c.rules.Rights}
		session.Rules = func() (approvals.Rules, error) { return c.rules, nil }
		call := judge.Call{Dir: root, Project: root, ProjectPermitted: !c.claimed, Scratch: []string{t.TempDir()}, Granted: p.Rights(session)}
		effect := p.Shell.EffectOf("make", root, p.Shell.Line("make", call).Verdict)
		plan, err := p.Judge(session, Action{Server: config.ShellServer, Effect: effect})
		if len(plan.Missing) > 0 != c.asks || plan.OffersProject != c.offers || err != nil != c.refused {
			t.Errorf("%s: lacks %v, offers the project: %v, error: %v", name, plan.Missing, plan.OffersProject, err)
		}
	}
}
