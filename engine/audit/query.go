package audit

import (
	"cmp"
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Calls returns a window of calls, oldest first. A Limit of zero is no limit. A
// filter that names a method lists that method's frames, with or without Frames.
func (l *Log) Calls(query operator.CallQuery) (calls []record.Call, err error) {
	err = l.read(func(db *database) error {
		calls, err = l.selectCalls(db, query)
		return err
	})
	return calls, err
}

func (l *Log) selectCalls(db *database, query operator.CallQuery) ([]record.Call, error) {
	s, err := db.searchCalls(query)
	if err != nil {
		return nil, err
	}
	return l.pageOfCalls(db, s, query)
}

func (l *Log) pageOfCalls(db *database, s search, query operator.CallQuery) ([]record.Call, error) {
	filter := effectiveFilter(query)
	return page(db, s, query, func(r *row) (record.Call, bool) {
		call := l.markInterrupted(r.call())
		return call, filter.Match(&call)
	})
}

// markInterrupted gives the outcome Interrupted to a call that is stored as in flight and whose host has died.
func (l *Log) markInterrupted(call record.Call) record.Call {
	if inFlight(call.Outcome) && !HostIsAlive(l.path, call.ID) {
		call.Outcome = record.Interrupted
	}
	return call
}

func inFlight(outcome record.Outcome) bool {
	return outcome == record.Running || outcome == record.Waiting
}

// Alerts returns a window of alerts, oldest first. A Limit of zero is no limit.
func (l *Log) Alerts(query operator.CallQuery) (alerts []record.Alert, err error) {
	err = l.read(func(db *database) error {
		alerts, err = selectAlerts(db, query)
		return err
	})
	return alerts, err
}

// sessionInProject is the condition on an alert's project.
const sessionInProject = "session IN (SELECT id FROM sessions WHERE has_project(?, project))"

func selectAlerts(db *database, query operator.CallQuery) ([]record.Alert, error) {
	filter := query.Filter
	s := search{columns: db.alertColumns(), from: "alerts", ids: idsOf(query), where: during(filter)}
	s.where.equal("session", filter.Session)
	s.where.equal("server", filter.Server)
	s.where.equal("tool", filter.Tool)
	db.inProject(&s.where, filter, sessionInProject)
	return page(db, s, query, func(r *row) (record.Alert, bool) {
		alert := r.alert()
		return alert, filter.MatchAlert(&alert)
	})
}

// Detail returns a call with its session, decisions, alerts and connections, or an error that is [ErrNotFound].
func (l *Log) Detail(id record.ID) (detail record.Detail, err error) {
	var calls []record.Call
	err = l.read(func(db *database) error {
		// A call that needed no approval is stored only when it ends, and has connections before that.
		if detail.Connections, err = selectConnections(db, id); err != nil {
			return err
		}
		if calls, err = list(db, (*row).call, "SELECT "+db.callColumns()+" FROM calls WHERE id = ?", int64(id)); len(calls) == 0 {
			return err
		}
		err = db.each("SELECT "+db.sessionColumns()+" FROM sessions WHERE id = ?", []any{calls[0].Session}, func(r *row) bool {
			detail.Origin = r.session()
			return false
		})
		if err != nil {
			return err
		}
		if detail.Decisions, err = selectDecisions(db, id); err != nil {
			return err
		}
		detail.Alerts, err = list(db, (*row).alert, "SELECT "+db.alertColumns()+" FROM alerts WHERE call = ? ORDER BY seq", int64(id))
		return err
	})
	if err != nil || len(calls) == 0 {
		return record.Detail{Connections: detail.Connections}, cmp.Or(err, fmt.Errorf("no call %d: %w", id, ErrNotFound))
	}
	detail.Call = l.markInterrupted(calls[0])
	return detail, nil
}

// Decisions returns the decisions on those of the calls that have any, oldest first.
func (l *Log) Decisions(calls ...record.ID) (map[record.ID][]record.Decision, error) {
	return byCall(l, selectDecisions, calls)
}

// Connections does the same for connections.
func (l *Log) Connections(calls ...record.ID) (map[record.ID][]record.Connection, error) {
	return byCall(l, selectConnections, calls)
}

func byCall[T any](l *Log, selectOf func(*database, record.ID) ([]T, error), calls []record.ID) (map[record.ID][]T, error) {
	found := map[record.ID][]T{}
	return found, l.read(func(db *database) error {
		for _, id := range calls {
			records, err := selectOf(db, id)
			if err != nil {
				return err
			}
			if len(records) > 0 {
				found[id] = records
			}
		}
		return nil
	})
}

func selectConnections(db *database, call record.ID) ([]record.Connection, error) {
	if db.version < versionWithConnections {
		return nil, nil
	}
	return list(db, (*row).connection, "SELECT "+connectionColumns+" FROM connections WHERE call = ? ORDER BY id", int64(call))
}

func selectDecisions(db *database, call record.ID) ([]record.Decision, error) {
	return list(db, (*row).decision, "SELECT "+decisionColumns+" FROM decisions WHERE call = ? ORDER BY seq", int64(call))
}

// Events returns the last events of the filter's server and time, oldest first. A limit of zero is no limit.
func (l *Log) Events(filter record.Filter, limit int) (events []record.Event, err error) {
	where := during(filter)
	where.equal("server", filter.Server)
	err = l.read(func(db *database) error {
		events, err = latest(db, (*row).event, "SELECT "+eventColumns+" FROM events", where, "seq", limit)
		return err
	})
	return events, err
}

// Sessions returns the last sessions that overlap the filter's time, oldest first. A limit of zero is no limit.
func (l *Log) Sessions(filter record.Filter, limit int) (sessions []record.Session, err error) {
	var where conditions
	since, until := timeRange(filter)
	where.and("(ended = 0 OR ended >= ?) AND started <= ?", since, until)
	where.equal("id", filter.Session)
	err = l.read(func(db *database) error {
		db.inProject(&where, filter, "has_project(?, project)")
		sessions, err = latest(db, (*row).session, "SELECT "+db.sessionColumns()+" FROM sessions", where, "started", limit)
		return err
	})
	return sessions, err
}

// latest returns the last rows of a query in the order of a column, oldest first.
func latest[T any](db *database, read func(*row) T, from string, where conditions, order string, limit int) ([]T, error) {
	sql := from + " WHERE true" + where.sql + " ORDER BY " + order + " DESC LIMIT ?"
	found, err := list(db, read, sql, append(where.values, int64(cmp.Or(limit, -1)))...)
	slices.Reverse(found)
	return found, err
}
