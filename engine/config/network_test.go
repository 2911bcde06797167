//go:build unix

package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestHostsAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"example.test":              "example.test",
		" Example.TEST. ":           "example.test",
		"*.Example.test.:443":       "*.example.test:443",
		"example.test:*":            "example.test",
		"bücher.test":               "xn--bcher-kva.test",
		"ｅxample。test":              "example.test",
		"r3---sn-a_b.test":          "r3---sn-a_b.test",
		"xn--example-.test":         "xn--example-.test",
		"*":                         "*",
		"*:22":                      "*:22",
		"192.0.2.7:22":              "192.0.2.7:22",
		"2001:DB8:0::1":             "2001:db8::1",
		"[2001:db8::1]":             "2001:db8::1",
		"[2001:db8::1]:443":         "[2001:db8::1]:443",
		"::ffff:192.0.2.7":          "192.0.2.7",
		"127.0.0.1:5432":            "localhost:5432",
		"[::1]:5432":                "localhost:5432",
		"0.0.0.0:5432":              "localhost:5432",
		"db.localhost:5432":         "localhost:5432",
		"*.localhost":               "localhost",
		"registry.example.test:080": "registry.example.test:80",
	} {
		rules := newScratch(t).toml(fmt.Sprintf("network.deny = [%q]", written)).Network.Deny
		wantEqual(t, written, rules.Strings(), []string{want})
	}
}

func TestWhatIsNotAHostIsAnError(t *testing.T) {
	for written, want := range map[string]string{
		"https://Example.test/org/repo":   `write it as in "example.test"`,
		"http://example.test:8080":        `write it as in "example.test:8080"`,
		"https://me:hunter2@example.test": "has a scheme, a user or a path",
		"git@example.test:org/repo":       "has a scheme, a user or a path",
		"10.0.0.0/8":                      "is a range of addresses",
		".example.test":                   `write "*.example.com"`,
		"*example.test":                   "is not a pattern",
		"api.*.test":                      "is not a pattern",
		"*.192.0.2.7":                     "before an address",
		"example.test:https":              "has a port that is not a number",
		"example.test:0":                  "has a port that is not a number",
		"example.test:70000":              "has a port that is not a number",
		"a.test b.test":                   "neither a host's name nor an address",
		"a..test":                         "neither a host's name nor an address",
		"192.0.2":                         "neither a host's name nor an address",
		"5432":                            "neither a host's name nor an address",
		":5432":                           "neither a host's name nor an address",
		"a.test, b.test":                  "write a list",
	} {
		s := newScratch(t)
		s.write("config.toml", fmt.Sprintf("[network]\nallow = [%q]", written))
		_, err := Load(s.Source)
		wantIn(t, fmt.Sprint(err), "line 2", "network.allow", want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows a password: %v", err)
		}
	}
}

func TestWhatAHostRuleStandsFor(t *testing.T) {
	rules := newScratch(t).toml(`network.allow = ["a.test", "*.b.test", "c.test:22", "127.0.0.1:5432", "2001:db8::1"]`).Network.Allow
	for hostPort, want := range map[string]bool{
		"a.test:1": true, "A.test.:443": true, "x.a.test:443": false, "xa.test:443": false,
		"x.y.b.test:443": true, "b.test:443": false, "xb.test:443": false, "x.b.test.evil.test:443": false,
		"c.test:22": true, "c.test:2222": false,
		"localhost:5432": true, "[::1]:5432": true, "localhost:5433": false,
		"[2001:db8::1]:443": true, "[2001:db8::2]:443": false, "": false,
	} {
		_, got := rules.Match(hostPort)
		wantEqual(t, hostPort, got, want)
	}
}
