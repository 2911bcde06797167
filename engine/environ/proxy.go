package environ

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"mcpconsole/engine/platform"
)

// ProxyFor returns the machine's proxy for a host, or nil. plain is true of unencrypted HTTP. Loopback is always reached directly.
func ProxyFor(getenv func(string) string, host string, plain bool) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	name := "HTTPS_PROXY"
	if plain {
		name = "HTTP_PROXY"
	}
	if variable(name) == "" {
		name = "ALL_PROXY"
	}
	value := variable(name)
	if value == "" {
		return nil, nil
	}
	// Package httpproxy takes a value that it cannot parse for no proxy, so it is asked only what NO_PROXY says.
	exceptions := httpproxy.Config{HTTPProxy: "proxy", HTTPSProxy: "proxy", NoProxy: variable("NO_PROXY")}
	target := &url.URL{Scheme: "https", Host: host}
	if plain {
		target.Scheme = "http"
	}
	if used, err := exceptions.ProxyFunc()(target); used == nil {
		return nil, err
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	address, err := url.Parse(value)
	if err != nil || address.Hostname() == "" || strings.Trim(address.Path, "/")+address.RawQuery+address.Fragment != "" {
		return nil, fmt.Errorf("%s is not the URL of a proxy", name) // The value may hold a password.
	}
	if address.Scheme == "socks" { // GNOME writes it so.
		address.Scheme = "socks5"
	}
	return address, nil
}

// splitLogin takes "user:password" out of a pair that names a proxy. It does not parse the URL, since people leave a password unescaped.
func splitLogin(pair string) (login, rest string) {
	name, value, _ := strings.Cut(pair, "=")
	end := strings.LastIndex(value, "@")
	if end < 0 || !Is(platform.Current, Proxies, name) {
		return "", pair
	}
	start := 0
	if scheme, _, found := strings.Cut(value[:end], "://"); found && !strings.Contains(scheme, ":") {
		start = len(scheme + "://")
	}
	return value[start:end], name + "=" + value[:start] + value[end+1:]
}

// ProxyLogins returns each "user:password" in the proxies' URLs, as it is written there.
func ProxyLogins(pairs []string) (logins []string) {
	for _, pair := range pairs {
		if login, _ := splitLogin(pair); login != "" {
			logins = append(logins, login)
		}
	}
	return logins
}

// WithoutLogin returns a NAME=value pair with no user or password, if it names a proxy.
func WithoutLogin(pair string) string {
	_, rest := splitLogin(pair)
	return rest
}

// RestoreLogins undoes WithoutLogin for the pairs that are otherwise as in machine. A proxy that has been changed gets no password.
func RestoreLogins(pairs, machine []string) []string {
	restored := slices.Clone(pairs)
	for _, whole := range machine {
		if login, rest := splitLogin(whole); login != "" && slices.Contains(pairs, rest) {
			restored[slices.Index(pairs, rest)] = whole
		}
	}
	return restored
}
