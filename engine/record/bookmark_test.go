package record

import (
	"testing"
	"time"
)

func TestABookmarkNoticesWhatBecameOfItsTable(t *testing.T) {
	for name, c := range map[string]struct {
		table TableState
		row   int64
		loss  Loss
	}{
		"it has grown":                {TableState{Store: 1, Oldest: 1, Newest: 9, Stamp: 7}, 5, ""},
		"what was read is trimmed":    {TableState{Store: 1, Oldest: 6, Newest: 9}, 5, ""},
		"it is empty, and was read":   {TableState{Store: 1, Newest: 5}, 5, ""},
		"unread rows are trimmed":     {TableState{Store: 1, Oldest: 8, Newest: 9}, 7, Trimmed},
		"it is another store":         {TableState{Store: 2, Oldest: 1, Newest: 9, Stamp: 7}, 0, Replaced},
		"it is an older copy":         {TableState{Store: 1, Oldest: 1, Newest: 3}, 0, Replaced},
		"an older copy has grown too": {TableState{Store: 1, Oldest: 1, Newest: 9, Stamp: 8}, 0, Replaced},
	} {
		mark := Bookmark{Store: 1, Row: 5, Stamp: 7}
		if loss := mark.Resume(c.table); loss != c.loss || mark.Row != c.row {
			t.Errorf("%s: got row %d and the loss %q, want %d and %q", name, mark.Row, loss, c.row, c.loss)
		}
	}
}

func TestAClockThatIsPutBackHidesNoRecord(t *testing.T) {
	mark := Bookmark{Floor: time.Now().Add(time.Hour)}
	if !mark.Wants(time.Now()) {
		t.Error("a new record is passed over")
	}
}
