package judge

// This file judges a command that starts another shell, as sh -c and bash script.sh do.

import (
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/programs"
)

// maxGrantedCode is the length of the longest code that a grant for sh -c spells out. Longer code asks every time.
const maxGrantedCode = 60

// checkOtherShell judges a shell as an unlisted program. A grant for it names its script, or the very code that it is given.
func (a *analysis) checkOtherShell(c Command, shell programs.Shell) {
	const givenCode = "with the commands that the line gives it"
	a.verdict.NeedsConfinement = true
	// Code that was not known when the line was judged has been approved for this one call.
	unnameable := len(shell.Code) > maxGrantedCode || strings.ContainsAny(shell.Code, "\n"+programs.Unknown) ||
		holds(a.predicted, a.unpredictableNeed(givenCode))
	if shell.ReadsInput() || shell.HasCode && unnameable {
		a.subject.program = a.actor
		a.markUnpredictable(givenCode)
		a.needDirectory(c.Dir, c.Dir, programs.Create)
		a.openCommonDirectory(c.Dir)
	} else {
		a.subject.program = grantName(a.actor, shell.GrantWords())
		a.checkConfiguredOrUnlisted(c, a.actor)
	}
	if shell.HasCode {
		a.checkCode(c, shell.Code, shell.Parameters)
	} else if shell.ReadsInput() && c.input != nil {
		a.checkCode(c, *c.input, shell.Parameters)
	}
}

// checkCode judges the code of another shell as if it stood in the line, so that it is refused, and asks, as it would there.
// This is only a prediction: the sandbox holds the shell, and the checker does not see its commands.
func (a *analysis) checkCode(c Command, code string, parameters []string) {
	if !a.spendWork(10 + len(code)/256) {
		a.refuse("The line is too large to check. Split it.")
		return
	}
	file, err := parseForOtherShell(strings.ReplaceAll(code, programs.Unknown, unknown))
	if err != nil {
		a.markUnpredictable("with commands that cannot be checked")
		return
	}
	a.verdict.StartsDaemon = a.verdict.StartsDaemon || HasJobs(file)
	inner := a.newInnerAnalysis()
	s := inner.newSimulation(c.Dir)
	s.piped = c.piped
	s.vars.params = parameters
	for _, pair := range c.Env {
		if name, value, _ := strings.Cut(pair, "="); name != "PWD" {
			s.vars.assign(name, value, true)
		}
	}
	s.statements(file.Stmts)
	a.endInnerAnalysis(inner)
	a.verdict.ReadsSecrets = a.verdict.ReadsSecrets || inner.verdict.ReadsSecrets
	if !a.atRunTime && !c.nested {
		a.verdict.Stages = append(a.verdict.Stages, inner.verdict.Stages...)
	}
	for _, need := range inner.verdict.Needs {
		a.takeOver(need)
	}
}

// takeOver adds a need of a command that another shell runs, and gives that shell what the need stands for.
func (a *analysis) takeOver(need approvals.Need) {
	switch {
	case need.Kind == approvals.Host:
		a.addHost(need.Subject, need.Why)
		return
	case need.Kind == approvals.Category && need.Subject == approvals.Network:
		a.clearance.Network = true
	case need.Dir != "":
		a.clearance.changeIn(need.Dir)
	}
	a.addAsItIs(need)
}
