package undo

import (
	"bytes"
	"database/sql/driver"
	"path/filepath"

	"mcpconsole/approvals"
)

// A Reach says what a call may change. Its paths are resolved.
type Reach struct {
	// Projects are held whole, apart from their ignored directories.
	Projects []string
	// Paths are those that the call is known to change. They are held wherever they lie.
	Paths []Path
	// Unbounded is true if the call may also change paths that it does not name.
	Unbounded bool
	// History is true if the call runs a program that could destroy git's objects. They are then held too, if they are few enough.
	History bool
	// TookBack, if set, makes the call a guarded one. What it does to files that later run ungated is then taken back, unless it names
	// them, and TookBack is told. It must not wait for a person.
	TookBack func(TakenBack)
}

// A Path is one that a call names.
type Path struct {
	Path   string
	Extent Extent
	// Loses is true if what is there now would be gone afterwards.
	Loses bool
}

// An Extent says how much a call changes at a path. The numbers are stored.
type Extent byte

// The extents. Those from GitState on are of git commands, whose Path is where git starts to look for its repository.
const (
	Itself              Extent = iota
	SomeBelow                  // it may change the path, or files of its own choice below it
	AllBelow                   // ignored directories too
	GitState                   // HEAD, branches, the index and the stash
	Tracked                    // those, and tracked files
	Untracked                  // those, and files that are neither tracked nor ignored
	UntrackedAndIgnored        // all of them
)

// atWorkTree moves the path of a git command to the top of its work tree, but not above the project that it lies in.
func (p Path) atWorkTree(projects []string) Path {
	if p.Extent < GitState {
		return p
	}
	top := findRepository(p.Path).workTree
	if top == "" { // It makes a repository, or fails.
		return Path{Path: filepath.Join(p.Path, dotGit), Extent: AllBelow}
	}
	for _, project := range projects {
		if approvals.Within(project, p.Path) && approvals.Within(top, project) {
			top = project
		}
	}
	p.Path = top
	return p
}

// storedPaths are kept so that another process can complete a call's record. Each is its extent, its path and a NUL.
type storedPaths []Path

func (paths storedPaths) Value() (driver.Value, error) {
	data := []byte{}
	for _, p := range paths {
		data = append(append(append(data, '0'+byte(p.Extent)), p.Path...), 0)
	}
	return data, nil
}

func (paths *storedPaths) Scan(column any) error {
	data, _ := column.([]byte)
	*paths = nil
	for stored := range bytes.SplitSeq(data, []byte{0}) {
		if len(stored) > 1 {
			*paths = append(*paths, Path{Path: string(stored[1:]), Extent: Extent(stored[0] - '0')})
		}
	}
	return nil
}
