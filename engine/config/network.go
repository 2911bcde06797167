package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"mcpconsole/engine/config/document"
)

// Network is the table [network]. Deny outranks Allow.
type Network struct {
	Allow, Deny HostRules
}

// Localhost is the name under which every loopback address is asked for, granted and recorded.
const Localhost = "localhost"

// A HostRule stands for hosts, on one port or on all.
type HostRule struct {
	// Host is as [CanonicalHost] returns it. It may also be "*", or "*." and a domain, which stands for the names below that.
	Host string
	// Port is 0 for every port.
	Port uint16
}

func (r HostRule) String() string {
	if r.Port == 0 {
		return r.Host
	}
	return net.JoinHostPort(r.Host, strconv.Itoa(int(r.Port)))
}

// covers reports whether r stands for all that other does.
func (r HostRule) covers(other HostRule) bool {
	suffix, wildcard := strings.CutPrefix(r.Host, "*")
	return (r.Port == 0 || r.Port == other.Port) && (r.Host == other.Host || wildcard && strings.HasSuffix(other.Host, suffix))
}

// HostRules is a list such as network.allow.
type HostRules []HostRule

// Match returns the first rule that stands for "host:port".
func (rules HostRules) Match(hostPort string) (rule HostRule, found bool) {
	host, digits, _ := net.SplitHostPort(CanonicalHostPort(hostPort))
	port, _ := strconv.ParseUint(digits, 10, 16)
	return rules.covering(HostRule{Host: host, Port: uint16(port)})
}

func (rules HostRules) covering(other HostRule) (HostRule, bool) {
	if at := slices.IndexFunc(rules, func(r HostRule) bool { return r.covers(other) }); at >= 0 {
		return rules[at], true
	}
	return HostRule{}, false
}

// coverAll reports whether the rules stand for all that the others do.
func (rules HostRules) coverAll(others HostRules) bool {
	return !slices.ContainsFunc(others, func(other HostRule) bool {
		_, found := rules.covering(other)
		return !found
	})
}

// Strings returns the rules as a file would give them.
func (rules HostRules) Strings() (written []string) {
	for _, rule := range rules {
		written = append(written, rule.String())
	}
	return written
}

// CanonicalHost returns the one spelling of a name or an address: in lower case and ASCII, with no dot at its end. Whatever leads
// to loopback is [Localhost].
func CanonicalHost(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		if address = address.WithZone("").Unmap(); address.IsLoopback() || address.IsUnspecified() {
			return Localhost, nil
		}
		return address.String(), nil
	}
	// A name in ASCII changes only its case, so that what is judged is what will be looked up.
	name := strings.ToLower(host)
	var err error
	if utf8.RuneCountInString(host) < len(host) {
		name, err = idna.Lookup.ToASCII(host)
	}
	name = strings.TrimSuffix(name, ".")
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	switch {
	case err != nil, strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-.") != "", slices.Contains(labels, ""), last[0] < 'a':
		return "", errors.New("is neither a host's name nor an address")
	case last == Localhost:
		return Localhost, nil
	}
	return name, nil
}

// CanonicalHostPort does for "host:port" what [CanonicalHost] does. It returns anything else as it is.
func CanonicalHostPort(hostPort string) string {
	if rule, err := parseHostRule(hostPort); err == nil && rule.Port != 0 {
		return rule.String()
	}
	return hostPort
}

// parseHostRule returns errors that go on from the words "an item". They quote nothing but a host, since a URL may hold a password.
func parseHostRule(text string) (HostRule, error) {
	if strings.ContainsAny(text, "/@") {
		return HostRule{}, notAHost(text)
	}
	host, digits, err := net.SplitHostPort(text)
	var port uint64
	if err != nil {
		host = text
		if strings.HasPrefix(text, "[") {
			host = strings.TrimSuffix(text[1:], "]")
		}
	} else if port, err = strconv.ParseUint(digits, 10, 16); digits != "*" && (err != nil || port == 0) {
		return HostRule{}, errors.New("has a port that is not a number from 1 to 65535")
	}
	if host == "*" {
		return HostRule{Host: host, Port: uint16(port)}, nil
	}
	domain, wildcard := strings.CutPrefix(host, "*.")
	if strings.Contains(domain, "*") || strings.HasPrefix(domain, ".") {
		return HostRule{}, errors.New(`is not a pattern; write "*.example.com" for the names below example.com`)
	}
	if host, err = CanonicalHost(domain); err != nil {
		return HostRule{}, err
	}
	if _, err := netip.ParseAddr(domain); wildcard && err == nil {
		return HostRule{}, errors.New("puts * before an address")
	}
	if wildcard && host != Localhost {
		host = "*." + host
	}
	return HostRule{Host: host, Port: uint16(port)}, nil
}

// notAHost explains why a URL or a range of addresses is refused. Taking its host would cover more than was written, or less.
func notAHost(text string) error {
	if _, err := netip.ParsePrefix(text); err == nil {
		return errors.New("is a range of addresses; list each address")
	}
	example := "example.com"
	if _, rest, isURL := strings.Cut(text, "://"); isURL && !strings.Contains(rest, "@") {
		authority, _, _ := strings.Cut(rest, "/")
		if rule, err := parseHostRule(authority); err == nil {
			example = rule.String()
		}
	}
	return fmt.Errorf("has a scheme, a user or a path, and a rule sees only the host and the port; write it as in %q", example)
}

func hostRule(n *document.Node) (HostRule, error) {
	text, err := word(n)
	if err != nil {
		return HostRule{}, err
	}
	rule, err := parseHostRule(text)
	if err != nil {
		return HostRule{}, n.Errorf("an item of %s %v", n.Path(), err)
	}
	return rule, nil
}

var hostList = format[HostRules]{
	read:  func(_ *loader, target *HostRules) setter { return adding((*[]HostRule)(target), hostRule) },
	show:  func(key string, rules HostRules, _ *secretLabels) []string { return linePerItem(key, rules.Strings()) },
	write: func(rules HostRules) any { return rules.Strings() },
}
