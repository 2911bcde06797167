package crash

import (
	"slices"
	"strings"
)

const (
	// maxTail is enough for a Python exception group, or a Node.js error with its causes and properties.
	maxTail = 200
	// maxHead is enough for the first goroutine of a Go crash.
	maxHead = 60
	// maxLineLength bounds the memory that a tail holds on to.
	maxLineLength = 2 << 10
)

// A Tail keeps the lines that [Find] needs. The zero value is empty. It is not safe for concurrent use.
type Tail struct {
	last []string
	// head is the start of the latest Go crash, whose list of goroutines has no bound. After counts the lines since.
	head  []string
	after int
}

// Add takes one line. It skips a blank one.
func (t *Tail) Add(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	if len(line) > maxLineLength {
		line = strings.ToValidUTF8(strings.Clone(line[:maxLineLength]), "")
	}
	switch {
	case startsGoCrash(line):
		t.head = append(t.head[:0], line)
		t.after = 0
	case len(t.head) == maxHead:
		t.after++
	case len(t.head) > 0:
		t.head = append(t.head, line)
	}
	if len(t.last) == 2*maxTail {
		t.last = slices.Delete(t.last, 0, maxTail)
	}
	t.last = append(t.last, line)
}

// Lines returns the last lines, oldest first, after the start of a Go crash that is no longer among them.
func (t *Tail) Lines() []string {
	kept := min(len(t.last), maxTail)
	missing := min(max(len(t.head)+t.after-kept, 0), len(t.head))
	return slices.Concat(t.head[:missing], t.last[len(t.last)-kept:])
}
