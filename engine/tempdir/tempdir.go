// Package tempdir makes temporary directories that do not outlive their host for long.
//
// Start with [New]. A host holds a lock in its directory, which the system releases however the host ends.
// [RemoveAbandoned] clears up after the hosts that were killed.
package tempdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"mcpconsole/engine/proc"
)

const (
	lockFile = ".lock"
	// hostFile holds the [proc.HostID]. It is written once the lock is held, so a directory that is being made is never taken for
	// an abandoned one.
	hostFile = ".host"
)

// A Dir is a private directory. Its methods must not be called at the same time.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New names a directory in parent. It makes nothing.
func New(parent, prefix string) *Dir {
	return &Dir{Path: filepath.Join(parent, prefix+strings.ToLower(rand.Text()[:12]))}
}

// Make makes the directory unless it is there. It may be called again, since a cleaner of temporary files may have removed it.
func (d *Dir) Make() error {
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	if !isOwnDirectory(d.Path) {
		return fmt.Errorf("%s has been replaced by a link, or by another user's directory", d.Path)
	}
	if d.lock != nil && isClaimed(d.Path) {
		return nil
	}
	_ = os.Remove(filepath.Join(d.Path, hostFile))
	d.unlock()
	d.lock = flock.New(filepath.Join(d.Path, lockFile))
	if d.lock.Lock() != nil {
		return nil // A file system without locks still serves. Without the host's file, no other host touches the directory.
	}
	return os.WriteFile(filepath.Join(d.Path, hostFile), fmt.Append(nil, proc.HostID()), 0o600)
}

// Remove removes the directory with all that it holds.
func (d *Dir) Remove() error {
	defer d.unlock()
	if d.lock == nil || !isOwnDirectory(d.Path) {
		return nil
	}
	return removeLocked(d.Path, d.lock)
}

func (d *Dir) unlock() {
	if d.lock != nil {
		_ = d.lock.Close()
		d.lock = nil
	}
}

// RemoveAbandoned removes this user's directories with the prefix whose hosts have died, and ends the processes that those hosts
// left. It follows no link, and leaves alone a directory that [Dir.Make] did not make.
func RemoveAbandoned(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		if !strings.HasPrefix(entry.Name(), prefix) || !isOwnDirectory(path) || !isClaimed(path) {
			continue
		}
		lock := flock.New(filepath.Join(path, lockFile), flock.SetFlag(os.O_RDWR))
		if free, _ := lock.TryLock(); !free {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(path, hostFile))
		if hostID, err := strconv.ParseUint(string(text), 10, 32); err == nil {
			proc.StopAbandoned(uint32(hostID))
		}
		_ = removeLocked(path, lock) // The next host tries again.
	}
}

func isOwnDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeDir && isOwn(path, info)
}

func isClaimed(dir string) bool {
	for _, name := range []string{lockFile, hostFile} {
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}

// removeLocked removes the lock last, so that a later host finishes a removal that was cut short.
func removeLocked(dir string, lock *flock.Flock) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != lockFile && entry.Name() != hostFile {
			err = errors.Join(err, RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	_ = lock.Close() // Windows cannot remove an open file.
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// RemoveAll is [os.RemoveAll] for trees with read-only directories, such as Go's module cache.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	_ = fs.WalkDir(parent.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = parent.Chmod(name, 0o700) // The removal reports what stays in the way.
		}
		return nil
	})
	return os.RemoveAll(path)
}
