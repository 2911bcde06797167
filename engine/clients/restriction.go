package clients

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// A restriction is all that a client does to limit one server in one project.
type restriction struct {
	isOff bool
	rules toolRules
	// obstacle describes a restriction that the console cannot take over.
	obstacle error
}

func (r restriction) and(other restriction) restriction {
	return restriction{r.isOff || other.isOff, r.rules.and(other.rules), cmp.Or(r.obstacle, other.obstacle)}
}

// A subject is a server as a client's rules know it.
type subject struct {
	name        string
	commandLine []string
	url         string
	// entry is nil for a server that the client would have only through the console.
	entry     *document.Node
	isConsole bool
}

// anyServer is a name that only the rules for every server fit.
const anyServer = "\x00"

func (e entry) subject() subject {
	return subject{name: e.Name, commandLine: e.commandLine(), url: e.address().String(), entry: e.Node}
}

// restriction returns what the client does to a server, in the project of the view.
func (v *view) restriction(s subject) restriction {
	r := ownRestriction(s.entry)
	if v.client.restrict != nil {
		r = r.and(v.client.restrict(v, s))
	}
	for _, other := range v.namesakes(s) {
		r = r.and(v.overriding(s, other))
	}
	return r
}

// namesakes returns the other entries of a server's name that the client would prefer to it, or merge with it.
func (v *view) namesakes(s subject) (found []*document.Node) {
	// Without merging, only the files of servers after the entry's own count.
	counts := s.entry == nil || v.client.mergesFiles
	for _, file := range slices.Concat(v.files, v.managed) {
		switch n := cmp.Or(file.Get(v.client.key, s.name), file.Get(v.client.key, "servers", s.name)); {
		case n == s.entry:
			counts = true
		case n != nil && counts && (v.client.mergesFiles || slices.Contains(v.managed, file) || v.owner(n.File).name == v.client.name):
			found = append(found, n)
		}
	}
	return found
}

// overriding returns what another entry of its name does to a server.
func (v *view) overriding(s subject, other *document.Node) restriction {
	onlyToggles := len(other.Children) == 1 && other.Get("enabled") != nil
	switch {
	case s.isConsole:
		return restriction{isOff: turnedOff(other)}
	case s.entry == nil:
		return ownRestriction(other)
	case !v.client.mergesFiles:
		return restriction{isOff: !v.isRejected(other)}
	case onlyToggles && v.client.key == opencodeKey:
		return restriction{isOff: turnedOff(other)}
	}
	return restriction{obstacle: fmt.Errorf("the client merges it with the entry of that name in %s, so both have to stay", other.File)}
}

// restrictingKeys are the keys of an entry that ownRestriction reads.
var restrictingKeys = []string{
	"disabled", "enabled", "sandboxEnabled", "omit_tools_from", "default_tools_approval_mode", "tools",
	"includeTools", "enabled_tools", "excludeTools", "disabled_tools", "disabledTools",
}

func turnedOff(n *document.Node) bool {
	return n.Get("disabled").String() == "true" || n.Get("enabled").String() == "false"
}

// ownRestriction reads the keys with which an entry of any client restricts itself.
func ownRestriction(n *document.Node) restriction {
	r := restriction{isOff: turnedOff(n), rules: approvalModes(n)}
	switch {
	case n.Get("sandboxEnabled").String() == "true":
		r.obstacle = errors.New("the editor runs it in a sandbox of its own")
	case len(n.Get("omit_tools_from").All()) > 0:
		r.obstacle = errors.New("omit_tools_from hides its tools from a part of the client")
	}
	for _, key := range []string{"includeTools", "enabled_tools", "tools", "excludeTools", "disabled_tools", "disabledTools"} {
		switch list := n.Get(key); {
		case list == nil || list.Kind == document.Null || key == "tools" && list.Kind == document.Table:
		case list.Kind != document.List:
			r.obstacle = list.Mismatch(document.List)
		case key == "tools" && lists(list, config.Wildcard):
		case key == "includeTools" || key == "enabled_tools" || key == "tools":
			r.rules = r.rules.and(onlyTools(texts(list)))
		default:
			r.rules = r.rules.and(rulesFor(texts(list), denied))
		}
	}
	return r
}

func rulesFor(tools []string, to level) (rules toolRules) {
	for _, tool := range tools {
		rules = append(rules, toolRule{tool, to})
	}
	return rules
}

// onlyTools denies every tool that a list does not name. Clients take the names literally, and Gemini CLI accepts name(anything).
func onlyTools(listed []string) (rules toolRules) {
	for _, item := range listed {
		if tool, _, _ := strings.Cut(item, "("); !config.IsPattern(tool) {
			rules = append(rules, toolRule{tool, unrestricted})
		}
	}
	return append(rules, toolRule{config.Wildcard, denied})
}

// approvalModes reads Codex's modes. Only "prompt" asks about more than the console does by itself.
func approvalModes(n *document.Node) (rules toolRules) {
	add := func(tool string, mode *document.Node) {
		switch mode.String() {
		case "":
		case "auto", "writes", "approve":
			rules = append(rules, toolRule{tool, unrestricted})
		default:
			rules = append(rules, toolRule{tool, asks})
		}
	}
	for _, tool := range n.Get("tools").All() {
		add(tool.Name, tool.Get("approval_mode"))
	}
	add(config.Wildcard, n.Get("default_tools_approval_mode"))
	return rules
}
