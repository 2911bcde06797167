package logs

import (
	"strings"
	"sync/atomic"
)

// An openValue remembers a line whose secret may go on in the next ones, as a YAML block or a quoted value does.
// Those lines are masked together with it, because nothing in them alone says that they are secret.
type openValue struct{ line atomic.Pointer[string] }

// opener returns the remembered line with its line break, or "".
func (v *openValue) opener() string {
	if line := v.line.Load(); line != nil {
		return *line
	}
	return ""
}

// follow takes note of a finished line, which was recorded as shown.
func (v *openValue) follow(line, shown string, mask func(string) string) {
	shown = strings.TrimRight(shown, " \t")
	endsMasked := strings.HasSuffix(shown, maskedText)
	switch opener := v.opener(); {
	case shown == "":
	case opener != "" && endsMasked && mask(opener+line+"\n"+line) != mask(opener+line+"\n")+mask(line):
		// The value is still open, since the same line would be masked again because of it.
	case endsMasked || mayOpenValue(shown):
		opener = line + "\n"
		v.line.Store(&opener)
	case opener != "":
		v.line.Store(nil)
	}
}

// mayOpenValue reports whether a line ends as one does whose value follows: with a colon, a quote, or the header of a YAML block.
// Kubernetes gives a variable's name on one line, and its value on the next.
func mayOpenValue(line string) bool {
	line = strings.TrimRight(line, "+-")
	return line != "" && strings.IndexByte(`|>:"'`, line[len(line)-1]) >= 0 || strings.Contains(line, "name: ")
}
