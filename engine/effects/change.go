package effects

import (
	"cmp"
	"fmt"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/text"
)

const (
	// maxDiffSize bounds all the diffs of one call together.
	maxDiffSize = 256 << 10
	maxDiffs    = 20
)

// A verb says how a file gets its new content.
type verb string

const (
	creates    verb = "Creates"
	overwrites verb = "Overwrites"
	appends    verb = "Appends to"
	edits      verb = "Edits"
)

// write reports that a file gets new content. With the verb appends, content is only what is added.
func (r *report) write(how verb, path string, content file) {
	var before file
	switch {
	case r.isSecret(path):
		before = r.look(path)
		content = file{exists: true, withheld: secret}
	case content.hasText():
		before = r.read(path)
	default:
		before = r.look(path)
	}
	after := content
	switch {
	case !before.exists:
		how = creates
	case how == appends && before.hasText() && content.hasText():
		after = textFile(before.text + content.text)
	case how == appends:
		after = file{exists: true, withheld: cmp.Or(content.withheld, before.withheld)}
	}
	r.plan(path, after)

	why := cmp.Or(after.withheld, before.withheld)
	if why == "" && r.isFull() {
		why = crowded
	}
	switch {
	case why == "":
		r.showChange(how, path, before.text, after.text)
	case how == creates && why == unknown:
		r.list(phrase{"Creates %s", "file", false}, r.name(path))
	default:
		r.list(phrase{string(how) + " %s (no diff: " + string(why) + ")", "file", how == overwrites || how == edits}, r.name(path))
	}
}

// isFull reports whether the report has no room or time for another diff.
func (r *report) isFull() bool {
	return len(r.entries) >= maxDiffs || r.diffSize >= maxDiffSize || r.ctx.Err() != nil
}

func (r *report) showChange(how verb, path, before, after string) {
	if before == after && how != creates {
		r.list(phrase{"Leaves the content of %s as it is", "file", false}, r.name(path))
		return
	}
	var notes []string
	switch had, has := strings.Contains(before, "\r\n"), strings.Contains(after, "\r\n"); {
	case had && !has && after != "":
		notes = append(notes, "line endings become LF")
	case has && !had && before != "":
		notes = append(notes, "adds CRLF line endings")
	}
	hunks := text.Hunks(before, after)
	if hunks == "" && before != after && notes == nil {
		notes = append(notes, "only line endings change")
	}
	r.secrets.Learn(before)
	r.showDiff(how, path, r.secrets.Mask(hunks, after), notes...)
}

// showDiff adds the effect for one file's hunks, which have been masked.
func (r *report) showDiff(how verb, path, hunks string, notes ...string) {
	added, removed := strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	size := fmt.Sprintf("+%d -%d lines", added, removed)
	if how == creates || how == appends && removed == 0 {
		size = text.Plural(added, "line")
	}
	room := max(maxDiffSize-r.diffSize, 0)
	cut := len(hunks) > room
	if cut {
		hunks = hunks[:strings.LastIndexByte(hunks[:room], '\n')+1]
		notes = append(notes, "the diff is too long to show whole")
	}
	r.diffSize += len(hunks)
	r.add(approvals.Effect{
		Words: fmt.Sprintf("%s %s (%s)", how, r.name(path), strings.Join(append([]string{size}, notes...), "; ")),
		Diff:  hunks, DiffCut: cut, Destructive: how == overwrites && removed > 0,
	})
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// remove reports that a file or a tree is deleted.
func (r *report) remove(p phrase, path string) {
	if r.look(path).exists {
		r.listTree(p, path)
		r.plan(path, file{})
	}
}

// move reports that a file or a tree gets a new path.
func (r *report) move(from, to string) {
	r.list(phrase{"Moves %s", "path", false}, r.name(from)+" to "+r.name(to))
	moved := r.look(from)
	if !r.isFull() {
		moved = r.read(from)
	}
	if target := r.look(to); target.exists && !target.isDir && from != to {
		r.write(overwrites, to, moved)
	}
	if !moved.exists { // A program whose effect is not known may make it first.
		moved = unknownFile
	}
	r.plan(from, file{})
	r.plan(to, moved)
}

func (r *report) makeDirectory(path string) {
	if r.look(path).exists {
		r.list(phrase{"Finds %s already there", "directory", false}, r.name(path))
		return
	}
	r.list(phrase{"Creates %s", "directory", false}, r.name(path))
	r.plan(path, directory)
}
