package audit

import (
	"errors"
	"fmt"
	"time"
)

// migrations are the steps from an empty file to the current format. The first step makes version 1, the second
// makes version 2, and so on. A new audit goes through all of them, so it cannot differ from an upgraded one.
//
// To change the format, append a step, and never edit one that has been released. Two rules hold:
//
//   - A host of an earlier release may still be writing to the file, and must lose no record. So a step adds
//     tables, indexes, and columns that have a default, and it leaves in place what earlier releases write to.
//   - `mcpconsole audit` reads a file without migrating it. So a query checks database.version before it names
//     something that a step added.
var migrations = []string{
	// Times are nanoseconds since 1970, and durations are nanoseconds. An interrupted call stays stored as in flight; see markInterrupted.
	// See insertBatchSQL for what the table digests holds today.
	`CREATE TABLE calls (id INTEGER PRIMARY KEY, batch INT, time INT, duration INT, outcome TEXT,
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
		started INT, ended INT, time INT AS (max(started, ended)));`,

	// An index entry adds about half to the cost of storing a call, so a quick and successful call
	// enters only the first of these indexes. search.go says which search uses which.
	`CREATE INDEX calls_by_session ON calls (session);
	CREATE INDEX calls_not_ok ON calls (outcome) WHERE outcome != 'ok';
	CREATE INDEX calls_slow ON calls (id, duration) WHERE duration >= 10000000;
	CREATE INDEX calls_time_unlike_id ON calls (time) WHERE time / 1000 - (id >> 10) NOT BETWEEN -1000000 AND 1000000;
	ALTER TABLE alerts ADD COLUMN match_from INT DEFAULT 0;
	ALTER TABLE alerts ADD COLUMN match_to INT DEFAULT 0;
	ALTER TABLE calls ADD COLUMN project TEXT DEFAULT '';
	ALTER TABLE calls ADD COLUMN summary TEXT DEFAULT '';
	ALTER TABLE calls ADD COLUMN waited INT DEFAULT 0;
	ALTER TABLE calls ADD COLUMN violation TEXT DEFAULT '';
	ALTER TABLE calls ADD COLUMN traceparent TEXT DEFAULT '';
	ALTER TABLE sessions ADD COLUMN project TEXT DEFAULT '';
	ALTER TABLE sessions ADD COLUMN directory TEXT DEFAULT '';
	ALTER TABLE sessions ADD COLUMN claimed INT DEFAULT 0;
	CREATE TABLE identity AS SELECT random() AS id;
	CREATE TABLE connections (seq INTEGER PRIMARY KEY AUTOINCREMENT, id INT UNIQUE, time INT, call INT, program TEXT, host TEXT, port INT,
		outcome TEXT, decided_by TEXT, count INT, failed INT, reason TEXT, sent INT, received INT);
	CREATE INDEX connections_by_call ON connections (call);` + indexTables,
}

// The first versions that have what their names say.
const (
	versionWithIndexes     = 2
	versionWithIdentity    = 2
	versionWithAlertMatch  = 2
	versionWithProjects    = 2
	versionWithConnections = 2
)

const (
	applicationID = 0x4D435043 // "MCPC"
	// migrationTimeout is how long a process waits for another one's step. Indexing a full audit takes seconds.
	migrationTimeout = 2 * time.Minute
)

var errForeign = errors.New("it is another program's database; move it away, or use another --home")

// readVersion sets db.version, and fails unless the file is empty or an audit of at most the given version.
func (db *database) readVersion(maxVersion int) error {
	var application, version, tables int64
	const sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
	err := db.each(sql, nil, func(r *row) bool {
		application, version, tables = r.int(), r.int(), r.int()
		return false
	})
	switch {
	case err != nil:
		return err
	case version > int64(maxVersion) && (application == applicationID || application == 0):
		return fmt.Errorf("%w (format %d, and this one reads up to format %d); upgrade, or use another --home", ErrNewer, version, maxVersion)
	case tables == 0 && (application == applicationID || application == 0):
		db.version = 0
	case application == applicationID && version > 0:
		db.version = int(version)
	default:
		return errForeign
	}
	return nil
}

// migrate applies the steps that the file lacks. Each step commits together with its version number, so
// a process that is killed half way leaves the file at the version before.
func (db *database) migrate(steps []string) error {
	if err := db.conn.BusyTimeout(migrationTimeout); err != nil {
		return err
	}
	for db.version < len(steps) {
		if err := db.transact(beginWrite, func() error { return db.applyNextStep(steps) }); err != nil {
			return err
		}
	}
	return db.conn.BusyTimeout(busyTimeout)
}

func (db *database) applyNextStep(steps []string) error {
	// Another process may have migrated the file while this one waited for the write lock.
	if err := db.readVersion(len(steps)); err != nil || db.version == len(steps) {
		return err
	}
	next := db.version + 1
	sql := fmt.Sprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", steps[db.version], applicationID, next)
	if err := db.conn.Exec(sql); err != nil {
		return fmt.Errorf("cannot upgrade it to format %d: %w", next, err)
	}
	db.version = next
	return nil
}
