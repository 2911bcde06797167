package audit

import (
	"context"
	"maps"
	"slices"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

const (
	// followInterval is how often the file is polled. SQLite gives no notice of what other processes write.
	followInterval = 100 * time.Millisecond
	// followPageSize bounds the rows of one snapshot, so that a slow reader holds neither much memory nor the file.
	followPageSize = 1000
)

// Tail emits the last Limit calls that have ended, and then each further call as it ends, with no gap and no repeat.
// A Limit of zero starts with all stored calls, and a negative Limit with none. Tail returns nil when ctx ends.
func (l *Log) Tail(ctx context.Context, query operator.CallQuery, emit func(record.Call)) error {
	f := follower{log: l, filter: effectiveFilter(query), emit: emit, inFlight: map[record.ID]bool{}}
	if err := f.start(ctx, query); err != nil {
		return err
	}
	return poll(ctx, func() error { return f.advance(ctx) })
}

// A follower is the state of one Tail.
type follower struct {
	log       *Log
	filter    record.Filter
	emit      func(record.Call)
	lastBatch int64 // the number of the last batch that was read
	// inFlight holds the calls that had not ended when they were read. If their host dies, no batch will bring their end.
	inFlight map[record.ID]bool
}

// start emits the stored calls that the query asks for, and notes the calls in flight.
func (f *follower) start(ctx context.Context, query operator.CallQuery) error {
	var calls []record.Call
	err := f.log.read(func(db *database) (err error) {
		if f.lastBatch, err = db.number(lastBatchSQL); err != nil || query.Limit == 0 {
			return err
		}
		if query.Limit > 0 {
			if calls, err = f.log.selectCalls(db, query); err != nil {
				return err
			}
		}
		for _, outcome := range []record.Outcome{record.Running, record.Waiting} {
			unfinished, err := f.log.selectCalls(db, operator.CallQuery{Filter: record.Filter{Outcome: outcome}, Frames: true})
			if err != nil {
				return err
			}
			calls = append(calls, unfinished...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if query.Limit == 0 {
		return f.readBatches(ctx, 0, f.lastBatch, idsOf(operator.CallQuery{}))
	}
	f.handle(calls)
	return nil
}

// handle emits the calls that have ended and match the filter, and notes those in flight.
func (f *follower) handle(calls []record.Call) {
	for _, call := range calls {
		if inFlight(call.Outcome) {
			f.inFlight[call.ID] = true
			continue
		}
		delete(f.inFlight, call.ID)
		if f.filter.Match(&call) {
			f.emit(call)
		}
	}
}

// advance handles the calls of new batches, and then the calls that a dead host left in flight.
func (f *follower) advance(ctx context.Context) error {
	// Dead hosts are found first, so that the batches read below hold everything that they stored.
	orphans := slices.DeleteFunc(slices.Sorted(maps.Keys(f.inFlight)), func(id record.ID) bool { return HostIsAlive(f.log.path, id) })
	var ids idRange
	var newestBatch int64
	err := f.log.read(func(db *database) error {
		return db.each("SELECT min(first), max(last), max(batch) FROM digests WHERE batch > ?", []any{f.lastBatch}, func(r *row) bool {
			ids = idRange{r.int(), r.int()}
			newestBatch = r.int()
			return false
		})
	})
	if err != nil {
		return err
	}
	if newestBatch > f.lastBatch {
		if err := f.readBatches(ctx, f.lastBatch+1, newestBatch, ids); err != nil {
			return err
		}
		f.lastBatch = newestBatch
	}
	for _, id := range orphans {
		if !f.inFlight[id] || ctx.Err() != nil {
			continue
		}
		delete(f.inFlight, id)
		calls, err := f.log.Calls(operator.CallQuery{Frames: true, After: id - 1, Before: id + 1})
		if err != nil {
			return err
		}
		f.handle(calls)
	}
	return nil
}

// readBatches handles the calls of a range of batches, a page at a time. Their IDs must lie in ids.
// A call that another program inserted with no batch number counts as part of batch 0.
func (f *follower) readBatches(ctx context.Context, firstBatch, lastBatch int64, ids idRange) error {
	s := search{from: "calls", ids: ids}
	s.where.and("coalesce(batch, 0) BETWEEN ? AND ?", firstBatch, lastBatch)
	for ctx.Err() == nil {
		var calls []record.Call
		err := f.log.read(func(db *database) (err error) {
			s.columns = db.callColumns()
			calls, err = f.log.pageOfCalls(db, s, operator.CallQuery{Frames: true, Forward: true, Limit: followPageSize})
			return err
		})
		f.handle(calls)
		if err != nil || len(calls) < followPageSize {
			return err
		}
		s.ids.first = int64(calls[len(calls)-1].ID) + 1
	}
	return nil
}

// TailAlerts does for alerts what [Log.Tail] does for calls.
func (l *Log) TailAlerts(ctx context.Context, query operator.CallQuery, emit func(record.Alert)) error {
	var lastSeq int64 // of the last alert that was read
	var alerts []record.Alert
	err := l.read(func(db *database) (err error) {
		if query.Limit != 0 {
			lastSeq, err = db.number("SELECT max(seq) FROM alerts")
		}
		if query.Limit > 0 && err == nil {
			alerts, err = selectAlerts(db, query)
		}
		return err
	})
	if err != nil {
		return err
	}
	readNextPage := func(db *database) error {
		var where conditions
		where.and("seq > ?", lastSeq)
		db.inProject(&where, query.Filter, sessionInProject)
		sql := "SELECT seq, " + db.alertColumns() + " FROM alerts WHERE true" + where.sql + " ORDER BY seq LIMIT ?"
		return db.each(sql, append(where.values, int64(followPageSize)), func(r *row) bool {
			lastSeq = r.int()
			alerts = append(alerts, r.alert())
			return true
		})
	}
	return poll(ctx, func() error {
		for ctx.Err() == nil {
			for _, alert := range alerts {
				if query.Filter.MatchAlert(&alert) {
					emit(alert)
				}
			}
			alerts = nil
			if err := l.read(readNextPage); err != nil || len(alerts) == 0 {
				return err
			}
		}
		return nil
	})
}

// poll runs step at once and then every followInterval, until step fails or ctx ends.
func poll(ctx context.Context, step func() error) error {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		if err := step(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
