package login

// This file finds the login of the user's gh, and gives gh a configuration without it.

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const gitHubHost = "github.com"

// gitHubSettings holds the hosts to which the user's gh is logged in, each with its settings.
type gitHubSettings map[string]map[string]string

// gitHubCredential asks the user's gh, which looks in its variables, its hosts.yml and the system's keyring.
func (l *Login) gitHubCredential(address *url.URL) credential {
	if address.Scheme != "https" {
		return credential{}
	}
	// Gh would give the token in GH_ENTERPRISE_TOKEN to any host, so it is asked only about those that the user has set up.
	for host := range l.gitHub {
		hasSubdomains := host == gitHubHost || strings.HasSuffix(host, ".ghe.com")
		if address.Host == host || hasSubdomains && strings.HasSuffix(address.Host, "."+host) {
			token, _ := l.options.User.output(l.ctx, "", "gh", "auth", "token", "--hostname", host) // It fails if there is none.
			return credential{user: "x-access-token", secret: strings.TrimSpace(token)}
		}
	}
	return credential{}
}

// ShowToken gives gh the real token for github.com, for a command that was approved to print it.
func (l *Login) ShowToken() {
	if token := l.credentialFor(&url.URL{Scheme: "https", Host: gitHubHost}).secret; token != "" {
		l.setenv("GH_TOKEN", token)
	}
}

// offerGitHub gives gh a configuration that is logged in where the user's is, with the placeholder for each token.
func (l *Login) offerGitHub() error {
	environ := l.options.User.Environ
	configuration := cmp.Or(getenv(environ, "XDG_CONFIG_HOME"), filepath.Join(getenv(environ, "HOME"), ".config"))
	dir := cmp.Or(getenv(environ, "GH_CONFIG_DIR"), filepath.Join(configuration, "gh"))
	l.gitHub = readSections(filepath.Join(dir, "hosts.yml"))
	var hosts strings.Builder
	for host, settings := range l.gitHub {
		user := cmp.Or(settings["user"], "x-access-token")
		fmt.Fprintf(&hosts, "%q:\n  user: %q\n  oauth_token: %s\n  users:\n    %[2]q:\n      oauth_token: %[3]s\n", host, user, placeholder)
		if protocol := settings["git_protocol"]; protocol != "" {
			fmt.Fprintf(&hosts, "  git_protocol: %q\n", protocol)
		}
	}
	l.gitHub[gitHubHost] = nil
	if host := getenv(environ, "GH_HOST"); host != "" {
		l.gitHub[strings.ToLower(host)] = nil
		l.setenv("GH_HOST", host)
	}
	for _, name := range []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"} {
		if getenv(environ, name) != "" {
			l.setenv(name, placeholder)
		}
	}
	l.setenv("GH_CONFIG_DIR", l.dir)
	l.setenv("GH_NO_UPDATE_NOTIFIER", "1")
	l.setenv("GH_TELEMETRY", "false")
	l.lineage.roles[l.options.Path] = gitHubRole
	protocol := cmp.Or(readSections(filepath.Join(dir, "config.yml"))["git_protocol"][""], "https")
	return errors.Join(os.WriteFile(l.path("hosts.yml"), []byte(hosts.String()), 0o600),
		os.WriteFile(l.path("config.yml"), fmt.Appendf(nil, "version: \"1\"\ngit_protocol: %q\n", protocol), 0o600))
}

// readSections reads YAML as gh writes it. For each key at the top it returns that key's own value under "", and the values below it.
func readSections(path string) map[string]map[string]string {
	sections := map[string]map[string]string{}
	section := map[string]string{}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		key, value, isEntry := strings.Cut(strings.TrimSpace(line)+" ", ": ")
		key, value = strings.Trim(key, `"'`), strings.Trim(value, `"' `)
		switch {
		case !isEntry:
		case unicode.IsSpace(rune(line[0])):
			section[key] = value
		default:
			section = map[string]string{"": value}
			sections[strings.ToLower(key)] = section
		}
	}
	return sections
}
