// Package audit keeps the record of sessions, calls, decisions, alerts, connections and server
// events in SQLite. Start with [Open], or with [OpenReadOnly] where no host runs.
//
// Callers only queue records. One goroutine writes them, many to a transaction,
// and removes what the limits no longer allow. Several processes may share a file.
// Text is stored as it is given, so callers mask it and bound its length first.
// migrate.go has the tables, and says how to change them.
package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"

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
	// readDamage is set when a query has met a damaged page, until the writer has taken note.
	readDamage atomic.Pointer[error]

	// mu guards the fields of this group.
	mu      sync.Mutex
	room    sync.Cond // signals that the queue has shrunk, or that waiting for it has become useless
	queue   *batch
	writing bool // a batch is being written
	lost    int  // how many records found no room in the queue during a fault
	closed  bool
	// recoveries say what the writer has recovered from, until Recoveries takes them.
	recoveries []string

	writeSoon chan struct{} // asks the writer to store the queue after batchDelay
	writeNow  chan struct{}
	stopped   chan struct{} // closed when the writer has ended; nil in a read-only Log

	// readMu guards the fields of this group. It is never held together with mu.
	readMu       sync.Mutex
	reader       *database // opened by the first query
	readerClosed bool
}

// Open opens or creates an audit, migrates it to the current format, and gives [record.NewID] a writer ID
// that no other process on this file has. A limit of zero is no limit. A full disk is no error
// here: it shows as a [Log.Fault] until there is room.
func Open(path string, limits config.Audit) (*Log, error) {
	l := newLog(path)
	l.limits = limits
	w := &writer{log: l}
	err := w.connect()
	if err != nil && !isDiskFull(err) && !isFailedWrite(err) {
		return nil, l.explain("open", err)
	}
	l.setFault(err)
	l.writeSoon = make(chan struct{}, 1)
	l.writeNow = make(chan struct{}, 1)
	l.stopped = make(chan struct{})
	go w.run()
	return l, nil
}

// OpenReadOnly opens an audit for queries, and does not migrate it. An audit that does not exist yet reads as empty.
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
	return l.storeNow(func(b *batch) { b.approvals = append(b.approvals, approval{call, decision}) })
}

// Flush returns once all that was queued has been stored. With nothing queued it still checks the files, and recovers if it must.
func (l *Log) Flush() error { return l.storeNow(func(*batch) {}) }

// storeNow adds to the queue, and waits until the writer has tried to store it.
func (l *Log) storeNow(add func(*batch)) error {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return ErrClosed
	}
	add(l.queue)
	result := l.queue.result
	signal(l.writeNow)
	l.mu.Unlock()
	<-result.done
	return result.err
}

// Call queues a call, which replaces any call with its ID. Like the methods that follow,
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

// Connection queues a record of connections, which replaces any with its ID.
func (l *Log) Connection(connection record.Connection) {
	l.enqueue(len(connection.Host)+len(connection.Reason), func(b *batch) { b.connections = append(b.connections, connection) })
}

// Event queues a server event.
func (l *Log) Event(event record.Event) {
	l.enqueue(len(event.Message), func(b *batch) { b.events = append(b.events, event) })
}

// Session queues a session, which replaces any session with its ID.
func (l *Log) Session(session record.Session) {
	l.enqueue(len(session.Client), func(b *batch) { b.sessions = append(b.sessions, session) })
}

func (l *Log) enqueue(textSize int, add func(*batch)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.queue.size >= maxQueueSize && l.fault.Load() == nil && !l.closed {
		l.room.Wait()
	}
	if l.closed || l.queue.size >= maxQueueSize {
		l.lost++
		return
	}
	if l.queue.size == 0 {
		signal(l.writeSoon)
	}
	add(l.queue)
	l.queue.size += recordSize + textSize
	if l.queue.size >= maxBatchSize && l.fault.Load() == nil {
		signal(l.writeNow)
	}
}

// signal sends on a channel of capacity one, unless a signal is already waiting there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Recoveries returns, in words, each loss of a file, or fault that denied calls, that the Log has recovered from since the last call.
func (l *Log) Recoveries() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	recoveries := l.recoveries
	l.recoveries = nil
	return recoveries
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

// explain adds the file's path to an error, and what the user can do about it.
func (l *Log) explain(verb string, err error) error {
	switch {
	case isDiskFull(err):
		err = fmt.Errorf("%w; free some space, and it resumes by itself", ErrDiskFull)
	case isFailedWrite(err):
		err = fmt.Errorf("%w, or is failing; free some space, and it resumes by itself", ErrDiskFull)
	case isDamaged(err):
		return fmt.Errorf("the audit is damaged; move the file away to start a new one: %s (%w)", l.path, err)
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.READONLY):
		err = fmt.Errorf("%w; check the owner and mode of its files and of their directory", err)
	}
	return fmt.Errorf("cannot %s the audit %s: %w", verb, l.path, err)
}

// Close stores what is queued, and reports if it could not.
func (l *Log) Close() error {
	l.readMu.Lock()
	l.readerClosed = true
	l.reader.close()
	l.reader = nil
	l.readMu.Unlock()
	if l.stopped == nil {
		return nil
	}
	l.mu.Lock()
	l.closed = true
	l.room.Broadcast()
	signal(l.writeNow)
	l.mu.Unlock()
	<-l.stopped
	return l.Fault()
}

// read runs a query on one snapshot, which holds every record that this Log has queued.
// It does nothing if there is no audit yet.
func (l *Log) read(query func(*database) error) error {
	if l.Fault() == nil {
		_ = l.Flush() // A failure shows in Fault, and what is stored can still be read.
	}
	err := l.readSnapshot(query)
	if err == nil {
		return nil
	}
	if isDamaged(err) {
		l.readDamage.Store(&err)
	}
	return l.explain("read", err)
}

func (l *Log) readSnapshot(query func(*database) error) (err error) {
	l.readMu.Lock()
	defer l.readMu.Unlock()
	if l.readerClosed {
		return os.ErrClosed
	}
	if err := l.dropStaleReader(); err != nil {
		return err
	}
	if l.reader == nil {
		l.reader, err = openReader(l.path)
	}
	if l.reader == nil {
		return err
	}
	return l.reader.transact(beginRead, func() error {
		// A host may have migrated the file since the last query.
		if err := l.reader.readVersion(len(migrations)); err != nil {
			return err
		}
		return query(l.reader)
	})
}

// dropStaleReader closes the reader if its files are no longer at their paths.
func (l *Log) dropStaleReader() error {
	if l.reader == nil {
		return nil
	}
	change, err := l.reader.files.compare(true)
	if change == unchanged || change == written {
		return err
	}
	l.reader.abandon()
	l.reader = nil
	if l.stopped == nil && change == databaseLost {
		// Pages and batches of the old file say nothing about where to go on in the new one.
		return errors.New("it was deleted, moved or replaced while it was being read; run the command again")
	}
	return nil
}
