package audit

import (
	"encoding/json"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// Each record's columns, in the order in which they are stored and read.
const (
	callColumnsV1 = "id, time, duration, request_size, reply_size, arguments, result, session, server, method, tool, verdict, outcome, client"
	callColumns   = callColumnsV1 + ", project, summary, waited, violation, traceparent"

	decisionColumns = "time, call, request, session, needs, allow, scope, unconfined, reason, decided_by"
	alertColumnsV1  = "id, time, call, session, server, tool, place, kind, pattern, severity, context"
	alertColumns    = alertColumnsV1 + ", match_from, match_to"
	eventColumns    = "time, server, kind, message"

	connectionColumns = "id, time, call, program, host, port, outcome, decided_by, count, failed, reason, sent, received"

	sessionColumnsV1 = "id, client, transport, revision, started, ended"
	sessionColumns   = sessionColumnsV1 + ", project, directory, claimed"
)

// callColumns returns what to select for row.call, with defaults for the columns that the file's version lacks.
func (db *database) callColumns() string {
	if db.version < versionWithProjects {
		return callColumnsV1 + ", '', '', 0, '', ''"
	}
	return callColumns
}

// sessionColumns does the same for row.session.
func (db *database) sessionColumns() string {
	if db.version < versionWithProjects {
		return sessionColumnsV1 + ", '', '', 0"
	}
	return sessionColumns
}

// alertColumns returns what to select for row.alert, with defaults for the columns that the file's version lacks.
func (db *database) alertColumns() string {
	if db.version < versionWithAlertMatch {
		return alertColumnsV1 + ", 0, 0"
	}
	return alertColumns
}

func (r *row) call() record.Call {
	return record.Call{
		ID: record.ID(r.int()), Time: r.time(), Duration: time.Duration(r.int()), RequestSize: int(r.int()), ReplySize: int(r.int()),
		Arguments: r.text(), Result: r.text(), Session: r.text(), Server: r.text(), Method: r.text(), Tool: r.text(),
		Verdict: record.Verdict(r.text()), Outcome: record.Outcome(r.text()), Client: r.text(), Project: r.text(),
		Summary: r.text(), Waited: time.Duration(r.int()), Violation: r.text(), Traceparent: r.text(),
	}
}

func (r *row) decision() record.Decision {
	d := record.Decision{Time: r.time(), Call: record.ID(r.int()), Request: r.text(), Session: r.text()}
	if needs := r.text(); json.Unmarshal([]byte(needs), &d.Needs) != nil {
		d.Needs = []approvals.Need{{Why: needs}} // Someone edited the row, so show its text as it is.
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
		Match: record.Span{From: int(r.int()), To: int(r.int())},
	}
}

func (r *row) connection() record.Connection {
	return record.Connection{
		ID: record.ID(r.int()), Time: r.time(), Call: record.ID(r.int()), Program: r.text(), Host: r.text(), Port: int(r.int()),
		Outcome: record.ConnectionOutcome(r.text()), By: approvals.Decider(r.text()), Count: r.int(), Failed: r.int(), Reason: r.text(),
		Sent: r.int(), Received: r.int(),
	}
}

func (r *row) event() record.Event {
	return record.Event{Time: r.time(), Server: r.text(), Kind: r.text(), Message: r.text()}
}

func (r *row) session() record.Session {
	return record.Session{
		ID: r.text(), Client: r.text(), Transport: record.Transport(r.text()), Revision: r.text(), Started: r.time(), Ended: r.time(),
		Project: r.text(), Directory: r.text(), Claimed: r.int() != 0,
	}
}
