package agent

import (
	"cmp"
	"os"
	"path/filepath"
)

// SettingsOf lists the user's files and directories by which the agent of an event could be made to skip its hooks. The agent's own
// variables say where they are, and the host may not have those.
func (a Agent) SettingsOf(event *Event) (paths []string) {
	home := event.path("~")
	var dir string
	var names []string
	switch a.Name {
	case ClaudeCode:
		dir = cmp.Or(event.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
		names = []string{"settings.json", "settings.local.json", ".claude.json"}
	case Codex:
		dir = cmp.Or(event.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
		names = []string{"config.toml", "hooks.json", "rules", ".env"}
	case Gemini:
		dir = filepath.Join(cmp.Or(event.Getenv("GEMINI_CLI_HOME"), home), ".gemini")
		names = []string{"settings.json", "trustedFolders.json", "policies", ".env"}
	}
	for _, name := range names {
		paths = append(paths, event.path(filepath.Join(dir, name)))
	}
	return paths
}

// readSettings returns nothing unless the file is an ordinary one. A project could have a pipe or a link to a device in its place.
func readSettings(path string) []byte {
	const maxSize = 4 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil
	}
	content, _ := os.ReadFile(path) // The agent cannot read it either.
	return content
}
