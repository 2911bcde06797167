package crash

import (
	"slices"
	"strings"
)

var (
	goFrame      = pattern(`^\t(.+\.(?:go|s)):(\d+)( |$)`)
	goDiagnostic = pattern(`^(\S.*?\.go):(\d+):\d+: (.+)$`)
	// goStack matches every kind of line in a list of goroutines.
	goStack = pattern(`^(\t|goroutine |created by |runtime stack:|\.\.\.|\S+\(.*\)$|\w+ +0x[0-9a-f]+$)`)
)

func startsGoCrash(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

// inGoPanic reads a panic or a fatal error of the runtime.
func inGoPanic(lines []string) (r Report) {
	at := lastIndex(lines, startsGoCrash)
	if at < 0 {
		return r
	}
	first := slices.IndexFunc(lines[at:], goFrame().MatchString)
	if first < 0 {
		return r
	}
	r = Report{Error: lines[at], Lines: []string{lines[at]}, end: at + first}
	var library []string
	for ; r.end < len(lines) && goStack().MatchString(lines[r.end]); r.end++ {
		frame, function := goFrame().FindStringSubmatch(lines[r.end]), lines[r.end-1]
		if frame == nil || isGoStandard(function, frame[1]) {
			continue
		}
		r.Lines = append(r.Lines, function, lines[r.end])
		if isLibrary := strings.Contains(frame[1], "@v"); !isLibrary && r.File == "" {
			r.File, r.Line = frame[1], frame[2]
		} else if library == nil {
			library = frame
		}
	}
	if r.File == "" && library != nil {
		r.File, r.Line = library[1], library[2]
	}
	return r
}

// isGoStandard reports a function of the standard library, whose package has no domain and lies directly under src.
func isGoStandard(function, file string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(function, "created by "), ".")
	return strings.HasPrefix(name, "panic(") || name == "runtime" || strings.Contains(file, "/src/runtime/") ||
		name != "main" && strings.Contains(file, "/src/"+name+"/")
}

// inGoBuild reads the first of the errors with which `go run` fails to compile.
func inGoBuild(lines []string) (r Report) {
	last := lastIndex(lines, goDiagnostic().MatchString)
	if last < 0 {
		return r
	}
	first := last
	for at := last - 1; at >= 0 && (lines[at][0] == '\t' || goDiagnostic().MatchString(lines[at])); at-- {
		if lines[at][0] != '\t' {
			first = at
		}
	}
	diagnostic := goDiagnostic().FindStringSubmatch(lines[first])
	message := strings.TrimSuffix(diagnostic[3], "; to add it:")
	return Report{Error: message, File: diagnostic[1], Line: diagnostic[2], Lines: lines[first:], end: last + 1}
}
