package agent

// This file reads the patches of Codex, which have a format of their own.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/effects"
)

// A hunk replaces some lines of a file. Anchor, if set, is a line that comes before them.
type hunk struct {
	anchor    string
	old, new  []string
	endOfFile bool
}

// A filePatch is the part of a patch that concerns one file.
type filePatch struct {
	effects.Edit
	hunks []hunk
}

// parsePatch takes any line that looks like a file's header for one, so that it misses no file which Codex would change.
func parsePatch(event *Event, patch string) (Action, error) {
	var files []*filePatch
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		verb, name, _ := strings.Cut(header, ": ")
		switch {
		case isHeader && (verb == "Add File" || verb == "Update File" || verb == "Delete File"):
			files = append(files, &filePatch{Edit: effects.Edit{Path: event.path(name), Whole: verb == "Add File", Removes: verb == "Delete File"}})
		case isHeader && verb == "Move to" && files != nil && files[len(files)-1].MoveTo == "":
			files[len(files)-1].MoveTo = event.path(name)
		case isHeader && (verb == "Begin Patch" || verb == "End Patch"):
		case strings.HasPrefix(line, "*** ") && verb != "End of File":
			return Action{}, fmt.Errorf("the patch has a line of an unknown kind: %.80q", line)
		case files != nil:
			files[len(files)-1].add(line)
		}
	}
	if files == nil {
		return Action{}, errors.New("the patch names no file")
	}
	action := Action{Kind: Files}
	for _, file := range files {
		action.Edits = append(action.Edits, file.finish())
	}
	return action, nil
}

func (p *filePatch) add(line string) {
	anchor, startsHunk := strings.CutPrefix(line, "@@")
	if startsHunk || p.hunks == nil {
		p.hunks = append(p.hunks, hunk{})
	}
	h := &p.hunks[len(p.hunks)-1]
	switch {
	case startsHunk:
		h.anchor = strings.TrimSpace(anchor)
	case strings.HasPrefix(line, "*** "):
		h.endOfFile = true
	case strings.HasPrefix(line, "+"):
		h.new = append(h.new, line[1:])
	case strings.HasPrefix(line, "-"):
		h.old = append(h.old, line[1:])
	case line == "" && !p.Whole, strings.HasPrefix(line, " "):
		h.old = append(h.old, strings.TrimPrefix(line, " "))
		h.new = append(h.new, strings.TrimPrefix(line, " "))
	}
}

func (p *filePatch) finish() effects.Edit {
	var old, replaced []string
	for _, h := range p.hunks {
		old = append(old, h.old...)
		replaced = append(replaced, h.new...)
	}
	p.Old = joinLines(old)
	p.New = joinLines(replaced)
	p.Apply = p.apply
	return p.Edit
}

func joinLines(lines []string) string { return strings.Join(append(lines, ""), "\n") }

// apply puts each hunk where its old lines first occur after the hunk before. A hunk with no old lines goes at the end.
func (p *filePatch) apply(text string) (string, bool) {
	rest := strings.Split(text, "\n")
	if rest[len(rest)-1] == "" {
		rest = rest[:len(rest)-1]
	}
	var done, appended []string
	for _, h := range p.hunks {
		from := 0
		if h.anchor != "" {
			from = 1 + slices.IndexFunc(rest, func(line string) bool { return strings.TrimSpace(line) == h.anchor })
		}
		if h.endOfFile {
			from = max(from, len(rest)-len(h.old))
		}
		at := indexOfLines(rest, h.old, from)
		switch {
		case at < 0 || from == 0 && h.anchor != "":
			return "", false
		case h.old == nil:
			appended = append(appended, h.new...)
			done = append(done, rest[:from]...)
			rest = rest[from:]
		default:
			done = append(append(done, rest[:at]...), h.new...)
			rest = rest[at+len(h.old):]
		}
	}
	return joinLines(slices.Concat(done, rest, appended)), true
}

func indexOfLines(lines, wanted []string, from int) int {
	for at := from; at+len(wanted) <= len(lines); at++ {
		if slices.Equal(lines[at:at+len(wanted)], wanted) {
			return at
		}
	}
	return -1
}

// patchIn returns the patch of a line that Codex applies by itself: `apply_patch <<'EOF'`, perhaps after `cd DIR &&`.
func patchIn(line string) (patch, dir string, ok bool) {
	if !strings.Contains(line, "apply_patch") {
		return "", "", false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return "", "", false
	}
	statement := file.Stmts[0]
	if chain, isChain := statement.Cmd.(*syntax.BinaryCmd); isChain && chain.Op == syntax.AndStmt {
		words := plainWords(chain.X)
		if len(words) != 2 || words[0] != "cd" || chain.X.Redirs != nil {
			return "", "", false
		}
		dir = words[1]
		statement = chain.Y
	}
	if !slices.Equal(plainWords(statement), []string{"apply_patch"}) || len(statement.Redirs) != 1 || statement.Redirs[0].Hdoc == nil {
		return "", "", false
	}
	// If the shell would expand anything in the document, the line is judged as a command.
	patch = statement.Redirs[0].Hdoc.Lit()
	return patch, dir, patch != ""
}

// plainWords returns the words of a simple command, or nil if the shell would expand any of them.
func plainWords(statement *syntax.Stmt) (words []string) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || call.Assigns != nil || statement.Background {
		return nil
	}
	for _, word := range call.Args {
		if word.Lit() == "" || strings.ContainsAny(word.Lit(), `\~*?[{`) {
			return nil
		}
		words = append(words, word.Lit())
	}
	return words
}
