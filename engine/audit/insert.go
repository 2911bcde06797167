package audit

import (
	"encoding/json"
	"math"
	"strings"

	"mcpconsole/engine/record"
)

// callsPerStatement is how many calls one statement stores when enough are waiting. SQLite copies each page
// that a statement changes to a journal, so few large statements are cheaper than many small ones.
const callsPerStatement = 64

var (
	insertCallSQL       = insertSQL("calls", "batch, "+callColumns, 1)
	insertManyCallsSQL  = insertSQL("calls", "batch, "+callColumns, callsPerStatement)
	insertDecisionSQL   = insertSQL("decisions", decisionColumns, 1)
	insertAlertSQL      = insertSQL("alerts", alertColumns, 1)
	insertConnectionSQL = insertSQL("connections", connectionColumns, 1)
	insertEventSQL      = insertSQL("events", eventColumns, 1)
	insertSessionSQL    = insertSQL("sessions", sessionColumns, 1)
)

// A call is stored when it ends, so calls are not stored in the order of their IDs. To let Tail find what is new, each
// transaction that stores calls gets the next batch number, and a row with the range of their IDs.
//
// That row goes in the table digests, because a host of format 1 may still be numbering its own batches there.
// Only such a host reads the last four columns, and these values tell it that any of its filters may match.
const (
	insertBatchSQL = `INSERT INTO digests (first, last, earliest, latest, slowest, bits)
		VALUES (?, ?, 0, 9223372036854775807, 9223372036854775807, x'')`
	lastBatchSQL = "SELECT seq FROM sqlite_sequence WHERE name = 'digests'"
)

func insertSQL(table, columns string, rows int) string {
	row := ",(?" + strings.Repeat(",?", strings.Count(columns, ",")) + ")"
	return "INSERT OR REPLACE INTO " + table + " (" + columns + ") VALUES " + strings.Repeat(row, rows)[1:]
}

// insert stores the records of a batch, inside the caller's transaction.
func (w *writer) insert(b *batch) error {
	err := w.insertCalls(b.calls)
	store := func(sql string, values ...any) {
		if err == nil {
			err = w.db.exec(sql, values...)
		}
	}
	for _, d := range b.decisions {
		needs, _ := json.Marshal(d.Needs) // A Need holds only strings, so this cannot fail.
		store(insertDecisionSQL, d.Time, int64(d.Call), d.Request, d.Session, string(needs),
			d.Allow, string(d.Scope), d.Unconfined, d.Reason, string(d.By))
	}
	for _, a := range b.alerts {
		store(insertAlertSQL, int64(a.ID), a.Time, int64(a.Call), a.Session, a.Server, a.Tool,
			string(a.Place), a.Kind, a.Pattern, string(a.Severity), a.Context, int64(a.Match.From), int64(a.Match.To))
	}
	for _, c := range b.connections {
		store(insertConnectionSQL, int64(c.ID), c.Time, int64(c.Call), c.Program, c.Host, int64(c.Port), string(c.Outcome), string(c.By),
			c.Count, c.Failed, c.Reason, c.Sent, c.Received)
	}
	for _, e := range b.events {
		store(insertEventSQL, e.Time, e.Server, e.Kind, e.Message)
	}
	for _, s := range b.sessions {
		store(insertSessionSQL, s.ID, s.Client, string(s.Transport), s.Revision, s.Started, s.Ended, s.Project, s.Directory, s.Claimed)
	}
	return err
}

func (w *writer) insertCalls(calls []record.Call) error {
	if len(calls) == 0 {
		return nil
	}
	ids := idRange{first: math.MaxInt64}
	for i := range calls {
		ids.first = min(ids.first, int64(calls[i].ID))
		ids.last = max(ids.last, int64(calls[i].ID))
	}
	if err := w.db.unindexCalls(calls, ids); err != nil {
		return err
	}
	if err := w.db.exec(insertBatchSQL, ids.first, ids.last); err != nil {
		return err
	}
	batchNumber := w.db.conn.LastInsertRowID()
	for len(calls) > 0 {
		sql, bound := insertManyCallsSQL, w.boundNames[:]
		if len(calls) < callsPerStatement {
			sql, bound = insertCallSQL, make([]callNames, 1)
		}
		if err := w.execInsertCalls(sql, batchNumber, calls[:len(bound)], bound); err != nil {
			return err
		}
		calls = calls[len(bound):]
	}
	return nil
}

// callNames are the values of callColumns from session to project, which mostly repeat from call to call.
type callNames [8]string

// execInsertCalls runs a statement that stores len(calls) calls. It runs for every call of the host, so it does not allocate.
//
// A statement keeps its values from one run to the next, and binding a text costs an allocation in SQLite. So bound
// holds the names that each of the statement's rows already has, and a name that repeats is not bound again.
func (w *writer) execInsertCalls(sql string, batchNumber int64, calls []record.Call, bound []callNames) error {
	statement, err := w.db.prepare(sql)
	if err != nil {
		return err
	}
	b := binder{statement: statement}
	for i := range calls {
		c := &calls[i]
		b.int(batchNumber, int64(c.ID), nanos(c.Time), int64(c.Duration), int64(c.RequestSize), int64(c.ReplySize))
		b.text(c.Arguments, c.Result)
		names := callNames{c.Session, c.Server, c.Method, c.Tool, string(c.Verdict), string(c.Outcome), c.Client, c.Project}
		for column, name := range names {
			if name != "" && name == bound[i][column] {
				b.next()
			} else {
				b.text(name)
			}
		}
		bound[i] = names
		b.text(c.Summary)
		b.int(int64(c.Waited))
		b.text(c.Violation, c.Traceparent)
	}
	if b.err != nil {
		clear(bound)
		return b.err
	}
	return statement.Exec()
}
