package audit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"
)

// A database is one connection, for one goroutine at a time.
type database struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	// version is the file's format as readVersion last saw it, or 0 if the file is empty.
	version int
	files   openFiles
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

// abandon closes a connection whose files are damaged or no longer at their paths. An ordinary close would write to
// the database, and remove whatever files have the names of its log and index by now.
func (db *database) abandon() {
	if db != nil {
		_, _ = db.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true) // This fails only for an unknown option.
		db.close()
	}
}

// A beginStatement starts a transaction.
type beginStatement string

const (
	beginRead  beginStatement = "BEGIN"
	beginWrite beginStatement = "BEGIN IMMEDIATE"
)

// transact runs work in a transaction, which it commits if work succeeds and rolls back otherwise.
func (db *database) transact(begin beginStatement, work func() error) error {
	err := db.exec(string(begin))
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

// prepare compiles a statement once and keeps it. Values are always bound, so there are few different statements.
func (db *database) prepare(sql string) (*sqlite3.Stmt, error) {
	if statement := db.statements[sql]; statement != nil {
		return statement, nil
	}
	statement, _, err := db.conn.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
	if err != nil {
		return nil, err
	}
	db.statements[sql] = statement
	return statement, nil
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
	if binding.err != nil {
		return binding.err
	}
	current := row{statement: statement}
	for statement.Step() && visit(&current) {
		current.column = 0
	}
	stepErr := statement.Err()
	return cmp.Or(stepErr, statement.Reset())
}

// number returns the first value of a query, or zero if there is none.
func (db *database) number(sql string, values ...any) (n int64, err error) {
	err = db.each(sql, values, func(r *row) bool {
		n = r.int()
		return false
	})
	return n, err
}

// list returns what read makes of each row of a query.
func list[T any](db *database, read func(*row) T, sql string, values ...any) (found []T, err error) {
	err = db.each(sql, values, func(r *row) bool {
		found = append(found, read(r))
		return true
	})
	return found, err
}

func isDiskFull(err error) bool {
	return errors.Is(err, sqlite3.FULL) || slices.ContainsFunc(diskFullErrors, func(full error) bool { return errors.Is(err, full) })
}

// isFailedWrite reports an error that a full disk may have caused. SQLite often loses the cause as it rolls back.
func isFailedWrite(err error) bool {
	return errors.Is(err, sqlite3.IOERR_WRITE) || errors.Is(err, sqlite3.IOERR_SHMSIZE)
}

func isDamaged(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.IOERR_SHORT_READ) ||
		errors.Is(err, errUnsound)
}
