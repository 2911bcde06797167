//go:build unix

package main

import (
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestUBringsBackADeletedFile(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	h.Write("work/draft.txt", "the only copy\n")
	console := h.Console(80, 24)
	c := h.Connect()
	id := run(c, "rm draft.txt")
	answer(console, "y", "rm draft.txt")
	c.Succeeds(id, `"success":true`)
	wantEqual(t, "after the call", h.Read("work/draft.txt"), "")

	console.Shows("✓ 1 file")
	console.Type("d")
	console.Shows("removed   draft.txt", "- the only copy")
	console.Type("U")
	console.Shows("bring back 1 file", "● ready")
	wantEqual(t, "while the plan is shown", h.Read("work/draft.txt"), "")
	console.Type("Y")
	console.Shows("Undone: brought back 1 file")
	wantEqual(t, "after the undo", h.Read("work/draft.txt"), "the only copy\n")

	console.Type("U")
	console.Shows("remove 1 file", "● ready")
	console.Type("Y")
	console.Shows("Undone: removed 1 file")
	wantEqual(t, "after undoing the undo", h.Read("work/draft.txt"), "")
}
