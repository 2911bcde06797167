package agent

// This file reads the patches of Codex, which have a format of their own.

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpconsole/engine/effects"
)

// A hunk replaces some lines of a file. Anchor, if set, is a line that comes before them.
type hunk struct {
	anchor string
	// lines each start with a space, a minus or a plus.
	lines     []string
	endOfFile bool
}

// A filePatch is the part of a patch that concerns one file.
type filePatch struct {
	effects.Edit
	hunks []hunk
}

func trimEnd(line string) string { return strings.TrimRightFunc(line, unicode.IsSpace) }

// parsePatch refuses any line that it does not understand, so that it misses no file which Codex would change.
func parsePatch(dir, patch string) (Action, error) {
	var files []*filePatch
	var current *filePatch
	for line := range strings.Lines(unwrap(patch)) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		updating := current != nil && !current.Whole && !current.Removes
		marker := strings.TrimSpace(line)
		if updating { // There, a line that starts with a space is one of the file's own.
			marker = trimEnd(line)
		}
		verb, name, _ := strings.Cut(marker, ": ")
		switch {
		case name != "" && (verb == "*** Add File" || verb == "*** Update File" || verb == "*** Delete File"):
			current = &filePatch{Edit: effects.Edit{Path: codexPath(dir, name), Whole: verb == "*** Add File", Removes: verb == "*** Delete File"}}
			files = append(files, current)
		case verb == "*** Move to" && updating && current.MoveTo == "" && current.hunks == nil:
			current.MoveTo = codexPath(dir, name)
		case marker == "*** End Patch":
			current = nil
		case current == nil && (marker == "" || marker == "*** Begin Patch" || verb == "*** Environment ID"):
		case current == nil || current.Removes || !current.add(line):
			return Action{}, fmt.Errorf("the patch has a line that does not belong there: %.80q", line)
		}
	}
	if files == nil {
		return Action{}, errors.New("the patch names no file")
	}
	action := Action{Kind: Files, Dir: dir}
	for _, file := range files {
		action.Edits = append(action.Edits, file.finish())
	}
	return action, nil
}

// unwrap removes what Codex ignores around a patch: spaces, and the first and last lines of a here-document.
func unwrap(patch string) string {
	patch = strings.TrimSpace(patch)
	if first, rest, _ := strings.Cut(patch, "\n"); isAmong(`<<EOF <<'EOF' <<"EOF"`, trimEnd(first)) {
		patch = trimEnd(strings.TrimSuffix(rest, "EOF"))
	}
	if body, ok := strings.CutSuffix(patch, "*** End Patch"); ok && strings.HasSuffix(strings.TrimRight(body, " \t"), "\n") {
		return strings.TrimRight(body, " \t")
	}
	return patch
}

// add reports false if the line cannot be a part of this file's patch.
func (p *filePatch) add(line string) bool {
	marker := trimEnd(line)
	startsHunk := marker == "@@" || strings.HasPrefix(marker, "@@ ")
	if startsHunk || p.hunks == nil {
		p.hunks = append(p.hunks, hunk{})
	}
	h := &p.hunks[len(p.hunks)-1]
	switch {
	case p.Whole && !strings.HasPrefix(line, "+"):
		return false
	case startsHunk:
		h.anchor = marker[min(len(marker), len("@@ ")):]
	case marker == "*** End of File":
		h.endOfFile = true
	case h.endOfFile:
		return marker == ""
	case line == "":
		h.lines = append(h.lines, " ")
	case strings.Contains(" -+", line[:1]):
		h.lines = append(h.lines, line)
	default:
		return false
	}
	return true
}

// without returns the text of the hunk's lines, apart from those with this sign.
func (h hunk) without(sign byte) (lines []string) {
	for _, line := range h.lines {
		if line[0] != sign {
			lines = append(lines, line[1:])
		}
	}
	return lines
}

func (p *filePatch) finish() effects.Edit {
	var old, replaced []string
	for _, h := range p.hunks {
		old = append(old, h.without('+')...)
		replaced = append(replaced, h.without('-')...)
	}
	p.Old = strings.Join(append(old, ""), "\n")
	p.New = strings.Join(append(replaced, ""), "\n")
	p.Apply = p.apply
	return p.Edit
}

// apply puts each hunk where its old lines first occur after the hunk before. A hunk with no old lines goes at the end.
// Lines that stay keep their own spacing and ending, and new ones end as the file's first line does.
func (p *filePatch) apply(text string) (string, bool) {
	ending := "\n"
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		ending = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += ending
	}
	file := newLineFinder(slices.Collect(strings.Lines(text)))
	var done, appended []string
	next := 0
	for _, h := range p.hunks {
		at, lines := file.place(h, next)
		if at < 0 {
			return "", false
		}
		done = append(done, file.lines[next:at]...)
		next = at
		goesAtEnd := h.without('+') == nil
		for _, line := range lines {
			switch {
			case goesAtEnd:
				appended = append(appended, line[1:]+ending)
			case line[0] == '+':
				done = append(done, line[1:]+ending)
			case line[0] == ' ':
				done = append(done, file.lines[next])
				next++
			default:
				next++
			}
		}
	}
	return strings.Join(slices.Concat(done, file.lines[next:], appended), ""), true
}

// A lineFinder searches a file as Codex does: for the very lines first, and then with less and less regard for spaces.
type lineFinder struct {
	lines []string
	// budget is how many more lines it may compare. A prompt shows the patch as it was sent if this runs out.
	budget int
}

func newLineFinder(lines []string) *lineFinder { return &lineFinder{lines: lines, budget: 10_000_000} }

// place returns the index at which a hunk applies, or -1, and the lines of the hunk that apply there.
func (f *lineFinder) place(h hunk, from int) (at int, lines []string) {
	if h.anchor != "" {
		from = 1 + f.index([]string{h.anchor}, from, false)
		if from == 0 {
			return -1, nil
		}
	}
	at = f.index(h.without('+'), from, h.endOfFile)
	if last := len(h.lines) - 1; at < 0 && len(h.lines) > 1 && h.lines[last] == " " { // Models put an empty line between files.
		h.lines = h.lines[:last]
		if h.without('+') != nil {
			at = f.index(h.without('+'), from, h.endOfFile)
		}
	}
	return at, h.lines
}

func (f *lineFinder) index(wanted []string, from int, atEnd bool) int {
	if atEnd && wanted != nil {
		from = max(from, len(f.lines)-len(wanted))
	}
	withoutEnding := func(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }
	for _, trim := range []func(string) string{withoutEnding, trimEnd, strings.TrimSpace} {
		same := func(one, other string) bool {
			f.budget--
			return trim(one) == trim(other)
		}
		for at := from; at+len(wanted) <= len(f.lines) && f.budget > 0; at++ {
			if slices.EqualFunc(f.lines[at:at+len(wanted)], wanted, same) {
				return at
			}
		}
	}
	return -1
}

// patchCommand matches the first line of `apply_patch <<'EOF'`, perhaps after `cd DIR &&`.
var patchCommand = sync.OnceValue(func() *regexp.Regexp {
	const dir = `([\w./][\w./+@,-]*|'[^'-][^']*'|"[\w./][\w./+@, -]*")`
	return regexp.MustCompile(`^(?:cd +` + dir + ` +&& +)?apply_?patch *<< *(\w+|'\w+'|"\w+") *$`)
})

// patchIn returns the patch of a line that Codex applies by itself. Any line of which a shell could make more is left to the judge.
func patchIn(line string) (patch, dir string, ok bool) {
	first, rest, _ := strings.Cut(strings.Trim(line, " \n"), "\n")
	if !strings.Contains(first, "patch") {
		return "", "", false
	}
	parts := patchCommand().FindStringSubmatch(first)
	if parts == nil {
		return "", "", false
	}
	delimiter := strings.Trim(parts[2], `'"`)
	patch, after, closed := strings.Cut("\n"+rest+"\n", "\n"+delimiter+"\n")
	expands := delimiter == parts[2] && strings.ContainsAny(patch, "$`\\")
	if dir = parts[1]; strings.IndexAny(dir, `'"`) == 0 {
		dir = dir[1 : len(dir)-1]
	}
	return patch, dir, closed && after == "" && !expands
}
