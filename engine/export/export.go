// Package export sends the audit and the recorded changes to an OpenTelemetry collector, over OTLP/HTTP. Start with [Start].
//
// A call is a span, and a decision, an alert, a connection or a change is a log record in that span. The exporter is no part
// of a call's path: it reads what has been stored, and moves a stored cursor once the collector has accepted it.
// So a record may be sent twice, with the same IDs, and is never skipped unnoticed.
//
// Each configuration file has a cursor of its own, and a lock. A host keeps the lock. While there is no host,
// each guest takes it for one round of sending at a time, and sends the records of all.
package export

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

const (
	// interval is how often the stores are read. SQLite gives no notice of what other processes write.
	interval = time.Second
	// maxBackoff bounds the pause after a failure, and maxRetryAfter the one that a collector may ask for.
	maxBackoff    = 30 * time.Second
	maxRetryAfter = time.Hour
	// closeTimeout is how long a process that ends goes on sending. The next one sends what is left.
	closeTimeout = 2 * time.Second
	// lossBannerTime is how long a loss is a fault, which the console always shows. Then it becomes a notice.
	lossBannerTime = 10 * time.Minute
)

// Options say what an exporter reads, and whom it tells.
type Options struct {
	// Config has the settings, which stay the same for the exporter's life.
	Config  *config.Config
	Source  config.Source
	Version string
	// Guest is true of a process that is not the host, such as that of `stdio` or `call`.
	Guest bool
	// AuditFile and UndoDir are the stores.
	AuditFile, UndoDir string
	// Mask hides the secrets that are known now, which may be more than when a record was stored.
	Mask func(text string) string
	// Hosts reports whether a name is a server's, and not that of an agent whose own tools pass the gate.
	Hosts func(server string) bool
	// Recent returns a call of this process that may not be stored yet, or the zero value.
	Recent func(record.ID) record.Call
	// Changed is told of each new status.
	Changed func(old, next Status)
}

// Status is what the operator should know of an export. Its text is masked.
type Status struct {
	// Failing is true while the collector does not take the records.
	Failing         bool
	Faults, Notices []string
}

// An Exporter sends in the background until it is closed. A nil Exporter is one that is turned off.
type Exporter struct {
	options   Options
	collector *collector
	audit     *audit.Feed
	changes   *undo.Feed
	cursor    *cursorFile
	status    atomic.Pointer[Status]

	closing chan struct{}
	cancel  context.CancelFunc
	stopped chan struct{}

	// The fields of this group belong to the goroutine that sends.
	// failures counts the rounds in a row that have failed.
	failures int
	// storeFault says why the cursor cannot be read or saved.
	storeFault error
}

// Start returns once the cursor is stored, so that every later record is sent. With the export turned off it returns nil,
// and forgets the cursor, so that what happens until the export is turned on again stays on the machine.
func Start(options Options) *Exporter {
	e := newExporter(options)
	if e == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	go e.run(ctx)
	return e
}

func newExporter(options Options) *Exporter {
	cursor := newCursorFile(options.Source.Home, options.Config, options.Guest)
	if options.Config.Export.OTLP == "" {
		cursor.forget()
		return nil
	}
	e := &Exporter{
		options: options, collector: newCollector(options.Config.Export, options.Source, options.Version), cursor: cursor,
		audit: audit.OpenFeed(options.AuditFile), changes: undo.OpenFeed(options.UndoDir),
		closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	e.status.Store(&Status{})
	e.storeFault = cursor.begin(e.end)
	e.publish()
	return e
}

// end returns the place that follows all that is stored now.
func (e *Exporter) end() (at place, err error) {
	if at.Bookmarks, err = e.audit.End(); err != nil {
		return at, err
	}
	// A store of checkpoints that cannot be read must not keep the audit from being sent. The bookmark then goes by its time.
	at.Changes, _ = e.changes.End()
	return at, nil
}

// Status does not block.
func (e *Exporter) Status() Status {
	if e == nil {
		return Status{}
	}
	return *e.status.Load()
}

// Close sends what is stored, for at most closeTimeout, unless the collector is failing.
func (e *Exporter) Close() {
	if e == nil {
		return
	}
	close(e.closing)
	timer := time.AfterFunc(closeTimeout, e.cancel)
	defer timer.Stop()
	<-e.stopped
}

func (e *Exporter) run(ctx context.Context) {
	defer close(e.stopped)
	defer e.release()
	defer e.cancel()
	first := interval
	if !e.options.Guest {
		first = 0 // A host says at once if the collector cannot be reached.
	}
	timer := time.NewTimer(first)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			e.round(ctx)
			timer.Reset(interval)
		case <-e.closing:
			e.round(ctx)
			return
		}
	}
}

func (e *Exporter) release() {
	e.audit.Close()
	e.changes.Close()
	e.collector.client.CloseIdleConnections()
	e.cursor.unlock()
}

// round sends all that waits, if it is this process's turn and no pause is in force.
func (e *Exporter) round(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	defer e.publish()
	ours, err := e.cursor.acquire(e.end)
	e.storeFault = err
	if e.options.Guest {
		defer e.cursor.unlock()
	}
	if !ours || e.options.Config.Export.Fault != "" {
		return
	}
	// A pause that is longer than any that is ever set comes from a clock that has been put back.
	if pause := time.Until(e.cursor.Failure.Retry); pause <= 0 || pause > maxRetryAfter {
		e.noteResult(e.drain(ctx))
	}
	e.storeFault = e.cursor.save()
}

// drain takes a page from each stream in turn, so that a flood of calls delays no alert.
func (e *Exporter) drain(ctx context.Context) (failure error) {
	streams := e.streams()
	for len(streams) > 0 {
		var unfinished []stream
		for _, next := range streams {
			more, err := e.advance(ctx, next)
			switch {
			case err == nil && more:
				unfinished = append(unfinished, next)
			case errors.As(err, new(*unavailableError)):
				return err
			case failure == nil:
				// The other streams go on, since a collector may take spans and have no pipeline for logs.
				failure = err
			}
		}
		streams = unfinished
		if failure == nil && len(streams) > 0 {
			e.noteResult(nil) // A long backlog is no failure.
		}
		if e.storeFault = e.cursor.save(); e.storeFault != nil && e.options.Guest {
			return failure
		}
		e.publish()
	}
	if failure == nil && !e.options.Guest {
		return e.collector.check(ctx)
	}
	return failure
}

// advance sends one page, and keeps the new place only if the collector has dealt with all of it.
func (e *Exporter) advance(ctx context.Context, next stream) (more bool, err error) {
	if ctx.Err() != nil {
		return false, e.collector.unreachable(ctx.Err())
	}
	at := e.cursor.Place
	b, err := next(&at)
	if err != nil {
		return false, err
	}
	rejected, err := e.collector.deliver(ctx, b.signal, e.resource(), b.items)
	if err != nil {
		return false, err
	}
	if len(b.items) > 0 || b.loss != "" || at.differs(e.cursor.Place) {
		e.cursor.Place = at
		e.cursor.unsaved = true
	}
	if b.loss != "" {
		e.cursor.addLoss(b.loss)
	}
	if rejected.count > 0 && !b.ofLosses {
		e.cursor.addLoss(e.options.Mask(rejected.String()))
	}
	return b.more, nil
}

// noteResult sets the pause after a failure. It is stored, so that each short-lived guest need not find the failure anew.
func (e *Exporter) noteResult(err error) {
	if err == nil {
		e.failures = 0
		e.cursor.setFailure(failure{})
		return
	}
	backoff := min(interval<<min(e.failures, 8), maxBackoff)
	e.failures++
	if errors.Is(err, context.Canceled) {
		backoff = maxBackoff // The process is ending, and has waited for the collector in vain.
	}
	pause := backoff/2 + rand.N(backoff/2)
	if unavailable, ok := errors.AsType[*unavailableError](err); ok {
		pause = max(pause, min(unavailable.retryAfter, maxRetryAfter))
	}
	since := e.cursor.Failure.Since
	if since.IsZero() {
		since = time.Now()
	}
	e.cursor.setFailure(failure{Since: since, Retry: time.Now().Add(pause), Reason: e.options.Mask(err.Error())})
}

func (e *Exporter) publish() {
	next := Status{Failing: e.cursor.Failure.Reason != ""}
	if fault := e.options.Config.Export.Fault; fault != "" {
		next.Faults = append(next.Faults, "the export is not sent: "+fault)
	} else if failure := e.cursor.Failure; failure.Reason != "" {
		const words = "the export is failing: %s. Its records have waited in the audit since %s."
		next.Faults = append(next.Faults, fmt.Sprintf(words, failure.Reason, failure.Since.Local().Format(time.DateTime)))
	}
	if e.storeFault != nil {
		next.Faults = append(next.Faults, "the export cannot keep its place: "+e.storeFault.Error())
	}
	for at, loss := range e.cursor.Losses {
		if at == len(e.cursor.Losses)-1 && time.Since(loss.Time) < lossBannerTime {
			next.Faults = append(next.Faults, loss.String())
		} else {
			next.Notices = append(next.Notices, loss.String())
		}
	}
	if old := e.Status(); !slices.Equal(old.Faults, next.Faults) || !slices.Equal(old.Notices, next.Notices) {
		e.status.Store(&next)
		e.options.Changed(old, next)
	}
}

// Gaps says which records of a configuration's export are known never to have reached the collector.
func Gaps(home config.Home, cfg *config.Config) (gaps []string) {
	stored, _ := newCursorFile(home, cfg, true).file.Load() // The check of the stores reports a file that cannot be read.
	for _, loss := range stored.Losses {
		gaps = append(gaps, loss.String())
	}
	return gaps
}

// Check asks the collector whether it takes spans and logs, and sends no record.
func Check(ctx context.Context, settings config.Export, source config.Source, version string) error {
	if settings.Fault != "" {
		return errors.New(settings.Fault)
	}
	c := newCollector(settings, source, version)
	defer c.client.CloseIdleConnections()
	return c.check(ctx)
}
