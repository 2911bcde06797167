package clients

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
)

// A level says how far a tool is restricted. A client's "allow" is only unrestricted, since the console decides what runs unasked.
type level int

const (
	unrestricted level = iota
	asks
	denied
)

// A toolRule gives a level to a tool's own name, or to the names that fit a pattern.
type toolRule struct {
	name  string
	level level
}

// toolRules are in the order in which they are tried: the first that fits a tool decides.
type toolRules []toolRule

func (rules toolRules) level(tool string) level {
	for _, rule := range rules {
		if policy.Matches(rule.name, tool) {
			return rule.level
		}
	}
	return unrestricted
}

func (rules toolRules) has(wanted level) bool {
	return slices.ContainsFunc(rules, func(rule toolRule) bool { return rule.level == wanted })
}

// split returns the exact names, and the patterns. The last pattern fits every name.
func (rules toolRules) split() (names, patterns []string) {
	for _, rule := range rules {
		if config.IsPattern(rule.name) {
			patterns = append(patterns, rule.name)
		} else {
			names = append(names, rule.name)
		}
	}
	return names, append(patterns, config.Wildcard)
}

// cases returns a name or a pattern for each pair of rules, one from either side, that can decide on the same tool. They are
// in the order in which the pairs are tried. A pattern serves as a tool's name here: only the patterns that fit all of its names fit it.
func cases(a, b toolRules) (found []string, complete bool) {
	namesA, patternsA := a.split()
	namesB, patternsB := b.split()
	found = slices.Concat(namesA, namesB)
	for _, first := range patternsA {
		for _, second := range patternsB {
			overlap, complete := policy.Overlap(first, second)
			if !complete {
				return nil, false
			}
			found = append(found, overlap...)
		}
	}
	return found, true
}

// differences returns the cases for whose two levels differs is true. If the rules are too intricate to compare, that is every tool.
func differences(a, b toolRules, differs func(a, b level) bool) []string {
	found, complete := cases(a, b)
	if !complete {
		return []string{config.Wildcard}
	}
	return slices.DeleteFunc(found, func(tool string) bool { return !differs(a.level(tool), b.level(tool)) })
}

// laxer returns the tools that rules restrict less than the others do.
func (rules toolRules) laxer(others toolRules) []string {
	return differences(rules, others, func(a, b level) bool { return a < b })
}

// deniesMore returns the tools that rules deny, and the others do not.
func (rules toolRules) deniesMore(others toolRules) []string {
	return differences(rules, others, func(a, b level) bool { return a == denied && b != denied })
}

// and returns the rules that restrict each tool as far as the stricter side does.
func (rules toolRules) and(others toolRules) (both toolRules) {
	if len(rules) == 0 || len(others) == 0 {
		return slices.Concat(rules, others)
	}
	found, complete := cases(rules, others)
	if !complete {
		return toolRules{{config.Wildcard, denied}}
	}
	seen := map[string]bool{}
	for _, tool := range found {
		if !seen[tool] {
			seen[tool] = true
			both = append(both, toolRule{tool, max(rules.level(tool), others.level(tool))})
		}
	}
	return both
}

// byPrecedence orders a server's `tools` as the console tries them: exact names, then longer patterns, then the stricter rule.
func byPrecedence(table map[string]level) (rules toolRules) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		rules = append(rules, toolRule{name, table[name]})
	}
	rank := func(rule toolRule) int {
		if config.IsPattern(rule.name) {
			return utf8.RuneCountInString(rule.name)
		}
		return 1 << 30
	}
	slices.SortStableFunc(rules, func(a, b toolRule) int { return cmp.Or(rank(b)-rank(a), int(b.level-a.level)) })
	return rules
}

// asTable returns rules of the same meaning in the console's order of precedence. Where two patterns overlap and the console
// would prefer the wrong one, it adds a longer pattern for the overlap. It reports false if a few rounds of that do not settle it.
func (rules toolRules) asTable() (toolRules, bool) {
	const maxRounds, maxPatterns = 4, 200
	table := map[string]level{}
	for _, rule := range rules {
		table[rule.name] = rules.level(rule.name)
	}
	for range maxRounds {
		ordered := byPrecedence(table)
		if _, patterns := ordered.split(); len(patterns) > maxPatterns {
			break
		}
		wrong := differences(rules, ordered, unequal)
		if len(wrong) == 0 {
			return ordered.withoutIdle(), true
		}
		for _, tool := range wrong {
			table[tool] = rules.level(tool)
		}
	}
	return nil, false
}

func unequal(a, b level) bool { return a != b }

// withoutIdle drops the rules that change nothing. The exact names must come first.
func (rules toolRules) withoutIdle() toolRules {
	names, _ := rules.split()
	patterns := rules[len(names):]
	for i := range slices.Backward(patterns) {
		fewer := slices.Delete(slices.Clone(patterns), i, i+1)
		// Only the names that fit the pattern can change, so its overlaps with the others are all that has to be tried.
		found, complete := cases(patterns[i:i+1], fewer)
		if complete && !slices.ContainsFunc(found, func(tool string) bool { return patterns.level(tool) != fewer.level(tool) }) {
			patterns = fewer
		}
	}
	exact := slices.DeleteFunc(slices.Clone(rules[:len(names)]), func(rule toolRule) bool { return patterns.level(rule.name) == rule.level })
	return append(exact, patterns...)
}

var spelledLevels = map[level]config.ToolRule{unrestricted: config.ByApproval, asks: config.Ask, denied: config.Deny}

// fields returns the entries of a server's `tools`, for rules that asTable made.
func (rules toolRules) fields() (fields []field) {
	for _, rule := range rules {
		set(&fields, rule.name, string(spelledLevels[rule.level]))
	}
	return fields
}

// rulesOf returns what the configuration does to a hosted server's tools.
func rulesOf(server config.Server) toolRules {
	usual := unrestricted
	if server.Approval == config.AskAlways {
		usual = asks
	}
	levels := map[config.ToolRule]level{config.Allow: unrestricted, config.ByApproval: usual, config.Ask: asks, config.Deny: denied}
	table := map[string]level{config.Wildcard: usual}
	for name, rule := range server.Tools {
		if !config.IsPattern(name) {
			name = strings.TrimPrefix(name, catalog.Prefix(server.Name, nil))
		}
		table[server.OwnName(name)] = levels[rule]
	}
	return byPrecedence(table)
}

// ruleFor turns a client's pattern for whole names, such as mcp__*__delete*, into rules for the tools whose names begin with prefix.
// A ? in the pattern stands for any one character of the prefix.
func ruleFor(pattern, prefix string, to level) (rules toolRules) {
	// Each state is the part of the pattern that is left to match.
	states := []string{pattern}
	for _, char := range prefix {
		var next []string
		for _, state := range states {
			if rest := strings.TrimLeft(state, config.Wildcard); rest != state {
				next = append(next, config.Wildcard+rest)
				state = rest
			}
			if first, size := utf8.DecodeRuneInString(state); size > 0 && (first == char || first == '?') {
				next = append(next, state[size:])
			}
		}
		states = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	for _, state := range states {
		if state != "" {
			rules = append(rules, toolRule{state, to})
		}
	}
	return rules
}
