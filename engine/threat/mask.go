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

// MaskUnfinished is Mask for a text that may go on: it also hides the start of a secret at its end.
func (s *Scanner) MaskUnfinished(text string) string { return s.mask(text, true) }

func (s *Scanner) mask(text string, unfinished bool) string {
	pass := s.results().search(text, 0, unfinished)
	defer pass.release()
	return conceal(text, pass.secrets)
}

// Preview returns at most limit bytes of masked text, the last of which are an
// ellipsis if it was cut. It reads little more than that.
func (s *Scanner) Preview(rawJSON []byte, limit int) string {
	// Seeing beyond the cut tells the start of a secret from ordinary text.
	const lookahead = 128
	if limit <= 0 {
		return ""
	}
	cut := len(rawJSON)-lookahead > limit
	if cut {
		rawJSON = rawJSON[:limit+lookahead]
	}
	text := s.mask(view(rawJSON), cut)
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

// MaskPrompt hides only what cannot change the meaning of a request: a key or a
// configured secret that is one plain word, and is given whole as a credential.
// Anywhere else it could be a command, a path or a host, and the operator sees it.
func (s *Scanner) MaskPrompt(text string) string {
	pass := s.results().search(text, 0, false)
	defer pass.release()
	expands := strings.Contains(text, "$")
	return conceal(text, slices.DeleteFunc(pass.secrets, func(secret span) bool {
		return !s.inert(cursor{text, secret.from}, cursor{text, secret.to}, expands)
	}))
}

func (s *Scanner) inert(start, end cursor, expands bool) bool {
	value := start.text[start.at:end.at]
	plain := alnums.with("_-+=")
	if strings.HasPrefix(value, "eyJ") {
		plain = alnums.with("_-.")
	}
	// A value that is secret only by its name is the sender's free choice, and could be any word.
	if start.past(plain) != end || s.Mask(value) != Masked {
		return false
	}
	if end.next() != edge && !oneOf(" \t\r\n\"'&;,", end.next()) || quotes.has(end.next()) && !endsWord(end.forward()) {
		return false
	}
	lead := start.backPast(classOf(`"' `), 4)
	if scheme, ok := lead.takeBack("bearer", "basic", "token"); ok && lead != start {
		if header := scheme.backPast(classOf(`"' `), 4); header.previous() == ':' {
			lead = header
		}
	}
	name, assigned := lead.takeBack(":", "=")
	if lead.previous() == '=' && start.previous() == ' ' {
		return false // to a shell, the value is empty and this is the command
	}
	name = name.backPast(quotes, 1)
	_, credential := name.takeBack("token", "api_key", "api-key", "apikey", "secret", "secret_key", "access_key", "password", "authorization")
	whole := name.backPast(tokenChars, 64)
	if _, flag := whole.take("--"); flag {
		return credential
	}
	// Where variables are expanded, the value of one can become anything.
	return credential && assigned && (lead.previous() == ':' || !expands)
}

// endsWord is false where a shell would join more to a quoted word.
func endsWord(c cursor) bool { return c.next() == edge || oneOf(" \t\r\n\",;&|)}]", c.next()) }

// conceal replaces the secrets, which are in order and apart.
func conceal(text string, secrets []span) string {
	switch {
	case len(secrets) == 0:
		return text
	case json.Valid([]byte(text)):
		return concealJSON(text, secrets)
	}
	return replace(text, span{0, len(text)}, secrets)
}

// replace returns a part of text without its secrets.
func replace(text string, part span, secrets []span) string {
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

// concealJSON keeps the structure and whole escapes, and makes a string of a number that holds a secret.
func concealJSON(text string, secrets []span) string {
	var out strings.Builder
	out.Grow(len(text))
	inString, hiding, copied := false, false, 0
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
		hide := !structure && secrets[0].from < end
		if hide && !hiding {
			out.WriteString(text[copied:at])
			if inString {
				out.WriteString(Masked)
			} else {
				out.WriteString(`"` + Masked + `"`)
			}
		}
		if hiding = hide; hide {
			copied = end
		}
	}
	out.WriteString(text[copied:])
	return out.String()
}
