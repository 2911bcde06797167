package hooks

import (
	"fmt"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/shell"
)

// answerWithoutHost lets through only what needs no decision and no record, which is a read in the project.
func answerWithoutHost(source config.Source, caller agent.Agent, asked request) agent.Answer {
	const noConsole = notRun + "it needs mcpconsole, and no console is running"
	source.Directory = "" // The directory of a hook is not the console's, which is readable.
	cfg, err := config.Load(source)
	if err != nil {
		return deny(fmt.Sprintf("%s (%v). %s", noConsole, err, startTheConsole))
	}
	p := policy.New(cfg, source)
	place, err := asked.place(source.UserHome)
	if err != nil {
		return deny(notRun + err.Error())
	}
	nothing := func() []approvals.Need { return nil }
	standing := policy.Session{Place: place, Held: nothing, Rules: gate.SavedRules(source.Home).Load}
	call := local.Call{Policy: p, Session: asked.Event.Session, Place: place, Rights: nothing}
	judging := use{agent: caller, event: asked.Event, keepsCommand: true}
	prepared, err := judging.prepare(shell.New(shell.Options{}), call)
	if err != nil {
		return deny(noConsole + ". " + startTheConsole + " Without it: " + p.Mask(err.Error()))
	}
	action := prepared.actionOf(judging)
	action.Alerted, _ = gate.WouldAlert(p, place.Root, action) // If the mutes cannot be read, none applies.
	if plan, err := p.Judge(standing, action); err != nil || !plan.Harmless() {
		return deny(noConsole + ". " + startTheConsole)
	}
	return agent.Answer{} // The agent's own rules decide, as if there were no hook.
}
