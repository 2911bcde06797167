package engine

import (
	"fmt"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// objectOf names what a command acts on, for the audit. It must be asked before the command is done, which may remove that.
func (e *Engine) objectOf(command operator.Command) string {
	state, _ := e.State() // It cannot fail.
	home := state.Host.UserHome
	switch command.Action {
	case operator.Preview:
		if at := slices.IndexFunc(state.Pending, func(r approvals.Request) bool { return r.ID == command.ID }); at >= 0 {
			return state.Pending[at].Command + ", for " + state.Pending[at].Client
		}
	case operator.Revoke:
		return grantWords(state, command.ID)
	case operator.Mute, operator.Unmute:
		return fmt.Sprintf("the alert %q on %s", command.Pattern, command.Server)
	case operator.PauseSession, operator.ResumeSession, operator.EndSession, operator.KillJob:
		return sessionWords(state, command)
	case operator.CancelCall:
		if request := e.requestInFlight(command.Call); request != nil {
			return "the call " + request.Exchange().Title(home)
		}
	case operator.SandboxGrant:
		return fmt.Sprintf("the server %s: %s %s", command.Server, command.Right.List, command.Right.Item)
	case operator.AcceptReload, operator.RejectReload:
		return ""
	default:
	}
	if command.Tool != "" {
		return "the tool " + command.Tool + " of " + command.Server
	}
	if command.Server != "" {
		return "the server " + command.Server
	}
	return command.ID
}

func grantWords(state operator.State, id string) string {
	hasID := func(grant approvals.Grant) bool { return grant.ID == id }
	if at := slices.IndexFunc(state.Rules, hasID); at >= 0 {
		rule := state.Rules[at]
		home := state.Host.UserHome
		return fmt.Sprintf("the rule to %s (%s)", record.RuleWords(rule, home), record.ProjectTitle(rule.Project, home))
	}
	for _, s := range state.Sessions {
		if at := slices.IndexFunc(s.Grants, hasID); at >= 0 {
			return fmt.Sprintf("the grant to %s, from the session %s of %s", s.Grants[at].Need, s.ID, s.Client)
		}
	}
	return "the grant " + id
}

// sessionWords names the session of a command, or its job.
func sessionWords(state operator.State, command operator.Command) string {
	words := "the session " + command.ID
	for _, s := range state.Sessions {
		if s.ID == command.ID {
			words = "the session " + s.ID + " of " + s.Client
		}
		if at := slices.IndexFunc(s.Jobs, func(job operator.Job) bool { return job.ID == command.Job }); at >= 0 {
			return "the job " + s.Jobs[at].Command + ", of " + s.Client
		}
	}
	return words
}
