package effects

import (
	"context"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/text"
)

// An Edit is what an agent's own tool does to one file. Its paths are absolute.
type Edit struct {
	Path string
	// Removes is true if the file is deleted. MoveTo, if set, is its new path.
	Removes bool
	MoveTo  string
	// Whole is true if New is all of the new content. Otherwise New is to take the place of Old.
	Whole    bool
	Old, New string
	// Apply, if set, returns the file's text after the edit. It reports false if it cannot tell where the edit goes.
	Apply func(text string) (edited string, ok bool)
}

// OfEdits says what the edits would do, with a diff against each file on disk.
func OfEdits(ctx context.Context, setting Setting, list []Edit) []approvals.Effect {
	r := newReport(ctx, setting)
	for _, edit := range list {
		path := protect.Resolve(edit.Path)
		if r.isSecret(edit.Path) && r.look(path).exists { // The name may mark a secret although the link's target does not.
			r.plan(path, file{exists: true, withheld: secret})
		}
		switch {
		case edit.Removes:
			r.remove(deletes, protect.ResolveParent(edit.Path))
		case edit.Whole:
			r.write(overwrites, path, textFile(edit.New))
		case edit.Old != edit.New || edit.MoveTo == "":
			r.applyEdit(path, edit)
		}
		if edit.MoveTo != "" {
			r.move(path, protect.Resolve(edit.MoveTo))
		}
	}
	return r.finish()
}

// applyEdit shows an edit that does not match as it was asked for, since agents then search for something close to it.
func (r *report) applyEdit(path string, edit Edit) {
	if before := r.read(path); before.hasText() && edit.Apply != nil {
		if after, ok := edit.Apply(before.text); ok {
			r.write(edits, path, textFile(after))
			return
		}
	}
	if old, replacement := textFile(edit.Old), textFile(edit.New); old.hasText() && replacement.hasText() {
		r.secrets.Learn(old.text)
		r.showHunks(path, filePatch{hunks: text.Hunks(old.text, replacement.text)})
	} else {
		r.write(edits, path, unknownFile)
	}
	r.plan(path, unknownFile)
}
