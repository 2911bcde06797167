package logs

import (
	"strings"
	"sync"
	"unicode"
)

// A keyGuard masks the lines of a private key, which are known for what they
// are only by the marker on an earlier line.
type keyGuard struct {
	mu sync.Mutex
	// expect is how many more lines may pass before the body is given up on: a key may have headers.
	expect int
	// full is true after a full line of the body. A short one may follow.
	full bool
}

func (g *keyGuard) mask(line string) string {
	const headers, fullLine = 6, 20
	g.mu.Lock()
	defer g.mu.Unlock()
	if strings.Contains(line, "-----") {
		if marker := strings.LastIndex(line, "PRIVATE KEY"); marker >= 0 {
			g.expect, g.full = 0, false
			if strings.LastIndex(line[:marker], "BEGIN") > strings.LastIndex(line[:marker], "END ") {
				g.expect = headers
			}
			return line
		}
	}
	if g.expect == 0 {
		return line
	}
	last := g.full
	g.full = false
	for run := range strings.FieldsFuncSeq(line, outsideBase64) {
		g.full = g.full || len(run) >= fullLine
	}
	if g.expect--; g.full {
		g.expect = headers
	} else if !last {
		return line
	}
	return "[masked]"
}

func outsideBase64(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=", r)
}
