package agent

// This file parses a file of Codex's rules. It is Starlark, of which only plain calls with strings and lists are understood.

import (
	"strconv"
	"strings"
	"unicode"
)

// A ruleReader takes tokens from the start of its text. Once it has met something else than it expects, it has failed for good.
type ruleReader struct {
	text   string
	failed bool
}

func parseRules(text string) (rules ruleSet) {
	r := &ruleReader{text: text}
	for r.skipSpace(); r.text != "" && !r.failed; r.skipSpace() {
		function := r.name()
		rule := prefixRule{decision: allowRule}
		r.items("(", ")", func() {
			key := r.name()
			r.expect("=")
			switch key {
			case "pattern":
				r.items("[", "]", func() { rule.pattern = append(rule.pattern, r.strings()) })
			case "decision":
				rule.decision = ruleDecision(strings.Join(r.strings(), ""))
			default:
				r.strings()
			}
		})
		if function == "prefix_rule" {
			rules = append(rules, rule)
		}
		r.failed = r.failed || !isAmong("prefix_rule host_executable network_rule", function)
	}
	if r.failed {
		return anyRule
	}
	return rules
}

func (r *ruleReader) skipSpace() {
	for r.text = strings.TrimSpace(r.text); strings.HasPrefix(r.text, "#"); r.text = strings.TrimSpace(r.text) {
		_, r.text, _ = strings.Cut(r.text, "\n")
	}
}

func (r *ruleReader) isAt(token string) bool {
	r.skipSpace()
	return strings.HasPrefix(r.text, token)
}

func (r *ruleReader) expect(token string) {
	r.failed = r.failed || !r.isAt(token)
	r.text = strings.TrimPrefix(r.text, token)
}

func (r *ruleReader) name() string {
	r.skipSpace()
	rest := strings.TrimLeftFunc(r.text, func(char rune) bool { return char == '_' || unicode.IsLower(char) })
	name := r.text[:len(r.text)-len(rest)]
	r.text = rest
	return name
}

// items calls read for each item between two brackets.
func (r *ruleReader) items(opening, closing string, read func()) {
	for r.expect(opening); !r.failed && !r.isAt(closing); {
		read()
		if !r.isAt(closing) {
			r.expect(",")
		}
	}
	r.expect(closing)
}

// strings reads a string, or all those in a list.
func (r *ruleReader) strings() (all []string) {
	switch {
	case r.isAt("["):
		r.items("[", "]", func() { all = append(all, r.strings()...) })
		return all
	case r.isAt("'"):
		text, rest, closed := strings.Cut(r.text[1:], "'")
		r.text = rest
		r.failed = r.failed || !closed || strings.Contains(text, `\`)
		return []string{text}
	}
	quoted, _ := strconv.QuotedPrefix(r.text) // Unquote fails too if this does.
	text, err := strconv.Unquote(quoted)
	r.text = r.text[len(quoted):]
	r.failed = r.failed || err != nil
	return []string{text}
}
