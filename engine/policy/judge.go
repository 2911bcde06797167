package policy

import (
	"bytes"
	"errors"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/undo"
)

// A Session is what the policy knows of whoever acts.
type Session struct {
	project.Place
	// Operator is true if the operator acts by hand. Only a protected path then asks.
	Operator bool
	// NoUndo is true if no checkpoint of the project can be taken. The right to its sandbox is then neither offered nor honoured.
	NoUndo bool
	// Held returns the session's lasting rights, and Rules the saved rules that apply to it.
	// They are called only for an action that needs some right.
	Held  func() []approvals.Need
	Rules func() (approvals.Rules, error)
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
	// NoCheckpoint, if set, is why none can be taken for the action. Lost is what the action destroys although one cannot hold it.
	NoCheckpoint error
	Lost         []undo.Gap
}

// An Effect is what an action would do.
type Effect struct {
	Verdict record.Verdict
	// Command is the action as a command line, and Dir is where that starts.
	Command, Dir string
	// Paths are the files that the action is known to touch.
	Paths []judge.Use
	// ChangesFiles and Changes are those of a shell line's [judge.Verdict].
	ChangesFiles bool
	Changes      []undo.Path
	// Names, if set, is JSON that is searched for paths in place of the arguments. It spells them as the server reads them.
	Names []byte
	// Needs are the rights that the action requires.
	Needs []approvals.Need
	// Complete is true if the action was understood fully, as a shell line is, so that no tool rule or search for paths applies.
	Complete bool
	// Danger, if set, says why a shell line was refused as dangerous.
	Danger string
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
	// OffersProject lets the operator grant all sandboxed work in the session's project.
	OffersProject bool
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

// ErrDenied refuses a call of a tool whose rule in the configuration is "deny".
var ErrDenied = errors.New("the configuration denies this tool")

// A RuleError refuses an action that the operator once answered with "never".
type RuleError struct{ Rule approvals.Grant }

func (e *RuleError) Error() string {
	return "The operator has saved a rule never to " + e.Rule.Need.String() + " in this project. Do not try another way to do the same."
}

// Judge says what an action would do, and what it needs. An error refuses the action, whatever is granted.
func (p *Policy) Judge(session Session, action Action) (Plan, error) {
	effect, err := p.effectOf(session.Place, action)
	if err != nil {
		return Plan{Effect: Effect{Verdict: record.VerdictRefused}}, err
	}
	effect.Needs = p.withUndoNeeds(action, effect)
	session.NoUndo = session.NoUndo || !p.Undo.Enabled
	if p.Approvals.AskToAdmit && !session.Operator {
		admission := []approvals.Need{{Kind: approvals.Admission, Why: "this is its first call"}}
		effect.Needs = slices.Concat(effect.Needs, approvals.Uncovered(admission, session.Held()))
	}
	if p.Threats.Hold && action.Alerted {
		alerted := approvals.Need{Kind: approvals.EachTime, Subject: "run a call that raised an alert", Why: `threats.mode is "hold"`}
		effect.Needs = append(slices.Clip(effect.Needs), alerted)
	}
	if session.NoUndo {
		effect.Needs = withoutSandbox(effect.Needs)
	}
	plan := Plan{Effect: effect}
	if len(plan.Needs) > 0 || plan.Verdict != record.VerdictRead && plan.Verdict != record.VerdictRefused {
		err = p.cover(session, &plan)
	}
	plan.OffersProject = len(plan.Missing) > 0 && p.offersProject(session, action, plan)
	return plan, err
}

// cover fills in what allows a plan, or what it lacks.
func (p *Policy) cover(session Session, plan *Plan) error {
	plan.AllowedBy = approvals.ByConfiguration
	if len(plan.Needs) == 0 {
		return nil
	}
	var refusal error
	plan.Needs, refusal = p.checkHosts(plan.Needs)
	rules, unreadable := session.Rules()
	if rule, refused := rules.Refusing(withWholeNetwork(plan.Needs, plan.Dir)); refused && !session.Operator {
		refusal = &RuleError{rule}
	}
	if refusal != nil {
		plan.Verdict = record.VerdictRefused
		plan.AllowedBy = ""
		return refusal
	}
	plan.Missing = slices.DeleteFunc(uncovered(plan.Needs, p.autoApproved(), plan.Dir), p.allowsHost)
	if len(plan.Missing) > 0 {
		plan.AllowedBy = approvals.ByGrant
		plan.Missing = uncovered(plan.Missing, session.Held(), plan.Dir)
	}
	switch {
	case session.Operator && len(plan.Missing) > 0:
		plan.AllowedBy = approvals.ByConsole
		if !slices.ContainsFunc(plan.Missing, isProtected) {
			plan.Missing = nil
		}
	case unreadable != nil && len(plan.Missing) == 0:
		plan.Missing = []approvals.Need{{
			Kind: approvals.EachTime, Subject: "go ahead although a saved rule may refuse this", Why: "rules.json cannot be read",
		}}
	}
	if len(plan.Missing) > 0 {
		plan.AllowedBy = ""
	}
	return nil
}

func isProtected(need approvals.Need) bool {
	return need.Protected || need.Kind == approvals.SecretFile
}

// Rights returns all that a session may do unasked.
func (p *Policy) Rights(session Session) []approvals.Need {
	return slices.DeleteFunc(slices.Concat(session.Held(), p.autoApproved()), func(right approvals.Need) bool {
		return right.Kind == approvals.Project && (session.NoUndo || !p.Undo.Enabled)
	})
}

// autoApproved are the rights that the configuration gives every session. As in cmd-line-mcp, writing includes deleting.
func (p *Policy) autoApproved() (rights []approvals.Need) {
	for _, category := range p.Approvals.AutoApprove {
		rights = append(rights, approvals.Need{Kind: approvals.Category, Subject: category})
		if category == approvals.Write {
			rights = append(rights, approvals.Need{Kind: approvals.Category, Subject: approvals.Delete, Irreversible: true})
		}
	}
	return rights
}
