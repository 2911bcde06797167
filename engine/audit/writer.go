package audit

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/engine/record"
)

const (
	// A batch is written when it has waited for batchDelay or has reached maxBatchSize bytes.
	batchDelay   = 50 * time.Millisecond
	maxBatchSize = 1 << 20
	// maxQueueSize bounds the bytes of the records that wait. It is enough to get through a checkpoint at full load.
	maxQueueSize = 8 << 20
	// recordSize is about how many bytes a record takes besides its long texts.
	recordSize = 256
	retryDelay = time.Second
)

// KindResumed is the Kind of the Event that follows a fault, and counts the records that were lost in it.
const KindResumed = "audit resumed"

// A batch is the records of one transaction.
type batch struct {
	calls       []record.Call
	decisions   []record.Decision
	alerts      []record.Alert
	connections []record.Connection
	events      []record.Event
	sessions    []record.Session
	size        int // of the records above, in bytes
	// If the transaction fails, the records above are tried again. The approvals are not, because their calls are then denied.
	approvals []approval
	result    *writeResult
}

// An approval is a call that may run only once it has been stored with its decision.
type approval struct {
	call     record.Call
	decision record.Decision
}

// A writeResult tells those who wait for a batch whether it was stored.
type writeResult struct {
	done chan struct{}
	err  error
}

func newBatch() *batch { return &batch{result: &writeResult{done: make(chan struct{})}} }

// prepend puts the records of a failed batch before those that came since.
func (b *batch) prepend(failed *batch) {
	b.calls = append(failed.calls, b.calls...)
	b.decisions = append(failed.decisions, b.decisions...)
	b.alerts = append(failed.alerts, b.alerts...)
	b.connections = append(failed.connections, b.connections...)
	b.events = append(failed.events, b.events...)
	b.sessions = append(failed.sessions, b.sessions...)
	b.size += failed.size
}

func (b *batch) sizeWithApprovals() int {
	size := b.size
	for _, approval := range b.approvals {
		size += 2*recordSize + len(approval.call.Arguments)
	}
	return size
}

// A writer is the state of the goroutine that writes.
type writer struct {
	log  *Log
	db   *database // nil while the file cannot be opened
	lock *writerLock
	// lost is the connection to files that are no longer at their paths, until its records are in db. lostHow says what happened.
	lost    *database
	lostHow string
	// damage is why db is not written to.
	damage error
	// refused is true if an approval could not be stored during the present fault.
	refused bool
	// db is read through in search of damage at verifyDue, if that is set, and when it is written to, but not before verifyPause.
	verifyDue, verifyPause time.Time
	// lastStep is the last step towards the size limit: how many rows of each table it could remove, and how many
	// bytes too many there were before it.
	lastStep struct{ rows, excess int64 }
	indexing indexSchedule
	// boundNames are the names that the statement insertManyCallsSQL holds from its last run.
	boundNames [callsPerStatement]callNames
	// spareBatches keeps the slices of stored calls for reuse. The garbage collector empties it while the host is idle.
	spareBatches sync.Pool
}

func (w *writer) connect() error {
	if w.db != nil {
		return nil
	}
	db, err := openWriter(w.log.path, migrations)
	if err != nil {
		return err
	}
	_, err = db.conn.Config(sqlite3.DBCONFIG_ENABLE_TRIGGER, false) // See removeSegments.
	if err == nil {
		err = w.keepWriterID()
	}
	if err != nil {
		db.close()
		return err
	}
	w.db = db
	w.verifyDue = time.Now().Add(verifyDelay)
	clear(w.boundNames[:])
	return nil
}

// run stores batches, enforces the limits and builds the search index until the Log is closed.
// No timer fires while there is nothing to do.
func (w *writer) run() {
	l := w.log
	defer close(l.stopped)
	defer w.disconnect()
	writeTimer := time.NewTimer(retryDelay)
	defer writeTimer.Stop()
	if l.Fault() == nil {
		writeTimer.Stop()
	}
	pruneTimer := time.NewTimer(0)
	defer pruneTimer.Stop()
	w.indexing = indexSchedule{timer: time.NewTimer(indexDelay), pending: true}
	defer w.indexing.timer.Stop()

	bytesUntilPrune := 0
	for {
		select {
		case <-l.writeSoon:
			writeTimer.Reset(batchDelay)
			continue
		case <-pruneTimer.C:
			if w.ensureFiles(false) == nil {
				w.prune(pruneTimer)
			} else {
				pruneTimer.Reset(time.Minute) // If the cause lasts, the next write reports it.
			}
			continue
		case <-w.indexing.timer.C:
			w.index()
			continue
		case <-l.writeNow:
		case <-writeTimer.C:
		}
		size, closed := w.writeQueue()
		bytesUntilPrune -= size
		if l.Fault() != nil {
			writeTimer.Reset(retryDelay)
		} else if bytesUntilPrune < 0 {
			bytesUntilPrune = int(min(l.limits.MaxSize/32, maxBatchSize))
			w.prune(pruneTimer)
		}
		if closed {
			return
		}
	}
}

func (w *writer) disconnect() {
	w.lost.abandon()
	if w.log.Fault() != nil {
		w.db.abandon()
	} else {
		w.db.close()
	}
	if w.lock != nil {
		w.lock.Close()
	}
}

// writeQueue stores every record that waits, and tells those who wait for it. It returns
// the size of the batch, and whether the Log was closed before the batch was taken.
func (w *writer) writeQueue() (size int, closed bool) {
	l := w.log
	retrying := l.Fault() != nil

	l.mu.Lock()
	b := l.queue
	lost := l.lost
	closed = l.closed
	l.writing = true
	l.queue = newBatch()
	if spare, ok := w.spareBatches.Get().(*batch); ok {
		l.queue.calls = spare.calls[:0]
	}
	if retrying {
		l.queue.size = b.size // The batch may fail again and return to the queue, so its room stays reserved.
	}
	l.room.Broadcast()
	l.mu.Unlock()

	size = b.sizeWithApprovals()
	err := w.ensureFiles(size == 0)
	if err == nil && (size > 0 || retrying) {
		err = w.write(b, lost)
	}

	l.mu.Lock()
	if retrying {
		l.queue.size -= b.size
	}
	if err != nil {
		l.queue.prepend(b)
		w.refused = w.refused || len(b.approvals) > 0
	} else {
		l.lost -= lost
	}
	// A disk that is nearly full may take the small record of a denial a moment after it has refused the approval.
	if err == nil && w.refused && errors.Is(l.Fault(), ErrDiskFull) {
		l.recoveries = append(l.recoveries, "calls that need approval were denied, because the audit's disk was full. Writing has resumed.")
	}
	w.refused = w.refused && err != nil
	l.setFault(err)
	l.writing = false
	if retrying && err == nil {
		signal(l.writeSoon) // Records that came meanwhile saw the reserved room, and so did not ask for a write.
	}
	l.room.Broadcast()
	l.mu.Unlock()

	b.result.err = l.Fault()
	close(b.result.done)
	if err == nil {
		w.indexing.stored(size, len(b.calls)+len(b.approvals))
		clear(b.calls)
		w.spareBatches.Put(&batch{calls: b.calls})
	}
	return size, closed
}

// write stores a batch in one transaction. After a fault it adds an event that counts the lost records.
func (w *writer) write(b *batch, lost int) error {
	all := *b
	for _, approval := range b.approvals {
		all.calls = append(all.calls, approval.call)
		all.decisions = append(all.decisions, approval.decision)
	}
	if fault := w.log.Fault(); fault != nil {
		// The event also gives a retry something to write when nothing else waits.
		message := fmt.Sprintf("writing has resumed, with %d records lost, after: %v", lost, fault)
		all.events = append(all.events, record.Event{Time: time.Now(), Kind: KindResumed, Message: message})
	}
	err := w.db.transact(beginWrite, func() error { return w.insert(&all) })
	if isDamaged(err) {
		w.damage = err
	}
	return err
}
