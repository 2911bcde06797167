// Package project works out which project a session is in: the directory to which its grants and rules are tied.
package project

import (
	"fmt"
	"os"
	"path/filepath"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
)

// A Place is where a session works. Its paths are resolved. The zero Place is that of a session with no project.
type Place struct {
	// Root is the project, and Dir is the directory in it where the client started.
	Root, Dir string
	// Claimed is true if only the client says so, as with its first root. Reading such a project asks.
	Claimed bool
}

// Around returns the place of a client that started in dir. Its project is the top of dir's git work tree, or else dir itself.
// It is the zero Place if dir is no directory, or is too wide to be a project.
func Around(dir, userHome string) Place {
	dir, err := check(dir, userHome)
	if err != nil {
		return Place{}
	}
	for top := dir; !tooWide(top, userHome); top = filepath.Dir(top) {
		if HasGit(top) {
			return Place{Root: top, Dir: dir}
		}
	}
	return Place{Root: dir, Dir: dir}
}

// HasGit reports whether a directory is the top of a git work tree. In a linked work tree or a submodule, .git is a file.
func HasGit(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return dir != "" && err == nil
}

// Named returns the place of a client whose user has named its project. The client starts in dir if that lies in the project.
func Named(root, dir, userHome string) (Place, error) {
	root, err := check(root, userHome)
	if err != nil {
		return Place{}, err
	}
	if dir, err = check(dir, userHome); err != nil || !approvals.Within(root, dir) {
		dir = root
	}
	return Place{Root: root, Dir: dir}, nil
}

// check resolves a directory that is to be a project.
func check(dir, userHome string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the project %q is not an absolute path", dir)
	}
	resolved := protect.Resolve(dir)
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the project %s is not a directory", dir)
	}
	if tooWide(resolved, userHome) {
		return "", fmt.Errorf("%s cannot be a project, because it is the root, the home directory or a parent of that", dir)
	}
	return resolved, nil
}

// tooWide compares by identity, since a file system may ignore case.
func tooWide(dir, userHome string) bool {
	info, err := os.Stat(dir)
	if err != nil || filepath.Dir(dir) == dir {
		return true
	}
	if userHome == "" {
		return false
	}
	for above := protect.Resolve(userHome); filepath.Dir(above) != above; above = filepath.Dir(above) {
		if other, err := os.Stat(above); err == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}
