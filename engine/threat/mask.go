package threat

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// Masked stands in for a secret.
const Masked = "[masked]"

const ellipsis = "…"

// Mask hides the configured secrets and the recognised shapes in plain text or
// JSON, however they are escaped. Valid JSON stays valid.
func (s *Scanner) Mask(text string) string { return s.mask(text, false) }

// MaskUnfinished is like Mask for a text that was cut short. It also masks the start of a secret at the text's end.
func (s *Scanner) MaskUnfinished(text string) string { return s.mask(text, true) }

func (s *Scanner) mask(text string, unfinished bool) string {
	found := s.results().run(text, 0, unfinished)
	defer found.release()
	return maskSpans(text, found.secrets)
}

// MaskConfigured hides only the secrets of the configuration. No client can choose those, so none can hide a command behind them.
func (s *Scanner) MaskConfigured(text string) string {
	found := s.configured().run(text, 0, false)
	defer found.release()
	return maskSpans(text, found.secrets)
}

// MaskKeys hides only what is surely a secret: a credential of the configuration, or a value that would raise a high alert.
// It is for text that a model is to read. Mask would take ordinary words and code out of that.
func (s *Scanner) MaskKeys(text string) string { return maskSurely(s.results(), text) }

// MaskCredentials hides only the credentials of the configuration.
func (s *Scanner) MaskCredentials(text string) string { return maskSurely(s.configured(), text) }

func maskSurely(filter *prefilter, text string) string {
	found := newSearch(text, 0, false)
	defer found.release()
	found.surely = true
	filter.applyAll(found)
	filter.addColouredSecrets(found)
	return maskSpans(text, found.secrets)
}

// Preview returns at most limit bytes of masked text, which end in an ellipsis if the text was cut.
// It reads little more than limit bytes, so its cost does not grow with the payload.
func (s *Scanner) Preview(rawJSON []byte, limit int) string { return preview(rawJSON, limit, s.mask) }

// PreviewResult is like Preview, and masks more, since a result holds no command that masking could hide.
// It masks the lines that are listed as a secret file's, and a variable's value to the end of its line.
func (s *Scanner) PreviewResult(rawJSON []byte, limit int) string {
	return preview(rawJSON, limit, s.maskResult)
}

func (s *Scanner) maskResult(text string, unfinished bool) string {
	found := newSearch(text, 0, unfinished)
	defer found.release()
	found.result = true
	s.results().applyAll(found)
	s.results().addColouredSecrets(found)
	found.addListedSecrets(span{0, len(text)})
	return maskSpans(text, found.secrets)
}

func preview(rawJSON []byte, limit int, mask func(text string, unfinished bool) string) string {
	// Reading a little beyond the limit shows whether the last characters start a secret.
	const lookahead = 128
	if limit <= 0 {
		return ""
	}
	cut := len(rawJSON)-lookahead > limit
	if cut {
		rawJSON = rawJSON[:limit+lookahead]
	}
	text := mask(unsafeString(rawJSON), cut)
	if !cut && len(text) <= limit {
		return strings.Clone(text)
	}
	end := min(limit-len(ellipsis), len(text)-1)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	if end <= 0 {
		return ""
	}
	return text[:end] + ellipsis
}

// MaskPrompt masks a request that the operator is about to judge. It masks a key or a configured
// secret only if that is one plain word and the whole value of a credential. Anywhere else the
// text could be a command, a path or a host, which the operator must see.
func (s *Scanner) MaskPrompt(text string) string {
	found := s.prompts().run(text, 0, false)
	defer found.release()
	expands := strings.Contains(text, "$")
	return maskSpans(text, slices.DeleteFunc(found.secrets, func(secret span) bool {
		return !s.isPlainCredential(cursor{text, secret.from}, cursor{text, secret.to}, expands)
	}))
}

// isPlainCredential reports whether masking the secret between start and end cannot hide what a request does.
// expands says whether the request may expand shell variables.
func (s *Scanner) isPlainCredential(start, end cursor, expands bool) bool {
	value := start.text[start.at:end.at]
	plain := alnums.with("_-+=")
	if strings.HasPrefix(value, "eyJ") {
		plain = alnums.with("_-.")
	}
	// The value must be recognisable by itself. One that is secret only because of its name could be any word that the sender chose.
	if start.skipAll(plain) != end || s.Mask(value) != Masked {
		return false
	}
	if end.next() != noChar && !oneOf(" \t\r\n\"'&;,", end.next()) || quotes.has(end.next()) && !endsWord(end.forward()) {
		return false
	}
	prefix := start.skipBack(classOf(`"' `), 4)
	if scheme, ok := prefix.takeBack("bearer", "basic", "token"); ok && prefix != start {
		if header := scheme.skipBack(classOf(`"' `), 4); header.previous() == ':' {
			prefix = header
		}
	}
	name, assigned := prefix.takeBack(":", "=")
	if prefix.previous() == '=' && start.previous() == ' ' {
		return false // A shell assigns an empty value here, and runs the secret as the command.
	}
	name = name.skipBack(quotes, 1)
	_, credential := name.takeBack("token", "api_key", "api-key", "apikey", "secret", "secret_key", "access_key",
		"password", "authorization")
	whole := name.skipBack(tokenChars, 64)
	if _, flag := whole.take("--"); flag {
		return credential
	}
	// If the request expands variables, it could use an assigned value as a command or a path.
	return credential && assigned && (prefix.previous() == ':' || !expands)
}

// endsWord reports whether a shell word ends at c, which follows a closing quote.
func endsWord(c cursor) bool { return c.next() == noChar || oneOf(" \t\r\n\",;&|)}]", c.next()) }

// maskSpans replaces the secrets in text. They must be sorted and must not overlap.
func maskSpans(text string, secrets []span) string {
	switch {
	case len(secrets) == 0:
		return text
	case json.Valid([]byte(text)):
		return maskJSON(text, secrets)
	}
	return maskRange(text, span{0, len(text)}, secrets)
}

// maskRange returns a part of text with the secrets in that part replaced.
func maskRange(text string, part span, secrets []span) string {
	var out strings.Builder
	at := part.from
	for _, secret := range secrets {
		if secret.to > part.from && secret.from < part.to {
			out.WriteString(text[at:max(at, secret.from)])
			out.WriteString(Masked)
			at = min(secret.to, part.to)
		}
	}
	out.WriteString(text[at:part.to])
	return out.String()
}

// maskJSON replaces the secrets and leaves the JSON valid. It keeps all punctuation, never splits
// an escape, and replaces a number or other literal that holds a secret with a string.
func maskJSON(text string, secrets []span) string {
	var out strings.Builder
	out.Grow(len(text))
	var (
		inString bool
		masking  bool // The previous character was part of a secret.
		copied   int  // The text up to here has been written or masked.
	)
	for at, end := 0, 0; at < len(text); at = end {
		end = at + 1
		structure := text[at] == '"' || !inString && strings.IndexByte("{}[],: \t\r\n", text[at]) >= 0
		switch {
		case structure:
			inString = inString != (text[at] == '"')
		case !inString:
			for end < len(text) && !oneOf("}], \t\r\n", rune(text[end])) {
				end++
			}
		case text[at] == '\\' && text[end] == 'u':
			end += len("u0000")
		case text[at] == '\\':
			end++
		}
		for len(secrets) > 0 && secrets[0].to <= at {
			secrets = secrets[1:]
		}
		if len(secrets) == 0 {
			break
		}
		secret := !structure && secrets[0].from < end
		if secret && !masking {
			out.WriteString(text[copied:at])
			if inString {
				out.WriteString(Masked)
			} else {
				out.WriteString(`"` + Masked + `"`)
			}
		}
		masking = secret
		if secret {
			copied = end
		}
	}
	out.WriteString(text[copied:])
	return out.String()
}
