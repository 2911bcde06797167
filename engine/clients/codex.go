package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config/document"
)

const (
	codexKey         = "mcp_servers"
	codexProjectFile = ".codex/config.toml"
	// codexRequirements holds the only servers that an administrator lets Codex have.
	codexRequirements = "requirements.toml"
	// codexStartTimeout is how long Codex lets a server take to start, unless its entry says otherwise.
	codexStartTimeout = 30 * time.Second
)

func codex() client {
	return client{
		name: "codex", title: "Codex", key: codexKey, projectFiles: []string{codexProjectFile}, mergesFiles: true,
		files:        func(m Machine) []string { return []string{m.codexFile("config.toml")} },
		readSettings: readCodexSettings, readManaged: readCodexManaged, restrict: restrictCodex, startsInProject: true,
		limitKey: "tool_timeout_sec", limitUnit: time.Second, usualLimits: fixedLimits(limits{call: 5 * time.Minute, start: codexStartTimeout}),
		callback: codexCallback, launch: commandAndArgs, hooks: codexHooks(),
		trust: trustInCodex,
	}
}

func trustInCodex(i *installer) {
	i.setInEntry("default_tools_approval_mode", "approve")
	// Codex runs a whole turn without a server that has not listed its tools within a second. Behind the console, one server
	// that is starting would cost it all the others. The entry is not made `required`, since Codex would then not start without it.
	const graceKey = "mcp_optional_startup_grace_ms"
	if d := i.draft(i.path); d.err == nil && i.setup.viewIn(i.place()).last(graceKey) == nil {
		d.record.Added = append(d.record.Added, addition{Keys: []string{graceKey}})
		d.apply(d.root.Set([]string{graceKey}, int(codexStartTimeout.Milliseconds())))
		i.plan.remark("Codex will wait for its servers to start, since it would otherwise begin without the console's tools.")
	}
}

func (m Machine) codexFile(name string) string {
	return filepath.Join(m.directory("CODEX_HOME", ".codex"), name)
}

// readCodexSettings collects the profiles too, because any run may choose one.
func readCodexSettings(c *collector, project string) {
	if project != "" {
		c.add(within(project, codexProjectFile, ".codex/hooks.json")...)
		return
	}
	c.add(c.codexFile("config.toml"))
	for _, file := range slices.Clone(c.files) {
		c.files = append(c.files, file.Get("profiles").All()...)
	}
	c.add(matching(c.codexFile(""), "*.config.toml")...)
	c.add(matching(c.codexFile("agents"), "*.toml")...)
	c.add(c.codexFile("hooks.json"))
}

func readCodexManaged(c *collector) {
	dir := filepath.Join(c.SystemRoot, "/etc/codex")
	if c.System == "windows" {
		dir = filepath.Join(c.SystemRoot, `C:\ProgramData\OpenAI\Codex`)
	}
	c.add(within(dir, "config.toml", "managed_config.toml", codexRequirements)...)
}

func restrictCodex(v *view, s subject) restriction {
	server := catalog.Spelling(s.name)
	return restriction{
		isOff: slices.ContainsFunc(v.managed, func(file *document.Node) bool {
			return filepath.Base(file.File) == codexRequirements && file.Get(codexKey) != nil && file.Get(codexKey, s.name) == nil
		}),
		obstacle: cmp.Or(v.hookObstacle(claudeNaming, server), v.hookObstacle(claudeNaming, strings.ReplaceAll(server, "-", "_"))),
	}
}

func codexCallback(v *view, given callback) (redirect, port string) {
	return cmp.Or(given.redirect, v.last("mcp_oauth_callback_url").String()), cmp.Or(given.port, v.last("mcp_oauth_callback_port").String())
}
