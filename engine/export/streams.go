package export

// This file reads a page from each store, and has it encoded.

import (
	"cmp"
	"os"
	"os/user"
	"runtime"
	"time"

	"mcpconsole/engine/record"
)

// A stream returns the batch that follows a place, and moves the place past it.
type stream func(at *place) (batch, error)

// A batch is the items of one request.
type batch struct {
	signal signal
	items  [][]byte
	more   bool
	// loss says why records before these are missing.
	loss string
	// ofLosses is true of the reports of losses, whose refusal must not be reported as another.
	ofLosses bool
}

var (
	lostCalls = map[record.Loss]string{
		record.Trimmed:  "the limits in [audit] removed records before they were sent",
		record.Replaced: "the audit was deleted or replaced; records that were neither sent nor restored are missing",
	}
	lostChanges = map[record.Loss]string{
		record.Trimmed:  "the limits in [undo] removed changes before they were sent",
		record.Replaced: "the checkpoints were deleted or replaced; changes that had not been sent are missing",
	}
)

func (e *Exporter) streams() []stream {
	return []stream{
		func(at *place) (batch, error) {
			page, err := e.audit.Calls(&at.Calls)
			return encodePage(e, traces, page, err, lostCalls, (*describer).call)
		},
		func(at *place) (batch, error) {
			page, err := e.audit.Alerts(&at.Alerts)
			return encodePage(e, logs, page, err, nil, (*describer).alert)
		},
		func(at *place) (batch, error) {
			page, err := e.audit.Decisions(&at.Decisions)
			return encodePage(e, logs, page, err, nil, (*describer).decision)
		},
		func(at *place) (batch, error) {
			page, err := e.audit.Connections(&at.Connections)
			return encodePage(e, logs, page, err, nil, (*describer).connection)
		},
		func(at *place) (batch, error) {
			page, err := e.changes.Changes(&at.Changes)
			return encodePage(e, logs, page, err, lostChanges, (*describer).change)
		},
		e.unsentLosses,
	}
}

func encodePage[T any](
	e *Exporter, s signal, page record.Page[T], err error, losses map[record.Loss]string, describe func(*describer, T),
) (batch, error) {
	b := batch{signal: s, more: page.More, loss: losses[page.Loss]}
	if err != nil || len(page.Records) == 0 {
		return b, err
	}
	d := e.newDescriber()
	for _, next := range page.Records {
		describe(d, next)
		b.items = append(b.items, d.take())
	}
	return b, d.err
}

func (e *Exporter) unsentLosses(at *place) (batch, error) {
	var page record.Page[loss]
	for _, l := range e.cursor.Losses {
		if l.Number > at.Losses {
			page.Records = append(page.Records, l)
			at.Losses = l.Number
		}
	}
	b, err := encodePage(e, logs, page, nil, nil, (*describer).loss)
	b.ofLosses = true
	return b, err
}

// A describer turns the records of one page into spans or log records. It looks up each call and session once.
type describer struct {
	encoder
	exporter *Exporter
	observed time.Time
	calls    map[record.ID]record.Call
	sessions map[string]record.Session
	// err is the first failure to look something up.
	err error
}

func (e *Exporter) newDescriber() *describer {
	return &describer{
		encoder:  encoder{mask: e.options.Mask, origin: e.cursor.Origin, quoted: map[string][]byte{}},
		exporter: e, observed: time.Now(), calls: map[record.ID]record.Call{}, sessions: map[string]record.Session{},
	}
}

// callOf completes what a record knows of its call. A call that needed no approval is stored only when it ends.
func (d *describer) callOf(known record.Call) record.Call {
	call, found := d.calls[known.ID]
	if !found && known.ID != 0 {
		var err error
		call, err = d.exporter.audit.Call(known.ID)
		d.err = cmp.Or(d.err, err)
		if call.Time.IsZero() {
			call = d.exporter.options.Recent(known.ID)
		}
		call.Arguments, call.Result = "", ""
		d.calls[known.ID] = call
	}
	if !call.Time.IsZero() {
		return call
	}
	session := d.sessionOf(known.Session)
	known.Client = cmp.Or(known.Client, session.Client)
	known.Project = cmp.Or(known.Project, session.Project)
	return known
}

func (d *describer) sessionOf(id string) record.Session {
	session, found := d.sessions[id]
	if !found && id != "" {
		var err error
		session, err = d.exporter.audit.Session(id)
		d.err = cmp.Or(d.err, err)
		d.sessions[id] = session
	}
	return session
}

// resource says which machine and which installation the records come from.
func (e *Exporter) resource() []byte {
	machine, _ := os.Hostname() // Without a name, service.instance.id still tells machines apart.
	out := encoder{}
	out.raw(`"attributes":[`)
	out.word("service.name", "mcpconsole")
	out.word("service.version", e.options.Version)
	out.word("service.instance.id", e.cursor.Origin)
	out.word("host.name", machine)
	out.word("os.type", runtime.GOOS)
	if owner, err := user.Current(); err == nil {
		out.word("process.owner", owner.Username)
	}
	out.close(']')
	return out.take()
}
