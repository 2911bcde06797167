package crash

import "strings"

var (
	powerShellPlace = pattern(`^([\w.-]+): (.+):(\d+)$`)
	// powerShellMargin begins each line of the excerpt. Only those of the source have a number.
	powerShellMargin = pattern(`^ *(\d*) \|(.*)$`)
)

// inPowerShell reads an error in the concise view, which pwsh uses unless it is told otherwise.
func inPowerShell(lines []string) (r Report) {
	at := lastIndex(lines, func(line string) bool { return line == "Line |" }) - 1
	if at < 0 {
		return r
	}
	place := powerShellPlace().FindStringSubmatch(lines[at])
	if place == nil {
		return r
	}
	r = Report{Error: place[1] + ":", File: place[2], Line: place[3]}
	for r.end = at + 2; r.end < len(lines); r.end++ {
		excerpt := powerShellMargin().FindStringSubmatch(lines[r.end])
		if excerpt == nil {
			break
		}
		if excerpt[1] == "" && strings.Trim(excerpt[2], " ~") != "" {
			r.Error += " " + strings.TrimSpace(excerpt[2])
		}
	}
	r.Lines = lines[at:r.end]
	return r
}
