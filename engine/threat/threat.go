// Package threat finds what a person should know about in a call, and masks
// secrets. Start with [New].
//
// Payloads are searched in place, without being copied or decoded. A prefilter
// (prefilter.go) finds the few offsets where a rule (rules.go, secrets.go, named.go, url.go)
// might match. The rule then reads the text there, and decodes JSON escapes as it goes (chars.go).
package threat

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
)

// The kinds of Finding.
const (
	FileAccess    = "file access"
	Secrets       = "secrets"
	Network       = "network"
	CodeExecution = "code execution"
	Destructive   = "destructive"

	Keys  = "keys"
	Terms = "terms"

	HiddenCharacters = "hidden characters"
	Instructions     = "instructions"

	Custom = "custom"
)

// The patterns of a Finding that matches a value of the configuration.
const (
	// ConfiguredSecret is a credential, or a value that has the shape of a known issuer's key. No ordinary text contains it.
	ConfiguredSecret = "configured secret"
	// ConfiguredValue is any other value that is masked, such as a long ID or a password that is a plain word.
	ConfiguredValue = "configured value"
)

// A Finding reports one pattern. Of several matches, it is the first that has the highest severity.
type Finding struct {
	Kind, Pattern string
	Severity      record.Severity
	// Context is the match with the text around it, masked and on one line.
	Context string
	// Match is where in Context the pattern matched.
	Match record.Span
}

// IsCredential reports whether one of the configuration's own credentials was found.
func (f Finding) IsCredential() bool { return f.Kind != Custom && f.Pattern == ConfiguredSecret }

// IsChainedRemoval reports whether an rm was found after a separator.
func (f Finding) IsChainedRemoval() bool { return f.Kind == Destructive && f.Pattern == chainedRemoval }

// NamesCode reports whether the finding is of text that would do harm only if it were run. Encoding is not, since it hides what is read.
func (f Finding) NamesCode() bool {
	return f.Kind == CodeExecution || f.Kind == Destructive || f.Kind == Network && f.Pattern != "base64"
}

// A Scanner finds threats and masks secrets. It is safe for concurrent use, and
// a scan holds no lock, so a long one never delays another.
type Scanner struct {
	// The prefilters are built on first use. The one for results has every rule that masks, so masking uses it too.
	arguments, results, prompts, configured func() *prefilter
	custom                                  []customPattern
}

// New returns a Scanner for the built-in patterns, those of the policy, and the secrets and
// credentials of a [config.Config]. Muting and holding are left to the caller.
func New(policy config.Threats, secrets, credentials []string) *Scanner {
	secrets = slices.Clone(secrets)
	credentials = slices.Clone(credentials)
	configured := sync.OnceValue(func() []*rule { return configuredRules(secrets, credentials) })
	return &Scanner{
		arguments: sync.OnceValue(func() *prefilter {
			return newPrefilter(slices.Concat(argumentRules(), shapeRules(), namedRules(), configured()), false)
		}),
		results:    sync.OnceValue(func() *prefilter { return newPrefilter(slices.Concat(shapeRules(), namedRules(), configured()), true) }),
		prompts:    sync.OnceValue(func() *prefilter { return newPrefilter(slices.Concat(shapeRules(), configured()), true) }),
		configured: sync.OnceValue(func() *prefilter { return newPrefilter(configured(), true) }),
		custom:     compileCustom(policy.Patterns),
	}
}

// Arguments scans the arguments of a call.
func (s *Scanner) Arguments(rawJSON []byte) []Finding {
	return s.find(s.arguments(), inArguments, unsafeString(rawJSON))
}

// Result scans a result or an error.
func (s *Scanner) Result(rawJSON []byte) []Finding {
	return s.find(s.results(), inResults, unsafeString(rawJSON))
}

// ResultTime says how long Result may take on size bytes. It is an estimate for real text:
// a text made only of near matches takes up to 40 times as long for the built-in rules.
func (s *Scanner) ResultTime(size int) time.Duration {
	const (
		// These are costs per byte. The built-in rules take about 1 ns on source code, and more on text that is rich in secrets.
		builtInCost = 3 * time.Nanosecond
		// A regular expression takes up to about 50 ns, and runs again on JSON inside a string.
		customCost = 100 * time.Nanosecond
	)
	cost := builtInCost
	for _, custom := range s.custom {
		if custom.where&inResults != 0 {
			cost += customCost
		}
	}
	return time.Duration(size) * cost
}

func (s *Scanner) find(filter *prefilter, where place, text string) []Finding {
	found := filter.run(text, where, false)
	defer found.release()
	if where == inResults && len(found.hits) > 0 {
		found.addListedSecretsNearHits()
	}
	margin := textMargin
	if where == inArguments {
		margin = argumentMargin
	}
	var findings []Finding
	for _, hit := range found.hits {
		around := newExcerpt(text, hit.span, found.secrets, margin).readable(inNestedJSON(text, hit.from))
		findings = append(findings, around.finding(hit.rule.kindIn(where), hit.rule.pattern, hit.severity))
	}
	if len(s.custom) > 0 {
		findings = s.findCustom(findings, where, text)
	}
	return findings
}

// unsafeString returns data as a string without copying it, because payloads can be megabytes long.
// The caller may change data later, so no part of the string may be returned from this package.
func unsafeString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// MaskBytes applies one of a Scanner's masking methods to data, which may be megabytes long.
// If nothing is masked it returns data uncopied.
func MaskBytes(mask func(string) string, data []byte) []byte {
	masked := mask(unsafeString(data))
	if masked == unsafeString(data) {
		return data
	}
	return []byte(masked)
}
