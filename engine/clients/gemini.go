package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/secretname"
)

const (
	geminiProjectFile = ".gemini/settings.json"
	geminiEnablement  = "mcp-server-enablement.json"
)

var geminiNaming = naming{"mcp_", "_"}

func gemini() client {
	return client{
		name: "gemini", title: "Gemini CLI", key: commonKey, projectFiles: []string{geminiProjectFile}, variables: braced | bare,
		files:        func(m Machine) []string { return []string{m.geminiFile("settings.json")} },
		readSettings: readGeminiSettings, readManaged: readGeminiManaged, restrict: restrictGemini,
		startsInProject: true, offersRoots: true, passes: func(variable string) bool { return !secretname.Matches(variable) },
		limitKey: "timeout", limitUnit: time.Millisecond, usualLimits: fixedLimits(limits{call: 10 * time.Minute}),
		launch: commandAndArgs, trust: trustInGemini, hooks: geminiHooks(),
	}
}

func (m Machine) geminiFile(name string) string {
	return filepath.Join(m.directory("GEMINI_CLI_HOME", ""), ".gemini", name)
}

func (m Machine) geminiManagedDirectory() string {
	return m.managedDirectory("gemini-cli", "GeminiCli", `C:\ProgramData\gemini-cli`)
}

func (m Machine) geminiSystemFile() string {
	return cmp.Or(m.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(m.geminiManagedDirectory(), "settings.json"))
}

func (m Machine) geminiDefaultsFile() string {
	return cmp.Or(m.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(m.geminiSystemFile()), "system-defaults.json"))
}

func readGeminiSettings(c *collector, project string) {
	dir := filepath.Join(project, ".gemini")
	if project == "" {
		dir = c.geminiFile("")
		c.add(c.geminiDefaultsFile())
		c.add(c.geminiFile(geminiEnablement))
	}
	c.add(filepath.Join(dir, "settings.json"))
	c.addGeminiPolicies(dir, project)
	c.addAgents(filepath.Join(dir, "agents"))
}

func readGeminiManaged(c *collector) {
	c.add(c.geminiSystemFile())
	c.addGeminiPolicies(c.geminiManagedDirectory(), "")
}

// addGeminiPolicies collects the policies under dir, and those that the collected settings name. A relative path starts at project.
func (c *collector) addGeminiPolicies(dir, project string) {
	paths := []string{filepath.Join(dir, "policies")}
	for _, file := range c.files {
		paths = slices.Concat(paths, texts(file.Get("policyPaths")), texts(file.Get("adminPolicyPaths")))
	}
	for _, path := range paths {
		if path = homedir.Expand(path, c.UserHome); !filepath.IsAbs(path) {
			path = filepath.Join(cmp.Or(project, c.Directory), path)
		}
		c.add(append(matching(path, "*.toml"), path)...)
	}
}

func restrictGemini(v *view, s subject) restriction {
	r := geminiPolicy(v, s).restriction()
	r.isOff = isOffInGemini(v, s)
	r.obstacle = cmp.Or(r.obstacle, v.oldNameObstacle(geminiNaming, geminiSpelling(s.name)))
	return r
}

// geminiSpelling is a server's name as it stands in the names of its tools.
func geminiSpelling(name string) string {
	return strings.Map(func(r rune) rune {
		if r < 0x80 && isNameByte(byte(r)) || r == '.' || r == ':' {
			return r
		}
		return '_'
	}, strings.TrimPrefix(name, geminiNaming.lead))
}

func isOffInGemini(v *view, s subject) bool {
	isServer := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(s.name)) }
	for _, file := range v.files {
		if filepath.Base(file.File) == geminiEnablement && slices.ContainsFunc(file.All(), func(n *document.Node) bool {
			return isServer(n.Name) && turnedOff(n)
		}) {
			return true
		}
	}
	for _, allowed := range v.every("mcp", "allowed") {
		// Install adds the console to the lists that it may change.
		isAdded := s.isConsole && slices.Contains(v.editable, allowed.File)
		if len(allowed.All()) > 0 && !slices.ContainsFunc(texts(allowed), isServer) && !isAdded {
			return true
		}
	}
	excluded := v.items("mcp", "excluded")
	return slices.ContainsFunc(excluded, isServer) || slices.Contains(excluded, "*") || v.last("admin", "mcp", "enabled").String() == "false"
}

func trustInGemini(i *installer) {
	for _, allowed := range i.setup.viewIn(i.place()).every("mcp", "allowed") {
		if len(allowed.All()) > 0 && slices.Contains(i.setup.paths, allowed.File) {
			i.draft(allowed.File).include(allowed.Keys(), i.name)
		}
	}
	for _, place := range i.everyPlace() {
		policy := geminiPolicy(i.setup.viewIn(place), i.ownSubject())
		if rule := policy.overriddenByTrust(); rule != nil {
			i.plan.remark("%s keeps its own prompt, because trusting the console would override a rule in %s.", i.client.title, rule.file)
			return
		}
	}
	i.setInEntry("trust", true)
	if i.ownRestriction(elsewhere).rules.has(asks) {
		i.plan.remark("%s may still ask before some of the console's tools, because a policy with ask_user fits them.", i.client.title)
	}
}
