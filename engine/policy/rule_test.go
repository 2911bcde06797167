//go:build unix

package policy

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
)

func TestWhichRuleDecides(t *testing.T) {
	for _, c := range []struct {
		rules, tool string
		readOnly    bool
		want        config.ToolRule
	}{
		{"'*' = 'deny', 'read_*' = 'allow'", "read_file", false, config.Allow},
		{"'*' = 'deny', 'read_*' = 'allow'", "thread_file", true, config.Deny},
		{"'*' = 'deny'", "files/read\nall", true, config.Deny},
		{"'read_file*' = 'deny', read_file = 'ask'", "read_file", true, config.Ask},
		{"'read_file*' = 'deny', m__read_file = 'ask'", "read_file", true, config.Ask},
		{"'*' = 'deny', a = 'default'", "a", false, config.Ask},
		{"'*' = 'deny', a = 'default'", "a", true, config.Allow},
		{"'get_*' = 'allow', '*_key' = 'deny'", "get_key", true, config.Deny},
		{"'get_*' = 'allow', '*_key' = 'default'", "get_key", false, config.Ask},
		{"'get_*' = 'ask', '*_key' = 'default'", "get_key", true, config.Ask},
		{"'m*' = 'allow'", "wipe", false, config.Ask}, // Every exposed name begins with m.
	} {
		settings := newMachine(t).policy(server + "tools = { " + c.rules + " }").For("m")
		for range 20 { // The rules are in a map, whose order varies.
			if got, _ := settings.Rule(tool(c.tool, c.readOnly)); got != c.want {
				t.Fatalf("%s under %s: got %s, want %s", c.tool, c.rules, got, c.want)
			}
		}
	}
}

func TestAPatternThatCannotMatchIsPointedOut(t *testing.T) {
	m := newMachine(t)
	if _, err := m.tryPolicy(server + "tools.'m__write_*' = 'deny'"); err == nil || !strings.Contains(err.Error(), `write "write_*"`) {
		t.Errorf("a pattern with the server's prefix: %v", err)
	}
	settings := m.policy(server + "tools = { '*' = 'ask', 'wirte_*' = 'deny', 'write_*' = 'deny' }").For("m")
	if got := settings.UnusedRules([]*catalog.Entry{tool("write_file", false)}); !slices.Equal(got, []string{"wirte_*"}) {
		t.Errorf("unused: %q", got)
	}
}

func TestPatternsAndTheirOverlapAgreeWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringMatching(`[ab*]{0,5}`), 2, 2).Draw(t, "patterns")
		name := rapid.StringMatching(`[ab]{0,6}`).Draw(t, "name")
		fitsBoth := true
		for _, pattern := range patterns {
			want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(name)
			if Matches(pattern, name) != want {
				t.Fatalf("Matches(%q, %q) is not %v", pattern, name, want)
			}
			fitsBoth = fitsBoth && want
		}
		shared := overlap{patterns: map[string]bool{}, stepsLeft: 1_000_000}
		shared.add("", patterns[0], patterns[1])
		fitsOverlap := false
		for pattern := range shared.patterns {
			fitsOverlap = fitsOverlap || Matches(pattern, name)
		}
		if fitsOverlap != fitsBoth {
			t.Fatalf("%q fits both: %v, but the overlap is %v", name, fitsBoth, shared.patterns)
		}
	})
}

func TestARuleMaySpellAToolAsClientsDo(t *testing.T) {
	server := &Server{Server: config.Server{Tools: map[string]config.ToolRule{"a_b": config.Deny, "x_*": config.Deny, "a/b": config.Allow}}}
	for name, want := range map[string]bool{"a.b": true, "x.y": true, "a/b": false, "a-b": false} {
		if server.Denies(&catalog.Entry{Name: name}) != want {
			t.Errorf("%s is denied: %v", name, !want)
		}
	}
}
