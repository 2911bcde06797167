package policy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
)

// A Session is what the policy knows of whoever acts.
type Session struct {
	// Admitted is true if the session need not be let in first, as the operator's own need not.
	Admitted bool
	// Held returns the session's lasting rights. It is called only for an action that needs some right.
	Held func() []approvals.Need
}

// An Action is something that a session wants done.
type Action struct {
	Server string
	// Tool is nil unless the action calls a tool.
	Tool *catalog.Entry
	// Arguments is JSON text.
	Arguments []byte
	// Effect is what a built-in server has worked out about the action. It is zero for a hosted server.
	Effect Effect
	// Alerted is true if the arguments raised an alert above low.
	Alerted bool
}

// An Effect is what an action would do.
type Effect struct {
	Verdict record.Verdict
	// Command is the action as a command line, and Dir is where that starts.
	Command, Dir string
	// Paths are the files that the action is known to touch.
	Paths []judge.Use
	// Names, if set, is JSON that is searched for paths in place of the arguments. It spells them as the server reads them.
	Names []byte
	// Needs are the rights that the action requires.
	Needs []approvals.Need
	// Complete is true if the action was understood fully, as a shell line is, so that no tool rule or search for paths applies.
	Complete bool
	// ReadsSecrets is true if the action names a file of secrets or credentials. Its result is not stored.
	ReadsSecrets bool
	// OffersUnconfined lets the operator allow one run without kernel confinement.
	OffersUnconfined bool
	// GrantOnly marks an action that does nothing but ask for its Needs. Approved once, they serve one later call.
	GrantOnly bool
}

// A Plan is a judged action.
type Plan struct {
	Effect
	// Missing are the needs that neither the configuration nor the session's lasting rights cover.
	Missing []approvals.Need
	// AllowedBy says what lets the action go ahead when nothing is missing. It is empty if the action changes nothing and needs no right.
	AllowedBy approvals.Decider
}

// Harmless reports whether the action may go ahead without a decision on record.
func (p Plan) Harmless() bool { return len(p.Missing) == 0 && p.AllowedBy == "" }

// StillAllows reports whether the decision that let this plan through also covers the same action as it is judged now.
func (p Plan) StillAllows(now Plan) bool {
	switch {
	case len(p.Missing) == 0:
		return now.Harmless() || !p.Harmless() && len(now.Missing) == 0
	case p.Verdict != now.Verdict || p.Command != now.Command || p.Dir != now.Dir || !bytes.Equal(p.Names, now.Names):
		return false // A person approved something else.
	}
	return len(approvals.Uncovered(now.Missing, p.Missing)) == 0
}

// ErrDenied refuses a call of a tool whose rule is "deny".
var ErrDenied = errors.New("the configuration denies this tool")

// Judge says what an action would do, and what it needs. An error refuses the action, whatever is granted.
func (p *Policy) Judge(session Session, action Action) (Plan, error) {
	effect, err := p.effectOf(action)
	if err != nil {
		return Plan{Effect: Effect{Verdict: record.VerdictRefused}}, err
	}
	if p.Approvals.AskToAdmit && !session.Admitted {
		admission := []approvals.Need{{Kind: approvals.Admission, Why: "this is its first call"}}
		effect.Needs = slices.Concat(effect.Needs, approvals.Uncovered(admission, session.Held()))
	}
	if p.Threats.Hold && action.Alerted {
		alerted := approvals.Need{Kind: approvals.EachTime, Subject: "run a call that raised an alert", Why: `threats.mode is "hold"`}
		effect.Needs = append(slices.Clip(effect.Needs), alerted)
	}

	plan := Plan{Effect: effect}
	if len(plan.Needs) == 0 && (plan.Verdict == record.VerdictRead || plan.Verdict == record.VerdictRefused) {
		return plan, nil
	}
	wanted := approvals.Uncovered(plan.Needs, p.autoApproved())
	if len(wanted) == 0 {
		plan.AllowedBy = approvals.ByConfiguration
		return plan, nil
	}
	plan.Missing = approvals.Uncovered(wanted, session.Held())
	if len(plan.Missing) == 0 {
		plan.AllowedBy = approvals.ByGrant
	}
	return plan, nil
}

// Rights returns all that a session may do unasked.
func (p *Policy) Rights(session Session) []approvals.Need {
	return slices.Concat(session.Held(), p.autoApproved())
}

// autoApproved are the rights that the configuration gives every session.
func (p *Policy) autoApproved() (rights []approvals.Need) {
	for _, category := range p.Approvals.AutoApprove {
		rights = append(rights, approvals.Need{Kind: approvals.Category, Subject: category})
	}
	return rights
}

// effectOf completes an action's effect from the rule for its tool, and from the paths in its arguments.
func (p *Policy) effectOf(action Action) (Effect, error) {
	effect := action.Effect
	if effect.Complete {
		return effect, nil
	}
	server := p.For(action.Server)
	if server == nil {
		return effect, fmt.Errorf("server %s is no longer in the configuration", action.Server)
	}
	effect.Verdict = record.VerdictRead
	if tool := action.Tool; tool != nil {
		needs, err := server.needsOf(tool)
		if err != nil {
			return effect, err
		}
		effect.Needs = slices.Concat(effect.Needs, needs)
		if !tool.ReadOnly {
			effect.Verdict = record.VerdictWrite
		}
	}
	call := protect.Call{Arguments: action.Arguments, Bases: server.bases, Location: effect.Dir, Writes: effect.Verdict != record.VerdictRead}
	if effect.Names != nil {
		call.Arguments = effect.Names
	}
	if action.Tool != nil {
		call.Tool = action.Tool.Name
	}
	needs, secrets := p.Protected.Named(call)
	effect.Needs = slices.Concat(effect.Needs, needs)
	effect.ReadsSecrets = effect.ReadsSecrets || secrets
	return effect, nil
}

func (s *Server) needsOf(tool *catalog.Entry) (needs []approvals.Need, err error) {
	switch rule, why := s.Rule(tool); rule {
	case config.Deny:
		return nil, ErrDenied
	case config.Ask:
		needs = append(needs, approvals.Need{Kind: approvals.Tool, Subject: tool.Exposed, Version: tool.Digest, Why: why})
	}
	if tool.Unchecked() {
		needs = append(needs, approvals.Need{
			Kind: approvals.EachTime, Subject: fmt.Sprintf("call %s, which cannot be checked for changes", tool.Exposed),
			Why: "it asks until its server's file in pins/ is repaired or removed",
		})
	} else if tool.Change() != "" {
		needs = append(needs, approvals.Need{
			Kind: approvals.EachTime, Subject: fmt.Sprintf("call %s, whose definition has changed", tool.Exposed),
			Why: "it asks until the change is accepted in the alerts",
		})
	}
	return needs, nil
}
