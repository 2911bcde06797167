package audit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// These are the conditions of the partial indexes in migrations. SQLite uses a partial index only
// for a query that repeats the index's condition.
const (
	notOKCondition        = "outcome != 'ok'"
	slowCondition         = "duration >= 10000000"
	timeUnlikeIDCondition = "time / 1000 - (id >> 10) NOT BETWEEN -1000000 AND 1000000"

	minSlowDuration = 10 * time.Millisecond // as in slowCondition
	maxIDTimeSkew   = time.Second           // as in timeUnlikeIDCondition
)

// An idRange includes both its ends.
type idRange struct{ first, last int64 }

func (r idRange) intersect(other idRange) idRange {
	return idRange{max(r.first, other.first), min(r.last, other.last)}
}

// A search is a query for the rows of one table that lie in a range of IDs and meet some conditions.
type search struct {
	columns string
	from    string // the table, and the index to use
	ids     idRange
	where   conditions
	// keys are those of the search index that every match has. With none, the index is not used.
	keys []key
}

// searchCalls returns the search that reads the fewest rows to answer a query.
func (db *database) searchCalls(query operator.CallQuery) (s search, err error) {
	filter := effectiveFilter(query)
	s = search{columns: db.callColumns(), from: "calls", ids: idsOf(query), where: during(filter)}
	s.where.equal("session", filter.Session)
	s.where.equal("server", filter.Server)
	s.where.equal("tool", filter.Tool)
	db.inProject(&s.where, filter, "has_project(?, project)")
	s.where.equal("verdict", string(filter.Verdict))
	if filter.Outcome == record.Interrupted {
		// An interrupted call is stored as it was when its host died.
		s.where.and("outcome IN (?, ?, ?)", string(record.Running), string(record.Waiting), string(record.Interrupted))
	} else {
		s.where.equal("outcome", string(filter.Outcome))
	}
	if filter.Slower > 0 {
		s.where.and("duration >= ?", int64(filter.Slower))
	}
	s.where.equal("method", filter.Method)
	for _, word := range filter.Words[:min(len(filter.Words), maxWordsInSQL)] {
		s.where.and("(json_has_word(?, arguments, result) OR has_word(?, session, client, server, method, tool))", word, word)
	}
	if db.version < versionWithIndexes {
		return s, nil
	}
	s.chooseIndex(filter)
	// The other terms have indexes of their own, and nearly every call has the method that a query implies.
	if f := query.Filter; len(f.Words) > 0 || cmp.Or(f.Server, f.Tool, f.Project, f.Method, string(f.Verdict)) != "" {
		s.keys = searchKeys(filter)
	}
	s.ids, err = db.narrowByTime(s.ids, filter)
	return s, err
}

// chooseIndex names the index that is likely to hold the fewest calls. SQLite has no statistics to choose by.
// With no index, the search reads every call in its range of IDs until it has enough matches.
func (s *search) chooseIndex(filter record.Filter) {
	switch {
	case filter.Outcome != "" && filter.Outcome != record.OK:
		s.from += " INDEXED BY calls_not_ok"
		s.where.and(notOKCondition)
	case filter.Session != "":
		s.from += " INDEXED BY calls_by_session"
	case filter.Slower >= minSlowDuration:
		s.from += " INDEXED BY calls_slow"
		s.where.and(slowCondition)
	}
}

// narrowByTime returns the part of a range of IDs that can hold calls of the filter's time. An ID holds the time
// at which it was made, so the primary key serves as an index of time. The few calls whose own time is far
// from their ID's, as after the clock was set back, have an index of their own.
func (db *database) narrowByTime(ids idRange, filter record.Filter) (idRange, error) {
	if filter.Since.IsZero() && filter.Until.IsZero() {
		return ids, nil
	}
	since, until := timeRange(filter)
	first := int64(record.FirstIDAt(time.Unix(0, since).Add(-maxIDTimeSkew)))
	last := int64(record.FirstIDAt(time.Unix(0, until).Add(maxIDTimeSkew + time.Microsecond)))
	const sql = `SELECT count(*), min(id), max(id) FROM calls INDEXED BY calls_time_unlike_id
		WHERE time BETWEEN ? AND ? AND ` + timeUnlikeIDCondition
	err := db.each(sql, []any{since, until}, func(r *row) bool {
		if r.int() > 0 {
			first = min(first, r.int())
			last = max(last, r.int())
		}
		return false
	})
	return ids.intersect(idRange{first, last}), err
}

// statement returns the SQL of a search, which starts from the oldest row if forward is true, and its values.
// The first two of those are the ends of the range of IDs.
func (s search) statement(forward bool) (sql string, values []any) {
	sql = "SELECT " + s.columns + " FROM " + s.from + " WHERE id BETWEEN ? AND ?" + s.where.sql + " ORDER BY id"
	if !forward {
		sql += " DESC"
	}
	return sql, append([]any{s.ids.first, s.ids.last}, s.where.values...)
}

// page runs a search until read has accepted the query's Limit of rows, and returns them oldest first.
func page[T any](db *database, s search, query operator.CallQuery, read func(*row) (T, bool)) (found []T, err error) {
	sql, values := s.statement(query.Forward)
	wantsMore := func() bool { return query.Limit <= 0 || len(found) < query.Limit }
	var readErr error
	err = db.eachRange(s, query.Forward, func(ids idRange) bool {
		values[0], values[1] = ids.first, ids.last
		readErr = db.each(sql, values, func(r *row) bool {
			if value, matches := read(r); matches {
				found = append(found, value)
			}
			return wantsMore()
		})
		return readErr == nil && wantsMore()
	})
	if !query.Forward {
		slices.Reverse(found)
	}
	return found, cmp.Or(err, readErr)
}

// effectiveFilter returns the query's filter, limited to tool calls unless the query asks for all frames or names a method.
func effectiveFilter(query operator.CallQuery) record.Filter {
	if !query.Frames {
		query.Filter.Method = cmp.Or(query.Filter.Method, "tools/call")
	}
	return query.Filter
}

func idsOf(query operator.CallQuery) idRange {
	return idRange{int64(query.After) + 1, int64(cmp.Or(query.Before, math.MaxInt64)) - 1}
}

func timeRange(filter record.Filter) (since, until int64) {
	if filter.Until.IsZero() {
		return nanos(filter.Since), math.MaxInt64
	}
	return nanos(filter.Since), nanos(filter.Until)
}

// conditions are the terms of a WHERE clause, each with AND before it. They let SQLite skip most
// of the rows that do not match, and record.Filter then decides on the rest.
type conditions struct {
	sql    string
	values []any
}

// during returns the condition on the filter's time, if it has one.
func during(filter record.Filter) (where conditions) {
	if !filter.Since.IsZero() || !filter.Until.IsZero() {
		since, until := timeRange(filter)
		where.and("time BETWEEN ? AND ?", since, until)
	}
	return where
}

func (c *conditions) and(sql string, values ...any) {
	c.sql += " AND " + sql
	c.values = append(c.values, values...)
}

// equal requires a column to have a value, unless the value is empty.
func (c *conditions) equal(column, value string) {
	if value != "" {
		c.and(column+" = ?", value)
	}
}

// inProject adds a condition, whose one value is the filter's project, if the filter has one.
func (db *database) inProject(where *conditions, filter record.Filter, condition string) {
	switch {
	case filter.Project == "":
	case db.version < versionWithProjects:
		where.and("false")
	default:
		where.and(condition, filter.Project)
	}
}

// maxWordsInSQL keeps a filter of many words within SQLite's limit on the size of an expression.
const maxWordsInSQL = 8
