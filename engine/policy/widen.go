package policy

import (
	"maps"
	"slices"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
)

// Widens reports whether putting next in place of running would start a program, or might let anything
// go ahead that is refused or asked about now. The operator must accept such a change.
func Widens(running, next *Policy) bool {
	change := config.Compare(running.Config, next.Config)
	if change.Loosens {
		return true
	}
	for _, server := range next.Hosted {
		starts := server.Fault == "" && !server.Disabled
		if starts && slices.Contains(change.Restart, server.Name) && !slices.Contains(change.Confined, server.Name) {
			return true
		}
		if old := running.For(server.Name); old != nil && widensRules(old, server) {
			return true
		}
	}
	return false
}

// widensRules asks both policies about every tool that they could tell apart. The server
// may offer any tool later, so the answer must not depend on those that it lists now.
func widensRules(old, next *Server) bool {
	switch {
	case old.Disabled || next.Disabled:
		return !next.Disabled
	case old.Prefix != next.Prefix && len(old.Tools)+len(next.Tools) > 0:
		return true // Another server's name can change this one's prefix, and with it the meaning of a rule.
	case old.Approval == next.Approval && maps.Equal(old.Tools, next.Tools):
		return false
	}
	tools, complete := distinguishableTools(old, next)
	if !complete {
		return true
	}
	for _, tool := range tools {
		for _, readOnly := range []bool{false, true} {
			tool.ReadOnly = readOnly
			before, _ := old.Rule(tool)
			after, _ := next.Rule(tool)
			if permissiveness(after) > permissiveness(before) {
				return true
			}
		}
	}
	return false
}

// distinguishableTools returns a tool for each pair of rules, one from either policy, that could decide on the same tool.
// A pattern serves as a tool's name here: only the patterns that fit all of its names fit it.
func distinguishableTools(old, next *Server) (tools []*catalog.Entry, complete bool) {
	shared := overlap{patterns: map[string]bool{}, stepsLeft: maxOverlapSteps}
	nextPatterns := next.patterns()
	for _, a := range old.patterns() {
		for _, b := range nextPatterns {
			shared.add("", a, b)
		}
	}
	for pattern := range shared.patterns {
		tools = append(tools, &catalog.Entry{Name: pattern})
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(old.Tools)), maps.Keys(next.Tools)) {
		if config.IsPattern(name) {
			continue
		}
		own := next.OwnName(name)
		tools = append(tools, &catalog.Entry{
			Name: own, Exposed: catalog.ExposedName(next.Prefix, own), Former: catalog.FormerName(next.Prefix, own),
		})
		// Several of a server's own names lead to one exposed name, so the own name behind it is unknown.
		if catalog.Claims(next.Prefix, name) {
			for _, pattern := range slices.Concat(old.patterns(), nextPatterns) {
				tools = append(tools, &catalog.Entry{Name: pattern, Exposed: name})
			}
		}
	}
	return tools, shared.stepsLeft >= 0
}

// patterns returns those in the server's `tools`, and one that fits every name.
func (s *Server) patterns() []string {
	patterns := []string{config.Wildcard}
	for name := range s.Tools {
		if config.IsPattern(name) && name != config.Wildcard {
			patterns = append(patterns, s.OwnName(name))
		}
	}
	return patterns
}
