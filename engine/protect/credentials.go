package protect

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"mcpconsole/engine/platform"
)

var homeCredentials = []string{
	".ssh", ".aws", ".gnupg", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki",
	".netrc", "_netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".s3cfg", ".boto", ".vault-token",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json",
	".config/gcloud", ".config/gh", ".config/hub", ".config/glab-cli", ".config/op", ".config/rclone",
	".config/sops", ".config/doctl", ".config/git/credentials", ".config/containers/auth.json",
	".cache/huggingface/token", ".local/share/keyrings",
	".mozilla", ".config/google-chrome", ".config/chromium",
	"Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
	"AppData/Roaming/Microsoft/Credentials", "AppData/Local/Microsoft/Credentials", "AppData/Roaming/gnupg",
}

var systemCredentials = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private",
	"/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key",
}

// clientDirectories lists the files in which AI clients keep keys, sign-ins, or servers' settings with their keys.
// The rest of these directories, such as plans and skills, is ordinary.
var clientDirectories = []struct {
	// variable moves the directory from its usual place under the home directory.
	variable, usual string
	files           []string
}{
	{"", "", []string{
		".cursor/mcp.json", ".codeium/windsurf/mcp_config.json", ".continue/config.json", ".continue/config.yaml", ".continue/.env",
		".aider.conf.yml", ".qwen/oauth_creds.json", ".qwen/settings.json", ".kiro/settings/mcp.json", ".cline/data/secrets.json",
		".cline/data/settings", ".lmstudio/mcp.json", ".mcp-auth",
	}},
	{"CLAUDE_CONFIG_DIR", "", []string{".claude.json", ".claude.json.backup"}},
	{"CLAUDE_CONFIG_DIR", ".claude", []string{".credentials.json", "settings.json", "settings.local.json", "backups"}},
	{"CODEX_HOME", ".codex", []string{"auth.json", "config.toml", ".credentials.json", ".env"}},
	{"COPILOT_HOME", ".copilot", []string{"config.json", "mcp-config.json", "mcp-oauth-config"}},
	{"GEMINI_CLI_HOME", "", []string{
		".gemini/oauth_creds.json", ".gemini/settings.json", ".gemini/.env", ".gemini/mcp-oauth-tokens.json",
		".gemini/mcp-oauth-tokens-v2.json", ".gemini/gemini-credentials.json", ".gemini/policies/zz-mcpconsole.toml",
		".gemini/policies/zz-mcpconsole.keys",
	}},
	{"XDG_CONFIG_HOME", ".config", []string{
		"opencode/opencode.json", "opencode/opencode.jsonc", "opencode/config.json", "github-copilot", "cursor/auth.json",
		"zed/settings.json", "goose/config.yaml", "goose/secrets.yaml",
	}},
	{"XDG_DATA_HOME", ".local/share", []string{"opencode/auth.json", "opencode/mcp-auth.json"}},
}

var (
	claudeDesktopFiles = []string{
		"claude_desktop_config.json", "config.json", "Cookies", "Network", "Local Storage", "Claude Extensions Settings",
	}
	// editors are Visual Studio Code and those built from it, which all have editorFiles.
	editors     = []string{"Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"}
	editorFiles = []string{"User/mcp.json", "User/settings.json", "User/profiles", "User/globalStorage"}
)

// clientFiles returns the clients' key-bearing files, both where they usually are and where a variable puts them.
func (s *Set) clientFiles(getenv func(string) string) (paths []string) {
	directories := func(variable, usual string) []string {
		dirs := s.inHome([]string{usual})
		if getenv != nil && variable != "" && getenv(variable) != "" {
			dirs = append(dirs, filepath.Clean(s.Plain(getenv(variable))))
		}
		return slices.Compact(dirs)
	}
	for _, client := range clientDirectories {
		for _, dir := range directories(client.variable, client.usual) {
			paths = append(paths, joinEach(dir, client.files...)...)
		}
	}
	applicationData := directories("XDG_CONFIG_HOME", ".config")
	switch {
	case s.system.Is(platform.MacOS):
		applicationData = directories("", "Library/Application Support")
	case s.onWindows():
		applicationData = directories("APPDATA", "AppData/Roaming")
		for _, dir := range directories("LOCALAPPDATA", "AppData/Local") {
			paths = append(paths, filepath.Join(dir, "github-copilot"))
			packaged, _ := fs.Glob(os.DirFS(dir), "Packages/Claude_*/LocalCache/Roaming/Claude") // The pattern is valid.
			paths = append(paths, joinEach(dir, packaged...)...)
		}
	}
	for _, dir := range applicationData {
		paths = append(paths, joinEach(filepath.Join(dir, "Claude"), claudeDesktopFiles...)...)
		for _, editor := range editors {
			paths = append(paths, joinEach(filepath.Join(dir, editor), editorFiles...)...)
		}
	}
	return paths
}
