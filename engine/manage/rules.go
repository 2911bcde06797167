package manage

// This file changes the rules in a server's `tools`.

import (
	"fmt"
	"slices"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/policy"
)

// Rules are the values that a tool's rule can have.
var Rules = []config.ToolRule{config.Allow, config.Ask, config.Deny, config.ByApproval}

func (d *Draft) setRules(table *document.Node, tools []string, rule config.ToolRule) error {
	if !slices.Contains(Rules, rule) {
		return fmt.Errorf("%.40q is no rule for a tool; use allow, ask, deny or default", rule)
	}
	if slices.Contains(tools, "") {
		return fmt.Errorf("a tool's name is empty; %q stands for every tool", config.Wildcard)
	}
	loaded, err := config.LoadDraft(d.source, d.root)
	if err != nil {
		return err
	}
	server, _ := loaded.Server(table.Name)
	rules := toolRules{&server, catalog.Prefix(server.Name, loaded.ServerNames()), append(table.Keys(), "tools")}
	for _, tool := range tools {
		if d.root, err = rules.set(d.root, tool, rule); err != nil {
			return err
		}
	}
	return nil
}

// toolRules finds the rules of one server in any version of the file.
type toolRules struct {
	server *config.Server
	prefix string
	keys   []string
}

// set changes the rule that the file has for a tool, under whichever of the tool's names, or else adds one.
func (r toolRules) set(root *document.Node, tool string, rule config.ToolRule) (*document.Node, error) {
	var existing *document.Node
	fitsPattern := false
	for _, n := range root.Get(r.keys...).All() {
		if r.names(n.Name, tool) || r.names(tool, n.Name) {
			existing = n
			tool = n.Name
		} else if config.IsPattern(n.Name) && r.mayFit(n.Name, tool) {
			fitsPattern = true
		}
	}
	// The default needs a rule only to hold off a pattern.
	switch {
	case rule != config.ByApproval || fitsPattern:
		return root.Set(append(slices.Clone(r.keys), tool), string(rule))
	case existing != nil:
		return root.Unset(existing)
	}
	return root, nil
}

// names reports whether name is one of the names of the tool that the server or PowerShell calls own.
func (r toolRules) names(name, own string) bool {
	own = r.server.OwnName(own)
	return r.server.OwnName(name) == own ||
		!config.IsPattern(own) && (name == catalog.ExposedName(r.prefix, own) || name == catalog.FormerName(r.prefix, own))
}

// mayFit reports whether a pattern could apply to a tool. The own name behind an exposed one is unknown.
func (r toolRules) mayFit(pattern, tool string) bool {
	pattern = r.server.OwnName(pattern)
	return catalog.Claims(r.prefix, tool) || policy.Matches(pattern, r.server.OwnName(tool)) || policy.Matches(pattern, catalog.Spelling(tool))
}
