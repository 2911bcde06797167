package agent

// This file finds the user's rules that plainly deny a command. An agent applies its rules after the hook, so the user would be asked
// about a command that cannot run. A rule of any other form is left to the agent.

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// DeniedCommand returns the first words of a command in the line, if a rule of the agent's denies all that start so. Otherwise it is "".
func (a Agent) DeniedCommand(event *Event, line string) string {
	var denied []prefixRule
	switch a.Name {
	case ClaudeCode:
		denied = claudeDenials(event)
	case Codex: // A project's rules hold only if it is trusted.
		denied = slices.DeleteFunc(slices.Clone(rulesFor(event, "")), func(rule prefixRule) bool { return rule.decision != forbidRule })
	case Gemini:
		denied = geminiDenials(geminiRulesOn(geminiHome(event), geminiShell))
	}
	if len(denied) == 0 {
		return ""
	}
	for _, words := range simpleCommands(line) {
		for _, rule := range denied {
			if n := len(rule.pattern); n > 0 && n <= len(words) && slices.EqualFunc(rule.pattern, words[:n], slices.Contains) {
				return strings.Join(words[:n], " ")
			}
		}
	}
	return ""
}

func denialOf(prefix string) prefixRule {
	return prefixRule{pattern: slices.Collect(slices.Chunk(strings.Fields(prefix), 1)), decision: forbidRule}
}

// claudePrefixRule matches Bash(git push:*) and Bash(git push *).
var claudePrefixRule = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^Bash\(([^*]+)[: ]\*\)$`) })

func claudeDenials(event *Event) (denied []prefixRule) {
	files := []string{filepath.Join(cmp.Or(event.Getenv("CLAUDE_CONFIG_DIR"), event.path("~/.claude")), "settings.json")}
	if event.Started != "" {
		files = append(files, filepath.Join(event.Started, ".claude/settings.json"), filepath.Join(event.Started, ".claude/settings.local.json"))
	}
	for _, file := range files {
		for _, rule := range decodeObject(readSettings(file)).object("permissions").texts("deny") {
			if match := claudePrefixRule().FindStringSubmatch(rule); match != nil {
				denied = append(denied, denialOf(match[1]))
			}
		}
	}
	return denied
}

// geminiDenials leaves out a rule that has a condition, or to which another rule may make an exception.
func geminiDenials(rules []object) (denied []prefixRule) {
	for _, rule := range rules {
		if rule.text("decision") != "deny" || hasKeyOtherThan(rule, "toolName commandPrefix decision priority denyMessage") {
			continue
		}
		for _, prefix := range rule.texts("commandPrefix") {
			if !slices.ContainsFunc(rules, func(other object) bool { return mayOverrule(other, rule, prefix) }) {
				denied = append(denied, denialOf(prefix))
			}
		}
	}
	return denied
}

func hasKeyOtherThan(o object, known string) bool {
	for key := range o {
		if !isAmong(known, key) {
			return true
		}
	}
	return false
}

// mayOverrule reports whether one of Gemini's rules could decide on a command with this prefix, in the place of a denial.
func mayOverrule(rule, denial object, prefix string) bool {
	priority, _ := rule["priority"].(int64)
	toBeat, _ := denial["priority"].(int64)
	if rule.text("decision") == "deny" || priority < toBeat || geminiKeyIn([]byte(rule.text("argsPattern"))) != "" {
		return false
	}
	prefixes := rule.texts("commandPrefix")
	return prefixes == nil || slices.ContainsFunc(prefixes, func(own string) bool {
		return strings.HasPrefix(own, prefix) || strings.HasPrefix(prefix, own)
	})
}
