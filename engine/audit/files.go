package audit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
)

// An audit is three files: the database, SQLite's write-ahead log (WAL), which has the latest transactions, and the
// WAL's index. A connection goes on using them after they are deleted or moved, so it must look at their paths to notice.
const (
	walSuffix   = "-wal"
	indexSuffix = "-shm"
)

const (
	// checkpointPages is the length at which the WAL is copied into the database. It is SQLite's own default.
	checkpointPages = 1000
	// indexCheckInterval spares a burst of commits a third stat each. The index holds no records.
	indexCheckInterval = 10 * time.Millisecond
)

// openFiles are the files of one connection, as they were last seen. One that did not exist is nil.
type openFiles struct {
	path                 string
	database, wal, index fs.FileInfo
	// minWALSize is how long the WAL was, at least, after this connection's last commit.
	minWALSize   int64
	indexChecked time.Time
}

func statFiles(path string) openFiles {
	stat := func(path string) fs.FileInfo {
		info, _ := os.Stat(path)
		os.SameFile(info, info) // Windows reads a file's identity only when it is first compared.
		return info
	}
	return openFiles{path: path, database: stat(path), wal: stat(path + walSuffix), index: stat(path + indexSuffix)}
}

func sizeOf(file fs.FileInfo) int64 {
	if file == nil {
		return 0
	}
	return file.Size()
}

// isAt reports whether a file is the one that path names.
func isAt(file fs.FileInfo, path string) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(file, now)
}

// A fileChange is what something other than the connection has done to its files.
type fileChange int

const (
	unchanged     fileChange = iota
	written                  // the database was written to, by another host's checkpoint or by something that damages it
	walShortened             // by a checkpoint, or by something that destroys records
	companionLost            // the WAL or its index was deleted, moved or replaced
	databaseLost             // the database was deleted, moved, replaced or emptied
)

// compare finds the gravest change to the files. It costs two stats, and a third if the index is due or always is set.
func (f *openFiles) compare(always bool) (fileChange, error) {
	indexLost := false
	if always || time.Since(f.indexChecked) > indexCheckInterval {
		indexLost = f.index != nil && !f.keepIndex()
	}
	database, err := os.Stat(f.path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return unchanged, err
	case !os.SameFile(f.database, database) || database.Size() == 0:
		return databaseLost, nil
	case f.wal == nil: // Another program has taken the database out of WAL mode.
		return unchanged, nil
	}
	switch wal, _ := os.Stat(f.path + walSuffix); {
	case indexLost || !os.SameFile(f.wal, wal):
		return companionLost, nil
	case wal.Size() < f.minWALSize:
		return walShortened, nil
	case database.Size() != f.database.Size() || !database.ModTime().Equal(f.database.ModTime()):
		return written, nil
	}
	return unchanged, nil
}

// keepIndex reports whether the index is still at its path. An index that was cut short gets its length back, because it is
// mapped into memory, where a touch past its end would kill the process. SQLite then builds it anew from the WAL.
func (f *openFiles) keepIndex() bool {
	now, _ := os.Stat(f.path + indexSuffix)
	if !os.SameFile(f.index, now) {
		return false
	}
	if now.Size() < f.index.Size() {
		const regionSize = 32 << 10 // The index may have grown by this much since it was last seen.
		if os.Truncate(f.path+indexSuffix, 0) != nil || os.Truncate(f.path+indexSuffix, f.index.Size()+regionSize) != nil {
			return false
		}
	} else {
		f.index = now
	}
	f.indexChecked = time.Now()
	return true
}

// acceptDatabase takes the database's present size and time as the ones to compare with.
func (f *openFiles) acceptDatabase() {
	if now, _ := os.Stat(f.path); os.SameFile(f.database, now) {
		f.database = now
	}
}

// afterCommit takes the place of SQLite's automatic checkpoint, so that compare can tell this connection's writes from others'.
func (db *database) afterCommit(conn *sqlite3.Conn, schema string, walPages int) error {
	db.files.minWALSize = int64(walPages) * pageSize
	if walPages >= checkpointPages {
		_, _, _ = conn.WALCheckpoint(schema, sqlite3.CHECKPOINT_PASSIVE) // The commit stands, and the next one tries again.
		db.files.acceptDatabase()
	}
	return nil
}

// walLacksPages reports whether the WAL is shorter than its index says. It is not after a checkpoint has shortened it.
func (db *database) walLacksPages() bool {
	wal := func() int64 { return sizeOf(statFiles(db.files.path).wal) }
	before := wal()
	var pages int64
	err := db.each("PRAGMA wal_checkpoint(NOOP)", nil, func(r *row) bool {
		r.next() // The first column says whether the checkpoint was blocked.
		pages = r.int()
		return false
	})
	// Another host may lengthen or shorten the WAL meanwhile, so it is measured on both sides.
	return isDamaged(err) || max(before, wal()) < pages*pageSize
}

// prepareFiles makes path ready to be opened. It removes the WAL and the index of a connection that is being given up, and any
// that have no database, because SQLite would apply them to whatever file is at path. It creates the database if there is none.
func prepareFiles(path string, givenUp openFiles) error {
	if err := os.MkdirAll(path+lockDirSuffix, 0o700); err != nil {
		return err
	}
	// The lock keeps one process from removing the files that another has just made.
	ctx, cancel := context.WithTimeout(context.Background(), busyTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(path+lockDirSuffix, "opening"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	database, err := os.Stat(path)
	orphaned := errors.Is(err, fs.ErrNotExist)
	if os.SameFile(givenUp.database, database) && database.Size() == 0 {
		// An emptied database is replaced, so that the connections that still have it open can neither harm nor miss the new one.
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for suffix, file := range map[string]fs.FileInfo{walSuffix: givenUp.wal, indexSuffix: givenUp.index} {
		if !orphaned && !isAt(file, path+suffix) {
			continue
		}
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return createPrivateFile(path)
}
