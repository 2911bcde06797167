// Package secretname says what the name of a secret looks like, as in DB_PASSWORD or --api-key.
// The configuration uses it to pick the values to mask, and the threat scanner to find secrets in traffic.
package secretname

import (
	"regexp"
	"slices"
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
	{"accesskey", Secret},
	{"token", Token},
}

// CodeWords are looked for as Words are, but programs often give them an object and not a secret.
var CodeWords = []Word{
	{"credential", Secret},
	{"privatekey", Secret},
	{"accountkey", Secret},
	{"sharedkey", Secret},
	{"signingkey", Secret},
	{"masterkey", Secret},
}

// Endings are too short to look for anywhere in free text. They count there at the end of a name, as in DB_PASS.
var Endings = []Word{
	{"pass", Password},
	{"pwd", Password},
	{"_pw", Password},
	{"auth", Secret},
	{"salt", Secret},
	{"cookie", Secret},
	{"_pat", Token},
}

// KeyKinds are the words before "_key" or "-key" that make a field a secret's, which tells signing_key from sort_key.
// A variable in capitals, such as MAPS_KEY, needs none of them.
var KeyKinds = []string{
	"secret", "access", "private", "signing", "master", "license", "app", "auth", "client", "account", "shared", "session", "service",
	"admin", "consumer", "subscription", "encryption", "ssh", "tls", "jwt", "hmac",
}

// SettingEndings end names such as TOKEN_FILE and AUTH_MODE, which are about a secret without holding it.
var SettingEndings = []string{
	"file", "path", "dir", "mode", "type", "method", "name", "header", "provider", "endpoint", "limit", "tokens", "env_var", "env_vars",
}

// These hints are too common in prose and code to look for in free text. They count only in what is known to be a name.
const (
	hintAnywhere  = `passw|cookie|authoriz|webhook|signature|bearer|key$`
	hintWholeWord = `(^|[^a-z])(keys?|auth|pass|pwd|pw|salt|pat|dsn|sig|jwt)($|[^a-z])`
	hintCamelCase = `[a-z](Auth|Pass)$`
)

var secretName = sync.OnceValue(func() *regexp.Regexp {
	choices := []string{hintAnywhere, hintWholeWord}
	for _, word := range slices.Concat(Words, CodeWords) {
		choices = append(choices, regexp.QuoteMeta(word.Text))
	}
	return regexp.MustCompile(`(?i:` + strings.Join(choices, "|") + `)|` + hintCamelCase)
})

// Matches reports whether the name of a variable, a header or a flag says that its value is a secret.
func Matches(name string) bool {
	lowered := strings.ToLower(name)
	isSetting := slices.ContainsFunc(SettingEndings, func(ending string) bool { return strings.HasSuffix(lowered, ending) })
	return secretName().MatchString(name) && !isSetting
}

// publicName matches names such as AUTH_USER and PROJECT_KEY, whose values are masked to be safe but are seldom secret.
var publicName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^a-z])(public|publishable|anon)[^a-z]|tokeni[sz]er[^a-z]*(model|id)?$|` +
		`(^|[^a-z])(idempotency|row|range|foreign|lookup|template|board|flag|locale)[_-]keys?$|` +
		`(token|auth|authorize|authorization)[_-](url|uri|server)$|` +
		`token[_-](address|symbol)$|^(azure_)?key[_-]vault$|secrets[_-](bucket|namespace|backend)$|secrets?[_-]manager[_-]project$|` +
		`auth[_-](strategy|scheme|flow|backend)$|[_-](field|column|format|encoding)$|` +
		`(project|space|issue|sort|partition|primary|cache|object|site|public|publishable)[_-]?keys?$|` +
		`([_.-]ids?|user|login|email|host|domain|port|region|audience|issuer|scopes?|realm|tenant|arn|prefix|version|algorithm|ttl)$`)
})

// IsCredential is a stricter Matches. It leaves out the names of what only accompanies a secret, such as an ID or a public key.
func IsCredential(name string) bool {
	// Vault's secret ID is itself the secret.
	return Matches(name) && (!publicName().MatchString(name) || strings.HasSuffix(strings.ToLower(name), "vault_secret_id"))
}
