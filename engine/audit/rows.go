package audit

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// Each record's columns, in the order in which it is stored and read.
const (
	callColumns     = "id, time, duration, request_size, reply_size, session, server, method, tool, verdict, outcome, client, arguments, result"
	decisionColumns = "time, call, request, session, needs, allow, scope, unconfined, reason, decided_by"
	alertColumns    = "id, time, call, session, server, tool, place, kind, pattern, severity, context"
	eventColumns    = "time, server, kind, message"
	sessionColumns  = "id, client, transport, revision, started, ended"
)

// callsAtOnce is how many calls one statement stores, when there are so many.
const callsAtOnce = 16

type insertions struct{ call, calls, decision, alert, event, session string }

var inserts = sync.OnceValue(func() insertions {
	into := func(table, columns string, rows int) string {
		row := ",(?" + strings.Repeat(",?", strings.Count(columns, ",")) + ")"
		return "INSERT OR REPLACE INTO " + table + " (" + columns + ") VALUES " + strings.Repeat(row, rows)[1:]
	}
	return insertions{
		call:     into("calls", "batch, "+callColumns, 1),
		calls:    into("calls", "batch, "+callColumns, callsAtOnce),
		decision: into("decisions", decisionColumns, 1),
		alert:    into("alerts", alertColumns, 1),
		event:    into("events", eventColumns, 1),
		session:  into("sessions", sessionColumns, 1),
	}
})

func (w *writer) insert(b *batch) error {
	err := w.insertCalls(b.calls)
	store := func(sql string, values ...any) {
		if err == nil {
			err = w.db.exec(sql, values...)
		}
	}
	for _, d := range b.decisions {
		needs, _ := json.Marshal(d.Needs) // strings only
		store(inserts().decision, d.Time, int64(d.Call), d.Request, d.Session, string(needs), d.Allow, string(d.Scope), d.Unconfined, d.Reason, string(d.By))
	}
	for _, a := range b.alerts {
		store(inserts().alert, int64(a.ID), a.Time, int64(a.Call), a.Session, a.Server, a.Tool, string(a.Place), a.Kind, a.Pattern, string(a.Severity), a.Context)
	}
	for _, e := range b.events {
		store(inserts().event, e.Time, e.Server, e.Kind, e.Message)
	}
	for _, s := range b.sessions {
		store(inserts().session, s.ID, s.Client, string(s.Transport), s.Revision, s.Started, s.Ended)
	}
	return err
}

// lastBatch is the greatest batch number that was ever stored.
const lastBatch = "SELECT seq FROM sqlite_sequence WHERE name = 'digests'"

func (w *writer) insertCalls(calls []record.Call) error {
	if len(calls) == 0 {
		return nil
	}
	batch, err := w.db.number(lastBatch)
	for err == nil && len(calls) > 0 {
		if w.digest == nil || w.digest.full() {
			w.digest = newDigest()
		}
		batch++
		for err == nil && len(calls) > 0 && !w.digest.full() {
			sql, n := inserts().calls, callsAtOnce
			if len(calls) < n {
				sql, n = inserts().call, 1
			}
			err = w.insertSome(sql, batch, calls[:n])
			calls = calls[n:]
		}
		if err == nil {
			err = w.digest.store(w.db, batch)
		}
	}
	return err
}

// insertSome runs for every call of the host, so it binds without allocating.
func (w *writer) insertSome(sql string, batch int64, calls []record.Call) error {
	statement, err := w.db.prepare(sql)
	if err != nil {
		return err
	}
	b := binder{statement: statement}
	for i := range calls {
		c := &calls[i]
		b.int(batch, int64(c.ID), nanos(c.Time), int64(c.Duration), int64(c.RequestSize), int64(c.ReplySize))
		now := namesOf(c)
		for field, name := range now {
			// A statement keeps its values, most names repeat, and binding one costs an allocation in SQLite.
			if len(calls) == callsAtOnce && name == w.bound[i][field] && name != "" {
				b.next()
			} else {
				b.text(name)
			}
		}
		if len(calls) == callsAtOnce {
			w.bound[i] = now
		}
		b.text(c.Arguments, c.Result)
		w.digest.add(c)
	}
	if b.err != nil {
		clear(w.bound[:])
		return b.err
	}
	return statement.Exec()
}

func (r *row) call() record.Call {
	return record.Call{
		ID: record.ID(r.int()), Time: r.time(), Duration: time.Duration(r.int()), RequestSize: int(r.int()), ReplySize: int(r.int()),
		Session: r.text(), Server: r.text(), Method: r.text(), Tool: r.text(), Verdict: record.Verdict(r.text()),
		Outcome: record.Outcome(r.text()), Client: r.text(), Arguments: r.text(), Result: r.text(),
	}
}

func (r *row) decision() record.Decision {
	d := record.Decision{Time: r.time(), Call: record.ID(r.int()), Request: r.text(), Session: r.text()}
	if needs := r.text(); json.Unmarshal([]byte(needs), &d.Needs) != nil {
		d.Needs = []approvals.Need{{Why: needs}} // edited by hand: show what is there
	}
	d.Decision = approvals.Decision{
		Allow: r.int() != 0, Scope: approvals.Scope(r.text()), Unconfined: r.int() != 0, Reason: r.text(), By: approvals.Decider(r.text()),
	}
	return d
}

func (r *row) alert() record.Alert {
	return record.Alert{
		ID: record.ID(r.int()), Time: r.time(), Call: record.ID(r.int()), Session: r.text(), Server: r.text(), Tool: r.text(),
		Place: record.Place(r.text()), Kind: r.text(), Pattern: r.text(), Severity: record.Severity(r.text()), Context: r.text(),
	}
}

func (r *row) event() record.Event {
	return record.Event{Time: r.time(), Server: r.text(), Kind: r.text(), Message: r.text()}
}

func (r *row) session() record.Session {
	return record.Session{ID: r.text(), Client: r.text(), Transport: record.Transport(r.text()), Revision: r.text(), Started: r.time(), Ended: r.time()}
}
