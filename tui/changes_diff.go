package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

const (
	// maxDiffLines is how many rows of a diff are drawn. Saving it gives the rest.
	maxDiffLines = 20_000
	// maxGitDiffs is how many of git's own files have their diffs shown.
	maxGitDiffs = 20
)

// A diffBox shows the diff for a row of a call's files. It is fetched and laid out off the event loop, because it may be long.
type diffBox struct {
	document
	actions *changeActions
	fetcher fetcher

	call record.ChangeSet
	row  fileRow
	// lines are the diff as it is drawn, and content is the same as it is copied or saved.
	lines   []string
	content string
}

func (d *diffBox) load(call record.ChangeSet, changes fileRow) {
	if !slices.Equal(changes, d.row) {
		*d = diffBox{actions: d.actions, fetcher: d.fetcher}
		d.fetcher.forget()
	}
	d.call = call
	d.row = changes
	d.build = func(int) []row { return plainRows(d.lines...) }
}

func (d *diffBox) size() int { return unbounded }

func (d *diffBox) update(a area) {
	d.document.update(a)
	if d.row == nil {
		return
	}
	host := d.actions.host
	changes := d.row
	d.fetcher.load(host, [2]any{changes[0], a.inside()}, d.call.Running, func() (callback, error) {
		lines, content, err := fetchDiff(host.api, changes, a.inside())
		return func() {
			if !slices.Equal(changes, d.row) {
				return
			}
			d.lines = lines
			d.content = content
			d.invalidate()
		}, err
	})
}

// fetchDiff returns the diffs of a row's changes, laid out and as plain text. It may block.
func fetchDiff(api operator.ChangeLog, changes fileRow, width int) (lines []string, content string, err error) {
	o := outline{width: width, maxLines: maxDiffLines}
	for _, change := range changes[:min(len(changes), maxGitDiffs)] {
		diff, err := api.Diff(change.ID)
		if err != nil {
			return nil, "", err
		}
		if changes.isGit() {
			o.note(blue.render("git:"), bold.render(label(change.Git))+faint.render("  "+label(change.Kind)+" "+label(change.Path)))
		}
		o.change(change, diff)
		content += "--- " + text.Visible(change.Path) + "\n+++ " + text.Visible(change.Path) + "\n" + visibleLines(diff.Hunks)
	}
	if o.full() {
		o.note(yellow.render("!"), fmt.Sprintf("The diff is cut short here. %s saves the rest too.", keySave.short()))
	}
	if rest := len(changes) - maxGitDiffs; rest > 0 {
		o.note(faint.render("·"), fmt.Sprintf("… and %d more of git's files", rest))
	}
	return o.lines, content, nil
}

// change adds what there is to know about a change, and then its hunks.
func (o *outline) change(change record.Change, diff operator.Diff) {
	if change.Unsure != "" {
		o.note(yellow.bold().render("!"), yellow.render("Somebody else may have made this change: ")+label(change.Unsure))
	}
	if change.NotHeld != "" {
		o.note(red.bold().render("!"), red.render("This cannot be undone: ")+label(change.NotHeld))
	}
	for _, note := range diff.Notes {
		o.note(faint.render("·"), label(note))
	}
	if diff.Hunks == "" && len(diff.Notes) == 0 && change.NotHeld == "" {
		o.note(faint.render("·"), fmt.Sprintf("The %s was %s.", label(change.Type), label(change.Kind)))
	}
	o.diff(diff.Hunks)
}

// visibleLines spells out the hidden characters of a text, but keeps its tabs and its line breaks.
func visibleLines(s string) string {
	var out strings.Builder
	for line := range strings.Lines(s) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, part := range parts {
			parts[i] = text.Visible(part)
		}
		out.WriteString(strings.Join(parts, "\t") + "\n")
	}
	return out.String()
}

func (d *diffBox) draw(a area) []string {
	if d.row == nil {
		return box{title: "Diff"}.draw(a, nil)
	}
	b := box{title: shorten(d.row.name(), a.inside()-16), status: onlyIf(!d.row.isGit(), faint.render(label(d.row[0].Kind)))}
	if d.fetcher.err != nil {
		return b.draw(a, errorRows(d.fetcher.err, a))
	}
	return d.drawIn(b, a)
}

func (d *diffBox) keys() []handler {
	export := d.actions.export.keys("change.diff", func() string { return d.content })
	return slices.Concat(d.actions.fileKeys(d.call, d.row), when(d.content != "", export...), d.document.keys())
}
