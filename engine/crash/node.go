package crash

import (
	"net/url"
	"slices"
	"strings"
)

var (
	nodeFrame = pattern(`^ {4}at (?:async )?(?:.*? \()?(.+?):(\d+):\d+\)?(?: \{)?$`)
	// nodeError also finds the error after a label, as console.error("Fatal:", error) prints it.
	nodeError = pattern(`^(?:\S.*?[: ])??((?:[A-Z]\w*)?(?:Error|Exception|Rejection)(?: \[\w+\])?(?:: .*|:?$))`)
	// nodeSource is the place that Node.js prints above the source line and its caret.
	nodeSource   = pattern(`^(\S.*):(\d+)$`)
	nodeCaret    = pattern(`^\s*\^+$`)
	nodeImporter = pattern(`^(.*) imported from (.+)$`)
)

func isNodeFrame(line string) bool { return strings.HasPrefix(line, "    at ") }

func isNodeVersion(line string) bool { return strings.HasPrefix(line, "Node.js v") }

func isNodeInternal(file string) bool { return strings.HasPrefix(file, "node:") }

// inNode reads an uncaught exception, or an error that the program printed with its stack before it exited.
func inNode(lines []string) (r Report) {
	lastFrame := lastIndex(lines, isNodeFrame)
	if version := lastIndex(lines, isNodeVersion); version > 0 {
		caret := lastIndex(lines[:version], nodeCaret().MatchString)
		if caret > lastFrame && caret >= 2 { // What was thrown is no Error, and has no stack.
			thrown := slices.DeleteFunc(slices.Clone(lines[caret+1:version]), func(line string) bool { return strings.HasPrefix(line, "(Use `") })
			r = Report{Error: "uncaught " + strings.Join(strings.Fields(strings.Join(thrown, " ")), " "), end: version + 1}
			r.Lines = slices.Concat(lines[caret-2:caret+1], thrown)
			r.atNodeSource(lines[caret-2])
			return r
		}
	}
	if lastFrame < 0 {
		return r
	}
	first := lastFrame
	for first > 0 && (isNodeFrame(lines[first-1]) || strings.HasPrefix(lines[first-1], "    ... ")) {
		first--
	}
	at := lastIndex(lines[:first], nodeError().MatchString)
	if at < 0 || slices.ContainsFunc(lines[at:first], isNodeFrame) {
		return r
	}
	r = Report{Error: nodeError().FindStringSubmatch(lines[at])[1], end: lastFrame + 1}
	// The error's properties and causes follow, indented.
	for r.end < len(lines) && (lines[r.end][0] == ' ' || lines[r.end] == "}" || isNodeVersion(lines[r.end])) {
		r.end++
	}
	r.Lines = slices.Clone(lines[at:first])
	if strings.HasSuffix(r.Error, ": [") || strings.HasSuffix(r.Error, ":") { // The message goes on below.
		r.Error += " " + strings.Join(strings.Fields(strings.Join(lines[at+1:first], " ")), " ")
	}
	for _, line := range lines[first : lastFrame+1] {
		if frame := nodeFrame().FindStringSubmatch(line); frame != nil && !isNodeInternal(frame[1]) {
			r.Lines = append(r.Lines, strings.TrimSuffix(line, " {"))
			r.atNode(frame[1], frame[2])
		}
	}
	// A syntax error has no frame in its file. At the end of the input, it has no source line or caret either.
	for above := at - 1; above >= max(at-3, 0); above-- {
		isExcerpt := nodeCaret().MatchString(lines[at-1]) && above == at-3 || strings.HasPrefix(r.Error, "SyntaxError")
		if source := nodeSource().FindStringSubmatch(lines[above]); isExcerpt && source != nil && !isNodeInternal(source[1]) {
			r.Lines = slices.Concat(lines[above:at], r.Lines)
			r.atNodeSource(lines[above])
			break
		}
	}
	if importer := nodeImporter().FindStringSubmatch(r.Error); importer != nil {
		r.Error, r.File, r.Line = importer[1], importer[2], ""
	}
	return r
}

func isNodeLibrary(file string) bool { return strings.Contains(file, "node_modules") }

// atNodeSource prefers the place above the source line to any frame, unless it is in a library.
func (r *Report) atNodeSource(line string) {
	source := nodeSource().FindStringSubmatch(line)
	if source == nil || isNodeInternal(source[1]) || source[1] == "<anonymous_script>" {
		return
	}
	if !isNodeLibrary(source[1]) {
		r.File = ""
	}
	r.atNode(source[1], source[2])
}

// atNode is called for each frame, innermost first.
func (r *Report) atNode(file, line string) {
	if r.File != "" && (!isNodeLibrary(r.File) || isNodeLibrary(file)) {
		return
	}
	if address, err := url.Parse(file); err == nil && address.Scheme == "file" {
		file = address.Path
		if len(file) > 2 && file[2] == ':' { // file:///C:/code
			file = file[1:]
		}
	}
	r.File, r.Line = file, line
}
