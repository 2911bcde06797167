package policy

import (
	"slices"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
)

// Rule says what the configuration makes of a tool's calls, and why they would ask.
func (s *Server) Rule(tool *catalog.Entry) (rule config.ToolRule, why string) {
	// Loading refuses two rules for one tool. If a server's odd names make two apply all the same, the stricter wins.
	for name, named := range s.Tools {
		if s.names(tool, name) && (rule == "" || permissiveness(named) < permissiveness(rule)) {
			rule = named
		}
	}
	switch {
	case rule != "":
		return rule, "the configuration says to ask before this tool"
	case s.Approval == config.AskAlways:
		return config.Ask, "the configuration says to ask before every tool of this server"
	case s.Approval == config.AskNever || tool.ReadOnly:
		return config.Allow, ""
	default:
		return config.Ask, "this tool can change things"
	}
}

// Denies reports whether the configuration refuses every call of a tool, so that clients are not shown it.
func (s *Server) Denies(tool *catalog.Entry) bool {
	rule, _ := s.Rule(tool)
	return rule == config.Deny
}

// UnusedRules returns the names in the server's `tools` that match none of these tools.
func (s *Server) UnusedRules(tools []*catalog.Entry) (unused []string) {
	for name := range s.Tools {
		if !slices.ContainsFunc(tools, func(tool *catalog.Entry) bool { return s.names(tool, name) }) {
			unused = append(unused, name)
		}
	}
	slices.Sort(unused)
	return unused
}

// names accepts every spelling of a tool that a person might copy into a rule.
func (s *Server) names(tool *catalog.Entry, name string) bool {
	return name == tool.Name || name == tool.Exposed || s.OwnName(name) == tool.Name
}

// permissiveness ranks how readily a tool with this rule runs.
func permissiveness(rule config.ToolRule) int {
	return slices.Index([]config.ToolRule{config.Deny, config.Ask, config.Allow}, rule)
}
