//go:build unix

package policy

import (
	"errors"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

func TestHostsAreJudgedAlikeBeforehandAndAtRunTime(t *testing.T) {
	const lists = "[network]\nallow = ['*.good.test']\ndeny = ['bad.good.test', '*:25']\n"
	host := func(hostPort, program string) approvals.Need {
		return approvals.Need{Kind: approvals.Host, Subject: hostPort, Program: program}
	}
	whole := func(program, dir string) approvals.Need {
		return approvals.Need{Kind: approvals.Category, Subject: approvals.Network, Program: program, Dir: dir}
	}
	m := newMachine(t)
	here, elsewhere := t.TempDir(), t.TempDir()
	never := holding()
	never.Rules = func() (approvals.Rules, error) { return approvals.Rules{{Deny: true, Need: whole("curl", "")}}, nil }
	for _, c := range []struct {
		config   string
		session  Session
		hostPort string
		want     string
	}{
		{lists, holding(), "a.good.test:443", "configuration"},
		{lists, holding(), "other.test:443", "asks"},
		{lists, holding(), "BAD.good.test.:443", "denied"},
		{lists, holding(host("a.good.test:25", "curl")), "a.good.test:25", "denied"},
		{lists, holding(host("other.test:443", "curl")), "Other.test:443", "grant"},
		{lists, holding(host("other.test:443", "curl")), "other.test:80", "asks"},
		{lists, holding(host("other.test:443", "npm")), "other.test:443", "asks"},
		{lists, holding(host("localhost:5432", "curl")), "127.0.0.1:5432", "grant"},
		{lists, holding(whole("", "")), "other.test:443", "grant"},
		{lists, holding(whole("curl", here)), "other.test:443", "grant"},
		{lists, holding(whole("", elsewhere)), "other.test:443", "asks"},
		{lists, holding(whole("", "")), "bad.good.test:443", "denied"},
		{lists, never, "a.good.test:443", "rule"},
	} {
		describe := func(plan Plan, err error) string {
			switch {
			case errors.As(err, new(*HostError)) && plan.Verdict == record.VerdictRefused:
				return "denied"
			case errors.As(err, new(*RuleError)):
				return "rule"
			case len(plan.Missing) > 0:
				return "asks"
			}
			return string(plan.AllowedBy)
		}
		p, need := m.policy(c.config), host(c.hostPort, "curl")
		beforehand := describe(p.Judge(c.session, Action{Effect: Effect{Complete: true, Dir: here, Needs: []approvals.Need{need}}}))
		atRunTime := describe(p.JudgeConnection(c.session, need, here, nil))
		if beforehand != c.want || atRunTime != c.want {
			t.Errorf("%s with %v: got %s and %s, want %s", c.hostPort, c.session.Held(), beforehand, atRunTime, c.want)
		}
	}
}
