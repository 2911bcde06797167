package policy

import (
	"math"
	"slices"
	"unicode/utf8"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
)

// Rule says what the configuration makes of a tool's calls, and why they would ask.
func (s *Server) Rule(tool *catalog.Entry) (rule config.ToolRule, why string) {
	if s.Disabled {
		return config.Deny, ""
	}
	best := noMatch
	for name, named := range s.Tools {
		rank := s.rank(tool, name)
		if rank == noMatch || rank < best {
			continue
		}
		reason := "the configuration says to ask before this tool"
		if named == config.ByApproval {
			named, reason = s.byApproval(tool)
		}
		// Of two patterns of one length, or two names that both mean the tool, the stricter wins.
		if rank > best || permissiveness(named) < permissiveness(rule) {
			best = rank
			rule, why = named, reason
		}
	}
	if best == noMatch {
		return s.byApproval(tool)
	}
	return rule, why
}

// byApproval is the rule for a tool that `tools` leaves to the server's `approval`.
func (s *Server) byApproval(tool *catalog.Entry) (rule config.ToolRule, why string) {
	switch {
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
		used := slices.ContainsFunc(tools, func(tool *catalog.Entry) bool { return s.rank(tool, name) != noMatch })
		if !used && name != config.Wildcard {
			unused = append(unused, name)
		}
	}
	slices.Sort(unused)
	return unused
}

// The ranks of the keys of `tools` for one tool. Between them, a pattern's rank is its length.
const (
	noMatch    = 0
	exactMatch = math.MaxInt
)

// rank says how closely a key of `tools` names a tool. It accepts every spelling that a person might copy into a rule.
// An exact name outranks every pattern, and a longer pattern a shorter one.
func (s *Server) rank(tool *catalog.Entry, name string) int {
	switch own := s.OwnName(name); {
	case config.IsPattern(name) && (Matches(own, tool.Name) || Matches(own, catalog.Spelling(tool.Name))):
		return utf8.RuneCountInString(own)
	case !config.IsPattern(name) && (name == tool.Name || name == tool.Exposed || name == tool.Former && name != "" || own == tool.Name):
		return exactMatch
	case name == catalog.Spelling(tool.Name):
		return exactMatch - 1
	}
	return noMatch
}

// permissiveness ranks how readily a tool with this rule runs.
func permissiveness(rule config.ToolRule) int {
	return slices.Index([]config.ToolRule{config.Deny, config.Ask, config.Allow}, rule)
}
