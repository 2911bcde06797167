package audit

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Calls returns a window of calls, oldest first. A Limit of zero is no limit. A
// filter that names a method lists it, with or without Frames.
func (l *Log) Calls(query operator.CallQuery) (calls []record.Call, err error) {
	err = l.read(func(db *database) error {
		calls, err = l.selectCalls(db, query, idRange{0, math.MaxInt64})
		return err
	})
	return calls, err
}

// selectCalls looks only at the calls of the given batches.
func (l *Log) selectCalls(db *database, query operator.CallQuery, batches idRange) (calls []record.Call, err error) {
	ranges := []idRange{window(query)}
	if !reflect.ValueOf(query.Filter).IsZero() {
		if ranges, err = db.candidates(query.Filter, ranges[0]); err != nil {
			return nil, err
		}
	}
	filter := withMethod(query)
	where := during(filter)
	where.equal("session", filter.Session, "server", filter.Server, "tool", filter.Tool, "method", filter.Method, "verdict", string(filter.Verdict))
	if outcomes := storedAs(filter.Outcome); filter.Outcome != "" {
		where.and("outcome IN (?, ?, ?)", string(outcomes[0]), string(outcomes[len(outcomes)/2]), string(outcomes[len(outcomes)-1]))
	}
	if filter.Slower > 0 {
		where.and("duration >= ?", int64(filter.Slower))
	}
	where.and("batch BETWEEN ? AND ?", batches.first, batches.last)
	return page(db, "SELECT "+callColumns+" FROM calls", where, ranges, query, func(r *row) (record.Call, bool) {
		call := l.settle(r.call())
		return call, filter.Match(&call)
	})
}

func withMethod(query operator.CallQuery) record.Filter {
	if !query.Frames {
		query.Filter.Method = cmp.Or(query.Filter.Method, "tools/call")
	}
	return query.Filter
}

// settle gives a call that was left in flight the outcome that its host could not.
func (l *Log) settle(call record.Call) record.Call {
	if inFlight(call.Outcome) && !hostLives(l.path, call.ID) {
		call.Outcome = record.Interrupted
	}
	return call
}

// storedAs lists the stored outcomes that can read as the given one.
func storedAs(outcome record.Outcome) []record.Outcome {
	if outcome == record.Interrupted {
		return []record.Outcome{record.Running, record.Waiting, record.Interrupted}
	}
	return []record.Outcome{outcome}
}

// Alerts returns a window of alerts, oldest first. A Limit of zero is no limit.
func (l *Log) Alerts(query operator.CallQuery) (alerts []record.Alert, err error) {
	err = l.read(func(db *database) error {
		alerts, err = selectAlerts(db, query)
		return err
	})
	return alerts, err
}

func selectAlerts(db *database, query operator.CallQuery) ([]record.Alert, error) {
	filter := query.Filter
	where := during(filter)
	where.equal("session", filter.Session, "server", filter.Server, "tool", filter.Tool)
	return page(db, "SELECT "+alertColumns+" FROM alerts", where, []idRange{window(query)}, query, func(r *row) (record.Alert, bool) {
		alert := r.alert()
		return alert, filter.MatchAlert(&alert)
	})
}

// Detail returns a call with its decisions and alerts, or an error that is [ErrNotFound].
func (l *Log) Detail(id record.ID) (detail record.Detail, err error) {
	var calls []record.Call
	err = l.read(func(db *database) error {
		if calls, err = list(db, (*row).call, "SELECT "+callColumns+" FROM calls WHERE id = ?", int64(id)); err != nil {
			return err
		}
		if detail.Decisions, err = selectDecisions(db, id); err != nil {
			return err
		}
		detail.Alerts, err = list(db, (*row).alert, "SELECT "+alertColumns+" FROM alerts WHERE call = ? ORDER BY seq", int64(id))
		return err
	})
	if err != nil || len(calls) == 0 {
		return record.Detail{}, cmp.Or(err, fmt.Errorf("no call %d: %w", id, ErrNotFound))
	}
	detail.Call = l.settle(calls[0])
	return detail, nil
}

// Decisions returns the decisions on those of the calls that have any, oldest first.
func (l *Log) Decisions(calls ...record.ID) (map[record.ID][]record.Decision, error) {
	found := map[record.ID][]record.Decision{}
	return found, l.read(func(db *database) error {
		for _, id := range calls {
			decisions, err := selectDecisions(db, id)
			if err != nil {
				return err
			}
			if len(decisions) > 0 {
				found[id] = decisions
			}
		}
		return nil
	})
}

func selectDecisions(db *database, call record.ID) ([]record.Decision, error) {
	return list(db, (*row).decision, "SELECT "+decisionColumns+" FROM decisions WHERE call = ? ORDER BY seq", int64(call))
}

// Events returns the last events of the filter's server and time, oldest first. A limit of zero is no limit.
func (l *Log) Events(filter record.Filter, limit int) ([]record.Event, error) {
	where := during(filter)
	where.equal("server", filter.Server)
	return latest(l, (*row).event, "SELECT "+eventColumns+" FROM events", where, "seq", limit)
}

// Sessions returns the last sessions that overlap the filter's time, oldest first. A limit of zero is no limit.
func (l *Log) Sessions(filter record.Filter, limit int) ([]record.Session, error) {
	var where conditions
	since, until := timeRange(filter)
	where.and("(ended = 0 OR ended >= ?) AND started <= ?", since, until)
	where.equal("id", filter.Session)
	return latest(l, (*row).session, "SELECT "+sessionColumns+" FROM sessions", where, "started", limit)
}

func latest[T any](l *Log, read func(*row) T, from string, where conditions, order string, limit int) (found []T, err error) {
	err = l.read(func(db *database) error {
		sql := from + " WHERE true" + where.sql + " ORDER BY " + order + " DESC LIMIT ?"
		found, err = list(db, read, sql, append(where.values, int64(cmp.Or(limit, -1)))...)
		return err
	})
	slices.Reverse(found)
	return found, err
}

func list[T any](db *database, read func(*row) T, sql string, values ...any) (found []T, err error) {
	err = db.each(sql, values, func(r *row) bool {
		found = append(found, read(r))
		return true
	})
	return found, err
}

// page reads ranges of IDs from the end that a query starts at, until it has its Limit of matches.
func page[T any](db *database, from string, where conditions, ranges []idRange, query operator.CallQuery, read func(*row) (T, bool)) (found []T, err error) {
	sql := from + " WHERE id BETWEEN ? AND ?" + where.sql + " ORDER BY id"
	if !query.Forward {
		sql += " DESC"
		slices.Reverse(ranges)
	}
	wanting := func() bool { return query.Limit <= 0 || len(found) < query.Limit }
	for i := 0; i < len(ranges) && wanting() && err == nil; i++ {
		err = db.each(sql, append([]any{ranges[i].first, ranges[i].last}, where.values...), func(r *row) bool {
			if value, matches := read(r); matches {
				found = append(found, value)
			}
			return wanting()
		})
	}
	if !query.Forward {
		slices.Reverse(found)
	}
	return found, err
}

func window(query operator.CallQuery) idRange {
	return idRange{int64(query.After) + 1, int64(cmp.Or(query.Before, math.MaxInt64)) - 1}
}

func timeRange(f record.Filter) (since, until int64) {
	if f.Until.IsZero() {
		return nanos(f.Since), math.MaxInt64
	}
	return nanos(f.Since), nanos(f.Until)
}

// conditions let SQLite pass over most rows. The filter itself has the last word.
type conditions struct {
	sql    string
	values []any
}

func during(f record.Filter) (where conditions) {
	if !f.Since.IsZero() || !f.Until.IsZero() {
		since, until := timeRange(f)
		where.and("time BETWEEN ? AND ?", since, until)
	}
	return where
}

func (c *conditions) and(sql string, values ...any) {
	c.sql += " AND " + sql
	c.values = append(c.values, values...)
}

// equal takes columns and values by turns, and skips the empty values.
func (c *conditions) equal(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			c.and(pair[0]+" = ?", pair[1])
		}
	}
}
