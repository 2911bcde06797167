package secretname

import (
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, name := range []string{"DB_PASS", "--api-key", "Authorization", "basicAuth", "GITHUB_PAT", "SENTRY_DSN", "MAPS_KEY"} {
		if !Matches(name) {
			t.Errorf("%s is not taken for a secret's name", name)
		}
	}
	for _, name := range []string{"", "PATH", "author", "bypass", "KEYBOARD", "TOKEN_FILE", "AUTH_MODE", "MAX_TOKENS"} {
		if Matches(name) {
			t.Errorf("%s is taken for a secret's name", name)
		}
	}
}

func TestWhatTheScannerLooksForAlsoMatches(t *testing.T) {
	for _, word := range Words {
		if name := "MY" + strings.ToUpper(word.Text) + "2"; !Matches(name) {
			t.Errorf("%s is not taken for a secret's name", name)
		}
	}
}

func TestASettingAboutSecretsIsNoCredential(t *testing.T) {
	for name, want := range map[string]bool{
		"TOKENIZER": false, "TOKEN_ADDRESS": false, "OAUTH_TOKEN_URL": false, "API_KEY_BACKEND": true, "KEY_VAULT": false,
		"SECRETS_BUCKET": false, "SECRET_MANAGER_PROJECT": false, "IDEMPOTENCY_KEY": false, "AUTH_STRATEGY": false,
		"TOKENIZER_API_KEY": true, "SLACK_WEBHOOK_URL": true, "API_KEY_PROD": true, "VAULT_TOKEN": true, "PROJECT_SECRET": true,
		"AZURE_STORAGE_KEY": true, "PAGERDUTY_ROUTING_KEY": true, "MODEL_API_KEY": true,
	} {
		if IsCredential(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
