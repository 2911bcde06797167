package audit

import (
	"fmt"
	"os"
	"path/filepath"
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

// claimWriterID gives this process the lowest free writer ID, until the returned lock is closed or the process dies.
func claimWriterID(auditPath string) (*flock.Flock, error) {
	if err := os.MkdirAll(auditPath+lockDirSuffix, 0o700); err != nil {
		return nil, err
	}
	for writerID := range record.MaxWriters {
		lock := flock.New(lockPath(auditPath, writerID), flock.SetFlag(os.O_RDWR|os.O_CREATE))
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !locked {
			continue
		}
		now := time.Now().Truncate(time.Microsecond)
		if err := os.Chtimes(lock.Path(), now, now); err != nil {
			lock.Close()
			return nil, err
		}
		record.SetWriterID(writerID)
		return lock, nil
	}
	return nil, fmt.Errorf("%d other processes are writing to it", record.MaxWriters)
}

// hostIsAlive reports whether the process that made an ID still holds its lock.
func hostIsAlive(auditPath string, id record.ID) bool {
	lock := flock.New(lockPath(auditPath, id.WriterID()), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return false
	}
	// A process that took the lock after the ID was made is a later holder of the same writer ID.
	info, err := lock.Stat()
	return err == nil && !id.Time().Before(info.ModTime())
}
