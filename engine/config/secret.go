package config

import (
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpconsole/engine/secretname"
)

// minSecretLength keeps short values unmasked. Masking one everywhere would also hide ordinary words, and so give the value away.
const minSecretLength = 6

var (
	// ordinaryValue matches a plain word, a number, a cloud region, a media type or a host.
	ordinaryValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[\d.:]+|[a-z]{2}-[a-z]+-\d|` +
			`[a-z]+/[a-z+-]+|(?:[a-z\d-]+\.)+[a-z]+(?::\d+)?)$`)
	})
	// namedPart matches name=value and "Name: value", in an argument, a query or a connection string.
	namedPart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w.-]+)(?:=|"?: ?"|: |:(?:Bearer|Basic) )["']?((?:(?i:bearer|basic|token) )?[^\s&;"',]+)`)
	})
	scriptFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(-[a-z]{0,2}[cep]|/c|--eval|-command)$`) })
	urlUser    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^\s/:@]*)(?::(\S*))?@`) })
	randomRun  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w-]{20,}`) })
)

// SecretsIn returns the parts of a named value that are worth masking.
func SecretsIn(name, value string) []string {
	if len(value) < minSecretLength {
		return nil
	}
	var found []string
	if secretname.Matches(name) && !isPath(value) {
		found = append(found, value)
	}
	if scheme, token, ok := strings.Cut(value, " "); ok && isAuthScheme(scheme) {
		// The scheme may stay readable.
		found = []string{strings.TrimSpace(token)}
	}
	for _, match := range urlUser().FindAllStringSubmatch(value, -1) {
		found = append(found, match[2], unescaped(match[2]))
	}
	for _, match := range namedPart().FindAllStringSubmatch(value, -1) {
		for _, secret := range SecretsIn(match[1], match[2]) {
			found = append(found, secret, unescaped(secret))
		}
	}
	if !isPath(value) {
		found = append(found, randomRuns(value)...)
	}
	return slices.DeleteFunc(found, func(secret string) bool {
		return len(secret) < minSecretLength || strings.HasPrefix(secret, "${") || slices.Contains(
			[]string{"production", "development", "default", "enabled", "disabled", "required", "optional"}, strings.ToLower(secret))
	})
}

// SecretsAt is like SecretsIn, for a caller that masks only this one value. It returns a short secret too.
func SecretsAt(name, value string) []string {
	if len(value) < minSecretLength && secretname.Matches(name) && !strings.HasPrefix(value, "${") {
		return []string{value}
	}
	return SecretsIn(name, value)
}

// SecretArguments returns the parts of a program's arguments that are worth masking.
func SecretArguments(args []string) []string {
	var found []string
	for name, value := range namedArguments(args) {
		found = append(found, SecretsIn(name, value)...)
	}
	return found
}

// namedArguments yields each argument with the flag before it, if any, and also the two halves of a flag=value.
func namedArguments(args []string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for i, arg := range args {
			name := ""
			if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "--") {
				name = args[i-1]
			}
			flag, value, assigns := strings.Cut(arg, "=")
			if assigns && !secretname.Matches(name) && !strings.ContainsAny(flag, " :/") && !yield(flag, value) {
				return
			}
			if !yield(name, arg) {
				return
			}
		}
	}
}

// SecretsInArgument returns what to mask in one argument that a person must review. previous is the argument before it.
// In a script, such as the one after -c, an apparent secret stays visible if it could be a command.
func SecretsInArgument(previous, arg string) []string {
	isScript := scriptFlag().MatchString(previous)
	return slices.DeleteFunc(SecretArguments([]string{previous, arg}), func(secret string) bool {
		return isScript && strings.ContainsAny(secret, " \t\n;&|<>(`")
	})
}

// noteVariable adds a variable's value to Secrets, unless it is short, a path, a URL or an ordinary value.
func (l *loader) noteVariable(name, value string) {
	if strings.HasPrefix(name, VariablePrefix) {
		return
	}
	found := SecretsIn(name, value)
	if len(value) >= 8 && !isPath(value) && !strings.Contains(value, "://") && !ordinaryValue().MatchString(value) {
		found = append(found, value)
	}
	l.Secrets = append(l.Secrets, found...)
	l.Credentials = append(l.Credentials, credentialsIn(name, value)...)
	l.substituted = append(l.substituted, found...)
}

// isPath tells a path from a base64 secret that happens to begin with a slash.
func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return filepath.IsAbs(value) || strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
	}
	top, _, _ := strings.Cut(value[1:], "/")
	_, err := os.Stat("/" + top)
	return err == nil && top != "" || strings.Contains(value, ".") || !strings.ContainsFunc(value, unicode.IsUpper)
}

func isAuthScheme(word string) bool {
	return slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(word))
}

func randomRuns(value string) []string {
	return slices.DeleteFunc(randomRun().FindAllString(value, -1), func(run string) bool { return !looksRandom(run) })
}

// looksRandom tells a key from a long name, by how often it switches between letters and digits.
func looksRandom(run string) bool {
	switches := 0
	for i := 1; i < len(run); i++ {
		a, b := rune(run[i-1]), rune(run[i])
		if unicode.IsDigit(a) && unicode.IsLetter(b) || unicode.IsLetter(a) && unicode.IsDigit(b) {
			switches++
		}
	}
	return switches >= 5
}

func unescaped(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}
