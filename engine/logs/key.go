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

// mask returns what to show of a piece, which is the end of line as far as that is known.
func (g *keyGuard) mask(piece, line string, ended bool) string {
	const headers, fullLine = 6, 20
	g.mu.Lock()
	defer g.mu.Unlock()
	if strings.Contains(line, "PRIVATE KEY") && strings.Contains(line, "-----") {
		g.expect, g.full = 0, false
		if strings.LastIndex(line, "-BEGIN ") > strings.LastIndex(line, "-END ") {
			g.expect = headers
		}
		return piece
	}
	if g.expect == 0 {
		return piece
	}
	last := g.full
	g.full = !ended
	for run := range strings.FieldsFuncSeq(line, outsideBase64) {
		g.full = g.full || len(run) >= fullLine
	}
	if g.expect--; g.full && ended {
		g.expect = headers
	} else if !last && ended {
		return piece
	}
	return "[masked]"
}

func outsideBase64(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=", r)
}
