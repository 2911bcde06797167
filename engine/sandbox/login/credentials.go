package login

// This file finds the user's credentials for HTTP.

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// A credential with no secret stands for none.
type credential struct{ user, secret string }

// credentialFor returns the user's credential for an address, whose host the program has been allowed to reach. For git the address
// has the repository's path, and the user's name if the program gave one.
func (l *Login) credentialFor(address *url.URL) credential {
	l.asking.Lock()
	defer l.asking.Unlock()
	found, asked := l.credentials[address.String()]
	if asked {
		return found
	}
	if l.options.Program == GitHub {
		found = l.gitHubCredential(address)
	} else {
		found = l.netrcCredential(address)
		if found.secret == "" {
			found = l.helperCredential(address)
		}
	}
	l.credentials[address.String()] = found
	return found
}

// helperCredential asks the credential helpers that the user's global configuration names.
func (l *Login) helperCredential(address *url.URL) (found credential) {
	var question strings.Builder
	for _, field := range [][2]string{
		{"protocol", address.Scheme}, {"host", address.Host},
		{"path", strings.TrimPrefix(address.Path, "/")}, {"username", address.User.Username()},
	} {
		if strings.ContainsFunc(field[1], unicode.IsControl) { // A line break would let the address name another host.
			return credential{}
		} else if field[1] != "" {
			fmt.Fprintf(&question, "%s=%s\n", field[0], field[1])
		}
	}
	answer, _ := l.options.User.output(l.ctx, question.String(), "git", "credential", "fill") // It fails if no helper has one.
	for line := range strings.Lines(answer) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		switch name {
		case "username":
			found.user = value
		case "password":
			found.secret = value
		}
	}
	return found
}

// netrcCredential looks in ~/.netrc, as git does before it asks a helper. It leaves out the default entry, which any host would get.
func (l *Login) netrcCredential(address *url.URL) credential {
	text, _ := os.ReadFile(filepath.Join(getenv(l.options.User.Environ, "HOME"), ".netrc"))
	words := netrcWords(string(text))
	var machine string
	var entry credential
	for ; len(words) > 1 && words[0] != "default"; words = words[2:] {
		value := words[1]
		switch words[0] {
		case "machine":
			machine, entry = value, credential{}
		case "login":
			entry.user = value
		case "password":
			entry.secret = value
		}
		isComplete := entry.user != "" && entry.secret != ""
		if isComplete && strings.EqualFold(machine, address.Hostname()) && cmp.Or(address.User.Username(), entry.user) == entry.user {
			return entry
		}
	}
	return credential{}
}

// netrcWord matches a macro, which ends at an empty line, a comment, a word in quotes, or a plain word.
var netrcWord = pattern(`macdef\s(?s:.*?)(?:\n\r?\n|$)|#.*|("(?:\\.|[^"\\])*"|\S+)`)

func netrcWords(text string) (words []string) {
	for _, match := range netrcWord().FindAllStringSubmatch(strings.TrimPrefix(text, "\ufeff"), -1) {
		unquoted, err := strconv.Unquote(match[1])
		if err == nil && match[1][0] == '"' {
			words = append(words, unquoted)
		} else if match[1] != "" {
			words = append(words, match[1])
		}
	}
	return words
}
