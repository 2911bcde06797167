package tui

import (
	"cmp"
	"slices"
)

// A window is a cursor over a series that the host keeps, such as a log. It
// holds only the rows around the cursor.
type window[T any] struct {
	id   func(T) int64
	rows []T // oldest first
	// anchor is the id of the row under the cursor, or following, or atStart.
	anchor int64
	feed   feed
}

const (
	following = 0
	atStart   = -1
)

// A span is the part of a query that pages.
type span struct {
	before, after int64
	forward       bool
	limit         int
}

// pull keeps reach rows on each side of the cursor. source stands for all else in the query.
func (w *window[T]) pull(m *model, source any, reach int, fetch func(span) ([]T, error)) {
	anchor := w.anchor
	w.feed.pull(m, [3]any{source, anchor, reach}, func() (step, error) {
		var older, newer []T
		var err error
		if anchor != atStart {
			older, err = fetch(span{before: pick(anchor == following, 0, anchor+1), limit: reach + 1})
		}
		if anchor != following && err == nil {
			newer, err = fetch(span{after: max(anchor, 0), forward: true, limit: reach + 1})
		}
		return func() {
			if w.anchor != anchor {
				return
			}
			// What the operator stopped to read stays, even when the host has dropped it.
			if at := w.cursor(); anchor > 0 && at >= 0 && (len(older) == 0 || w.id(older[len(older)-1]) != anchor) {
				older = w.rows[max(at-reach, 0) : at+1]
			}
			if w.rows = slices.Concat(older, newer); anchor == atStart {
				w.moveTo(0)
			}
		}, err
	})
}

// cursor is an index of rows, or -1 when there are none.
func (w *window[T]) cursor() int {
	if w.anchor == following {
		return len(w.rows) - 1
	}
	at, _ := slices.BinarySearchFunc(w.rows, w.anchor, func(row T, id int64) int { return cmp.Compare(w.id(row), id) })
	return min(at, len(w.rows)-1)
}

// moveTo follows again when at is the last row or beyond it.
func (w *window[T]) moveTo(at int) {
	switch {
	case at < -far/2:
		w.anchor = atStart
	case at >= len(w.rows)-1 || len(w.rows) == 0:
		w.anchor = following
	default:
		w.anchor = w.id(w.rows[max(at, 0)])
	}
}

func (w *window[T]) status() string {
	return pick(w.anchor == following, faint.on("following"), yellow.on("paused")+faint.on(" · G follows"))
}
