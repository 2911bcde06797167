package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	shellStartup = "a shell start-up file"
	gitSettings  = "git's hooks or configuration"
	clientConfig = "an agent's or editor's configuration"
	watchedFile  = "watched by a hosted server"
	autostart    = "started by the system"
)

// RunsUngated reports whether something outside the gate will later run what is written at a clean absolute path, and if so
// describes the file.
func (s *Set) RunsUngated(path string) (what string, ok bool) {
	path = s.Plain(path)
	if what, ok = s.startup.holding(path); ok {
		return what, true
	}
	if what, ok = ungatedName(fold(path)); ok {
		return what, true
	}
	if s.watched != nil && s.watched.Match(fold(path)) {
		return watchedFile, true
	}
	return s.startup.linkedTo(identify(path))
}

// UngatedUnder lists the fixed paths strictly below dir for which [Set.RunsUngated] holds.
func (s *Set) UngatedUnder(dir string) []string {
	var found []string
	for _, at := range s.startup.below(s.Plain(dir)) {
		found = append(found, s.startup.paths[at])
	}
	return append(found, s.watchedBelow(dir)...)
}

// watchedBelow lists the paths strictly below dir at which a server's `watch` begins.
func (s *Set) watchedBelow(dir string) (roots []string) {
	for _, root := range s.watchedRoots {
		if s.Within(dir, root) && !s.Same(dir, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// ungatedName is the part of [Set.RunsUngated] that holds in any directory. The path is folded.
func ungatedName(path string) (what string, ok bool) {
	if !strings.Contains(path, separator+".") && !strings.HasSuffix(path, ".json") && !strings.Contains(path, ".git") {
		return "", false
	}
	parts := strings.Split(path, separator)
	name := parts[len(parts)-1]
	for i, part := range parts {
		below := parts[i+1:]
		switch {
		case part == ".git" && len(below) == 0, part == ".husky", part == ".githooks":
			return gitSettings, true
		case strings.HasSuffix(part, ".git") && len(below) > 0 && controlsGit(below):
			return gitSettings, true
		case len(below) == 1 && slices.Contains(projectClientFiles, part+"/"+name),
			len(below) > 0 && slices.Contains(clientDirectoriesOfRules, part+"/"+below[0]):
			return clientConfig, true
		}
	}
	switch name {
	case ".mcp.json", "claude_desktop_config.json", "mcp_config.json", "cline_mcp_settings.json":
		return clientConfig, true
	case ".envrc":
		return shellStartup, true
	}
	return "", false
}

// controlsGit reports whether a path inside a git directory decides what git runs.
func controlsGit(below []string) bool {
	if below[0] == "modules" || below[0] == "worktrees" {
		return slices.Contains(below, "hooks") || slices.Contains(gitControlFiles, below[len(below)-1])
	}
	return below[0] == "hooks" || slices.Contains(gitControlFiles, below[0])
}

var gitControlFiles = []string{"config", "config.worktree", "commondir"}

var projectClientFiles = []string{
	".vscode/mcp.json", ".vscode/tasks.json", ".vscode/settings.json", ".cursor/mcp.json", ".cursor/hooks.json",
	".claude/settings.json", ".claude/settings.local.json", ".gemini/settings.json", ".codex/config.toml",
	".codex/hooks.json", ".codex/.env", ".gemini/trustedfolders.json", ".gemini/trusted_hooks.json", ".gemini/.env",
	".zed/settings.json", ".roo/mcp.json",
}

// clientDirectoriesOfRules hold what an agent runs, or what lets it run a tool unasked.
var clientDirectoriesOfRules = []string{
	".claude/hooks", ".codex/hooks", ".codex/rules", ".gemini/hooks", ".gemini/policies", ".gemini/extensions",
}

var homeStartup = []struct {
	what  string
	paths []string
}{
	{shellStartup, []string{
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".bashrc.d",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".oh-my-zsh", ".kshrc", ".cshrc", ".tcshrc", ".login",
		".xprofile", ".xinitrc", ".xsessionrc", ".pam_environment", ".tmux.conf", ".vimrc",
		".config/fish", ".config/nushell", ".config/powershell", ".config/nvim", ".config/environment.d",
		"Documents/PowerShell", "Documents/WindowsPowerShell",
	}},
	{gitSettings, []string{".gitconfig", ".config/git"}},
	{clientConfig, []string{
		".claude.json", ".config/Claude", ".config/Code/User", ".config/zed", ".codeium/windsurf",
		"Library/Application Support/Claude", "Library/Application Support/Code/User",
		"AppData/Roaming/Claude", "AppData/Roaming/Code/User",
	}},
	{autostart, []string{
		".config/autostart", ".config/systemd", "Library/LaunchAgents",
		"AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
	}},
	{"a directory of programs on PATH", []string{"bin", ".local/bin"}},
}

// HoldsUngatedNames reports whether a directory's path alone shows that such files belong in it.
func (s *Set) HoldsUngatedNames(dir string) bool {
	prefix := fold(filepath.Base(s.Plain(dir))) + "/"
	return strings.HasSuffix(prefix, ".git/") || s.watched != nil && s.watched.MayHold(fold(s.Plain(dir))) ||
		slices.ContainsFunc(projectClientFiles, func(file string) bool { return strings.HasPrefix(file, prefix) })
}

// UngatedDirectoriesIn lists the directories of such files at the top of a project, apart from git's own, and the watched ones.
func (s *Set) UngatedDirectoriesIn(project string) (dirs []string) {
	entries, _ := os.ReadDir(project) // A project that cannot be listed has none to protect.
	for _, entry := range entries {
		dir := filepath.Join(project, entry.Name())
		if _, runs := s.RunsUngated(dir); entry.IsDir() && !strings.HasSuffix(fold(dir), ".git") && (runs || s.HoldsUngatedNames(dir)) {
			dirs = append(dirs, dir)
		}
	}
	for _, root := range s.watchedBelow(project) {
		if IsDir(root) && !slices.ContainsFunc(dirs, func(dir string) bool { return s.Within(dir, root) }) {
			dirs = append(dirs, root)
		}
	}
	return dirs
}
