package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	applicationID = 0x4D435043 // "MCPC"
	version       = 1
	pageSize      = 8192
	// busyTimeout is how long another process may keep this one waiting.
	busyTimeout = 5 * time.Second
)

// Times are nanoseconds since 1970. Calls have no index, which would double the
// cost of each: digest.go says what stands in for one.
const schema = `
CREATE TABLE calls (id INTEGER PRIMARY KEY, batch INT, time INT, duration INT, outcome TEXT,
	session TEXT, client TEXT, server TEXT, method TEXT, tool TEXT, verdict TEXT,
	request_size INT, reply_size INT, arguments TEXT, result TEXT);
CREATE TABLE digests (batch INTEGER PRIMARY KEY AUTOINCREMENT, first INT, last INT,
	earliest INT, latest INT, slowest INT, bits BLOB);
CREATE TABLE decisions (seq INTEGER PRIMARY KEY, time INT, call INT, request TEXT, session TEXT, needs TEXT,
	allow INT, scope TEXT, unconfined INT, reason TEXT, decided_by TEXT);
CREATE INDEX decisions_by_call ON decisions (call);
CREATE TABLE alerts (seq INTEGER PRIMARY KEY AUTOINCREMENT, id INT UNIQUE, time INT, call INT, session TEXT,
	server TEXT, tool TEXT, place TEXT, kind TEXT, pattern TEXT, severity TEXT, context TEXT);
CREATE INDEX alerts_by_call ON alerts (call);
CREATE TABLE events (seq INTEGER PRIMARY KEY, time INT, server TEXT, kind TEXT, message TEXT);
CREATE TABLE sessions (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, client TEXT, transport TEXT, revision TEXT,
	started INT, ended INT, time INT AS (max(started, ended)));
`

// A database is one connection, for one goroutine at a time.
type database struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// connect opens a file, and reports whether it holds an audit yet. It leaves a
// file that it does not understand as it is.
func connect(path string, flags sqlite3.OpenFlag) (db *database, ready bool, err error) {
	conn, err := sqlite3.OpenFlags(path, flags)
	if err != nil {
		return nil, false, err
	}
	db = &database{conn, map[string]*sqlite3.Stmt{}}
	if err = conn.BusyTimeout(busyTimeout); err == nil {
		ready, err = db.identify()
	}
	if err != nil {
		_, _ = conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
		db.close()
		return nil, false, err
	}
	keepPrivate(path)
	return db, ready, nil
}

func (db *database) identify() (ready bool, err error) {
	var application, found, tables int64
	err = db.each(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`, nil, func(r *row) bool {
		application, found, tables = r.int(), r.int(), r.int()
		return false
	})
	switch {
	case err != nil:
		return false, err
	case found > version && (application == applicationID || application == 0):
		return false, fmt.Errorf("%w (format %d, and this one reads format %d); upgrade, or use another --home", ErrNewer, found, version)
	case application != applicationID && (application != 0 || tables > 0):
		return false, errors.New("it is another program's database; move it away, or use another --home")
	}
	return tables > 0, nil
}

// keepPrivate covers the files that SQLite adds, which it creates for all to read.
func keepPrivate(path string) {
	for _, suffix := range []string{"-wal", "-shm"} {
		_ = os.Chmod(path+suffix, 0o600) // absent until the file is in WAL mode
	}
}

// openReader returns nil if there is no audit yet.
func openReader(path string) (*database, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	db, ready, err := connect(path, sqlite3.OPEN_READONLY)
	if ready {
		if err = db.conn.Exec("PRAGMA cache_size = -256"); err == nil {
			return db, nil
		}
	}
	db.close()
	return nil, err
}

func openWriter(path string) (*database, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	db, ready, err := connect(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	if !ready {
		err = db.create()
		keepPrivate(path)
	}
	if err == nil {
		// In WAL mode NORMAL loses nothing when the process dies, and syncs only at checkpoints.
		err = db.conn.Exec(`PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = 16777216;
			PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF`)
	}
	if err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (db *database) create() error {
	// SQLite does not wait when two processes change the journal mode at once.
	settings := fmt.Sprintf("PRAGMA synchronous = NORMAL; PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL", pageSize)
	err := db.conn.Exec(settings)
	for deadline := time.Now().Add(busyTimeout); errors.Is(err, sqlite3.BUSY) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
		err = db.conn.Exec(settings)
	}
	if err != nil {
		return err
	}
	return db.transact("BEGIN IMMEDIATE", func() error {
		if ready, err := db.identify(); ready || err != nil {
			return err
		}
		return db.conn.Exec(fmt.Sprintf("%sPRAGMA application_id = %d; PRAGMA user_version = %d", schema, applicationID, version))
	})
}

func (db *database) close() {
	if db == nil {
		return
	}
	for _, statement := range db.statements {
		statement.Close()
	}
	db.conn.Close()
}

func (db *database) transact(begin string, work func() error) error {
	err := db.exec(begin)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = db.exec("COMMIT")
	}
	if err != nil && !db.conn.GetAutocommit() {
		err = errors.Join(err, db.exec("ROLLBACK"))
	}
	return err
}

// prepare keeps each statement. Values are always bound, so there are few.
func (db *database) prepare(sql string) (statement *sqlite3.Stmt, err error) {
	if statement = db.statements[sql]; statement == nil {
		if statement, _, err = db.conn.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); err == nil {
			db.statements[sql] = statement
		}
	}
	return statement, err
}

func (db *database) exec(sql string, values ...any) error {
	return db.each(sql, values, func(*row) bool { return true })
}

// each visits the rows of a query until visit returns false.
func (db *database) each(sql string, values []any, visit func(*row) bool) error {
	statement, err := db.prepare(sql)
	if err != nil {
		return err
	}
	binding := binder{statement: statement}
	for _, value := range values {
		binding.value(value)
	}
	for r := (row{statement: statement}); binding.err == nil && statement.Step() && visit(&r); {
		r.column = 0
	}
	stepErr := statement.Err()
	resetErr := statement.Reset()
	for _, err := range [...]error{binding.err, stepErr, resetErr} {
		if err != nil {
			return err
		}
	}
	return nil
}

// number returns the first value of a query, or zero if there is none.
func (db *database) number(sql string, values ...any) (n int64, err error) {
	err = db.each(sql, values, func(r *row) bool { n = r.int(); return false })
	return n, err
}

func isDiskFull(err error) bool {
	return errors.Is(err, sqlite3.FULL) || slices.ContainsFunc(noRoom[:], func(full error) bool { return errors.Is(err, full) })
}

// cannotGrow is true for a failed write, whose cause SQLite often loses as it rolls back.
func cannotGrow(err error) bool {
	return errors.Is(err, sqlite3.IOERR_WRITE) || errors.Is(err, sqlite3.IOERR_SHMSIZE)
}

func isDamaged(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
}
