//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"mcpconsole/engine/config"
	"mcpconsole/engine/socket"
)

// A file that root creates in another user's state directory is one that the user's host can neither write nor, often, read.

// otherOwner returns the owner of the state directory, or of the nearest directory above it that exists.
// It returns nil unless this process is root and the owner is not.
func otherOwner(home config.Home) *syscall.Stat_t {
	if os.Geteuid() != 0 {
		return nil
	}
	for dir := home.State; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && ownerOf(info).Uid != 0 {
			return ownerOf(info)
		} else if err == nil {
			break
		}
	}
	return nil
}

func ownerOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// userName returns a user's name, or the number if the user has none.
func userName(uid uint32) string {
	number := strconv.Itoa(int(uid))
	if found, err := user.LookupId(number); err == nil {
		return found.Username
	}
	return number
}

// refuseRoot returns an error if this process is root and the home is another user's.
func refuseRoot(home config.Home) error {
	owner := otherOwner(home)
	if owner == nil {
		return nil
	}
	return fmt.Errorf("%s belongs to the user %s, whose host could not open the files that root would leave there; "+
		"run this as that user, or pass --home DIR with a directory that root owns", home.State, userName(owner.Uid))
}

// becomeOwner makes a process that is root go on as the user whose home this is.
func becomeOwner(home config.Home) error {
	owner := otherOwner(home)
	if owner == nil {
		return nil
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(owner.Gid)), syscall.Setuid(int(owner.Uid))); err != nil {
		return errors.Join(refuseRoot(home), err)
	}
	return nil
}

// checkOwners names the first file of the state directory that belongs to another user, and says how to take it back.
func checkOwners(home config.Home) error {
	self := uint32(os.Geteuid())
	if self == 0 {
		return nil // Root can open any file.
	}
	// With the final separator, the walk follows a state directory that is a link.
	return filepath.WalkDir(home.State+string(filepath.Separator), func(path string, _ fs.DirEntry, _ error) error {
		// A file that is gone or out of reach is left to the check of its store.
		if info, err := os.Lstat(path); err == nil && ownerOf(info).Uid != self {
			return fmt.Errorf("%s belongs to the user %s; to take it back, run `sudo chown -R %s %q`",
				path, userName(ownerOf(info).Uid), userName(self), home.State)
		}
		return nil
	})
}

// withOwnerHint adds to a host's failure to start the file of another user that may have caused it.
func withOwnerHint(err error, home config.Home) error {
	if err == nil || errors.Is(err, socket.ErrHostRunning) {
		return err
	}
	return errors.Join(err, checkOwners(home))
}
