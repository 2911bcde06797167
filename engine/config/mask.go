package config

import (
	"fmt"
	"slices"
	"strings"
)

// secretLabels masks the secrets in a diff. It gives each a number, so that a changed secret still shows as a change.
type secretLabels struct {
	everywhere []string
	numbered   []string
}

// maskedEverywhere returns the secrets that came from variables. One that the
// file itself spells out is masked only where it stands: otherwise a file could
// hide a command from the operator by also giving it as the value of API_KEY.
func (c *Config) maskedEverywhere() []string {
	return slices.DeleteFunc(slices.Clone(c.Secrets), func(secret string) bool {
		return !slices.Contains(c.substituted, secret)
	})
}

func (m *secretLabels) hide(value string, secrets []string) string {
	return Mask(value, slices.Concat(secrets, m.everywhere), func(secret string) string {
		if !slices.Contains(m.numbered, secret) {
			m.numbered = append(m.numbered, secret)
		}
		return fmt.Sprintf("‹secret %d›", 1+slices.Index(m.numbered, secret))
	})
}

func (m *secretLabels) hideArguments(args []string) []string {
	hidden := make([]string, len(args))
	previous := ""
	for i, arg := range args {
		hidden[i] = m.hide(arg, SecretsInArgument(previous, arg))
		previous = arg
	}
	return hidden
}

// Mask replaces each of the secrets in s, the longest first, with its label.
func Mask(s string, secrets []string, label func(secret string) string) string {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" || !strings.Contains(s, secret) })
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, label(secret))
	}
	return strings.NewReplacer(pairs...).Replace(s)
}
