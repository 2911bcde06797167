package judge

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// ReadDir lists a directory for a glob. A denial goes to denied, and nothing matches.
func (c *Checker) ReadDir(path string, denied func(error)) ([]fs.DirEntry, error) {
	a := c.newAnalysis()
	return a.readDir(path, func() {
		if err := c.denial(a); err != nil {
			denied(err)
		}
	})
}

// readDir lists a directory for a glob, and calls checked after each check of permission. The expander also reads each
// directory on the way merely to see that it exists, and that alone must not ask.
func (a *analysis) readDir(path string, checked func()) ([]fs.DirEntry, error) {
	if programs.IsUnknown(path) {
		return nil, fs.ErrNotExist
	}
	path, _ = a.locate(path, programs.List)
	resolved := protect.Resolve(path)
	check := func() {
		a.needGlobDirectory(resolved)
		checked()
	}
	_, closed := a.Protected.Find(resolved)
	switch {
	case a.mayRead(resolved):
		check()
		return a.entries(resolved)
	case !closed && a.mayRead(filepath.Clean(path)):
		// A link leads out of the permitted directories. A glob such as */*.go asks only if it matches something there,
		// and until that is granted it matches nothing there.
		if !a.atRunTime {
			a.globbedOutside = append(a.globbedOutside, resolved)
			return a.entries(resolved)
		} else if !a.mayRead(protect.ResolveParent(path)) {
			return nil, fs.ErrNotExist
		} else if !protect.IsDir(resolved) {
			return nil, syscall.ENOTDIR
		}
		return nil, nil
	case a.leadsToPermitted(resolved), a.call.OwnTmp != "" && resolved == systemTmp,
		a.mayRead(filepath.Dir(path)) && protect.IsDir(resolved):
		return []fs.DirEntry{guardEntry{check: check}}, nil
	}
	check()
	return nil, nil
}

func (a *analysis) needGlobDirectory(dir string) {
	a.actor = "a glob"
	a.needDirectory(dir, a.directoryFor(dir, programs.List), programs.List)
}

func (a *analysis) entries(dir string) ([]fs.DirEntry, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	entries, _ := os.ReadDir(dir) // As in bash, what cannot be listed matches nothing.
	if !a.spendWork(len(entries)) {
		return nil, nil
	}
	return entries, nil
}

// hideOutsideMatch handles a glob match that lies behind a link, outside the permitted directories. It adds a need for that
// directory, and keeps the file's name out of the verdict, since the caller may not list it yet.
func (s *simulation) hideOutsideMatch(field string) string {
	if len(s.globbedOutside) == 0 {
		return field
	}
	dir, name := filepath.Split(field)
	if name == "" {
		dir, _ = filepath.Split(filepath.Clean(field))
	}
	parent := protect.ResolveIn(s.dir, dir)
	for _, outside := range s.globbedOutside {
		if approvals.Within(outside, parent) {
			s.needGlobDirectory(outside)
			return filepath.Join(outside, programs.Unknown)
		}
	}
	return field
}

// A guardEntry stands in for the entries of a directory that a glob may pass through but not list. The expander asks for its
// name only when it really lists the directory, and that triggers the check.
type guardEntry struct {
	fs.DirEntry
	check func()
}

// Name returns a name that matches no pattern.
func (t guardEntry) Name() string {
	t.check()
	return "/"
}

// IsUnlisted keeps a glob from asking for the name merely to leave out dot files.
func (guardEntry) IsUnlisted() {}

func (guardEntry) Type() fs.FileMode { return 0 }
