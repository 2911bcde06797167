package crash

import (
	"slices"
	"strings"
)

var (
	pythonFrame = pattern(`^  File "(.+)", line (\d+)`)
	pythonError = pattern(`^[A-Za-z_][\w.<>]*(: .*|:?$)`)
	// pythonGroup is the margin of the exceptions in a group, and pythonRule the line between two of them.
	pythonGroup = pattern(`^ +[|+]( |$)`)
	pythonRule  = pattern(`^ +\+-`)
	// pythonMissing is what the interpreter says when there is nothing to run.
	pythonMissing = pattern(`(?i)^\S*python[\w.]*: ((?:No module named|can't open file|Error while finding module) .*)`)
)

func isPythonLibrary(file string) bool {
	file = strings.ToLower(strings.ReplaceAll(file, `\`, "/"))
	return strings.HasPrefix(file, "<") || strings.Contains(file, "-packages/") || strings.Contains(file, "/lib/python")
}

// inPython reads the last traceback. Of chained exceptions that is the one which ended the program, and of a group it is a member.
func inPython(printed []string) (r Report) {
	if at := lastIndex(printed, pythonMissing().MatchString); at >= 0 && at == len(printed)-1 {
		return Report{Error: pythonMissing().FindStringSubmatch(printed[at])[1], Lines: printed[at:], end: at + 1}
	}
	lines := make([]string, len(printed))
	for at, line := range printed {
		lines[at] = pythonGroup().ReplaceAllString(line, "")
	}
	last := lastIndex(lines, pythonFrame().MatchString)
	if last < 0 {
		return r
	}
	at := last + 1
	for at < len(lines) && (strings.HasPrefix(lines[at], " ") || lines[at] == "") {
		at++
	}
	if at == len(lines) || !pythonError().MatchString(lines[at]) {
		return r
	}
	// A message of several lines, such as Pydantic's, goes on for as long as every second line is indented.
	r = Report{Error: lines[at], end: at + 1}
	isIndented := func(at int) bool { return at < len(lines) && strings.HasPrefix(printed[at], " ") }
	for isIndented(r.end) || isIndented(r.end+1) {
		r.end++
	}
	chosen := last
	for above := last; above >= 0 && strings.HasPrefix(lines[above], "  "); above-- {
		if frame := pythonFrame().FindStringSubmatch(lines[above]); frame != nil && !isPythonLibrary(frame[1]) {
			chosen = above
			break
		}
	}
	frame := pythonFrame().FindStringSubmatch(lines[chosen])
	r.File, r.Line = frame[1], frame[2]
	source := chosen + 1
	for strings.HasPrefix(lines[source], "    ") {
		source++
	}
	r.Lines = slices.DeleteFunc(slices.Concat(lines[chosen:source], lines[at:r.end]), pythonRule().MatchString)
	return r
}
