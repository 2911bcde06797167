package judge

import (
	"cmp"
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// checkChange applies the rules that hold for writes alone.
func (a *analysis) checkChange(path string, access programs.Access) {
	if a.refuseIfDangerous(path, access) {
		return
	}
	a.checkUngated(path, access)
	if !a.Confined || a.isRoot(path) {
		return
	}
	// Landlock lets a program make entries in a directory only if it may change everything below it. If the parent is
	// not open to the command, or holds a protected place, the command still gets all of it, and only the judge guards what is there.
	parent := existingAncestor(filepath.Dir(path))
	open := a.isPermitted(parent, true) && approvals.Within(a.scopeOf(path, access.Mode), parent)
	if (!open || len(a.Protected.Under(parent)) > 0) && !slices.Contains(a.clearance.Whole, parent) {
		a.clearance.Whole = append(a.clearance.Whole, parent)
	}
}

func (a *analysis) isRoot(path string) bool {
	return slices.Contains(a.roots, path) && protect.IsDir(path)
}

const runsUnasked = "a file that can later run commands without asking you"

// checkUngated asks every time for a change to a file that later runs outside the gate.
func (a *analysis) checkUngated(path string, access programs.Access) {
	what, ok := a.Protected.RunsUngated(path)
	switch {
	case ok:
	case a.isPathDirectory(filepath.Dir(path)) || a.isPathDirectory(path):
		what = "a program on PATH"
	case access.Mode == programs.Create && access.NoFollow && a.mayHoldProtected(path):
		what = "a link in the place of a directory of protected files"
	default:
		return
	}
	a.needProtected("change "+path+", which is "+what, a.actor+" "+access.Mode.String()+" "+runsUnasked)
}

func (a *analysis) isPathDirectory(dir string) bool {
	return slices.ContainsFunc(a.pathDirs, func(onPath string) bool { return a.Protected.Same(onPath, dir) })
}

// belongsToSystem reports whether a path lies in a directory that is never written.
func (a *analysis) belongsToSystem(path string) bool {
	dirs := systemDirectories
	switch {
	case a.System.Is(platform.MacOS):
		dirs = append([]string{"/System", "/Library"}, dirs...)
	case a.System.Is(platform.Windows) && !approvals.WithinAny(a.call.Scratch, path): // A service's TEMP is C:\Windows\Temp.
		drive := cmp.Or(a.variables["SystemDrive"], "C:")
		root := cmp.Or(a.variables["SystemRoot"], drive+`\Windows`)
		dirs = append([]string{root, drive + `\Program Files`, drive + `\Program Files (x86)`}, dirs...)
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return a.Protected.Within(dir, path) })
}

// mayHoldProtected reports whether a file could become protected merely by being put below dir.
func (a *analysis) mayHoldProtected(dir string) bool {
	return len(a.Protected.Under(dir)) > 0 || len(a.Protected.UngatedUnder(dir)) > 0 || a.Protected.HoldsUngatedNames(dir) ||
		slices.ContainsFunc(a.pathDirs, func(onPath string) bool { return a.Protected.Within(dir, onPath) })
}

// refuseIfDangerous refuses the changes that no grant covers, and reports whether the line is refused.
func (a *analysis) refuseIfDangerous(path string, access programs.Access) bool {
	holdsPath := func(dir string) bool { return a.Protected.Within(dir, path) }
	liesInPath := func(dir string) bool { return a.Protected.Within(path, dir) }
	switch {
	case access.Tree && access.Mode >= programs.Alter && (liesInPath(a.Home) || slices.ContainsFunc(a.roots, liesInPath)):
		a.refuse("Refused as dangerous: %s %s all of %s, which is or holds the home directory or a whitelisted directory. "+
			"Name the entries inside it.", a.actor, access.Mode, path)
	case a.belongsToSystem(path) || a.System.Is(platform.Windows) && a.belongsToSystem(access.Path):
		a.refuse("Refused as dangerous: %s %s %s, which belongs to the system. Work in a permitted directory.", a.actor, access.Mode, path)
	case holdsPath("/dev") && !holdsPath("/dev/shm"):
		a.refuse("Refused as dangerous: %s %s the device %s. Only /dev/null, /dev/stdout and /dev/stderr may be written.",
			a.actor, access.Mode, path)
	}
	return a.refused()
}
