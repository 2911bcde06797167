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
