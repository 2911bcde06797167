package record

import (
	"math"
	"sync/atomic"
	"time"
)

// ID names a call or an alert across runs and hosts. Later IDs are greater. The upper bits hold microseconds
// since 1970, and the lowest ten hold a writer ID: a number that only one running process has.
type ID int64

const writerIDBits = 10

// MaxWriters is how many processes can make IDs at the same time.
const MaxWriters = 1 << writerIDBits

var (
	lastMicrosecond atomic.Int64 // of the last ID that this process made
	writerID        atomic.Int64
)

// NewID returns an ID that is greater than every ID that this process has made, and that no other writer makes.
func NewID() ID {
	now := time.Now().UnixMicro()
	for {
		last := lastMicrosecond.Load()
		next := max(now, last+1)
		if lastMicrosecond.CompareAndSwap(last, next) {
			return ID(next<<writerIDBits | writerID.Load())
		}
	}
}

// FirstIDAt returns the smallest ID of the microsecond that holds t. Later than IDs reach, it returns that of their last microsecond.
func FirstIDAt(t time.Time) ID {
	return ID(min(t.UnixMicro(), math.MaxInt64>>writerIDBits) << writerIDBits)
}

// SetWriterID sets the writer ID of the IDs that this process makes from now on. Opening the audit calls it.
func SetWriterID(n int) { writerID.Store(int64(n % MaxWriters)) }

// Time returns when the ID was made.
func (id ID) Time() time.Time { return time.UnixMicro(int64(id >> writerIDBits)) }

// WriterID returns the writer ID of the process that made the ID.
func (id ID) WriterID() int { return int(id & (MaxWriters - 1)) }
