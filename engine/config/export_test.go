//go:build unix

package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhereTheAuditGoesChangesOnlyWithConsent(t *testing.T) {
	const on = "[export]\notlp = 'https://a.test'\n"
	s := newScratch(t)
	for _, c := range []struct {
		old, next string
		loosens   bool
	}{
		{"", on, true}, {on, "", true}, {on, "export.otlp = 'https://b.test'", true}, {on, on + "headers.tenant = 'b'", true},
		{on, on + "content = 'arguments'", true}, {on + "content = 'arguments'", on + "content = 'results'", true},
		{on + "content = 'results'", on + "content = 'arguments'", false}, {on + "content = 'arguments'", on, false},
	} {
		wantEqual(t, c.old+" to "+c.next, Compare(s.toml(c.old), s.toml(c.next)).Loosens, c.loosens)
	}
}

func TestTheExportsHeadersAreSecrets(t *testing.T) {
	s := newScratch(t)
	saved := s.toml("[export]\notlp = 'https://me:pw-9f3kQ@a.test'\nheaders = { x-team = 'hq7Lmnop_rs', tenant = 'platform' }")
	diff := strings.Join(Compare(s.toml(""), saved).Diff, "\n")
	wantIn(t, diff, "a.test", "headers.x-team", "headers.tenant")
	for value, isMasked := range map[string]bool{"pw-9f3kQ": true, "hq7Lmnop_rs": true, "platform": false} {
		wantEqual(t, value+" is in the diff", strings.Contains(diff, value), false)
		wantEqual(t, value+" is masked everywhere", slices.Contains(saved.Secrets, value), isMasked)
	}
}

func TestAMissingVariableFailsTheExportAlone(t *testing.T) {
	s := newScratch(t, "EMPTY=")
	for table, fault := range map[string]string{
		"otlp = '${URL}'": "URL, which is not set", "otlp = '${EMPTY}'": "is empty",
		"otlp = 'http://a.test'\nheaders.Authorization = 'Bearer ${KEY}'": "KEY, which is not set",
	} {
		export := s.toml("[export]\n" + table).Export
		wantIn(t, export.Fault, fault)
		wantEqual(t, "it counts as turned off", export.OTLP == "", false)
	}
}

func TestBadExportSettingsAreNamed(t *testing.T) {
	s := newScratch(t)
	for table, want := range map[string]string{
		"otlp = 'localhost:4318'": "export.otlp is not a web address", "otlp = 'grpc://a.test'": "export.otlp is not a web address",
		"headers = { 'Key: x' = 'y' }": "a name with a colon", `headers.key = "a\nb"`: "line break", "content = 'all'": "arguments",
	} {
		s.write("config.toml", "[export]\n"+table)
		_, err := Load(s.Source)
		wantIn(t, fmt.Sprint(err), want)
	}
}
