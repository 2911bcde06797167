// Package npmrc reads which registries an .npmrc names, and nothing else, since the file may hold tokens.
package npmrc

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/text"
)

// Name is the name of the file, in a project and in the home directory.
const Name = ".npmrc"

// A Registry is one setting. Scope is one such as "@acme", or empty for the registry of all other packages.
type Registry struct{ Scope, URL string }

// Key returns the name of the setting.
func (r Registry) Key() string { return strings.TrimPrefix(r.Scope+":registry", ":") }

// setting matches a line that names a registry. An unquoted value ends at a comment.
var setting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*["']?(?:(@[\w.~-]+):)?registry["']?[ \t]*=[ \t]*["']?([^\s"';#]+)`)
})

// Parse returns the last registry of each scope, without a user name, password or query. It leaves out one that needs a variable.
// A token in the path of an address is not recognised, and stays.
func Parse(settings string) (registries []Registry) {
	for _, match := range setting().FindAllStringSubmatch(settings, -1) {
		scope := match[1]
		registries = slices.DeleteFunc(registries, func(earlier Registry) bool { return earlier.Scope == scope })
		// A variable in the login does not matter, but would keep the address from being parsed.
		scheme, rest, _ := strings.Cut(match[2], "://")
		authority, _, _ := strings.Cut(rest, "/")
		rest, _, _ = strings.Cut(rest[strings.LastIndexByte(authority, '@')+1:], "?")
		address := scheme + "://" + rest
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" && !strings.Contains(address, "${") {
			registries = append(registries, Registry{Scope: scope, URL: address})
		}
	}
	return registries
}

// OfUser returns the registries that the file in a home directory names.
func OfUser(home string) []Registry {
	settings, _ := text.ReadFile(filepath.Join(home, Name)) // Most users have none.
	return Parse(string(settings))
}

// Format returns a file that has only these settings.
func Format(registries []Registry) string {
	var file strings.Builder
	for _, r := range registries {
		file.WriteString(r.Key() + "=" + r.URL + "\n")
	}
	return file.String()
}
