package export

// This file describes decisions, alerts, connections, changes and losses as log records, each with an event name.

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

// A severity is OTLP's number for a level, with its name.
type severity struct{ number, name string }

var (
	severityInfo  = severity{"9", "INFO"}
	severityWarn  = severity{"13", "WARN"}
	severityError = severity{"17", "ERROR"}
)

// An event is what every log record has.
type event struct {
	name     string
	time     time.Time
	severity severity
	// summary is a line for a person who reads the log.
	summary string
	// call is as much as the record knows of its call. Its ID is zero if there is none.
	call record.Call
	// key sets the record apart from others of its name.
	key []int64
}

// event writes a log record, and has more add the attributes that are particular to it.
func (d *describer) event(e event, more func()) {
	call := d.callOf(e.call)
	if call.ID != 0 {
		d.span(call)
	}
	d.time("timeUnixNano", e.time)
	d.time("observedTimeUnixNano", d.observed)
	d.raw(`"eventName":"`, e.name, `","severityNumber":`, e.severity.number, `,"severityText":"`, e.severity.name, `","body":{"stringValue":`)
	d.masked(e.summary)
	d.raw(`},"attributes":[`)
	d.word("log.record.uid", d.id(e.name, e.key...)[:32])
	d.identify(call)
	more()
	d.close(']')
}

func (d *describer) decision(decision record.Decision) {
	e := event{
		name: "mcpconsole.decision", time: decision.Time, severity: severityWarn, summary: "denied",
		call: record.Call{ID: decision.Call, Session: decision.Session}, key: []int64{int64(decision.Call), decision.Time.UnixNano()},
	}
	if decision.Allow {
		e.severity, e.summary = severityInfo, "allowed"
	}
	e.summary += " by " + string(decision.By)
	var needs, causes []string
	for _, need := range decision.Needs {
		needs = append(needs, d.need(need))
		if need.Why != "" {
			causes = append(causes, need.Why)
		}
	}
	if len(needs) > 0 {
		e.summary += ": " + strings.Join(needs, "; ")
	}
	d.event(e, func() {
		d.flag("mcpconsole.decision.allowed", decision.Allow)
		d.word("mcpconsole.decision.by", string(decision.By))
		d.word("mcpconsole.decision.scope", string(decision.Scope))
		d.flag("mcpconsole.decision.prompted", decision.Request != "")
		d.flag("mcpconsole.decision.unconfined", decision.Unconfined)
		d.texts("mcpconsole.decision.needs", needs)
		if d.sendsArguments() {
			d.texts("mcpconsole.decision.causes", causes)
			d.text("mcpconsole.decision.reason", decision.Reason)
		}
	})
}

// need names a right, as in "category delete (rm) in /home/me/app". The subject of one that asks each time may quote the call.
func (d *describer) need(need approvals.Need) string {
	words := string(need.Kind)
	if need.Subject != "" && (need.Kind != approvals.EachTime || d.sendsArguments()) {
		words += " " + need.Subject
	}
	if need.Program != "" {
		words += " (" + need.Program + ")"
	}
	if need.Dir != "" && need.Dir != approvals.NoPaths {
		words += " in " + need.Dir
	}
	if need.Irreversible {
		words += ", irreversible"
	}
	if need.Protected {
		words += ", protected"
	}
	return words
}

func (d *describer) alert(alert record.Alert) {
	e := event{
		name: "mcpconsole.alert", time: alert.Time, severity: severityInfo, key: []int64{int64(alert.ID)},
		summary: fmt.Sprintf("%s alert: %s in the %s", alert.Severity, alert.Kind, alert.Place),
		call:    record.Call{ID: alert.Call, Session: alert.Session, Server: alert.Server, Tool: alert.Tool},
	}
	switch alert.Severity {
	case record.Medium:
		e.severity = severityWarn
	case record.High:
		e.severity = severityError
	}
	d.event(e, func() {
		d.word("mcpconsole.alert.severity", string(alert.Severity))
		d.text("mcpconsole.alert.kind", alert.Kind)
		d.text("mcpconsole.alert.pattern", alert.Pattern)
		d.word("mcpconsole.alert.place", string(alert.Place))
		// A tool's definition is its server's text, and holds nothing of the user's.
		if alert.Place == record.InDefinition || alert.Place == record.InArguments && d.sendsArguments() || d.sendsResults() {
			d.text("mcpconsole.alert.context", alert.Context)
		}
	})
}

func (d *describer) connection(c record.Connection) {
	e := event{
		name: "mcpconsole.connection", time: c.Time, severity: severityWarn, call: record.Call{ID: c.Call},
		summary: fmt.Sprintf("%s: %s to %s", c.Outcome, c.Program, net.JoinHostPort(c.Host, strconv.Itoa(c.Port))),
		key:     []int64{int64(c.ID), c.Count, c.Failed, c.Sent, c.Received},
	}
	if c.Outcome == record.ConnectionAllowed {
		e.severity = severityInfo
	}
	if c.Host == "" {
		e.summary = string(c.Outcome) + ": connections to further hosts"
	}
	d.event(e, func() {
		d.word("mcpconsole.connection.id", strconv.FormatInt(int64(c.ID), 10))
		d.text("process.executable.name", c.Program)
		if c.Host != "" {
			d.text("server.address", c.Host)
			d.number("server.port", int64(c.Port))
		}
		d.word("mcpconsole.connection.outcome", string(c.Outcome))
		d.word("mcpconsole.connection.by", string(c.By))
		d.number("mcpconsole.connection.count", c.Count)
		d.number("mcpconsole.connection.failed", c.Failed)
		d.number("mcpconsole.connection.sent", c.Sent)
		d.number("mcpconsole.connection.received", c.Received)
		if d.sendsArguments() {
			d.text("mcpconsole.connection.reason", c.Reason)
		}
	})
}

func (d *describer) change(c undo.FedChange) {
	e := event{
		name: "mcpconsole.change", time: c.Call.Time, severity: severityInfo, summary: string(c.Kind) + " " + c.Path,
		call: c.Call, key: []int64{int64(c.Call.ID), c.ID},
	}
	d.event(e, func() {
		d.text("file.path", c.Path)
		d.word("mcpconsole.change.kind", string(c.Kind))
		d.word("mcpconsole.change.type", string(c.Type))
		d.text("mcpconsole.change.git", c.Git)
		d.flag("mcpconsole.change.undoable", c.NotHeld == "")
		d.word("mcpconsole.change.unsure", c.Unsure)
	})
}

func (d *describer) loss(l loss) {
	e := event{name: "mcpconsole.export.gap", time: l.Time, severity: severityError, summary: l.Reason, key: []int64{l.Time.UnixNano()}}
	d.event(e, func() {})
}
