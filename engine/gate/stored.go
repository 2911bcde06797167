package gate

import (
	"slices"
	"strings"

	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/redact"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/threat"
)

// These stand in the record for the result of a call that used a file of secrets, which masking may not all recognise.
const (
	notStoredAfterRead  = `"not stored, because the call read a file of secrets"`
	notStoredAfterWrite = `"not stored, because the call names a file of secrets to write to"`
)

// A redaction is what may be stored of a call that writes to a file of secrets.
type redaction struct {
	arguments []byte
	// values masks what was taken out of a shell line, in other texts that quote the line.
	values *strings.Replacer
}

// redactionFor returns nil unless a call with this effect writes to a file of secrets.
func redactionFor(p *policy.Policy, effect policy.Effect, arguments []byte) *redaction {
	if !writesSecrets(p, effect, arguments) {
		return nil
	}
	const minValueLen = 6 // A shorter text would also be found in ordinary words.
	masked, values := redact.Arguments(arguments)
	var pairs []string
	for _, value := range values {
		if len(value) >= minValueLen {
			pairs = append(pairs, value, threat.Masked)
		}
	}
	return &redaction{masked, strings.NewReplacer(pairs...)}
}

func writesSecrets(p *policy.Policy, effect policy.Effect, arguments []byte) bool {
	switch {
	case effect.Verdict == record.VerdictRead:
		return false
	case effect.Verdict == record.VerdictRefused || effect.Verdict == "":
		return redact.MayWriteSecrets(arguments)
	case !effect.Complete:
		// A file that does not exist yet has no secrets to read.
		return effect.ReadsSecrets || redact.MayWriteSecrets(arguments)
	}
	return redact.SpellsWrite(effect.Command) || slices.ContainsFunc(effect.Paths, func(use judge.Use) bool {
		return (use.Mode == programs.Write || use.Mode == programs.Create) && p.Protected.IsSecretFile(use.Path, use.Path)
	})
}

// storedArguments returns at most limit bytes of the arguments, with no secret in them.
func (c *Call) storedArguments(scanner *threat.Scanner, limit int) string {
	if r := c.redaction.Load(); r != nil {
		return scanner.Preview(r.arguments, limit)
	}
	return scanner.Preview(c.arguments, limit)
}

// storedText masks a text about the call, which may quote its arguments.
func (c *Call) storedText(p *policy.Policy, text string) string {
	if r := c.redaction.Load(); r != nil {
		text = r.values.Replace(text)
	}
	return p.Mask(text)
}

// storedResult is what the record keeps of a result. The caller holds the lock.
func (c *Call) storedResult(p *policy.Policy, outcome record.Outcome, result []byte) string {
	unanswered := outcome == record.Denied || outcome == record.Deferred
	switch r := c.redaction.Load(); {
	case r != nil && unanswered:
		return p.Scanner.PreviewResult([]byte(r.values.Replace(string(result))), maxResult)
	case r != nil:
		return notStoredAfterWrite
	case c.readsSecrets && !unanswered:
		return notStoredAfterRead
	}
	return p.Scanner.PreviewResult(result, maxResult)
}

// hideContexts takes the content of secret files out of the text around findings.
func (c *Call) hideContexts(place record.Place, findings []threat.Finding) {
	c.mu.Lock()
	hide := c.readsSecrets && place == record.InResult
	c.mu.Unlock()
	var harmless []threat.Finding
	if r := c.redaction.Load(); r != nil {
		hide = true
		if place == record.InArguments {
			harmless = c.gate.options.Policy().Scanner.Arguments(r.arguments)
		}
	}
	for at := 0; hide && at < len(findings); at++ {
		finding := &findings[at]
		finding.Context = "in a file of secrets"
		finding.Match = record.Span{}
		if same := slices.IndexFunc(harmless, func(f threat.Finding) bool { return f.Pattern == finding.Pattern }); same >= 0 {
			finding.Context = harmless[same].Context
			finding.Match = harmless[same].Match
		}
	}
}
