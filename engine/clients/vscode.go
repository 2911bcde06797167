package clients

import (
	"path/filepath"
	"strings"
	"time"
)

var vsCodeNaming = naming{"", "/"}

func vsCode() client {
	return client{
		name: "vscode", title: "VS Code", key: "servers", projectFiles: []string{".vscode/mcp.json"}, variables: editor,
		files: Machine.vsCodeFiles, readSettings: readVSCodeSettings, restrict: restrictVSCode,
		offersRoots: true, passes: everyVariable, launch: typeCommandAndArgs,
		// VS Code waits without a limit.
		usualLimits: fixedLimits(limits{call: 24 * time.Hour}),
	}
}

func (m Machine) vsCodeFiles() []string {
	files := []string{filepath.Join(m.appData(), "Code", "User", "mcp.json")}
	patterns := []string{"Code/User/profiles/*/mcp.json", "Code - Insiders/User/mcp.json", "Code - Insiders/User/profiles/*/mcp.json"}
	for _, pattern := range patterns {
		files = append(files, matching(m.appData(), pattern)...)
	}
	return files
}

func readVSCodeSettings(c *collector, project string) {
	if project != "" {
		c.add(filepath.Join(project, ".vscode", "settings.json"))
		c.addAgents(within(project, ".github/agents", ".github/chatmodes")...)
		return
	}
	for _, path := range c.vsCodeFiles() {
		c.add(filepath.Join(filepath.Dir(path), "settings.json"))
		c.addAgents(filepath.Join(filepath.Dir(path), "prompts"))
	}
}

func restrictVSCode(v *view, s subject) restriction {
	r := restriction{obstacle: v.agentObstacle(vsCodeNaming, s.name)}
	for _, tools := range v.every("chat.tools.eligibleForAutoApproval") {
		for _, n := range tools.All() {
			if tool, ok := strings.CutPrefix(n.Name, vsCodeNaming.prefix(s.name)); ok && n.Text == "false" {
				r.rules = append(r.rules, toolRule{tool, asks})
			}
		}
	}
	return r
}
