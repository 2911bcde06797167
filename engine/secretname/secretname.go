// Package secretname says what the name of a secret looks like, as in DB_PASSWORD or --api-key.
// The configuration uses it to pick the values to mask, and the threat scanner to find secrets in traffic.
package secretname

import (
	"regexp"
	"strings"
	"sync"
)

// Kind is the sort of secret that a word names. Alerts show it as their pattern.
type Kind string

// The kinds.
const (
	Password      Kind = "password"
	BotToken      Kind = "bot_token"
	APIKey        Kind = "api_key"
	EncryptionKey Kind = "encryption_key"
	Secret        Kind = "secret"
	Token         Kind = "token"
)

// A Word marks a name as a secret's wherever it stands in the name, and in any case.
type Word struct {
	Text string // in lower case
	Kind Kind
}

// Words are specific enough to look for in free text, such as a tool's result.
var Words = []Word{
	{"password", Password},
	{"passwd", Password},
	{"passphrase", Password},
	{"bot_token", BotToken},
	{"api_key", APIKey},
	{"api-key", APIKey},
	{"apikey", APIKey},
	{"encryption_key", EncryptionKey},
	{"secret", Secret},
	{"secret_key", Secret},
	{"access_key", Secret},
	{"accesskey", Secret},
	{"token", Token},
}

// KeySuffix ends the name of an environment variable that holds a key, such as MAPS_KEY.
// In free text it counts only in capitals, which tells it from a field such as sort_key.
const KeySuffix = "_KEY"

// These hints are too common in prose and code to look for in free text. They count only in what is known to be a name.
const (
	hintAnywhere  = `passw|credential|cookie|authoriz|webhook|signature|bearer|key$`
	hintWholeWord = `(^|[^a-z])(keys?|auth|pass|pwd|pat|dsn|sig|jwt)($|[^a-z])`
	hintCamelCase = `[a-z](Auth|Pass)$`
)

var secretName = sync.OnceValue(func() *regexp.Regexp {
	choices := []string{hintAnywhere, hintWholeWord}
	for _, word := range Words {
		choices = append(choices, regexp.QuoteMeta(word.Text))
	}
	return regexp.MustCompile(`(?i:` + strings.Join(choices, "|") + `)|` + hintCamelCase)
})

// settingName matches names such as TOKEN_FILE and AUTH_MODE, which are about a secret without holding it.
var settingName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(file|path|dir|mode|type|method|name|header|provider|endpoint|limit|tokens|env_vars?)$`)
})

// Matches reports whether the name of a variable, a header or a flag says that its value is a secret.
func Matches(name string) bool {
	return secretName().MatchString(name) && !settingName().MatchString(name)
}

// publicName matches names such as AUTH_USER and PROJECT_KEY, whose values are masked to be safe but are seldom secret.
var publicName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^a-z])(public|publishable|anon)[^a-z]|` +
		`(project|space|issue|sort|partition|primary|cache|object|site|public|publishable)[_-]?keys?$|` +
		`([_.-]ids?|user|login|email|host|domain|port|region|audience|issuer|scopes?|realm|tenant|arn|prefix|version|algorithm|ttl)$`)
})

// IsCredential is a stricter Matches. It leaves out the names of what only accompanies a secret, such as an ID or a public key.
func IsCredential(name string) bool {
	// Vault's secret ID is itself the secret.
	return Matches(name) && (!publicName().MatchString(name) || strings.HasSuffix(strings.ToLower(name), "vault_secret_id"))
}
