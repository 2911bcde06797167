package config

import (
	"slices"
	"testing"
)

func TestCredentialsAreOnlyWhatGivesAccess(t *testing.T) {
	const key = "k3J9x7Qm2Lp5Vb8Nc4Zt6Rw1"
	for _, example := range []struct{ name, value, want string }{
		{"API_KEY", key, key},
		{"DB_PASS", "Tr0ub&4dor", "Tr0ub&4dor"},
		{"PASSPHRASE", "correct horse battery staple", "correct horse battery staple"},
		{"Authorization", "Bearer " + key, key},
		{"DATABASE_URL", "postgres://app:Tr0ub#4dor@db/x", "Tr0ub#4dor"},
		{"", "https://example.com/mcp?api_key=" + key, key},
		{"SLACK_WEBHOOK_URL", "https://example.com/services/T01/" + key, key},
	} {
		if got := credentialsIn(example.name, example.value); !slices.Contains(got, example.want) {
			t.Errorf("%s=%s: got %q", example.name, example.value, got)
		}
	}
	for name, value := range map[string]string{
		"DB_PASSWORD": "postgres", "PGPASSWORD": "my_app_dev", "SECRET": "a1b2c3", "USE_AUTH": "true", "AUTH_PORT": "54321",
		"AUTH_USER": "build_bot2", "AUTH_HOST": "Login-2.Example.com", "TOKEN_URL": "https://example.com/oauth2/token",
		"SSH_KEY": "~/keys/id_ed25519", "GOOGLE_CREDENTIALS": "keys/account-2.json", "DATABASE_ID": key, "AUTH_CLIENT_ID": key,
		"JIRA_PROJECT_KEY": "PLATFORM2", "NEXT_PUBLIC_MAPS_KEY": key, "API_KEY": "your-api-key-goes-here", "ADMIN_PASS": "password123",
		"DATABASE_URL": "postgres://shop2024:shop2024@db/shop2024", "SERVER": "build-07.internal:8443",
	} {
		if got := credentialsIn(name, value); len(got) > 0 {
			t.Errorf("%s=%s: got %q", name, value, got)
		}
	}
}
