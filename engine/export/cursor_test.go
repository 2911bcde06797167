package export

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/export/exporttest"
	"mcpconsole/engine/record"
)

func TestOnlyWhatHappensWhileTheExportIsOnIsSent(t *testing.T) {
	m := newMachine(t)
	m.call("before")
	m.log.Alert(record.Alert{Time: time.Now()})
	m.log.Decision(record.Decision{Time: time.Now()})
	m.log.Connection(record.Connection{ID: record.NewID(), Time: time.Now()})
	e := m.host()
	m.call("first")
	m.send(e)
	e.release()
	m.settings.OTLP = ""
	wantEqual(t, "the exporter that is off", m.host(), nil)
	m.call("meanwhile")
	m.settings.OTLP = m.URL
	e = m.host()
	m.call("second")
	m.send(e)
	m.wantTools(m.Collector, "first second")
	wantEqual(t, "log records were sent", strings.Contains(m.Received(), "logRecords"), false)
	wantFault(t, e, "")
}

func TestACallIsSentOnceWhenItEndsAndHoldsUpNoOther(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	slow := newCall("slow", record.Running)
	m.must(m.log.Commit(slow, record.Decision{Time: time.Now()}))
	m.call("quick")
	m.send(e)
	m.wantTools(m.Collector, "quick")
	wantEqual(t, "decisions", len(m.Events("mcpconsole.decision")), 1)

	e.release()
	slow.Outcome = record.OK
	m.log.Call(slow)
	e = m.host()
	m.send(e)
	m.openAudit(config.Audit{})
	m.send(e)
	m.wantTools(m.Collector, "quick slow")
	wantEqual(t, "the decision's span", m.Events("mcpconsole.decision")[0].SpanID, m.Spans()[1].SpanID)
	wantEqual(t, "open calls", len(e.cursor.Place.Calls.Open), 0)
}

func TestACallWhoseHostDiedIsSentAsInterrupted(t *testing.T) {
	for _, seenRunning := range []bool{true, false} {
		m := newMachine(t)
		e := m.host()
		m.log.Call(newCall("cut", record.Running))
		if seenRunning {
			m.send(e)
		}
		e.release()
		m.openAudit(config.Audit{})
		e = m.host()
		m.send(e)
		m.send(e)
		m.wantTools(m.Collector, "cut")
		wantEqual(t, "the error", m.Spans()[0].Get("error.type"), "interrupted")
	}
}

func TestABacklogArrivesWholeThroughFailuresAndRestarts(t *testing.T) {
	const calls = 3500
	m := newMachine(t)
	m.host().release()
	slow := newCall("slow", record.OK)
	for n := range calls - 1 {
		m.call(fmt.Sprint(n))
		m.log.Alert(record.Alert{Time: time.Now()})
		if n%2 == 0 {
			m.must(m.log.Flush())
		}
	}
	m.log.Call(slow)
	requests := 0
	m.Intercept(func(w http.ResponseWriter, r *http.Request, items []exporttest.Item) bool {
		requests++
		return requests%3 == 0 && exporttest.Status(http.StatusServiceUnavailable)(w, r, items)
	})
	for range 8 {
		e := m.host()
		m.send(e)
		e.release()
	}
	ids := map[string]bool{}
	for _, span := range m.Spans() {
		ids[span.SpanID] = true
	}
	wantEqual(t, "spans", len(m.Spans()), calls)
	wantEqual(t, "different spans", len(ids), calls)
	wantEqual(t, "alerts", len(m.Events("mcpconsole.alert")), calls-1)
	wantEqual(t, "gaps", len(m.Events("mcpconsole.export.gap")), 0)
}

func TestWhatIsSentAgainAfterACrashHasTheSameIDs(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	unmoved, err := os.ReadFile(e.cursor.file.Path)
	m.must(err)
	m.must(m.log.Commit(newCall("once", record.OK), record.Decision{Time: time.Now()}))
	m.send(e)
	e.release()
	m.must(os.WriteFile(e.cursor.file.Path, unmoved, 0o600))
	m.send(m.host())
	spans, decisions := m.Spans(), m.Events("mcpconsole.decision")
	wantEqual(t, "the span", spans[1].TraceID+spans[1].SpanID, spans[0].TraceID+spans[0].SpanID)
	wantEqual(t, "the log record", decisions[1].Get("log.record.uid"), decisions[0].Get("log.record.uid"))
}

func TestTheBacklogFollowsAChangedEndpoint(t *testing.T) {
	m := newMachine(t)
	stale := m.guest()
	m.call("sent")
	m.send(stale)
	m.Intercept(exporttest.Status(http.StatusNotFound))
	m.call("waiting")
	m.send(stale)
	m.Intercept(nil)

	moved := exporttest.New(t)
	m.settings.OTLP = moved.URL
	e := m.guest()
	m.send(stale)
	m.send(e)
	m.wantTools(m.Collector, "sent")
	m.wantTools(moved, "waiting")
}

func TestProcessesOfOneConfigurationSendEachRecordOnce(t *testing.T) {
	m := newMachine(t)
	one, other := m.guest(), m.guest()
	for at, e := range []*Exporter{one, other, one} {
		m.call(fmt.Sprint(at))
		m.send(e)
	}
	host := m.host()
	m.send(host)
	m.call("left")
	m.send(one)
	m.wantTools(m.Collector, "0 1 2")

	// The operator has not accepted the configuration that this guest reads.
	m.settings.OTLP = ""
	m.guest()
	host.release()
	m.send(other)
	m.wantTools(m.Collector, "0 1 2 left")

	m.host()
	m.call("off")
	m.send(one)
	m.wantTools(m.Collector, "0 1 2 left")
}

func TestRecordsWaitForAProcessThatHasTheVariables(t *testing.T) {
	m := newMachine(t)
	m.settings.Fault = "KEY is not set"
	e := m.guest()
	m.call("kept")
	m.send(e)
	wantFault(t, e, "KEY is not set")
	m.wantTools(m.Collector, "")
	m.settings.Fault = ""
	m.send(m.host())
	m.wantTools(m.Collector, "kept")
}

func TestAnAuditThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	for _, calls := range []string{"a", "a b c d"} { // fewer batches than the old audit had, and more
		m := newMachine(t)
		e := m.host()
		store := func(tools string) {
			for tool := range strings.FieldsSeq(tools) {
				m.must(m.log.Commit(newCall(tool, record.OK), record.Decision{Time: time.Now()}))
			}
		}
		store("x y")
		m.send(e)
		m.must(m.log.Close())
		m.must(os.Remove(m.auditFile()))
		m.openAudit(config.Audit{})
		store(calls)
		m.send(e)
		m.wantTools(m.Collector, "x y "+calls)
		wantEqual(t, "decisions", len(m.Events("mcpconsole.decision")), len(m.Spans()))
		wantEqual(t, "gaps", len(m.Events("mcpconsole.export.gap")), 1)
		wantFault(t, e, "deleted or replaced")
	}
}

func TestAnAuditThatItsHostRestoresGivesAwayNoHistory(t *testing.T) {
	m := newMachine(t)
	m.call("before")
	e := m.host()
	m.send(e)
	m.call("unsent")
	m.must(m.log.Flush())
	m.must(os.Remove(m.auditFile()))
	m.send(e)
	m.wantTools(m.Collector, "unsent")
}

func TestRecordsThatRetentionRemovesAreReportedOnlyIfTheyWereNotSent(t *testing.T) {
	for _, sent := range []bool{true, false} {
		m := newMachine(t)
		e := m.host()
		old := newCall("old", record.OK)
		old.Time = old.Time.Add(-time.Hour)
		m.must(m.log.Commit(old, record.Decision{Time: old.Time}))
		want, gaps := "new", 1
		if sent {
			m.send(e)
			want, gaps = "old new", 0
		}
		// The writer applies its limits after its first batch, and before it takes the second.
		m.openAudit(config.Audit{MaxAge: time.Minute})
		m.log.Event(record.Event{Time: time.Now()})
		m.must(m.log.Flush())
		m.must(m.log.Commit(newCall("new", record.OK), record.Decision{Time: time.Now()}))
		m.send(e)
		m.wantTools(m.Collector, want)
		wantEqual(t, "decisions", len(m.Events("mcpconsole.decision")), len(m.Spans()))
		wantEqual(t, "gaps", len(m.Events("mcpconsole.export.gap")), gaps)
		wantEqual(t, "gaps for doctor", len(Gaps(m.source.Home, e.options.Config)), gaps)
	}
}

func TestAHostKeepsItsPlaceWhenTheCursorIsLost(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	m.send(e)
	m.must(os.WriteFile(e.cursor.file.Path, []byte("{"), 0o600))
	m.call("one")
	m.send(e)
	wantFault(t, e, "is damaged")
	m.must(os.RemoveAll(filepath.Dir(e.cursor.file.Path)))
	m.send(e)
	wantFault(t, e, "")
	e.release()
	m.call("two")
	m.send(m.host())
	m.wantTools(m.Collector, "one two")
}

func TestAnIdleExporterWritesAndSendsNothing(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	m.call("one")
	m.log.Call(newCall("running", record.Running))
	m.send(e)
	before, err := os.Stat(e.cursor.file.Path)
	m.must(err)
	m.Intercept(exporttest.Status(http.StatusTeapot))
	m.send(e)
	after, err := os.Stat(e.cursor.file.Path)
	m.must(err)
	wantEqual(t, "the cursor's time", after.ModTime(), before.ModTime())
	wantFault(t, e, "")
}
