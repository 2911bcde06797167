package threat

import (
	"strings"

	"mcpconsole/engine/text"
)

// partLength is the length of the parts by which a secret is recognised in a line that has been edited.
const partLength = 8

// A DiffMask hides files' secrets in the diffs of one prompt. It looks for them in whole files, because a hunk may hold too little of a
// secret to recognise. What a request itself writes is left to [Scanner.MaskPrompt], since it could be a command.
type DiffMask struct {
	scanner *Scanner
	// lines has the secrets of each learned line that holds any.
	lines map[string][]span
	// parts has the learned secrets that could not be commands, cut into parts of partLength or less.
	parts map[string]bool
}

// NewDiffMask returns a mask that has learned no secrets yet.
func (s *Scanner) NewDiffMask() *DiffMask {
	return &DiffMask{scanner: s, lines: map[string][]span{}, parts: map[string]bool{}}
}

// Learn notes the secrets in the content that a file has before it is changed.
func (m *DiffMask) Learn(content string) {
	for line, secrets := range m.scanner.secretsByLine(content) {
		m.lines[strings.Clone(line)] = secrets
		for _, secret := range secrets {
			value := strings.Clone(line[secret.from:secret.to])
			if couldBeCommand(value) {
				continue
			}
			for at := 0; at < len(value); at += partLength {
				end := min(at+partLength, len(value))
				m.parts[value[max(end-partLength, 0):end]] = true
			}
		}
	}
}

// couldBeCommand reports whether a secret has several words or a shell's operator, or looks like a path.
func couldBeCommand(value string) bool {
	isPath := strings.IndexAny(value, "/~.") == 0 && len(value) < fullKeyLine
	return isPath || strings.ContainsAny(value, " \t;&|`<>") || strings.Contains(value, "$(")
}

// Mask hides every learned secret in the kept and removed lines of unified hunks. In an added line, it hides what is a secret in the
// new content and also comes from a learned one.
func (m *DiffMask) Mask(hunks, newContent string) string {
	if len(m.lines) == 0 {
		return hunks
	}
	newLines := m.scanner.secretsByLine(newContent)
	var out strings.Builder
	for signed := range strings.Lines(hunks) {
		sign, line := signed[0], signed[1:]
		secrets := m.lines[line]
		if sign == '+' {
			if found := newLines[line]; found != nil {
				secrets = found
			}
			secrets = m.learnedParts(line, secrets)
		}
		out.WriteByte(sign)
		out.WriteString(maskRange(line, span{0, len(line)}, secrets))
	}
	return out.String()
}

// learnedParts narrows the secrets of a line to their parts that have been learned.
func (m *DiffMask) learnedParts(line string, secrets []span) []span {
	var learned search
	for _, secret := range secrets {
		length := min(partLength, secret.to-secret.from)
		for at := secret.from; at+length <= secret.to; at++ {
			if m.parts[line[at:at+length]] {
				learned.secrets = append(learned.secrets, span{at, at + length})
			}
		}
	}
	learned.mergeSecrets()
	return learned.secrets
}

// secretsByLine finds what [Scanner.Mask] would hide in content. Its keys are lines that end in LF, as those of a diff do.
func (s *Scanner) secretsByLine(content string) map[string][]span {
	content = text.PlainLines(content)
	found := s.results().run(content, 0, false)
	defer found.release()
	lines := map[string][]span{}
	secrets := found.secrets
	start := 0
	for line := range strings.Lines(content) {
		var inLine []span
		for len(secrets) > 0 && secrets[0].from < start+len(line) {
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			part := span{max(secrets[0].from-start, indent), min(secrets[0].to-start, len(line)-1)}
			if part.from < part.to {
				inLine = append(inLine, part)
			}
			if secrets[0].to > start+len(line) {
				break
			}
			secrets = secrets[1:]
		}
		if inLine != nil {
			lines[line] = inLine
		}
		start += len(line)
	}
	return lines
}
