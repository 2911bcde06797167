package config

func (s Server) asksLessThan(old Server) bool {
	for _, rules := range []map[string]ToolRule{s.Tools, old.Tools} {
		for tool := range rules {
			if s.freedom(s.Tools[tool]) > old.freedom(old.Tools[tool]) {
				return true
			}
		}
	}
	return s.freedom("") > old.freedom("")
}

// freedom ranks how readily a tool with this rule, or with none, runs.
func (s Server) freedom(rule ToolRule) int {
	switch {
	case rule == Deny:
		return 0
	case rule == Ask, rule == "" && s.Approval == AskAlways:
		return 1
	case rule == "" && s.Approval == AskForWrites:
		return 2
	}
	return 3
}
