//go:build unix

package protect

import (
	"strings"
	"testing"
)

func TestContentDecidesWhetherAFileIsSecret(t *testing.T) {
	const manifest = "---\n# Filled in by the pipeline.\napiVersion: v1\nkind: Secret\nmetadata:\n  name: app-db\ntype: Opaque\n"
	server := func(fields string) string { return `{"mcpServers":{"x":{"command":"npx",` + fields + `}}}` }
	key := server(`"env":{"API_KEY":"QQmcp1a2b3c4d5e"}`)
	type file struct{ name, content string }
	secret := []file{
		{".mcp.json", key}, {".cursor/mcp.json", key}, {".vscode/mcp.json", key}, {".gemini/settings.json", key}, {".mcp.json.bak", key},
		{".claude/settings.local.json", `{"permissions":{"allow":["Bash(API_TOKEN=QQmcp1a2b3c npm test)"]}}`},
		{".codex/config.toml", "[mcp_servers.x.env]\nAPI_KEY = 'QQmcp1a2b3c4d5e'"},
		{".codex/config.toml", "model = 'a'\n# API_KEY = \"QQmcp1a2b3c4d5e\""},
		{".mcp.json", server(`"args":["--api-key","QQmcpabc"]`)},
		{".mcp.json", server(`"args":["postgres://app:hunter22@db/app"]`)},
		{".mcp.json", server(`"headers":{"Authorization":"Bearer QQmcpabc"}`)},
		{".mcp.json", server(`"env":{"API_KEY":"${KEY:-QQmcpabc}"}`)},
		{".mcp.json", `{"cut off`},
		{"credentials.json", `{"password":"Swordfish"}`},
		{"credentials.json", `{"password":"abcd efgh ijkl mnop"}`},
		{"credentials.json", `{"passwords":{"admin":"Swordfish"}}`},
		{"credentials.json", `{"note":"Use QQmcp1a2b3c4d5e here"}`},
		{"credentials.json", `{"pin":482913}`},
		{"credentials.json", `{"title":"Sign in"}` + strings.Repeat(" ", maxHeadSize)},
		{"secrets.toml", "db = 'swordfish'"},
		{"secrets.yaml", manifest + "data:\n  a: Zm9v\n"},
		{"secrets.yaml", manifest + "stringData:\n  name: Two words\n"},
		{"secrets.yaml", manifest + "data: {a: b}\n"},
		{"secrets.yaml", "db: hunter2\r\n"},
		{"secrets.yaml", "tokens:\n- Swordfish\n"},
		{"secrets.yaml", "# password: hunter2\n"},
		{"secrets.yaml", "\xff\xfea\x00:\x00 \x00b\x00"},
		{".env", ""},
	}
	ordinary := []file{
		{".mcp.json", server(`"args":["-y","@scope/server-files@1.2.3","."],"env":{"API_KEY":"${API_KEY}","TOKEN":"$TOKEN","LOG":"debug"}`)},
		{".mcp.json", server(`"args":["--token","${T}","postgres://app:${PW}@db/app"],"headers":{"Authorization":"Bearer ${T}"}`)},
		{".vscode/mcp.json", `{"inputs":[{"id":"api-key","password":true}],"servers":{"x":{"env":{"API_KEY":"${input:api-key}"}}}}`},
		{".claude/settings.local.json", `{"permissions":{"allow":["Bash(gh auth:*)","WebFetch(domain:example.com)"]}}`},
		{".codex/config.toml", "[mcp_servers.x]\nbearer_token_env_var = 'MY_TOKEN'"},
		{"other/settings.json", key},
		{"credentials.json", `{"title":"Sign in"}`},
		{"credentials.json", `{"cancel":"Cancel","or":"or","password":"Enter your password.","hi":"Hello, {{name}}!","ja":"ログイン"}`},
		{"secrets.yaml", manifest + "data: {}\n"},
		{"secrets.yaml", manifest + "stringData:\n  password: ${DB_PASSWORD}\n"},
		{"secrets.yaml", ""},
	}
	set, home := newSet(t)
	check := func(files []file, want bool) {
		for _, f := range files {
			path := home + "/project/" + f.name
			write(t, path, f.content)
			if got := set.IsSecretFile(path, path); got != want {
				t.Errorf("%s with %.200q: secret is %v", f.name, f.content, got)
			}
		}
	}
	check(secret, true)
	check(ordinary, false)
}

func TestAFilterFindsOnlyTheFilesThatHoldSecrets(t *testing.T) {
	set, home := newSet(t)
	write(t, home+"/project/locales/credentials.json", `{"title":"Sign in"}`)
	write(t, home+"/project/.cursor/mcp.json", `{"env":{"API_KEY":"QQmcp1a2b3c4d5e"}}`)
	for _, filter := range []string{"*.json", "mcp.json"} {
		if found, _ := set.SecretsMatching(home+"/project", filter); len(found) != 1 || found[0] != home+"/project/.cursor/mcp.json" {
			t.Errorf("%s finds %v", filter, found)
		}
	}
}
