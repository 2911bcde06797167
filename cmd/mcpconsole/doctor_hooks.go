package main

import (
	"slices"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
)

// ungated names the servers that clients still run by themselves. That is no fault, since the user may mean it.
func (d *diagnosis) ungated(m clients.Machine) {
	sentences, err := clients.Ungated(m)
	for _, sentence := range sentences {
		d.note("clients", sentence)
	}
	if err != nil {
		d.note("clients", "not all were checked for ungated servers: "+err.Error())
	}
}

// hooks checks the hooks of each agent that the user has, in the project that the doctor is run in and in those of the agent's sessions.
func (d *diagnosis) hooks(m clients.Machine, sessions []operator.Session) {
	here := project.Around(m.Directory, m.UserHome)
	for _, name := range agent.Names() {
		report := clients.CheckHooks(m, name, project.Place{})
		var findings []operator.HookFinding
		isFault := map[operator.HookFinding]bool{}
		// That the agent does not trust a folder is a fault only if it has a session there.
		add := func(found []operator.HookFinding, trustMatters bool) {
			for _, finding := range found {
				if !slices.Contains(findings, finding) {
					findings = append(findings, finding)
				}
				isFault[finding] = isFault[finding] || finding.State.IsFault() && (trustMatters || finding.State != operator.HooksUntrusted)
			}
		}
		add(report.Findings, true)
		add(clients.CheckHooks(m, name, project.Place{Root: here.Root, Dir: here.Root}).Findings, false)
		add(clients.CheckHooks(m, name, here).Findings, false)
		for _, s := range sessions {
			if clients.AgentCalled(s.Client) == name {
				add(clients.CheckHooks(m, name, project.Place{Root: s.Project, Dir: s.Directory}).Findings, s.Hooks != operator.HooksOn)
			}
		}
		if !report.Present {
			continue
		}
		subject := report.Title + "'s hooks"
		if !slices.ContainsFunc(findings, func(f operator.HookFinding) bool { return f.State != operator.HooksSetUp }) {
			d.say("ok", subject, string(operator.HooksSetUp))
		}
		for _, finding := range findings {
			if isFault[finding] {
				d.fault(subject, finding.String())
			} else {
				d.note(subject, finding.String())
			}
		}
	}
}
