package text

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/diff"
)

// Hunks compares two texts. It returns unified hunks with no file header, or "" if they differ in line endings at most.
func Hunks(before, after string) string { return unifiedHunks(PlainLines(before), PlainLines(after)) }

// PlainLines ends every line with LF, so that a change of line endings does not bury the lines that really change.
func PlainLines(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// unifiedHunks returns the shorter of two diffs. The first is exact up to about a hundred changed lines, and then gives up on the
// middle of the file. The second copes with any number of changes, but aligns only on lines that are unique.
func unifiedHunks(before, after string) string {
	const maxExact = 50
	// The only error is for edits that do not fit the text, and these were made from it.
	exact, _ := udiff.ToUnified("old", "new", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	_, hunks, _ := strings.Cut(exact, "+++ new\n")
	if strings.Count(hunks, "\n") <= maxExact {
		return hunks
	}
	_, anchored, _ := strings.Cut(string(diff.Diff("old", []byte(before), "new", []byte(after))), "+++ new\n")
	if strings.Count(anchored, "\n") < strings.Count(hunks, "\n") {
		return anchored
	}
	return hunks
}
