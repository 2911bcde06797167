package logs

import (
	"strings"
	"sync"
	"unicode"
)

const (
	// maskedText is what Options.Mask puts in place of a secret.
	maskedText = "[masked]"
	// maxKeyHeaders is how many lines without base64 may follow a BEGIN marker before it no longer counts as the start of a key.
	maxKeyHeaders = 6
	// minKeyRun is how many base64 characters in a row make a line count as part of a key.
	minKeyRun = 20
)

// A keyMasker masks the body of a PEM private key. A line of the body can be recognised
// only by the BEGIN marker on an earlier line, so masking each line alone would miss it.
type keyMasker struct {
	mu sync.Mutex
	// linesLeft is how many more lines may pass without base64 before the key counts as ended. It is 0 outside a key.
	linesLeft int
	// afterBody is true if the last line was part of the body. The next one is then masked too, as a key's last line can be short.
	afterBody bool
}

// mask returns what to show for piece, which is the latest part of line. Ended says whether the line is complete.
func (m *keyMasker) mask(piece, line string, ended bool) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if strings.Contains(line, "PRIVATE KEY") && strings.Contains(line, "-----") {
		m.afterBody = false
		m.linesLeft = 0
		if strings.LastIndex(line, "-BEGIN ") > strings.LastIndex(line, "-END ") {
			m.linesLeft = maxKeyHeaders
		}
		return piece
	}
	if m.linesLeft == 0 {
		return piece
	}
	// An unfinished line may yet turn out to be part of the body.
	isBody := !ended || hasBase64Run(line)
	masked := isBody || m.afterBody
	m.afterBody = isBody
	m.linesLeft--
	if isBody && ended {
		m.linesLeft = maxKeyHeaders
	}
	if masked {
		return maskedText
	}
	return piece
}

func hasBase64Run(line string) bool {
	for run := range strings.FieldsFuncSeq(line, outsideBase64) {
		if len(run) >= minKeyRun {
			return true
		}
	}
	return false
}

func outsideBase64(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=", r)
}
