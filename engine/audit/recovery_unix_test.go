//go:build unix

package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// filled returns the path of a closed audit with this many calls.
func filled(t *testing.T, calls int) string {
	path := scratch(t)
	log := must(Open(path, config.Audit{}))
	for n := range calls {
		log.Call(sample(n))
	}
	check(log.Close())
	return path
}

func TestTwoHostsRestoreOneAuditWithNoRecordTwice(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"directory": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"database":  os.Remove,
		"wal":       func(path string) error { return os.Remove(path + walSuffix) },
		"index":     func(path string) error { return os.Remove(path + indexSuffix) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filled(t, 1000)
			hosts := []*Log{open(t, path, config.Audit{}), open(t, path, config.Audit{})}
			inFlight := running(0)
			check(hosts[1].Commit(inFlight, allowed))
			hosts[0].Event(record.Event{Time: time.Now(), Server: "files", Kind: "ready"})
			check(hosts[0].Flush())
			check(lose(path))
			for _, host := range hosts {
				check(host.Flush())
				check(host.Commit(sample(0), record.Decision{Time: time.Now()}))
				expectEqual(t, len(host.Recoveries()), 1)
			}
			check(hosts[1].Flush())
			reader := openReadOnly(t, path)
			expectEqual(t, len(everything(reader)), 1003)
			expectEqual(t, len(must(reader.Events(record.Filter{Server: "files"}, 0))), 1)
			detail := must(reader.Detail(inFlight.ID))
			expectEqual(t, len(detail.Decisions), 1)
			expectEqual(t, detail.Outcome, record.Running)
			check(Verify(t.Context(), path))
		})
	}
}

func TestAMovedAuditIsWholeInBothPlaces(t *testing.T) {
	path := filled(t, 10)
	log := open(t, path, config.Audit{})
	check(log.Commit(sample(0), allowed))
	check(os.Rename(path, path+".old"))
	check(log.Close())
	expectEqual(t, len(everything(openReadOnly(t, path))), 11)
	expectEqual(t, len(everything(openReadOnly(t, path+".old"))), 11)
}

func TestAnAuditThatIsMovedIntoPlaceKeepsItsRecords(t *testing.T) {
	path, other := filled(t, 10), filled(t, 500)
	log := open(t, path, config.Audit{})
	check(log.Commit(sample(0), allowed))
	check(os.Rename(other, path))
	check(log.Commit(sample(1), allowed))
	expectEqual(t, len(everything(log)), 512)
	check(Verify(t.Context(), path))
}

func TestAWALThatIsCutShortLeavesASoundAudit(t *testing.T) {
	path := filled(t, 1000)
	log := open(t, path, config.Audit{})
	for n := range 20 {
		check(log.Commit(sample(n), allowed))
	}
	check(os.Truncate(path+walSuffix, 3*pageSize))
	last := sample(0)
	check(log.Commit(last, allowed))
	check(Verify(t.Context(), path))
	calls := everything(openReadOnly(t, path))
	if len(calls) <= 1000 || calls[len(calls)-1].ID != last.ID {
		t.Errorf("there are %d calls, and the last is %v", len(calls), calls[len(calls)-1])
	}
}

func TestAnotherProgramsCheckpointIsNoLoss(t *testing.T) {
	path := scratch(t)
	log := open(t, path, config.Audit{})
	for n := range 3 {
		check(log.Commit(sample(n), allowed))
		execute(path, "PRAGMA wal_checkpoint(TRUNCATE)")
		check(log.Flush())
	}
	expectEqual(t, len(everything(log)), 3)
	expectEqual(t, len(log.Recoveries()), 0)
}

func TestRecordsAroundDamageAreSavedWhenTheFileIsMovedAway(t *testing.T) {
	path := filled(t, 5000)
	file := must(os.OpenFile(path, os.O_RDWR, 0))
	page := bytes.Index(must(os.ReadFile(path)), []byte("hello 2500")) / pageSize
	must(file.WriteAt(make([]byte, pageSize), int64(page)*pageSize))
	check(file.Close())

	log := open(t, path, config.Audit{})
	eventually(t, "the damage is found", func() bool { return log.Flush() != nil })
	if err := log.Commit(sample(0), allowed); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a commit gave %v", err)
	}
	check(os.Rename(path, path+".damaged"))
	check(log.Flush())
	if saved := len(everything(log)); saved < 4900 || saved >= 5000 {
		t.Errorf("%d calls were saved", saved)
	}
	if words := log.Recoveries(); len(words) != 1 || !strings.Contains(words[0], "some records are lost") {
		t.Errorf("the recoveries are %q", words)
	}
}

func TestATruncatedAuditTakesNoApproval(t *testing.T) {
	path := filled(t, 5000)
	log := open(t, path, config.Audit{})
	check(log.Commit(sample(0), allowed))
	check(os.Truncate(path, 20*pageSize))
	if err := log.Commit(sample(1), allowed); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a commit gave %v", err)
	}
}

func TestAReaderSaysThatItsAuditHasGone(t *testing.T) {
	path := filled(t, 1)
	reader := openReadOnly(t, path)
	check(os.Remove(path))
	if _, err := reader.Calls(operator.CallQuery{}); err == nil || !strings.Contains(err.Error(), "was deleted") {
		t.Errorf("a query gave %v", err)
	}
}
