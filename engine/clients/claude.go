package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/policy"
)

const (
	claudeProjectFile     = ".mcp.json"
	claudeProjectVariable = "CLAUDE_PROJECT_DIR"
	// claudeExclusiveFile holds the only servers that an administrator lets Claude Code have.
	claudeExclusiveFile = "managed-mcp.json"
)

var claudeNaming = naming{"mcp__", "__"}

func claudeCode() client {
	return client{
		name: "claude-code", title: "Claude Code", key: commonKey, projectFiles: []string{claudeProjectFile}, variables: braced,
		files:        func(m Machine) []string { return []string{m.claudeFile()} },
		readSettings: readClaudeSettings, readManaged: readClaudeManaged, restrict: restrictClaude,
		startsInProject: true, offersRoots: true, passes: everyVariable, variablesOf: claudeVariables,
		limitKey: "timeout", limitUnit: time.Millisecond, usualLimits: claudeLimits,
		callback: claudeCallback, launch: typeCommandAndArgs, trust: trustInClaude, hooks: claudeHooks(),
	}
}

func (m Machine) claudeFile() string {
	return filepath.Join(m.directory("CLAUDE_CONFIG_DIR", ""), ".claude.json")
}

func (m Machine) claudeDirectory() string { return m.directory("CLAUDE_CONFIG_DIR", ".claude") }

func readClaudeSettings(c *collector, project string) {
	if project == "" {
		c.add(c.claudeFile(), filepath.Join(c.claudeDirectory(), "settings.json"))
		c.addAgents(filepath.Join(c.claudeDirectory(), "agents"))
		return
	}
	c.add(within(project, claudeProjectFile, ".claude/settings.json", ".claude/settings.local.json")...)
	c.addAgents(filepath.Join(project, ".claude/agents"))
	for _, n := range c.project.claude {
		if len(n.Get(commonKey).All())+len(n.Get("disabledMcpServers").All())+len(n.Get("disabledMcpjsonServers").All()) > 0 {
			c.files = append(c.files, n)
		}
	}
}

func readClaudeManaged(c *collector) {
	dir := c.managedDirectory("claude-code", "ClaudeCode", `C:\Program Files\ClaudeCode`)
	c.add(within(dir, "managed-settings.json", claudeExclusiveFile)...)
	c.add(matching(dir, "managed-settings.d/*.json")...)
	// These are the settings of the user's organisation, as Claude Code last fetched them.
	c.add(filepath.Join(c.claudeDirectory(), "remote-settings.json"))
}

func restrictClaude(v *view, s subject) restriction {
	server := catalog.Spelling(s.name)
	r := restriction{isOff: isOffInClaude(v, s), obstacle: v.oldNameObstacle(claudeNaming, server)}
	add := func(list string, to level) {
		for _, rule := range v.items("permissions", list) {
			// Claude Code skips a rule for a server's tool that has arguments, apart from these two forms.
			rule = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(rule), "()"), "(*)")
			if strings.ContainsAny(rule, "(?") {
				continue
			}
			if rule == claudeNaming.lead+server {
				rule += claudeNaming.separator + config.Wildcard
			}
			r.rules = append(r.rules, ruleFor(rule, claudeNaming.prefix(server), to)...)
		}
	}
	add("deny", denied)
	add("ask", asks)
	return r
}

// isRejected reports whether the user has refused an entry of a .mcp.json, which then does not take the place of the user's own.
func (v *view) isRejected(entry *document.Node) bool {
	return filepath.Base(entry.File) == claudeProjectFile && slices.Contains(v.items("disabledMcpjsonServers"), entry.Name)
}

func isOffInClaude(v *view, s subject) bool {
	isNamed := func(list string) bool {
		return slices.ContainsFunc(v.items(list), func(name string) bool { return catalog.Spelling(name) == catalog.Spelling(s.name) })
	}
	mayBeShared := s.entry == nil || filepath.Base(s.entry.File) == claudeProjectFile
	isExcluded := slices.ContainsFunc(v.managed, func(file *document.Node) bool {
		return filepath.Base(file.File) == claudeExclusiveFile && (s.entry != nil || file.Get(commonKey, s.name) == nil)
	})
	var allowed, refused []*document.Node
	for _, list := range v.every("allowedMcpServers") {
		allowed = append(allowed, list.All()...)
	}
	for _, list := range v.every("deniedMcpServers") {
		refused = append(refused, list.All()...)
	}
	return isExcluded || isNamed("disabledMcpServers") || mayBeShared && isNamed("disabledMcpjsonServers") ||
		slices.ContainsFunc(refused, s.fitsClaudeFilter) || v.last("allowedMcpServers") != nil && !s.isOnClaudeAllowlist(allowed)
}

// isOnClaudeAllowlist reports whether allowedMcpServers lets a server run. Once the list has a command, or a url, a name is not enough.
func (s subject) isOnClaudeAllowlist(allowed []*document.Node) bool {
	key := "serverCommand"
	if s.url != "" {
		key = "serverUrl"
	}
	exact := slices.DeleteFunc(slices.Clone(allowed), func(filter *document.Node) bool { return filter.Get(key) == nil })
	if len(exact) > 0 {
		allowed = exact
	}
	return slices.ContainsFunc(allowed, s.fitsClaudeFilter)
}

func (s subject) fitsClaudeFilter(filter *document.Node) bool {
	return filter.Get("serverName").String() == s.name ||
		filter.Get("serverCommand") != nil && slices.Equal(texts(filter.Get("serverCommand")), s.commandLine) ||
		s.url != "" && policy.Matches(filter.Get("serverUrl").String(), s.url)
}

// claudeVariables returns the project's directory, and the variables in the user's settings that are not Claude Code's own.
func claudeVariables(v *view, e entry) []field {
	own := []string{"ANTHROPIC", "CLAUDE", "MCP", "DISABLE", "ENABLE", "OTEL", "BASH", "MAX", "API", "USE"}
	env := []field{{Key: claudeProjectVariable, Value: e.projectDirectory()}}
	for _, table := range slices.Backward(v.every("env")) {
		for _, n := range table.All() {
			first, _, _ := strings.Cut(n.Name, "_")
			if !slices.Contains(own, first) || n.Name == "API_KEY" || n.Name == "API_TOKEN" {
				env = withField(env, field{Key: n.Name, Value: config.Literal(n.Text)})
			}
		}
	}
	return env
}

// claudeLimits returns how long Claude Code waits for a server that is silent, which is also what the console's timeout measures.
func claudeLimits(v *view, isRemote bool) limits {
	setting := func(name string) time.Duration {
		return duration(cmp.Or(v.last("env", name).String(), v.Getenv(name)), time.Millisecond)
	}
	l := limits{call: 30 * time.Minute, start: cmp.Or(setting("MCP_TIMEOUT"), 30*time.Second), total: 1e8 * time.Millisecond}
	if isRemote {
		l.call = 5 * time.Minute
	}
	l.call = cmp.Or(setting("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"), l.call)
	if total := setting("MCP_TOOL_TIMEOUT"); total > 0 {
		l = limits{call: total, start: l.start, isChosen: true}
	}
	return l
}

func claudeCallback(_ *view, given callback) (redirect, port string) {
	if given.redirect == "" && given.port != "" {
		return "http://localhost:" + given.port + "/callback", given.port
	}
	return given.redirect, given.port
}

// trustInClaude allows the console's tools. The user's deny and ask rules still come first.
func trustInClaude(i *installer) {
	path := filepath.Join(i.machine.claudeDirectory(), "settings.json")
	if project := i.machine.project(i.client, i.path); project != "" {
		path = filepath.Join(project, ".claude", "settings.local.json")
		i.draft(path).include([]string{"enabledMcpjsonServers"}, i.name)
	}
	i.draft(path).include([]string{"permissions", "allow"}, claudeNaming.lead+catalog.Spelling(i.name))
	if i.ownRestriction(elsewhere).rules.has(asks) {
		i.plan.remark("%s still asks before some of the console's tools, because a rule in permissions.ask fits them.", i.client.title)
	}
}
