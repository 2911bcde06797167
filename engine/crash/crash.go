// Package crash finds the error in what Node.js, Python, Go or PowerShell prints to stderr when a program crashes.
//
// Keep a process's lines in a [Tail], and give them to [Find] once it has failed.
package crash

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"mcpconsole/engine/text"
)

// A Report is one crash.
type Report struct {
	// Error is the line that says what went wrong, such as "SyntaxError: Unexpected token".
	Error string
	// File and Line are the innermost place in the program's own code, or else in a library. Either may be empty.
	File, Line string
	// Lines are the few that show most, without the runtime's own frames.
	Lines []string
	// end is the index after the report's last line.
	end int
}

// String puts the place first, as a compiler does.
func (r Report) String() string {
	const maxLength = 400
	summary := fmt.Sprintf("%.*s", maxLength, r.Error)
	switch {
	case r.File == "":
		return summary
	case r.Line == "":
		return r.File + ": " + summary
	}
	return r.File + ":" + r.Line + ": " + summary
}

// Find looks for a crash at the end of some lines. It names files from dir.
func Find(printed []string, dir string) (report Report, found bool) {
	const (
		maxLines = 8
		// An error with more than this after it was survived.
		maxAfter = 3
	)
	var lines []string
	for _, line := range printed {
		if line = strings.TrimRight(ansi.Strip(line), " "); line != "" && !fromLauncher().MatchString(line) {
			lines = append(lines, line)
		}
	}
	for _, find := range []func([]string) Report{inGoPanic, inGoBuild, inPython, inPowerShell, inNode} {
		if other := find(lines); other.Error != "" && other.end > report.end {
			report = other
		}
	}
	if report.Error == "" || len(lines)-report.end > maxAfter {
		return Report{}, false
	}
	if report.File != "" {
		report.File = text.ShortPath(report.File, dir)
	}
	report.Lines = report.Lines[:min(len(report.Lines), maxLines)]
	return report, true
}

// pattern compiles a regular expression when it is first used.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// fromLauncher matches what npm, pnpm and `go run` add when the program that they started has failed.
var fromLauncher = pattern(`^(npm (error|ERR!)|\W*ELIFECYCLE|exit status \d+$)`)

// lastIndex returns the index of the last line that matches, or -1.
func lastIndex(lines []string, matches func(string) bool) int {
	for at, line := range slices.Backward(lines) {
		if matches(line) {
			return at
		}
	}
	return -1
}
