package operator

import (
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/text"
)

// SavedRules returns those of a [State]'s rules that answer for a tool which would otherwise ask.
func (e Entry) SavedRules(rules []approvals.Grant) (saved []approvals.Grant) {
	if e.Gate != config.Ask {
		return nil
	}
	for _, rule := range rules {
		need := approvals.Need{Kind: approvals.Tool, Subject: e.Exposed, Former: e.Former, Version: e.Digest, Dir: rule.Need.Dir}
		if rule.Deny && rule.Need.Refuses(need) || !rule.Deny && e.Change == "" && rule.Need.Covers(need) {
			saved = append(saved, rule)
		}
	}
	return saved
}

// GateWords is the tool's Gate or, if saved rules answer for it, where they do, as in "allowed in webapp".
func (e Entry) GateWords(rules []approvals.Grant) string {
	saved := e.SavedRules(rules)
	if saved == nil {
		return string(e.Gate)
	}
	var projects []string
	for _, rule := range saved {
		if rule.Deny != saved[0].Deny {
			return text.Plural(len(saved), "saved rule")
		}
		if !slices.Contains(projects, rule.Project) {
			projects = append(projects, rule.Project)
		}
	}
	verb := "allowed"
	if saved[0].Deny {
		verb = "refused"
	}
	switch {
	case slices.Contains(projects, ""):
		return verb + " by a rule"
	case len(projects) > 1:
		return verb + " in " + text.Plural(len(projects), "project")
	case projects[0] == approvals.NoProject:
		return verb + " with no project"
	}
	return verb + " in " + filepath.Base(projects[0])
}
