package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// must returns value, and panics on an error, so that goroutines and helper processes can use it too.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// scratch returns a path for an audit, with characters that an SQLite URI would take as syntax.
func scratch(t testing.TB) string { return filepath.Join(t.TempDir(), "state ?#%", "audit.db") }

func open(t testing.TB, path string, limits config.Audit) *Log {
	log := must(Open(path, limits))
	t.Cleanup(func() { log.Close() })
	return log
}

func openReadOnly(t testing.TB, path string) *Log {
	log := must(OpenReadOnly(path))
	t.Cleanup(func() { log.Close() })
	return log
}

func sample(n int) record.Call {
	return record.Call{
		ID: record.NewID(), Time: time.Unix(0, time.Now().UnixNano()), Session: "s1", Client: "editor", Server: "files",
		Method: "tools/call", Tool: "echo", Verdict: record.VerdictRead, Outcome: record.OK, Duration: time.Millisecond,
		RequestSize: 120, ReplySize: 99,
		Arguments: fmt.Sprintf(`{"message":"hello %d"}`, n), Result: fmt.Sprintf(`{"content":[{"type":"text","text":"Echo: hello %d"}]}`, n),
	}
}

func running(n int) record.Call {
	call := sample(n)
	call.Outcome = record.Running
	return call
}

var allowed = record.Decision{Time: time.Now(), Decision: approvals.Decision{Allow: true, Scope: approvals.Once, By: "console"}}

func everything(log *Log) []record.Call { return must(log.Calls(operator.CallQuery{Frames: true})) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func expectEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func execute(path, sql string) {
	conn := must(sqlite3.OpenFlags(path, 0))
	check(conn.Exec(sql))
	check(conn.Close())
}

func TestEveryRecordComesBackWhole(t *testing.T) {
	path := scratch(t)
	log := open(t, path, config.Audit{})
	call := running(1)
	call.Project = "/src/api"
	call.Client = "'; DROP TABLE calls; --\x00\xff"
	decision := record.Decision{
		Time: call.Time, Call: call.ID, Request: "r1", Session: "s1", Needs: []approvals.Need{{Kind: approvals.Tool, Subject: "x", Why: "y"}},
		Decision: approvals.Decision{Allow: true, Scope: approvals.Session, Unconfined: true, Reason: "why", By: "console"},
	}
	denial := record.Decision{Time: call.Time, Call: call.ID, Decision: approvals.Decision{By: "expiry"}}
	alert := record.Alert{
		ID: record.NewID(), Time: call.Time, Call: call.ID, Session: "s1", Server: "files", Tool: "echo",
		Place: record.InResult, Kind: "keys", Pattern: "sk-", Severity: record.High, Context: "key [masked]", Match: record.Span{From: 4, To: 12},
	}
	connection := record.Connection{
		ID: record.NewID(), Time: call.Time, Call: call.ID, Program: "npm", Host: "a.test", Port: 443, Outcome: record.ConnectionAllowed,
		By: approvals.ByGrant, Count: 3, Failed: 1, Reason: "no route", Sent: 5, Received: 1 << 40,
	}
	log.Connection(record.Connection{ID: connection.ID, Call: call.ID, Count: 1})
	event := record.Event{Time: call.Time, Server: "files", Kind: "failed", Message: "exit 3"}
	session := record.Session{ID: "s1", Client: "editor", Transport: record.ViaConnect, Revision: "2025-06-18", Started: call.Time}
	log.Session(session)
	check(log.Flush())
	session.Project = call.Project
	session.Directory = "/src/api/cmd"
	session.Claimed = true

	log.Session(session)
	check(log.Commit(call, decision))
	expectEqual(t, everything(openReadOnly(t, path)), []record.Call{call})
	call.Outcome = record.Error
	session.Ended = call.Time.Add(time.Second)
	log.Call(call)
	log.Decision(denial)
	log.Alert(alert)
	log.Connection(connection)
	log.Event(event)
	log.Session(session)
	check(log.Close())

	log = openReadOnly(t, path)
	decisions := []record.Decision{decision, denial}
	expectEqual(t, must(log.Detail(call.ID)),
		record.Detail{
			Call: call, Origin: session, Decisions: decisions, Alerts: []record.Alert{alert}, Connections: []record.Connection{connection},
		})
	expectEqual(t, must(log.Decisions(call.ID, 7)), map[record.ID][]record.Decision{call.ID: decisions})
	keys := record.Filter{Server: "files", Words: []string{"KEYS"}}
	expectEqual(t, must(log.Alerts(operator.CallQuery{Filter: keys})), []record.Alert{alert})
	expectEqual(t, len(must(log.Alerts(operator.CallQuery{Filter: record.Filter{Words: []string{"absent"}}}))), 0)
	expectEqual(t, must(log.Events(record.Filter{Server: "files"}, 0)), []record.Event{event})
	expectEqual(t, must(log.Sessions(record.Filter{}, 5)), []record.Session{session})
	expectEqual(t, len(must(log.Sessions(record.Filter{Since: call.Time.Add(time.Hour)}, 5))), 0)
	if _, err := log.Detail(7); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown call: %v", err)
	}
	if err := log.Commit(call, decision); !errors.Is(err, ErrClosed) {
		t.Errorf("a commit to a read-only audit: %v", err)
	}
}

func TestRecordsAreStoredWithin100ms(t *testing.T) {
	path := scratch(t)
	synctest.Test(t, func(t *testing.T) {
		log := open(t, path, config.Audit{})
		reader := openReadOnly(t, path)
		for n := 1; n <= 200; n++ {
			log.Event(record.Event{Time: time.Now()})
			time.Sleep(10 * time.Millisecond)
			if stored := len(must(reader.Events(record.Filter{}, 0))); stored < n-9 {
				t.Fatalf("%d of %d are stored", stored, n)
			}
		}
	})
}

func TestFilesArePrivate(t *testing.T) {
	path := scratch(t)
	check(open(t, path, config.Audit{}).Commit(running(1), allowed))
	for _, file := range []string{filepath.Dir(path), path, path + "-wal", path + "-shm", path + lockDirSuffix, lockPath(path, 0)} {
		if mode := must(os.Stat(file)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s is %v", file, mode)
		}
	}
}

func TestAFileThatIsNotOursIsRefusedUntouched(t *testing.T) {
	for want, prepare := range map[string]func(path string){
		"newer mcpconsole": func(path string) {
			check(must(Open(path, config.Audit{})).Close())
			execute(path, fmt.Sprint("PRAGMA user_version = ", len(migrations)+1))
		},
		"another program's": func(path string) { execute(path, "CREATE TABLE notes (text)") },
		"move the file":     func(path string) { check(os.WriteFile(path, bytes.Repeat([]byte("text"), 999), 0o600)) },
	} {
		path := filepath.Join(t.TempDir(), "audit.db")
		prepare(path)
		before := must(os.ReadFile(path))
		_, writeErr := Open(path, config.Audit{MaxSize: 1})
		_, readErr := OpenReadOnly(path)
		for _, err := range []error{writeErr, readErr} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "audit.db") {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if !bytes.Equal(before, must(os.ReadFile(path))) {
			t.Errorf("%s: the file has changed", want)
		}
	}
}

func TestAMissingAuditReadsAsEmptyAndIsNotCreated(t *testing.T) {
	path := scratch(t)
	expectEqual(t, len(everything(openReadOnly(t, path))), 0)
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Error("reading created the directory")
	}
}

func TestNothingIsDroppedUnderLoad(t *testing.T) {
	const hosts, writers, calls = 3, 4, 1500
	path := scratch(t)
	padding := strings.Repeat("x", 2000)
	var all sync.WaitGroup
	for range hosts {
		all.Go(func() {
			log := must(Open(path, config.Audit{}))
			var host sync.WaitGroup
			for range writers {
				host.Go(func() {
					for n := range calls {
						call := sample(n)
						call.Result += padding
						if n == calls-1 {
							check(log.Commit(call, allowed))
						} else {
							log.Call(call)
						}
					}
				})
			}
			host.Wait()
			check(log.Close())
		})
	}
	all.Wait()
	expectEqual(t, len(everything(openReadOnly(t, path))), hosts*writers*calls)
}

func TestACallInFlightReadsAsInterruptedOnceItsHostIsGone(t *testing.T) {
	path := scratch(t)
	outcome := func(id record.ID) record.Outcome { return must(openReadOnly(t, path).Detail(id)).Outcome }
	first := open(t, path, config.Audit{})
	old := running(1)
	check(first.Commit(old, allowed))
	second := open(t, path, config.Audit{})
	other := running(2)
	check(second.Commit(other, allowed))
	if old.ID.WriterID() == other.ID.WriterID() || outcome(old.ID) != record.Running {
		t.Fatalf("two hosts share a writer ID, or a live call reads as %s", outcome(old.ID))
	}
	check(first.Close())
	expectEqual(t, outcome(old.ID), record.Interrupted)
	eventually(t, "the clock passes the ID", func() bool { return time.Since(other.ID.Time()) > time.Millisecond })
	third := open(t, path, config.Audit{}) // It takes the first host's writer ID.
	for want, id := range map[record.Outcome]record.ID{record.Interrupted: old.ID, record.Running: other.ID} {
		if calls := must(third.Calls(operator.CallQuery{Filter: record.Filter{Outcome: want}})); len(calls) != 1 || calls[0].ID != id {
			t.Errorf("%s: got %+v", want, calls)
		}
	}
}

func TestRetentionByAgeNeedsNoWrites(t *testing.T) {
	path := scratch(t)
	synctest.Test(t, func(t *testing.T) {
		log := open(t, path, config.Audit{MaxAge: 48 * time.Hour})
		count := func() int {
			return len(everything(log)) + len(must(log.Events(record.Filter{}, 0))) + len(must(log.Connections(1))[1]) +
				len(must(log.Alerts(operator.CallQuery{}))) + len(must(log.Sessions(record.Filter{}, 0)))
		}
		for day := range 2 {
			for n := range 5000 {
				log.Call(sample(n))
			}
			log.Event(record.Event{Time: time.Now()})
			log.Alert(record.Alert{Time: time.Now()})
			log.Connection(record.Connection{ID: record.NewID(), Time: time.Now(), Call: 1})
			log.Session(record.Session{ID: fmt.Sprint(day), Started: time.Now()})
			time.Sleep(23 * time.Hour)
		}
		for _, want := range []int{2 * 5004, 5004, 0} {
			expectEqual(t, count(), want)
			time.Sleep(20 * time.Hour)
		}
		expectEqual(t, must(log.reader.number("SELECT count(*) FROM digests")), int64(0))
	})
}

func TestRetentionBySizeKeepsTheNewest(t *testing.T) {
	path := scratch(t)
	for _, limit := range []int64{4 << 20, 1 << 20} {
		log := open(t, path, config.Audit{MaxSize: limit})
		var ids []record.ID
		for n := range limit / 128 {
			call := sample(int(n))
			ids = append(ids, call.ID)
			log.Call(call)
			if n%10 == 0 {
				log.Alert(record.Alert{Time: call.Time, Call: call.ID})
			}
		}
		check(log.Flush())
		eventually(t, "the file fits", func() (fits bool) {
			check(log.read(func(db *database) error {
				fits = must(db.number("PRAGMA page_count"))*pageSize <= limit
				return nil
			}))
			return fits
		})
		check(log.Close())
		reader := openReadOnly(t, path)
		kept := everything(reader)
		check(reader.Close())
		if size := must(os.Stat(path)).Size(); size > limit || int64(len(kept)) < limit/400 || kept[0].ID != ids[len(ids)-len(kept)] {
			t.Errorf("limit %d: %d bytes hold %d calls, or not the newest", limit, size, len(kept))
		}
	}
}

func TestRetentionRemovesFewLargeRows(t *testing.T) {
	path := scratch(t)
	synctest.Test(t, func(t *testing.T) {
		log := open(t, path, config.Audit{MaxSize: 4 << 20})
		for n := range 100 {
			call := sample(n)
			call.Arguments = strings.Repeat("x", 64<<10)
			check(log.Commit(call, allowed))
			time.Sleep(time.Second)
			if kept := len(everything(log)); kept < min(n+1, 45) || kept > 64 {
				t.Fatalf("%d of %d calls are kept", kept, n+1)
			}
		}
	})
}
