package clients

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/policy"
)

const opencodeKey = "mcp"

var (
	opencodeNaming       = naming{"", "_"}
	opencodeNames        = []string{"opencode.json", "opencode.jsonc"}
	opencodeProjectFiles = []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"}
	opencodeAgents       = []string{"agent", "agents", "mode", "modes"}
)

func opencode() client {
	return client{
		name: "opencode", title: "opencode", key: opencodeKey, projectFiles: opencodeProjectFiles, mergesFiles: true, variables: unmarked,
		files: Machine.opencodeFiles, readSettings: readOpencodeSettings, restrict: restrictOpencode,
		readManaged: func(c *collector) {
			c.add(within(c.managedDirectory("opencode", "opencode", `C:\ProgramData\opencode`), opencodeNames...)...)
		},
		startsInProject: true, offersRoots: true, passes: everyVariable,
		limitKey: "timeout", limitUnit: time.Millisecond, usualLimits: opencodeLimits,
		callback: opencodeCallback, trust: trustInOpencode,
		launch: func(line []string) []field {
			return []field{{Key: "type", Value: "local"}, {Key: "command", Value: line}}
		},
	}
}

// opencodeDirectory is the same on every system.
func (m Machine) opencodeDirectory() string {
	return filepath.Join(m.directory("XDG_CONFIG_HOME", ".config"), "opencode")
}

// opencodeLayers returns the files that opencode reads in every project, in the order in which it merges them.
func (m Machine) opencodeLayers() []string {
	paths := within(m.opencodeDirectory(), "config.json", "opencode.json", "opencode.jsonc")
	if path := m.Getenv("OPENCODE_CONFIG"); filepath.IsAbs(path) {
		paths = append(paths, path)
	}
	paths = append(paths, within(filepath.Join(m.UserHome, ".opencode"), opencodeNames...)...)
	if dir := m.Getenv("OPENCODE_CONFIG_DIR"); filepath.IsAbs(dir) && dir != m.opencodeDirectory() {
		paths = append(paths, within(dir, opencodeNames...)...)
	}
	return paths
}

func (m Machine) opencodeFiles() []string {
	files := []string{filepath.Join(m.opencodeDirectory(), opencodeNames[0])}
	if commented := files[0] + "c"; exists(commented) {
		files[0] = commented
	}
	for _, path := range m.opencodeLayers() {
		if exists(path) && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	return files
}

func readOpencodeSettings(c *collector, project string) {
	if project != "" {
		c.add(within(project, opencodeProjectFiles...)...)
		c.addAgents(within(filepath.Join(project, ".opencode"), opencodeAgents...)...)
		return
	}
	c.add(c.opencodeLayers()...)
	c.addAgents(within(c.opencodeDirectory(), opencodeAgents...)...)
	addVariable := func(name, before, after string) {
		if value := c.Getenv(name); value != "" {
			root, err := document.Parse(name, []byte(before+value+after))
			c.err = cmp.Or(c.err, err)
			c.files = append(c.files, cmp.Or(root, &document.Node{Source: &document.Source{}}))
		}
	}
	addVariable("OPENCODE_CONFIG_CONTENT", "", "")
	addVariable("OPENCODE_PERMISSION", `{"permission": `, "}")
}

func restrictOpencode(v *view, s subject) restriction {
	server := catalog.Spelling(s.name)
	r := restriction{rules: opencodeRules(slices.Concat(v.files, v.managed), server), obstacle: v.agentObstacle(opencodeNaming, server)}
	if slices.ContainsFunc(r.rules, func(rule toolRule) bool { return strings.Contains(rule.name, "?") }) {
		r.obstacle = errors.New("a rule for its tools has a ?, which the console's patterns lack")
	}
	for _, agents := range slices.Concat(v.every("agent"), v.every("mode")) {
		for _, agent := range agents.All() {
			// What an agent's rules do to every server, they go on doing to the console.
			own := []*document.Node{agent}
			if len(differences(opencodeRules(own, server), opencodeRules(own, anyServer), unequal)) > 0 {
				r.obstacle = agentError(agent.File)
			}
		}
	}
	return r
}

// opencodeRules merges the tools and permission of some tables, as opencode does: a key keeps its first place and takes its last
// value, tools come before permission, and the last key that fits a tool decides.
func opencodeRules(tables []*document.Node, server string) (rules toolRules) {
	var keys []string
	levels := map[string]level{}
	add := func(key string, value *document.Node) {
		// A table has an action for each pattern of arguments, and opencode asks about a server's tools with the argument *.
		action := value.String()
		for _, n := range value.All() {
			if policy.Matches(n.Name, config.Wildcard) {
				action = n.Text
			}
		}
		to, known := opencodeActions[action]
		if _, seen := levels[key]; known && !seen {
			keys = append(keys, key)
		}
		if known {
			levels[key] = to
		}
	}
	for _, section := range []string{"tools", "permission"} {
		for _, table := range tables {
			if whole := table.Get(section); whole.String() != "" {
				add(config.Wildcard, whole)
			}
			for _, n := range table.Get(section).All() {
				add(n.Name, n)
			}
		}
	}
	for _, key := range slices.Backward(keys) {
		rules = append(rules, ruleFor(key, opencodeNaming.prefix(server), levels[key])...)
	}
	return rules
}

var opencodeActions = map[string]level{"true": unrestricted, "allow": unrestricted, "ask": asks, "false": denied, "deny": denied}

func opencodeLimits(v *view, _ bool) limits {
	written := cmp.Or(v.last("experimental", "mcp_timeout"), v.last(opencodeKey, "timeout", "execution"))
	chosen := duration(written.String(), time.Millisecond)
	return limits{call: cmp.Or(chosen, time.Minute), isChosen: chosen > 0}
}

func opencodeCallback(_ *view, given callback) (redirect, port string) {
	if given.redirect != "" || given.port == "" && !given.isRegistered {
		return given.redirect, ""
	}
	return "http://127.0.0.1:" + cmp.Or(given.port, "19876") + "/mcp/oauth/callback", given.port
}

// trustInOpencode has something to do only if the user has made opencode ask about every tool.
func trustInOpencode(i *installer) {
	if i.ownRestriction(i.place()).rules.level(config.Wildcard) != asks {
		return
	}
	for _, place := range i.everyPlace() {
		rules := i.ownRestriction(place).rules
		// The new rule comes last, so it would override every other that fits the console's tools.
		if slices.ContainsFunc(rules, func(rule toolRule) bool {
			return rule.level == denied || rule.level == asks && rule.name != config.Wildcard
		}) {
			i.plan.remark("%s keeps its own prompt, because allowing the console would override its other rules%s.", i.client.title, inPlace(place))
			return
		}
	}
	ours := opencodeNaming.prefix(catalog.Spelling(i.name)) + config.Wildcard
	if i.setup.viewIn(i.place()).last("permission", ours) != nil {
		return
	}
	d := i.draft(i.path)
	if whole := d.root.Get("permission"); whole.String() != "" {
		d.remove(whole)
		d.put([]string{"permission", config.Wildcard}, whole.Text)
	}
	d.put([]string{"permission", ours}, "allow")
}
