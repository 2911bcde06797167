package threat

import (
	"slices"
	"strings"
	"testing"

	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

func TestOrdinaryTextIsNoKey(t *testing.T) {
	s := New(config.Threats{}, []string{"dev-alice"}, nil)
	for _, text := range []string{
		"sk-ecdsa-sha2-nistp256@openssh.com", "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com", "sk-ssh-ed25519-cert-v01@openssh.com",
		"/home/dev-alice/sk-learn-experiments-2024/train.py", "git switch sk-1234-fix-login-redirect", "docs/sk-SK-translation-notes.md",
		"Authorization: Bearer YOUR_API_TOKEN_GOES_HERE", "a bearer token/API-key/session-cookie", "xoxb-your-bot-token-goes-here",
		"xapp-status-applet-settings", "password: the account's password", "postgres://user:password@localhost/db",
	} {
		high := slices.ContainsFunc(s.Result(wire.Quote(text)), func(f Finding) bool { return f.Severity == record.High })
		if masked := s.MaskKeys(text); masked != text || high {
			t.Errorf("a model gets %q for %q; high alert: %t", masked, text, high)
		}
	}
}

func TestAModelGetsNoKey(t *testing.T) {
	const credential = "correct-horse-battery-staple"
	s := New(config.Threats{}, nil, []string{credential})
	for before, key := range map[string]string{
		"sk-proj-": "Qm3_x9Lr-Tz07bWc-Ha5NdE2uKp", "sk-lf-": "3f9a1c2e-77b0-4d1e-9a3c-5be2f0c4d6a8",
		"Bearer ": "d41d8cd98f00b204e9800998ecf8427e",
		"xoxb-":   "123456789012-1234567890123-aB3dE6gH9jK2mN5pQ8sT1vW4", "postgres://app:": "Tr0ub4dor3x",
		"DB_PASSWORD=": "Tr0ub4dor3x", "it is ": credential,
	} {
		after := ""
		if strings.Contains(before, "://") {
			after = "@db/x"
		}
		if masked := s.MaskKeys(before + key + after); strings.Contains(masked, key[3:9]) {
			t.Errorf("a model gets %q", masked)
		}
	}
	const mixed = `{"description":"token=abcdef123456789012 or ` + credential + `"}`
	if masked := s.MaskCredentials(mixed); masked != strings.Replace(mixed, credential, Masked, 1) {
		t.Errorf("more or less than the credential is masked in %s", masked)
	}
}
