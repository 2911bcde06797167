package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
)

// resultText returns a call's whole result or else its preview. Each line of a string is on a line of its own, for the diff.
func resultText(detail record.Detail, whole bool) string {
	source := detail.Result
	if whole {
		source = cmp.Or(gjson.Get(detail.Reply, "result").Raw, gjson.Get(detail.Reply, "error").Raw)
	}
	if tree := parseJSON(source); tree != nil {
		return ansi.Strip(strings.Join(outlined(tree, unbounded), "\n"))
	}
	return source
}

// newComparisonPage returns a page that shows how the result of a replay differs from the original's. It has no ownKeys yet.
func newComparisonPage(export *exporter, before, after record.Detail) *page {
	whole := gjson.Valid(before.Reply) && gjson.Valid(after.Reply) // A long reply is cut short, and is then not valid.
	result := resultText(after, whole)
	diff := text.Diff(resultText(before, whole), result)
	same := len(diff) == 0
	if same {
		diff = indent("  ", splitLines(result))
	}
	status := green.render("same result")
	switch {
	case !same:
		status = yellow.render("results differ")
	case !whole:
		status = "same preview"
	case strings.Contains(result, threat.Masked):
		status = "same, but secrets are not compared"
	}
	p := &page{
		box:      box{title: "Replay of " + label(callName(before.Call)), status: status},
		export:   export,
		content:  strings.Join(diff, "\n"),
		fileName: "replay.diff",
	}
	p.build = func(width int) []row {
		describe := func(title string, c record.Call) []string {
			arguments := faint.render(argumentSummary(c.Arguments))
			return fact(title, dotted(clock(c.Time), outcome(c.Outcome), elapsed(c.Duration), byteSize(c.ReplySize), arguments), width)
		}
		return plainRows(slices.Concat(
			describe("- Before", before.Call),
			describe("+ Replay", after.Call),
			violationLines(after.Call, width),
			heading("Result", onlyIf(!whole, "only previews are kept")),
			diffLines(diff, width),
		)...)
	}
	return p
}
