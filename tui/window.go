package tui

import (
	"cmp"
	"slices"
)

// A window is a cursor over a long series that the host keeps, such as a log. It holds only the rows around the cursor.
type window[T any] struct {
	// id returns a row's id. Ids are positive, and grow with time.
	id func(T) int64
	// rows are ordered oldest first.
	rows []T
	// anchor is the id of the row under the cursor, or following, or atStart.
	anchor  int64
	fetcher fetcher
}

const (
	// following keeps the cursor on the newest row.
	following = 0
	// atStart moves the cursor to the oldest row, once that has been fetched.
	atStart = -1
)

// A pageRange is the part of a query that says which rows to return.
type pageRange struct {
	before, after int64
	forward       bool
	limit         int
}

// refresh fetches up to radius rows on each side of the cursor. source is the rest of the query, and must be comparable.
func (w *window[T]) refresh(host *hostClient, source any, radius int, fetch func(pageRange) ([]T, error)) {
	anchor := w.anchor
	w.fetcher.refresh(host, [3]any{source, anchor, radius}, func() (callback, error) {
		var older, newer []T
		var err error
		if anchor != atStart {
			older, err = fetch(pageRange{before: ifElse(anchor == following, 0, anchor+1), limit: radius + 1})
		}
		if anchor != following && err == nil {
			newer, err = fetch(pageRange{after: max(anchor, 0), forward: true, limit: radius + 1})
		}
		return func() {
			if w.anchor != anchor {
				return // The cursor has moved since, so these are the wrong rows.
			}
			// The rows that the operator paused to read stay, even if the host has dropped them.
			if at := w.cursor(); anchor > 0 && at >= 0 && (len(older) == 0 || w.id(older[len(older)-1]) != anchor) {
				older = w.rows[max(at-radius, 0) : at+1]
			}
			w.rows = slices.Concat(older, newer)
			if anchor == atStart {
				w.moveTo(0)
			}
		}, err
	})
}

// cursor returns an index of rows, or -1 if there are none.
func (w *window[T]) cursor() int {
	if w.anchor == following {
		return len(w.rows) - 1
	}
	at, _ := slices.BinarySearchFunc(w.rows, w.anchor, func(row T, id int64) int { return cmp.Compare(w.id(row), id) })
	return min(at, len(w.rows)-1)
}

// moveTo moves the cursor to an index of rows. At the last row or beyond it, the window follows again.
func (w *window[T]) moveTo(at int) {
	switch {
	case at < -unbounded/2:
		w.anchor = atStart
	case at >= len(w.rows)-1 || len(w.rows) == 0:
		w.anchor = following
	default:
		w.anchor = w.id(w.rows[max(at, 0)])
	}
}

func (w *window[T]) status() string {
	return ifElse(w.anchor == following, faint.render("following"), yellow.render("paused")+faint.render(" · G follows"))
}
