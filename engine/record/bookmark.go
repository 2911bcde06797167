package record

import (
	"slices"
	"time"
)

// storeDelay is how long after its own time a record may reach its store.
const storeDelay = time.Minute

// A Bookmark is a reader's place in a table whose rows are numbered in the order in which they were stored.
type Bookmark struct {
	// Store tells a database from another that was made at the same path.
	Store int64 `json:"store,string"`
	// Row is the number of the last row that was read. Stamp is a value of that row, by which it is told from a later one with its number.
	Row   int64 `json:"row"`
	Stamp int64 `json:"stamp,string"`
	// Done is a time before which every record has been read, or is not wanted.
	Done time.Time `json:"done"`
	// Floor is set once the table has had to be read from its start again. Records from before it are then passed over.
	Floor time.Time `json:"floor,omitzero"`
	// Open are the calls that had not ended when the reader came to their rows.
	Open []OpenCall `json:"open,omitempty"`
}

// An OpenCall is a call whose rows after a given one must be read when it has ended.
type OpenCall struct {
	Call  ID    `json:"call,string"`
	After int64 `json:"after,omitempty"`
}

// A TableState is what a table says of itself and of a bookmark's row.
type TableState struct {
	Store int64
	// Oldest is the lowest number that the table has, or 0 if it is empty. Newest is the highest that it has given out.
	Oldest, Newest int64
	// Stamp is that of the bookmark's row, or 0 if the row is gone.
	Stamp int64
}

// A Loss says why a reader may have missed records. It is empty if the reader has missed none.
type Loss string

// The losses.
const (
	Trimmed  Loss = "trimmed"  // the store's limits removed rows before they were read
	Replaced Loss = "replaced" // the store was deleted, or an older copy took its place
)

// Resume makes the bookmark fit the table as it is now. Only in a table that skips no number does Trimmed prove a loss.
func (b *Bookmark) Resume(table TableState) (loss Loss) {
	if table.Store != b.Store || table.Newest < b.Row || table.Stamp != 0 && table.Stamp != b.Stamp {
		if b.Store != 0 {
			loss = Replaced
		}
		*b = Bookmark{Store: table.Store, Done: b.Done, Floor: b.Done}
		return loss
	}
	removed := table.Oldest - 1
	if table.Oldest == 0 {
		removed = table.Newest
	}
	if removed > b.Row {
		b.Row, b.Stamp = removed, 0
		return Trimmed
	}
	return ""
}

// CaughtUp notes that the table had no further row in a snapshot that began at the given time.
func (b *Bookmark) CaughtUp(at time.Time) {
	if done := at.Add(-storeDelay); done.After(b.Done) {
		b.Done = done
	}
}

// Wants reports whether a record of this time is to be read. A floor in the future comes from a clock that has been put back.
func (b *Bookmark) Wants(t time.Time) bool { return !t.Before(b.Floor) || time.Now().Before(b.Floor) }

// IsOpen reports whether a call is among the open ones.
func (b *Bookmark) IsOpen(call ID) bool {
	return slices.ContainsFunc(b.Open, func(open OpenCall) bool { return open.Call == call })
}

// KeepOpen adds a call to the open ones, or moves on within its rows. Like Close, it leaves copies of the bookmark as they are.
func (b *Bookmark) KeepOpen(open OpenCall) {
	b.Close(open.Call)
	b.Open = append(slices.Clip(b.Open), open)
}

// Close removes a call from the open ones.
func (b *Bookmark) Close(call ID) {
	if b.IsOpen(call) {
		b.Open = slices.DeleteFunc(slices.Clone(b.Open), func(open OpenCall) bool { return open.Call == call })
	}
}

// A Page is some records that follow a bookmark.
type Page[T any] struct {
	Records []T
	// More is true if further records may be stored already.
	More bool
	Loss Loss
}
