package undo

import (
	"context"
	"crypto/cipher"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"mcpconsole/engine/sqlmatch"
)

// migrations are the steps from an empty file to the current format, whose version is their number. To change the format,
// append a step, and never edit one that has been released. Paths are absolute, and times are nanoseconds since 1970.
var migrations = []string{`
	CREATE TABLE chunks (id INTEGER PRIMARY KEY, hash BLOB, data BLOB);
	CREATE INDEX chunks_by_hash ON chunks (substr(hash, 1, 6));
	CREATE TABLE secrets (hash BLOB PRIMARY KEY) WITHOUT ROWID;
	CREATE TABLE trees (id INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT, call INT, used INT, UNIQUE (root, call));
	CREATE TABLE files (tree INT, dir TEXT, name TEXT, omitted INT, entry BLOB, PRIMARY KEY (tree, dir, name)) WITHOUT ROWID;
	CREATE INDEX files_omitted ON files (tree, dir, name) WHERE omitted != 0;
	CREATE TABLE calls (id INTEGER PRIMARY KEY, time INT, session TEXT, client TEXT, project TEXT, server TEXT, tool TEXT, summary TEXT,
		is_undo INT, undone_by INT DEFAULT 0, files INT DEFAULT 0, directories INT DEFAULT 0, git INT DEFAULT 0, unsure INT DEFAULT 0);
	CREATE TABLE running (call INT, tree INT, background INT, unbounded INT, guarded INT, claims BLOB, PRIMARY KEY (call, tree))
		WITHOUT ROWID;
	CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, call INT, git_dir TEXT, path TEXT, is_directory INT, doubt INT,
		guarded INT, before BLOB, after BLOB, UNIQUE (call, git_dir, path));
	CREATE INDEX changes_guarded ON changes (call) WHERE guarded;
	CREATE TABLE identity AS SELECT random() AS id;
	CREATE TABLE visits (id INTEGER PRIMARY KEY, time INT);`,
}

const (
	// DirName is that of the store's directory, in the state directory.
	DirName  = "undo"
	fileName = "checkpoints.db"
	// busyTimeout is how long another process may keep this one waiting.
	busyTimeout = 30 * time.Second
)

var (
	errClosed  = errors.New("the host is shutting down")
	errDamaged = errors.New("the store is damaged")
)

// A connection serves one goroutine at a time, and opens the file at its first use.
type connection struct {
	dir    string
	writes bool

	mu     sync.Mutex
	db     *database
	closed bool
}

// A database is an open connection.
type database struct {
	pool       *sql.DB
	conn       *sql.Conn
	file       fs.FileInfo
	key        cipher.AEAD
	statements map[string]*sql.Stmt
}

func (c *connection) path() string { return filepath.Join(c.dir, fileName) }

func (c *connection) exists() bool {
	_, err := os.Stat(c.path())
	return !errors.Is(err, fs.ErrNotExist)
}

// use calls work with the database. A reader skips the work if there is no store yet, so that it finds nothing.
func (c *connection) use(work func(*database) error) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	info, err := os.Stat(c.path())
	// What is written to a file that somebody has removed would be lost.
	if c.db != nil && (err != nil || !os.SameFile(info, c.db.file)) {
		c.db.abandon()
		c.db = nil
	}
	if errors.Is(err, fs.ErrNotExist) && !c.writes {
		return nil
	}
	if c.db == nil {
		if c.db, err = openDatabase(c.path()); err != nil {
			return c.explain(err)
		}
	}
	return c.explain(work(c.db))
}

// write runs work in a transaction, which outlives a kill of the process.
func (c *connection) write(work func(*database) error) error {
	return c.use(func(db *database) error { return db.transact(work) })
}

// writeDurably is write for a transaction that must outlive a power cut, together with all before it.
func (c *connection) writeDurably(work func(*database) error) error {
	return c.use(func(db *database) error {
		if err := db.script("PRAGMA synchronous = FULL"); err != nil {
			return err
		}
		return errors.Join(db.transact(work), db.script("PRAGMA synchronous = NORMAL"))
	})
}

// explain puts SQLite's errors in the user's terms.
func (c *connection) explain(err error) error {
	switch {
	case errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.IOERR_WRITE), errors.Is(err, sqlite3.IOERR_SHMSIZE):
		return fmt.Errorf("the disk that holds %s is full, or cannot be written", c.dir)
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB), errors.Is(err, errDamaged):
		return fmt.Errorf("%s is damaged; move that directory away to start a new store", c.dir)
	}
	return err
}

func (c *connection) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db != nil {
		c.db.close()
	}
	c.db = nil
	c.closed = true
}

// openDatabase opens or creates a store, and migrates it to the current format.
func openDatabase(path string) (_ *database, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// SQLite does not wait when two processes set up a file at once.
	lock := flock.New(filepath.Join(filepath.Dir(path), "opening"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	db := &database{statements: map[string]*sql.Stmt{}}
	if db.key, err = loadKey(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if db.pool, err = driver.Open(path, configure); err != nil {
		return nil, err
	}
	if db.conn, err = db.pool.Conn(context.Background()); err != nil {
		db.pool.Close()
		return nil, err
	}
	if err = db.migrate(path); err == nil {
		db.file, err = os.Stat(path)
	}
	if err != nil {
		db.abandon()
		return nil, err
	}
	for _, suffix := range companionSuffixes {
		_ = os.Chmod(path+suffix, 0o600) // SQLite makes them readable for all, but their directory is private too.
	}
	return db, nil
}

func configure(conn *sqlite3.Conn) error {
	// Without the planner's stability guarantee, SQLite compiles some queries again each time that their values are bound.
	_, err := conn.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true)
	return errors.Join(err, conn.BusyTimeout(busyTimeout), sqlmatch.Define(conn))
}

// companionSuffixes name the files that SQLite keeps beside a database.
var companionSuffixes = []string{"-wal", "-shm"}

// createPrivate makes an empty database unless there is one. It opens no existing file, since closing that would drop SQLite's locks.
func createPrivate(path string) error {
	if exists(path) {
		return nil
	}
	if err := createKey(filepath.Dir(path)); err != nil {
		return err
	}
	for _, suffix := range companionSuffixes {
		_ = os.Remove(path + suffix) // If it exists, it belonged to a database that was removed.
	}
	return os.WriteFile(path, nil, 0o600)
}

func (db *database) migrate(path string) error {
	var version int
	if err := db.row("PRAGMA user_version", nil, &version); err != nil {
		return err
	}
	if version > len(migrations) {
		const words = "%s was written by a newer mcpconsole (format %d, and this one reads up to format %d); upgrade, or use another --home"
		return fmt.Errorf(words, path, version, len(migrations))
	}
	setup := "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -2048; PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152;"
	if version == 0 {
		setup += "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
	}
	err := db.script(setup)
	for ; err == nil && version < len(migrations); version++ {
		step := fmt.Sprintf("%s PRAGMA user_version = %d", migrations[version], version+1)
		err = db.transact(func(db *database) error { return db.script(step) })
	}
	return err
}

func (db *database) close() {
	for _, statement := range db.statements {
		statement.Close()
	}
	db.conn.Close()
	db.pool.Close()
}

// abandon closes a database that is damaged or no longer at its path. An ordinary close would write to it, and would remove
// whatever files have the names of its companions by now.
func (db *database) abandon() {
	db.raw(func(conn *sqlite3.Conn) { _, _ = conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true) }) // It knows this option.
	db.close()
}

func (db *database) raw(work func(*sqlite3.Conn)) {
	_ = db.conn.Raw(func(conn any) error { // It fails only once the connection is closed.
		if conn, ok := conn.(driver.Conn); ok {
			work(conn.Raw())
		}
		return nil
	})
}

func (db *database) transact(work func(*database) error) error {
	err := db.exec("BEGIN IMMEDIATE")
	if err != nil {
		return err
	}
	if err = work(db); err == nil {
		err = db.exec("COMMIT")
	}
	if err != nil {
		_ = db.script("ROLLBACK") // SQLite may have rolled back already.
	}
	return err
}

// script runs statements that have no parameters, and keeps none of them compiled.
func (db *database) script(statements string) error {
	_, err := db.conn.ExecContext(context.Background(), statements)
	return err
}

// prepare compiles a statement once. Values are always bound, so there are few different statements.
func (db *database) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = db.statements[query]; statement == nil {
		if statement, err = db.conn.PrepareContext(context.Background(), query); err == nil {
			db.statements[query] = statement
		}
	}
	return statement, err
}

func (db *database) exec(query string, values ...any) error {
	statement, err := db.prepare(query)
	if err == nil {
		_, err = statement.Exec(values...)
	}
	return err
}

// each scans every row of a query into the columns, and then calls visit.
func (db *database) each(query string, values, columns []any, visit func()) error {
	statement, err := db.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// row scans the one row of a query. If there is none, the columns keep their values.
func (db *database) row(query string, values []any, columns ...any) error {
	return db.each(query, values, columns, func() {})
}

// Check reports what is wrong with the store in a directory, if anything is, and how many bytes it takes.
func Check(ctx context.Context, dir string) (size int64, err error) {
	reader := &connection{dir: dir}
	defer reader.close()
	err = reader.use(func(db *database) error {
		var finding string
		if err := db.conn.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&finding); err != nil {
			return err
		}
		if finding != "ok" {
			return fmt.Errorf("%w: %s", errDamaged, finding)
		}
		size, err = db.size()
		return err
	})
	return size, err
}
