package text

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Gap is the line of a Diff that stands for unchanged lines between two changes.
const Gap = "  …"

// Diff returns the lines that differ, beginning "+ " or "- ", with up to three
// unchanged ones around them, beginning "  ". It is empty for equal texts.
func Diff(before, after string) []string {
	before, after = wholeLines(before), wholeLines(after)
	// The only error is for edits that do not fit the text, and these were made from it.
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	var lines []string
	for i, hunk := range diff.Hunks {
		if i > 0 {
			lines = append(lines, Gap)
		}
		for _, line := range hunk.Lines {
			mark := "  "
			switch line.Kind {
			case udiff.Insert:
				mark = "+ "
			case udiff.Delete:
				mark = "- "
			}
			lines = append(lines, mark+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}

// wholeLines ends s with a line break, so that its last line does not seem changed when another is added after it.
func wholeLines(s string) string {
	if s == "" || strings.HasSuffix(s, "\n") {
		return s
	}
	return s + "\n"
}
