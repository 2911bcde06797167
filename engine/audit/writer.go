package audit

import (
	"fmt"
	"os"
	"sync"
	"time"

	"mcpconsole/engine/record"
)

const (
	// A batch is written when it has waited batchDelay or reached batchSize.
	batchDelay = 50 * time.Millisecond
	batchSize  = 1 << 20
	// queueSize bounds the records that wait. It covers a checkpoint at full load.
	queueSize = 8 << 20
	// recordSize is about what a record takes besides its long texts.
	recordSize = 256
	retryDelay = time.Second
)

// A batch is the records of one transaction.
type batch struct {
	calls     []record.Call
	decisions []record.Decision
	alerts    []record.Alert
	events    []record.Event
	sessions  []record.Session
	size      int
	// Someone waits for the approvals, so they are tried once. The rest is kept until it is stored.
	approvals []approval
	outcome   *outcome
}

type approval struct {
	call     record.Call
	decision record.Decision
}

type outcome struct {
	done chan struct{}
	err  error
}

func newBatch() *batch { return &batch{outcome: &outcome{done: make(chan struct{})}} }

// prepend puts the records of a failed batch before those that came since.
func (b *batch) prepend(failed *batch) {
	b.calls = append(failed.calls, b.calls...)
	b.decisions = append(failed.decisions, b.decisions...)
	b.alerts = append(failed.alerts, b.alerts...)
	b.events = append(failed.events, b.events...)
	b.sessions = append(failed.sessions, b.sessions...)
	b.size += failed.size
}

// A writer is the state of the goroutine that writes.
type writer struct {
	log    *Log
	db     *database // nil while the disk is too full to open it
	lane   *os.File
	digest *digest
	bite   int64              // how many rows the last step towards the size limit took
	bound  [callsAtOnce]names // in the statement for many calls
	// spares hold the room for calls of past batches, until an idle host's collector frees it.
	spares sync.Pool
}

func (w *writer) connect() (err error) {
	if w.db != nil {
		return nil
	}
	db, err := openWriter(w.log.path)
	if err != nil {
		return err
	}
	if w.lane, err = claimLane(w.log.path); err != nil {
		db.close()
		return err
	}
	w.db = db
	return nil
}

func (w *writer) run() {
	l := w.log
	// due is for the next batch and tidy for retention. With nothing to do, neither fires.
	due, tidy := time.NewTimer(retryDelay), time.NewTimer(0)
	if l.Fault() == nil {
		due.Stop()
	}
	for closed, untidy := false, 0; !closed; {
		select {
		case <-l.wake:
			due.Reset(batchDelay)
			continue
		case <-tidy.C:
			w.tidy(tidy)
			continue
		case <-l.urgent:
		case <-due.C:
		}
		var size int
		if size, closed = w.writeQueue(); l.Fault() != nil {
			due.Reset(retryDelay)
		} else if untidy -= size; untidy < 0 {
			untidy = int(min(l.limits.MaxSize/32, batchSize))
			w.tidy(tidy)
		}
	}
	due.Stop()
	tidy.Stop()
	if w.db != nil {
		w.db.close()
		w.lane.Close()
	}
	close(l.stopped)
}

// writeQueue stores all that waits, and tells those who wait for it.
func (w *writer) writeQueue() (size int, closed bool) {
	l := w.log
	l.mu.Lock()
	b, lost, closed := l.queue, l.lost, l.closed
	l.queue, l.busy = newBatch(), true
	if spare, ok := w.spares.Get().(*batch); ok {
		l.queue.calls = spare.calls[:0]
	}
	retrying := l.Fault() != nil
	if retrying {
		l.queue.size = b.size // it may come back, so its room is not yet free
	}
	l.room.Broadcast()
	l.mu.Unlock()

	var err error
	size = b.size
	for _, approval := range b.approvals {
		size += 2*recordSize + len(approval.call.Arguments)
	}
	if size > 0 || retrying {
		err = w.write(b, lost)
	}

	l.mu.Lock()
	if retrying {
		l.queue.size -= b.size
	}
	if err != nil {
		l.queue.prepend(b)
	} else {
		l.lost -= lost
	}
	l.setFault(err)
	if b.outcome.err, l.busy = l.Fault(), false; retrying && err == nil {
		signal(l.wake) // what came meanwhile did not find the queue empty
	}
	l.room.Broadcast()
	l.mu.Unlock()
	close(b.outcome.done)
	if err == nil {
		clear(b.calls)
		w.spares.Put(&batch{calls: b.calls})
	}
	return size, closed
}

func (w *writer) write(b *batch, lost int) error {
	if err := w.connect(); err != nil {
		return err
	}
	all := *b
	for _, approval := range b.approvals {
		all.calls, all.decisions = append(all.calls, approval.call), append(all.decisions, approval.decision)
	}
	if fault := w.log.Fault(); fault != nil {
		// This also gives a retry something to write when nothing else waits.
		message := fmt.Sprintf("writing has resumed, with %d records lost, after: %v", lost, fault)
		all.events = append(all.events, record.Event{Time: time.Now(), Kind: KindResumed, Message: message})
	}
	err := w.db.transact("BEGIN IMMEDIATE", func() error { return w.insert(&all) })
	if err != nil {
		w.digest = nil
	}
	return err
}

// KindResumed is the Kind of the Event that follows a fault, and counts what was lost in it.
const KindResumed = "audit resumed"
