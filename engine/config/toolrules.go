package config

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config/document"
)

// ServerNames are those of the shell and of every configured server.
func (c *Config) ServerNames() []string {
	names := []string{ShellServer}
	for _, server := range c.Servers {
		names = append(names, server.Name)
	}
	return names
}

// CheckServerNames refuses a name that is not among [Config.ServerNames].
func (c *Config) CheckServerNames(names ...string) error {
	known := c.ServerNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no server is called %.80q; the servers are %q", name, known)
		}
	}
	return nil
}

// Wildcard stands for any text in a key of `tools`. Such a key is a pattern for the server's own names of its tools.
const Wildcard = "*"

// IsPattern reports whether a key of `tools` is a pattern.
func IsPattern(rule string) bool { return strings.Contains(rule, Wildcard) }

// OwnName is the server's own name for the tool that a rule names. It differs only for PowerShell, where a rule may name the cmdlet.
func (s *Server) OwnName(rule string) string {
	if s.PowerShell != nil {
		return catalog.CmdletToolName(rule)
	}
	return rule
}

// checkToolRules refuses two rules that name one tool in different ways, since it would be unclear which of them is meant.
func (l *loader) checkToolRules() error {
	for _, server := range l.Servers {
		prefix := catalog.Prefix(server.Name, l.ServerNames())
		// A rule gives either the tool's own name, or the name that clients see.
		byOwnName := map[string]*document.Node{}
		byExposedName := map[string]*document.Node{}
		rules := l.toolRules[server.Name].All()
		for _, rule := range rules {
			own := server.OwnName(rule.Name)
			if earlier := byOwnName[own]; earlier != nil {
				return twoRules(earlier, rule)
			}
			byOwnName[own] = rule
			if !IsPattern(own) {
				byExposedName[catalog.ExposedName(prefix, own)] = rule
				byExposedName[catalog.FormerName(prefix, own)] = rule
			} else if bare, prefixed := strings.CutPrefix(rule.Name, prefix); prefixed {
				return rule.Errorf("%s is a pattern, which is compared with the server's own names; write %q", rule.Path(), bare)
			}
		}
		if at := slices.IndexFunc(rules, func(rule *document.Node) bool { return byExposedName[rule.Name] != nil }); at >= 0 {
			return twoRules(byExposedName[rules[at].Name], rules[at])
		}
	}
	return nil
}

func twoRules(a, b *document.Node) error {
	return b.Errorf("%s and %s are two rules for one tool; remove one of them", a.Path(), b.Path())
}
