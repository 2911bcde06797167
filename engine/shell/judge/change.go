package judge

import (
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// change applies the rules that hold for writes alone.
func (q *inquiry) change(path string, a programs.Access) {
	if q.dangerous(path, a) {
		return
	}
	q.ungated(path, a)
	// Landlock grants a directory whole or not at all. Where this one cannot be
	// granted as it is, the command gets it whole and the judge alone vouches.
	if parent := existingAncestor(filepath.Dir(path)); q.Confined && !q.isRoot(path) && (!q.holds(parent, true) || len(q.Protected.Under(parent)) > 0) {
		if !slices.Contains(q.clearance.Whole, parent) {
			q.clearance.Whole = append(q.clearance.Whole, parent)
		}
	}
}

func (q *inquiry) isRoot(path string) bool { return slices.Contains(q.roots, path) && isDir(path) }

// ungated asks every time for a change to what later runs outside the gate.
func (q *inquiry) ungated(path string, a programs.Access) {
	what, ok := q.Protected.RunsUngated(path)
	switch {
	case ok:
	case slices.Contains(q.path, filepath.Dir(path)) || slices.Contains(q.path, path):
		what = "a program on PATH"
	case a.Mode == programs.Create && a.NoFollow && q.givesMeaning(path):
		what = "a link in the place of a directory of protected files"
	default:
		return
	}
	q.need(approvals.EachTime, "change "+path+", which is "+what, q.actor+" "+a.Mode.String()+" a file that later runs outside the gate")
}

// givesMeaning reports whether a file may become protected merely by lying below dir.
func (q *inquiry) givesMeaning(dir string) bool {
	return len(q.Protected.Under(dir)) > 0 || len(q.Protected.UngatedUnder(dir)) > 0 || protect.HoldsUngatedNames(dir) ||
		slices.ContainsFunc(q.path, func(onPath string) bool { return approvals.Within(dir, onPath) })
}

// dangerous refuses the changes that no grant covers.
func (q *inquiry) dangerous(path string, a programs.Access) bool {
	holdsPath := func(dir string) bool { return approvals.Within(dir, path) }
	liesInPath := func(dir string) bool { return approvals.Within(path, dir) }
	switch {
	case a.Tree && a.Mode >= programs.Alter && (liesInPath(q.Home) || slices.ContainsFunc(q.roots, liesInPath)):
		q.refuse("Refused as dangerous: %s %s all of %s, which is or holds the home directory or a whitelisted directory. Name the entries inside it.", q.actor, a.Mode, path)
	case slices.ContainsFunc(systemDirectories, holdsPath):
		q.refuse("Refused as dangerous: %s %s %s, which belongs to the system. Work in a permitted directory.", q.actor, a.Mode, path)
	case holdsPath("/dev") && !holdsPath("/dev/shm"):
		q.refuse("Refused as dangerous: %s %s the device %s. Only /dev/null, /dev/stdout and /dev/stderr may be written.", q.actor, a.Mode, path)
	}
	return q.refused()
}
