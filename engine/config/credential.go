package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/environ"
	"mcpconsole/engine/secretname"
)

// minCredentialLength keeps out values that ordinary text could contain by chance.
const minCredentialLength = 8

var (
	// guessableValue matches a few plain words, a file's name, an email address, or a stock password of examples and tests.
	guessableValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})(?:[ _-](?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})){1,2}|` +
			`[\w./\\-]+\.(?:json|pem|key|txt|ya?ml|p12)|[\w.+-]+@(?:[a-z\d-]+\.)+[a-z]+|` +
			`(?i:(?:password|secret|changeme|admin|test|example|postgres)\d{0,4}|(?:your|my)[a-z_-]*(?:key|token|secret|password|here)))$`)
	})
	longNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{12,}$`) })
)

// credentialsIn returns the parts of a named value that give access to something. It is stricter than SecretsIn, because
// a result that contains a credential waits for the operator, and an ID, a host or a user's name is in many results.
func credentialsIn(name, value string) []string {
	var found []string
	switch scheme, token, _ := strings.Cut(value, " "); {
	case isAuthScheme(scheme):
		found = append(found, strings.TrimSpace(token))
	case !secretname.IsCredential(name) || isPath(value):
	case strings.Contains(value, "://") && !strings.Contains(value, "\n"):
		// The secret of a webhook's URL is its last random part. Earlier ones are IDs.
		if runs := randomRuns(value); len(runs) > 0 {
			found = append(found, runs[len(runs)-1])
		}
	default:
		found = append(found, value)
	}
	for _, match := range urlUser().FindAllStringSubmatch(value, -1) {
		// A development database often has one word for its name, its user and its password.
		if strings.Count(value, match[2]) == 1 {
			found = append(found, match[2], unescaped(match[2]))
		}
	}
	for _, match := range namedPart().FindAllStringSubmatch(value, -1) {
		for _, credential := range credentialsIn(match[1], match[2]) {
			found = append(found, credential, unescaped(credential))
		}
	}
	return slices.DeleteFunc(found, func(credential string) bool {
		ordinary := ordinaryValue().MatchString(credential) && !longNumber().MatchString(credential)
		placeholder := strings.HasPrefix(credential, "${")
		return len(credential) < minCredentialLength || placeholder || ordinary || guessableValue().MatchString(credential)
	})
}

// noteSecrets adds what a named value holds to Secrets and Credentials.
func (l *loader) noteSecrets(name, value string) {
	l.Secrets = append(l.Secrets, SecretsIn(name, value)...)
	l.Credentials = append(l.Credentials, credentialsIn(name, value)...)
}

// noteArguments adds what a program's arguments hold to Secrets and Credentials.
func (l *loader) noteArguments(args []string) {
	for name, value := range namedArguments(args) {
		l.noteSecrets(name, value)
	}
}

// noteProxies adds the passwords in the machine's proxy settings, which servers and programs are given.
func (l *loader) noteProxies(machine []string) {
	for _, login := range environ.ProxyLogins(machine) {
		_, password, hasPassword := strings.Cut(login, ":")
		if !hasPassword || password == "" {
			l.noteSecrets("", login) // It may be a token.
			continue
		}
		// With its user, even a short or common password is in no ordinary text.
		for _, spelling := range []string{login, unescaped(login)} {
			l.Secrets = append(l.Secrets, spelling)
			l.Credentials = append(l.Credentials, spelling)
		}
		l.noteSecrets("password", password)
		l.noteSecrets("password", unescaped(password))
	}
}

func (l *loader) noteServer(s Server) {
	s = s.InProject("${" + ProjectVariable + "}") // A placeholder is never taken for a secret.
	l.noteArguments(s.Args)
	l.noteSecrets("", s.URL)
	l.noteSecrets("secret", s.OAuth.ClientSecret)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			l.noteSecrets(name, value)
		}
	}
}
