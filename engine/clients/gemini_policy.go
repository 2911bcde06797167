package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// These are the priorities that Gemini CLI gives to its settings, on the scale of a user's policy files.
const (
	allowedServerPriority = 100
	trustPriority         = 200
	coreToolsPriority     = 240
	allowedToolPriority   = 300
	confirmationPriority  = 350
	excludedToolPriority  = 400
	// managedPriority is added to the priority of an administrator's rule.
	managedPriority = 1000
)

// A geminiRule is a rule of Gemini CLI's policy engine that fits some of one server's tools.
type geminiRule struct {
	toolRule
	priority float64
	file     string
	// isGeneral is true if it fits every server, and so goes on applying behind the console.
	isGeneral bool
	// condition is a key that makes it apply to some calls only.
	condition string
}

// geminiRules are in the order in which they are tried.
type geminiRules []geminiRule

// geminiPolicy returns the rules, from policy files and from settings, that fit a server's tools.
func geminiPolicy(v *view, s subject) (rules geminiRules) {
	for _, file := range slices.Concat(v.files, v.managed) {
		for _, n := range file.Get("rule").All() {
			rule := readGeminiRule(n)
			if slices.Contains(v.managed, file) {
				rule.priority += managedPriority
			}
			tools := n.Get("toolName")
			if len(tools.All()) == 0 {
				rules = rules.with(rule, s.name, n.Get("mcpName").String(), cmp.Or(tools.String(), config.Wildcard))
			}
			for _, tool := range texts(tools) {
				rules = rules.with(rule, s.name, n.Get("mcpName").String(), tool)
			}
		}
	}
	setting := func(key string, to level, priority float64) {
		for _, list := range v.every("tools", key) {
			for _, tool := range texts(list) {
				rules = rules.with(geminiRule{toolRule: toolRule{level: to}, priority: priority, file: list.File}, s.name, "", tool)
			}
		}
	}
	setting("exclude", denied, excludedToolPriority)
	setting("confirmationRequired", asks, confirmationPriority)
	setting("allowed", unrestricted, allowedToolPriority)
	setting("core", unrestricted, coreToolsPriority+1)
	everyTool := func(to level, priority float64, n *document.Node) {
		rules = append(rules, geminiRule{toolRule: toolRule{config.Wildcard, to}, priority: priority, file: n.File})
	}
	if core := v.last("tools", "core"); core != nil {
		everyTool(denied, coreToolsPriority, core)
	}
	if s.entry.Get("trust").String() == "true" {
		everyTool(unrestricted, trustPriority, s.entry)
	}
	if allowed := v.last("mcp", "allowed"); lists(allowed, s.name) {
		everyTool(unrestricted, allowedServerPriority, allowed)
	}
	slices.SortStableFunc(rules, func(a, b geminiRule) int { return cmp.Or(cmp.Compare(b.priority, a.priority), int(b.level-a.level)) })
	return rules
}

func readGeminiRule(n *document.Node) geminiRule {
	rule := geminiRule{file: n.File}
	rule.priority, _ = strconv.ParseFloat(n.Get("priority").String(), 64) // A rule without one comes last.
	switch n.Get("decision").String() {
	case "allow":
	case "ask_user":
		rule.level = asks
	default:
		rule.level = denied
	}
	for _, key := range []string{"argsPattern", "commandPrefix", "commandRegex", "toolAnnotations", "subagent", "interactive", "modes"} {
		if value := n.Get(key); value.String() != "" || len(value.All()) > 0 {
			rule.condition = cmp.Or(rule.condition, key)
		}
	}
	return rule
}

// with adds a rule whose mcpName and toolName are given, if they fit one of the server's tools.
func (rules geminiRules) with(rule geminiRule, server, mcpName, toolName string) geminiRules {
	own, isQualified := strings.CutPrefix(toolName, geminiNaming.prefix(geminiSpelling(server)))
	anyServer, isForAnyServer := strings.CutPrefix(toolName, geminiNaming.prefix(config.Wildcard))
	switch {
	case mcpName != "" && mcpName != config.Wildcard && mcpName != server:
		return rules
	case toolName == config.Wildcard || toolName == geminiNaming.lead+config.Wildcard:
		rule.name = config.Wildcard
		rule.isGeneral = mcpName != server
	case isQualified:
		rule.name = own
	case isForAnyServer:
		rule.name = anyServer
	case mcpName != "":
		rule.name = toolName
	default:
		return rules
	}
	// Gemini CLI shortens a long name in the middle.
	rule.name = strings.Replace(rule.name, "...", config.Wildcard, 1)
	return append(rules, rule)
}

func (rules geminiRules) restriction() (r restriction) {
	for i, rule := range rules {
		deniesBelow := slices.ContainsFunc(rules[i+1:], func(lower geminiRule) bool { return lower.level == denied })
		switch {
		case rule.condition == "":
			r.rules = append(r.rules, rule.toolRule)
		case rule.isGeneral && rule.level != unrestricted:
		case rule.level != unrestricted || deniesBelow:
			r.obstacle = cmp.Or(r.obstacle, fmt.Errorf("a rule for it in %s has %s, and the console's rules have no conditions",
				rule.file, rule.condition))
		}
	}
	return r
}

// overriddenByTrust returns a rule that would stop applying if the server were trusted, other than one that asks about every call.
func (rules geminiRules) overriddenByTrust() *geminiRule {
	for _, rule := range rules {
		isUsualPrompt := rule.level == asks && rule.isGeneral && rule.condition == ""
		if rule.priority <= trustPriority && rule.level != unrestricted && !isUsualPrompt {
			return &rule
		}
	}
	return nil
}
