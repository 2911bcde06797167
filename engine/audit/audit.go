// Package audit keeps the record of sessions, calls, decisions, alerts and server
// events in SQLite. Start with [Open], or with [OpenReadOnly] where no host runs.
//
// Callers only queue records. One goroutine writes them, many to a transaction,
// and removes what the limits no longer allow. Several processes may share a file.
// Text is stored as it is given: mask and bound it first.
package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
)

// The errors that callers may want to tell apart.
var (
	ErrDiskFull = errors.New("the disk is full")
	ErrNewer    = errors.New("it was written by a newer mcpconsole")
	ErrNotFound = errors.New("it is not in the audit")
	ErrClosed   = errors.New("the audit is not open for writing")
)

// A Log is an open audit. It is safe for concurrent use.
type Log struct {
	path   string
	limits config.Audit
	fault  atomic.Pointer[error]

	mu     sync.Mutex
	room   sync.Cond // signals that the queue has shrunk, or never will
	queue  *batch
	busy   bool // a batch is being written
	lost   int  // records that found no room during a fault
	closed bool

	wake, urgent chan struct{}
	stopped      chan struct{}

	reading sync.Mutex
	reader  *database // opened by the first query
	retired bool      // no more queries
}

// Open opens or creates an audit, and gives [record.NewID] a lane that no other
// process on this file has. A limit of zero is no limit. A full disk is no error
// here: it shows as a [Log.Fault] until there is room.
func Open(path string, limits config.Audit) (*Log, error) {
	l := newLog(path)
	l.limits = limits
	w := &writer{log: l}
	if err := w.connect(); isDiskFull(err) || cannotGrow(err) {
		l.setFault(err)
	} else if err != nil {
		return nil, l.explain("open", err)
	}
	l.wake, l.urgent, l.stopped = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{})
	go w.run()
	return l, nil
}

// OpenReadOnly opens an audit for queries. One that does not exist yet reads as empty.
func OpenReadOnly(path string) (*Log, error) {
	l := newLog(path)
	l.closed = true
	if err := l.read(func(*database) error { return nil }); err != nil {
		return nil, err
	}
	return l, nil
}

func newLog(path string) *Log {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	l := &Log{path: path, queue: newBatch()}
	l.room.L = &l.mu
	return l
}

// Commit stores a call and its decision before it returns, so that they outlive
// a kill of the process. If it fails, neither is stored and the call must not run.
func (l *Log) Commit(call record.Call, decision record.Decision) error {
	decision.Call = call.ID
	return l.await(func(b *batch) { b.approvals = append(b.approvals, approval{call, decision}) })
}

// Flush returns once all that was queued has been stored.
func (l *Log) Flush() error { return l.await(func(*batch) {}) }

func (l *Log) await(add func(*batch)) error {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return ErrClosed
	}
	add(l.queue)
	outcome := l.queue.outcome
	signal(l.urgent)
	l.mu.Unlock()
	<-outcome.done
	return outcome.err
}

// Call queues a call, in place of any with its ID. Like the methods that follow,
// it waits only while the queue is full and the disk is working.
func (l *Log) Call(call record.Call) {
	l.enqueue(len(call.Arguments)+len(call.Result), func(b *batch) { b.calls = append(b.calls, call) })
}

// Decision queues a decision that no call has to wait for, such as a denial.
func (l *Log) Decision(decision record.Decision) {
	l.enqueue(len(decision.Reason), func(b *batch) { b.decisions = append(b.decisions, decision) })
}

// Alert queues an alert.
func (l *Log) Alert(alert record.Alert) {
	if alert.ID == 0 {
		alert.ID = record.NewID()
	}
	l.enqueue(len(alert.Context), func(b *batch) { b.alerts = append(b.alerts, alert) })
}

// Event queues a server event.
func (l *Log) Event(event record.Event) {
	l.enqueue(len(event.Message), func(b *batch) { b.events = append(b.events, event) })
}

// Session queues a session, in place of any with its ID.
func (l *Log) Session(session record.Session) {
	l.enqueue(len(session.Client), func(b *batch) { b.sessions = append(b.sessions, session) })
}

func (l *Log) enqueue(textSize int, add func(*batch)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.queue.size >= queueSize && l.fault.Load() == nil && !l.closed {
		l.room.Wait()
	}
	if l.closed || l.queue.size >= queueSize {
		l.lost++
		return
	}
	if l.queue.size == 0 {
		signal(l.wake)
	}
	add(l.queue)
	if l.queue.size += recordSize + textSize; l.queue.size >= batchSize && l.fault.Load() == nil {
		signal(l.urgent)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Fault returns why the last write failed, or nil if it did not.
func (l *Log) Fault() error {
	if fault := l.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (l *Log) setFault(err error) {
	if err == nil {
		l.fault.Store(nil)
		return
	}
	fault := l.explain("write to", err)
	l.fault.Store(&fault)
}

func (l *Log) explain(verb string, err error) error {
	switch {
	case isDiskFull(err):
		err = fmt.Errorf("%w; free some space, and it resumes by itself", ErrDiskFull)
	case cannotGrow(err):
		err = fmt.Errorf("%w, or is failing; free some space, and it resumes by itself", ErrDiskFull)
	case isDamaged(err):
		err = fmt.Errorf("%w; move the file away to start a new audit", err)
	}
	return fmt.Errorf("cannot %s the audit %s: %w", verb, l.path, err)
}

// Close stores what is queued, and reports if it could not.
func (l *Log) Close() error {
	l.reading.Lock()
	l.retired = true
	l.reader.close()
	l.reader = nil
	l.reading.Unlock()
	if l.stopped == nil {
		return nil
	}
	l.mu.Lock()
	l.closed = true
	l.room.Broadcast()
	signal(l.urgent)
	l.mu.Unlock()
	<-l.stopped
	return l.Fault()
}

// read runs a query on one snapshot that holds all that this Log has queued. It
// does nothing if there is no audit yet.
func (l *Log) read(query func(*database) error) (err error) {
	l.mu.Lock()
	behind := l.queue.size > 0 || l.busy
	l.mu.Unlock()
	if behind && l.Fault() == nil {
		_ = l.Flush() // a failure shows in Fault, and what is stored can still be read
	}
	l.reading.Lock()
	defer l.reading.Unlock()
	switch {
	case l.retired:
		err = os.ErrClosed
	case l.reader == nil:
		l.reader, err = openReader(l.path)
	}
	if l.reader != nil {
		err = l.reader.transact("BEGIN", func() error { return query(l.reader) })
	}
	if err != nil {
		return l.explain("read", err)
	}
	return nil
}
