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
	// Other processes write the file, and only looking tells.
	followInterval = 100 * time.Millisecond
	// followPage bounds a snapshot, so that a slow reader holds neither memory nor the file.
	followPage = 1000
)

// Tail emits the last Limit calls that have ended, and then follows with no gap
// and no repeat. A Limit of zero is all calls, and a negative one none. It returns nil when ctx ends.
func (l *Log) Tail(ctx context.Context, query operator.CallQuery, emit func(record.Call)) error {
	f := follower{log: l, filter: withMethod(query), emit: emit, flying: map[record.ID]bool{}}
	var past []record.Call
	err := l.read(func(db *database) (err error) {
		if f.seen, err = db.number(lastBatch); err != nil || query.Limit == 0 {
			f.seen = 0
			return err
		}
		if query.Limit > 0 {
			if past, err = l.selectCalls(db, query, idRange{0, f.seen}); err != nil {
				return err
			}
		}
		for _, outcome := range []record.Outcome{record.Running, record.Waiting} {
			flying, err := l.selectCalls(db, operator.CallQuery{Filter: record.Filter{Outcome: outcome}, Frames: true}, idRange{0, f.seen})
			if err != nil {
				return err
			}
			past = append(past, flying...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.take(past)
	return repeat(ctx, func() error { return f.advance(ctx) })
}

type follower struct {
	log    *Log
	filter record.Filter
	emit   func(record.Call)
	seen   int64 // the last batch that was read
	// flying are the calls that were seen in flight. If their host dies, nothing more is stored of them.
	flying map[record.ID]bool
}

func (f *follower) take(calls []record.Call) {
	for _, call := range calls {
		if inFlight(call.Outcome) {
			f.flying[call.ID] = true
		} else if delete(f.flying, call.ID); f.filter.Match(&call) {
			f.emit(call)
		}
	}
}

func (f *follower) advance(ctx context.Context) error {
	// Whatever a host that is dead by now has stored, the reading below finds.
	orphans := slices.DeleteFunc(slices.Sorted(maps.Keys(f.flying)), func(id record.ID) bool { return hostLives(f.log.path, id) })
	query := operator.CallQuery{Frames: true, Forward: true, Limit: followPage}
	batches := idRange{first: f.seen + 1}
	err := f.log.read(func(db *database) error {
		return db.each("SELECT min(first) - 1, max(last) + 1, max(batch) FROM digests WHERE batch > ?", []any{f.seen}, func(r *row) bool {
			query.After, query.Before, batches.last = record.ID(r.int()), record.ID(r.int()), r.int()
			return false
		})
	})
	for more := batches.last > 0; more && err == nil && ctx.Err() == nil; {
		var calls []record.Call
		err = f.log.read(func(db *database) (err error) {
			calls, err = f.log.selectCalls(db, query, batches)
			return err
		})
		if more = len(calls) == followPage; more {
			query.After = calls[followPage-1].ID
		}
		f.take(calls)
	}
	f.seen = max(f.seen, batches.last)
	for _, id := range orphans {
		if f.flying[id] && err == nil && ctx.Err() == nil {
			delete(f.flying, id)
			var calls []record.Call
			calls, err = f.log.Calls(operator.CallQuery{Frames: true, After: id - 1, Before: id + 1})
			f.take(calls)
		}
	}
	return err
}

// TailAlerts is to alerts what [Log.Tail] is to calls.
func (l *Log) TailAlerts(ctx context.Context, query operator.CallQuery, emit func(record.Alert)) error {
	var seen int64
	var alerts []record.Alert
	err := l.read(func(db *database) (err error) {
		if query.Limit != 0 {
			seen, err = db.number("SELECT max(seq) FROM alerts")
		}
		if query.Limit > 0 && err == nil {
			alerts, err = selectAlerts(db, query)
		}
		return err
	})
	if err != nil {
		return err
	}
	numbered := func(r *row) record.Alert { seen = r.int(); return r.alert() }
	return repeat(ctx, func() (err error) {
		for ctx.Err() == nil {
			for _, alert := range alerts {
				if query.Filter.MatchAlert(&alert) {
					emit(alert)
				}
			}
			alerts = nil
			if err := l.read(func(db *database) error {
				alerts, err = list(db, numbered, "SELECT seq, "+alertColumns+" FROM alerts WHERE seq > ? ORDER BY seq LIMIT ?", seen, int64(followPage))
				return err
			}); err != nil || len(alerts) == 0 {
				return err
			}
		}
		return nil
	})
}

func repeat(ctx context.Context, step func() error) error {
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
