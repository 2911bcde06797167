package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/engine/sqlmatch"
)

const (
	pageSize = 8192
	// busyTimeout is how long another process may keep this one waiting.
	busyTimeout = 5 * time.Second
)

// connect opens a file and reads its version. It refuses a file that it does not understand, and leaves it as it is.
func connect(path string, flags sqlite3.OpenFlag) (*database, error) {
	conn, err := sqlite3.OpenFlags(path, flags)
	if err != nil {
		return nil, err
	}
	db := &database{conn: conn, statements: map[string]*sqlite3.Stmt{}}
	err = conn.BusyTimeout(busyTimeout)
	if err == nil {
		err = db.readVersion(len(migrations))
	}
	if err != nil {
		db.abandon()
		return nil, err
	}
	keepPrivate(path)
	db.files = statFiles(path)
	return db, nil
}

// keepPrivate restricts the files that SQLite adds beside the database, which it creates for everyone to read.
func keepPrivate(path string) {
	for _, suffix := range []string{walSuffix, indexSuffix} {
		_ = os.Chmod(path+suffix, 0o600) // absent until the file is in WAL mode
	}
}

// openReader opens an audit of any version up to the current one. It returns nil if there is no audit yet.
func openReader(path string) (*database, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	db, err := connect(path, sqlite3.OPEN_READONLY)
	if err != nil {
		return nil, err
	}
	err = errors.Join(db.conn.Exec("PRAGMA cache_size = -256"), sqlmatch.Define(db.conn))
	if err != nil || db.version == 0 {
		db.close()
		return nil, err
	}
	return db, nil
}

// openWriter opens or creates an audit, and applies the given migration steps to it.
func openWriter(path string, steps []string) (*database, error) {
	if err := prepareFiles(path, openFiles{}); err != nil {
		return nil, err
	}
	db, err := connect(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	err = db.prepareForWriting(steps)
	keepPrivate(path)
	if err != nil {
		db.close()
		return nil, err
	}
	db.files = statFiles(path)
	db.files.minWALSize = sizeOf(db.files.wal)
	db.conn.WALHook(db.afterCommit)
	return db, nil
}

// createPrivateFile creates an empty file that only its owner can read, unless the file exists.
func createPrivateFile(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (db *database) prepareForWriting(steps []string) error {
	// In WAL mode, NORMAL loses nothing when the process dies, and syncs only at checkpoints.
	// A power cut leaves the database sound, but can lose the latest records, approvals included.
	const settings = `PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = 16777216;
		PRAGMA foreign_keys = OFF`
	if db.version == 0 {
		if err := db.setFileLayout(); err != nil {
			return err
		}
	}
	if err := db.conn.Exec(settings); err != nil {
		return err
	}
	if err := db.migrate(steps); err != nil {
		return err
	}
	// This setting comes last, because building an index in memory would take memory in proportion to the audit.
	return db.conn.Exec("PRAGMA temp_store = MEMORY")
}

// setFileLayout applies the settings that must be made before the first table, and outside any transaction.
func (db *database) setFileLayout() error {
	layout := fmt.Sprintf(`PRAGMA synchronous = NORMAL; PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL;
		PRAGMA journal_mode = WAL`, pageSize)
	// SQLite does not wait when two processes change the journal mode at once, so this loop does.
	deadline := time.Now().Add(busyTimeout)
	for {
		err := db.conn.Exec(layout)
		if !errors.Is(err, sqlite3.BUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
