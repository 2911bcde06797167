package tui

// This file draws the diff of an edit, with line numbers and with the changed words marked.

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// maxMarkedBytes is the size of the largest change, old and new text together, in which words are compared.
const maxMarkedBytes = 16 << 10

var (
	hunkHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`) })
	// diffWord matches a word, a run of spaces or tabs, or any other character.
	diffWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN\pM_]+|[ \t]+|(?s:.)`) })
)

// diff adds unified hunks. A removed line has its number in the old file, and any other line its number in the new one.
func (o *outline) diff(hunks string) {
	if hunks == "" {
		return
	}
	lines := strings.Split(strings.TrimSuffix(hunks, "\n"), "\n")
	var before, after int
	for at := 0; at < len(lines) && !o.full(); {
		removed := signedRun(lines[at:], "-")
		added := signedRun(lines[at+len(removed):], "+")
		line := lines[at]
		switch header := hunkHeader().FindStringSubmatch(head(line, 100)); {
		case len(removed)+len(added) > 0:
			markedOld, markedNew := markChanges(removed, added)
			o.diffLines(before, "-", red, removed, markedOld)
			o.diffLines(after, "+", green, added, markedNew)
			before += len(removed)
			after += len(added)
		case header != nil:
			before, _ = strconv.Atoi(header[1])
			after, _ = strconv.Atoi(header[2])
			if at > 0 {
				o.lines = append(o.lines, faint.render("   ⋮"))
			}
		case strings.HasPrefix(line, " "):
			o.diffLines(after, "│", plain, []string{line[1:]}, nil)
			before++
			after++
		default:
			o.line(faint.render("     │ "), faint.render("     ↪ "), line, faint)
		}
		at += max(len(removed)+len(added), 1)
	}
}

// signedRun returns the first lines, as far as they start with sign, without that sign.
func signedRun(lines []string, sign string) (run []string) {
	for _, line := range lines {
		rest, signed := strings.CutPrefix(line, sign)
		if !signed {
			break
		}
		run = append(run, rest)
	}
	return run
}

// diffLines adds lines that are numbered from first. If marked is not nil, it holds the same lines, already styled.
func (o *outline) diffLines(first int, sign string, st style, lines, marked []string) {
	for at := 0; at < len(lines) && !o.full(); at++ {
		number := fmt.Sprintf("%4d ", first+at)
		signStyle := ifElse(sign == "│", faint, st)
		gutter := faint.render(number) + signStyle.render(sign) + " "
		arrow := spaces(len(number)) + signStyle.render("↪ ")
		if marked == nil {
			o.line(gutter, arrow, lines[at], st)
		} else {
			o.lines = append(o.lines, wrapHanging(gutter, arrow, marked[at], o.width)...)
		}
	}
}

// markChanges styles the old and the new lines of one change, with the words that differ in inverse.
// It returns nil if there is nothing to compare, or too much.
func markChanges(removed, added []string) (markedOld, markedNew []string) {
	oldText, newText := strings.Join(removed, "\n"), strings.Join(added, "\n")
	if removed == nil || added == nil || len(oldText)+len(newText) > maxMarkedBytes {
		return nil, nil
	}
	oldWords, newWords := diffWord().FindAllString(oldText, -1), diffWord().FindAllString(newText, -1)
	oldChanged, newChanged := make([]bool, len(oldWords)), make([]bool, len(newWords))
	for _, change := range lcs.DiffLines(oldWords, newWords) {
		for at := change.Start; at < change.End; at++ {
			oldChanged[at] = true
		}
		for at := change.ReplStart; at < change.ReplEnd; at++ {
			newChanged[at] = true
		}
	}
	return markLines(oldWords, oldChanged, red), markLines(newWords, newChanged, green)
}

// markLines splits the words into lines, and styles each.
func markLines(words []string, changed []bool, st style) (lines []string) {
	start := 0
	for end := range len(words) + 1 {
		if end == len(words) || words[end] == "\n" {
			lines = append(lines, markLine(words[start:end], changed[start:end], st))
			start = end + 1
		}
	}
	return lines
}

// markLine styles one line. It marks nothing in a line that keeps no word, because its sign already says that all of it is new.
func markLine(words []string, changed []bool, st style) string {
	keepsAWord := false
	for at, word := range words {
		blank := strings.TrimSpace(word) == ""
		keepsAWord = keepsAWord || !changed[at] && !blank
		// A space between two changed words is marked with them, so that they read as one change.
		changed[at] = changed[at] || blank && at > 0 && changed[at-1] && at+1 < len(words) && changed[at+1]
	}
	if !keepsAWord {
		return st.render(safe(indented(strings.Join(words, ""))))
	}
	var line strings.Builder
	for start, end := 0, 0; start < len(words); start = end {
		for end < len(words) && changed[end] == changed[start] {
			end++
		}
		run := strings.Join(words[start:end], "")
		switch {
		case changed[start]:
			// A changed tab must not look like the spaces that it replaces.
			line.WriteString(st.badge().render(strings.ReplaceAll(safe(run), safe("\t"), safe("\t")+onlyIf(start == 0, spaces(tabWidth-1)))))
		case start == 0:
			line.WriteString(st.render(safe(indented(run))))
		default:
			line.WriteString(st.render(safe(run)))
		}
	}
	return line.String()
}
