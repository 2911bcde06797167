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
		if slices.Contains(change.Restart, server.Name) && !slices.Contains(change.Confined, server.Name) && server.Fault == "" {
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
	// Another server's name can change this one's prefix, and with it the meaning of a rule.
	if old.Prefix != next.Prefix && len(old.Tools)+len(next.Tools) > 0 {
		return true
	}
	tools := []*catalog.Entry{{}} // one that no rule names
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(old.Tools)), maps.Keys(next.Tools)) {
		own := next.OwnName(name)
		tools = append(tools, &catalog.Entry{Name: own, Exposed: catalog.ExposedName(next.Prefix, own)})
		// Several of a server's own names lead to one exposed name, so the own name behind it is unknown.
		if catalog.Claims(next.Prefix, name) {
			tools = append(tools, &catalog.Entry{Exposed: name})
		}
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
