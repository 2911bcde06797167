package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/engine/record"
)

// Each process that writes to an audit locks one empty file, whose name is the process's writer ID and whose
// modification time is when the process took the lock. The lock keeps two processes from making the same
// record.ID, and lets a reader tell a call in flight from a call whose host has died.

// lockDirSuffix names the directory of the lock files. Hosts of every release must agree on it.
const lockDirSuffix = "-lanes"

func lockPath(auditPath string, writerID int) string {
	return filepath.Join(auditPath+lockDirSuffix, strconv.Itoa(writerID))
}

// A writerLock is this process's hold on a writer ID, until it is closed or the process dies.
type writerLock struct {
	*flock.Flock
	id    int
	since time.Time
}

// claimWriterID gives this process the lowest free writer ID.
func claimWriterID(auditPath string) (*writerLock, error) {
	for writerID := range record.MaxWriters {
		if lock, err := tryWriterID(auditPath, writerID, time.Now().Truncate(time.Microsecond)); lock != nil || err != nil {
			return lock, err
		}
	}
	return nil, fmt.Errorf("%d other processes are writing to it", record.MaxWriters)
}

// tryWriterID returns nil if another process has the writer ID.
func tryWriterID(auditPath string, writerID int, since time.Time) (*writerLock, error) {
	if err := os.MkdirAll(auditPath+lockDirSuffix, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(lockPath(auditPath, writerID), flock.SetFlag(os.O_RDWR|os.O_CREATE))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	if err := os.Chtimes(lock.Path(), since, since); err != nil {
		lock.Close()
		return nil, err
	}
	record.SetWriterID(writerID)
	return &writerLock{lock, writerID, since}, nil
}

// keepWriterID claims a writer ID if this process has none, or if its lock file is gone. It takes the same ID
// again if it can, so that its calls in flight do not read as interrupted.
func (w *writer) keepWriterID() (err error) {
	var lock *writerLock
	if w.lock != nil {
		if held, err := w.lock.Stat(); err == nil && isAt(held, w.lock.Path()) {
			return nil
		}
		lock, err = tryWriterID(w.log.path, w.lock.id, w.lock.since)
	}
	if lock == nil && err == nil {
		lock, err = claimWriterID(w.log.path)
	}
	if err != nil {
		return err
	}
	if w.lock != nil {
		w.lock.Close()
	}
	w.lock = lock
	return nil
}

// HostIsAlive reports whether the process that made an ID still holds its lock.
func HostIsAlive(auditPath string, id record.ID) bool {
	lock := flock.New(lockPath(auditPath, id.WriterID()), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return false
	}
	// A process that took the lock after the ID was made is a later holder of the same writer ID.
	info, err := lock.Stat()
	return err == nil && !id.Time().Before(info.ModTime())
}

// anotherHostIsAlive reports whether a process holds a writer ID other than the given one.
func anotherHostIsAlive(auditPath string, ownID int) bool {
	entries, _ := os.ReadDir(auditPath + lockDirSuffix) // Without the directory, no other host can be seen.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		writerID, err := strconv.Atoi(entry.Name())
		return err == nil && writerID != ownID && HostIsAlive(auditPath, record.FirstIDAt(time.Now())|record.ID(writerID))
	})
}
