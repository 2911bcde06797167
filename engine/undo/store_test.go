//go:build unix

package undo

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func TestContentIsCompressedAndStoredOnce(t *testing.T) {
	m := newMachine(t)
	m.call("head -c 900000 /dev/urandom > a")
	once := m.size()
	m.call("for n in 1 2 3 4 5; do cp a copy$n; done; echo more >> a; yes 'the same line' | head -c 900000 > text")
	if grown := m.size() - once; grown > 200_000 {
		t.Errorf("the store grew by %d bytes", grown)
	}
}

func TestTheOldestChangesMakeRoom(t *testing.T) {
	m := newMachine(t)
	m.settings.MaxSize = 2 << 20
	var calls []record.ID
	for range 30 {
		calls = append(calls, m.call("head -c 200000 /dev/urandom > a"))
		m.sh("cp ../latest ../latest-but-one 2>/dev/null || true; cp a ../latest")
		if size := m.size(); size > m.settings.MaxSize {
			t.Fatalf("the store takes %d bytes", size)
		}
	}
	if info, err := os.Stat(m.store.reader.path()); err != nil || info.Size() > m.settings.MaxSize {
		t.Errorf("the file is %v, %v", info, err)
	}
	if _, err := m.store.Undo(t.Context(), operator.UndoRequest{Call: calls[0]}); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("got %v", err)
	}
	m.undo(operator.UndoRequest{Call: calls[29]})
	m.sh("cmp a ../latest-but-one")
}

func TestAProjectThatIsTooLargeCostsNoOtherItsHistory(t *testing.T) {
	m := newMachine(t)
	m.settings.MaxSize = 2 << 20
	call := m.call("echo 1 > a")
	m.sh("mkdir ../large; for n in 1 2 3; do head -c 900000 /dev/urandom > ../large/$n; done")
	_, _, err := m.store.Begin(t.Context(), m.about(), Reach{Projects: []string{filepath.Join(m.home, "large")}})
	if err == nil || !strings.Contains(err.Error(), "undo.max_size") {
		t.Errorf("got %v", err)
	}
	m.wantChanges(call, "created a")
}

func TestChangesExpire(t *testing.T) {
	m := newMachine(t)
	call := m.call("head -c 900000 /dev/urandom > a")
	m.settings.MaxAge = time.Nanosecond
	m.must(m.store.trim(0))
	m.wantChanges(call)
	if m.size() > 200_000 {
		t.Errorf("the store still takes %d bytes", m.size())
	}
	m.settings.MaxAge = time.Hour
	m.wantChanges(m.call("echo 1 > a"), "modified a")
}

func TestAStoreThatCannotBeUsedSaysWhy(t *testing.T) {
	m := newMachine(t)
	m.call("echo 1 > a")
	m.sh("rm -r ../state/undo")
	m.undo(operator.UndoRequest{Call: m.call("rm a")})
	m.wantFile("a", "1\n")

	fails := func(want string) {
		t.Helper()
		if _, _, err := m.open().Begin(t.Context(), m.about(), m.reach()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	m.must(m.store.writer.use(func(db *database) error { return db.script("PRAGMA user_version = 2") }))
	m.store.Close()
	fails("newer mcpconsole (format 2")
	m.sh("mv ../state/undo/key ..")
	fails("is damaged; move that directory away")
	m.sh("rm ../state/undo/*; mv ../key ../state/undo; yes | head -c 9000 > ../state/undo/" + fileName)
	fails("is damaged; move that directory away")
	m.settings.Enabled = false
	fails("turned off")
}

func TestDamagedContentIsNotRestored(t *testing.T) {
	m := newMachine(t)
	m.sh("echo 1 > a")
	call := m.call("echo 2 > a")
	m.must(m.store.writer.write(func(db *database) error {
		return db.exec("UPDATE chunks SET data = ?", db.key.Seal(nil, nil, encoder().EncodeAll([]byte("wrong"), nil), nil))
	}))
	m.wantStep(m.undo(operator.UndoRequest{Call: call}), "a", operator.Impossible, "damaged")
	m.wantFile("a", "2\n")
}

func TestReadingCreatesNoStore(t *testing.T) {
	m := newMachine(t)
	sets, err := m.store.ChangeSets(operator.ChangeQuery{})
	if _, missing := os.Stat(filepath.Join(m.home, "state")); sets != nil || err != nil || !errors.Is(missing, os.ErrNotExist) {
		t.Errorf("got %v, %v, %v", sets, err, missing)
	}
}

func TestFilters(t *testing.T) {
	m := newMachine(t)
	first := m.call("echo 1 > Alpha.go")
	m.call("echo 1 > beta.go")
	for query, want := range map[string]int{
		"": 2, "alpha": 1, ".go LINE": 2, "project": 0, "project:project": 2, "project:ject": 0, "project:" + m.project: 2, "session:s2": 0,
		"since:1h server:shell": 2, "until:1h": 0, "100%": 0, strconv.FormatInt(int64(first), 10): 1,
	} {
		filter, err := record.ParseFilter(query, time.Now())
		m.must(err)
		if sets, err := m.store.ChangeSets(operator.ChangeQuery{Filter: filter}); err != nil || len(sets) != want {
			t.Errorf("%q finds %d (%v), want %d", query, len(sets), err, want)
		}
	}
}

func TestACallCompilesNoQueryAgain(t *testing.T) {
	m := newMachine(t)
	for range 3 {
		m.call("echo more >> a", removing("a"))
	}
	for _, c := range []*connection{m.store.reader, m.store.writer} {
		m.must(c.use(func(db *database) error {
			db.raw(func(conn *sqlite3.Conn) {
				for statement := range conn.Stmts() {
					if strings.HasPrefix(statement.SQL(), "SELECT") && statement.Status(sqlite3.STMTSTATUS_REPREPARE, false) > 1 {
						t.Errorf("SQLite compiles this for each call: %s", statement.SQL())
					}
				}
			})
			return nil
		}))
	}
}
