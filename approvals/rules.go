package approvals

import (
	"cmp"
	"slices"
	"time"
)

// Rules are grants that were saved for good, and refusals.
type Rules []Grant

// FormatVersion is that of rules.json. Version 2 has projects, directories and refusals, all of which a reader of version 1
// would take for wider grants. A rule of version 1 reads as it is.
func (Rules) FormatVersion() int { return 2 }

// For returns the rules that apply to the sessions of a project, or to those with none if project is empty.
func (r Rules) For(project string) (applying Rules) {
	for _, rule := range r {
		if rule.Project == "" || rule.Project == cmp.Or(project, NoProject) {
			applying = append(applying, rule)
		}
	}
	return applying
}

// Rights returns what the rules allow. It leaves out any that no approval could have made, as an edited file may hold.
func (r Rules) Rights() (rights []Need) {
	for _, rule := range r {
		if !rule.Deny && !rule.Need.AsksEveryTime() && rule.Need.Kind != Admission && rule.Need.Kind != Login {
			rights = append(rights, rule.Need)
		}
	}
	return rights
}

// Refusing returns a rule that refuses a call with these needs.
func (r Rules) Refusing(needs []Need) (Grant, bool) {
	for _, rule := range r {
		if rule.Deny && slices.ContainsFunc(needs, rule.Need.Refuses) {
			return rule, true
		}
	}
	return Grant{}, false
}

// Rules lists the saved rules of every project. Rules that cannot be read grant nothing.
func (g *Grants) Rules() Rules {
	rules, err := g.store.Load()
	if err != nil {
		return nil
	}
	return slices.Clone(rules)
}

// RulesOf returns the rules that apply to a session, or why they cannot be read.
func (g *Grants) RulesOf(session string) (Rules, error) {
	project := ""
	if open := g.alter(session, func(held *sessionGrants) { project = held.project }); !open {
		return nil, nil
	}
	rules, err := g.store.Load()
	return rules.For(project), err
}

func (g *Grants) rulesOf(session string) Rules {
	rules, _ := g.RulesOf(session) // Rules that cannot be read grant nothing.
	return rules
}

// NoteUse records that the rules which decide a session's call with these needs have been used.
// A rule that is in constant use is saved once a minute.
func (g *Grants) NoteUse(session string, needs []Need) {
	now := time.Now()
	var used []string
	for _, rule := range g.rulesOf(session) {
		decides := rule.Need.Covers
		if rule.Deny {
			decides = rule.Need.Refuses
		}
		if now.Sub(rule.LastUsed) > time.Minute && slices.ContainsFunc(needs, decides) {
			used = append(used, rule.ID)
		}
	}
	if used == nil {
		return
	}
	// The time is only shown, so a failure to save it does not concern the call.
	_ = g.store.Update(func(rules Rules) (Rules, error) {
		for at := range rules {
			if slices.Contains(used, rules[at].ID) {
				rules[at].LastUsed = now
			}
		}
		return rules, nil
	})
}
