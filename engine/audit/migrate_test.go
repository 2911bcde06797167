package audit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// openAsFormat1Host returns a connection that has brought the file to version 1 and no further.
func openAsFormat1Host(t *testing.T, path string) *database {
	db := must(openWriter(path, migrations[:1]))
	t.Cleanup(db.close)
	return db
}

// storeAsFormat1Host stores a call with the statements that a host of format 1 runs. Its digest has no bit set,
// and so would hide the call from any filter that still read digests.
func storeAsFormat1Host(db *database, c record.Call) {
	check(db.transact(beginWrite, func() error {
		batch := must(db.number("SELECT seq FROM sqlite_sequence WHERE name = 'digests'")) + 1
		insertWithBatch(db, batch, c)
		return db.exec("INSERT INTO digests VALUES (?1, ?2, ?2, ?3, ?3, ?4, zeroblob(4000))", batch, int64(c.ID), c.Time, int64(c.Duration))
	}))
}

// storeAsAnotherProgram stores a call with no batch number and no digest.
func storeAsAnotherProgram(db *database, c record.Call) {
	insertWithBatch(db, 0, c)
	check(db.exec("UPDATE calls SET batch = NULL WHERE id = ?", int64(c.ID)))
}

func insertWithBatch(db *database, batch int64, c record.Call) {
	check(db.exec(`INSERT OR REPLACE INTO calls (batch, id, time, duration, request_size, reply_size, session, server, method, tool,
		verdict, outcome, client, arguments, result) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
		batch, int64(c.ID), c.Time, int64(c.Duration), int64(c.RequestSize), int64(c.ReplySize), c.Session, c.Server, c.Method, c.Tool,
		string(c.Verdict), string(c.Outcome), c.Client, c.Arguments, c.Result))
}

// indexedSample returns a call that enters every index.
func indexedSample(n int) record.Call {
	call := sample(n)
	call.Outcome = record.Error
	call.Duration = time.Second
	call.Time = call.Time.Add(-time.Hour)
	return call
}

// expectEveryFilterFinds checks that each kind of search finds exactly the given results of indexedSample.
func expectEveryFilterFinds(t *testing.T, log *Log, want ...record.Call) {
	t.Helper()
	for _, text := range []string{"", "status:error", "session:s1", "slower:1s", "since:2h until:30m", "server:files tool:echo", "HELLO"} {
		query := operator.CallQuery{Filter: must(record.ParseFilter(text, time.Now()))}
		if got := must(log.Calls(query)); !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func versionOf(path string) int {
	db := must(openReader(path))
	defer db.close()
	return db.version
}

func TestVersion1ReadsTheSameBeforeAndAfterItsMigration(t *testing.T) {
	path := scratch(t)
	old := openAsFormat1Host(t, path)
	calls := []record.Call{indexedSample(1), indexedSample(2)}
	storeAsFormat1Host(old, calls[0])
	storeAsAnotherProgram(old, calls[1])
	alert := record.Alert{ID: record.NewID(), Time: calls[0].Time, Call: calls[0].ID, Context: "an old alert"}
	check(old.exec("INSERT INTO alerts (id, time, call, context) VALUES (?, ?, ?, ?)",
		int64(alert.ID), alert.Time, int64(alert.Call), alert.Context))

	reader := openReadOnly(t, path)
	expectWhole := func(version int) {
		t.Helper()
		expectEveryFilterFinds(t, reader, calls...)
		expectEqual(t, must(reader.Alerts(operator.CallQuery{})), []record.Alert{alert})
		expectEqual(t, must(reader.Detail(calls[0].ID)).Alerts, []record.Alert{alert})
		expectEqual(t, versionOf(path), version)
	}
	expectWhole(1)
	open(t, path, config.Audit{})
	expectWhole(len(migrations))
}

func TestAFormat1HostGoesOnRecordingAfterTheMigration(t *testing.T) {
	path := scratch(t)
	synctest.Test(t, func(t *testing.T) {
		old := openAsFormat1Host(t, path)
		var calls []record.Call
		next := func() record.Call {
			calls = append(calls, indexedSample(len(calls)))
			return calls[len(calls)-1]
		}
		storeAsAnotherProgram(old, next())
		storeAsFormat1Host(old, next())

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var followed []record.Call
		var following sync.WaitGroup
		reader := openReadOnly(t, path)
		following.Go(func() {
			check(reader.Tail(ctx, operator.CallQuery{}, func(call record.Call) { followed = append(followed, call) }))
		})
		synctest.Wait()

		log := open(t, path, config.Audit{})
		for range 3 {
			storeAsFormat1Host(old, next())
			time.Sleep(time.Second)
			log.Call(next())
			time.Sleep(time.Second)
		}
		stop()
		following.Wait()
		expectEqual(t, followed, calls)
		expectEveryFilterFinds(t, log, calls...)
		expectEqual(t, must(list(old, (*row).text, "PRAGMA integrity_check")), []string{"ok"})
	})
}

func TestHostsThatOpenVersion1AtOnceAllSucceed(t *testing.T) {
	path := scratch(t)
	call := indexedSample(1)
	storeAsFormat1Host(openAsFormat1Host(t, path), call)
	// Each connection has read version 1 before any of them migrates.
	var hosts []*database
	for range 4 {
		hosts = append(hosts, openAsFormat1Host(t, path))
	}
	var migrating sync.WaitGroup
	for _, host := range hosts {
		migrating.Go(func() {
			if err := host.migrate(migrations); err != nil || host.version != len(migrations) {
				t.Errorf("version %d: %v", host.version, err)
			}
		})
	}
	migrating.Wait()
	expectEveryFilterFinds(t, openReadOnly(t, path), call)
}

func TestAFailedStepKeepsTheStepsBeforeItAndNothingOfItsOwn(t *testing.T) {
	path := scratch(t)
	db := openAsFormat1Host(t, path)
	storeAsFormat1Host(db, sample(1))
	err := db.migrate(append(slices.Clone(migrations), "DELETE FROM calls; SELECT * FROM absent"))
	if err == nil || !strings.Contains(err.Error(), "cannot upgrade it to format") {
		t.Errorf("got %v", err)
	}
	expectEqual(t, versionOf(path), len(migrations))
	expectEqual(t, len(everything(openReadOnly(t, path))), 1)
}

func TestAnOpenReaderRefusesAFileThatALaterReleaseHasMigrated(t *testing.T) {
	path := scratch(t)
	db := openAsFormat1Host(t, path)
	reader := openReadOnly(t, path)
	check(db.migrate(append(slices.Clone(migrations), "CREATE TABLE later (text)")))
	if _, err := reader.Calls(operator.CallQuery{}); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v", err)
	}
}
