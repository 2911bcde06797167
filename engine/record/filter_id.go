package record

import (
	"sync/atomic"
	"time"
)

// An ID holds, from the top, 53 bits of microseconds since 1970 and a lane.
const laneBits = 10

// Lanes is how many processes can make IDs side by side.
const Lanes = 1 << laneBits

var lastTick, lane atomic.Int64

// NewID returns an ID that is greater than all that this process has made, and
// that no process in another lane makes.
func NewID() ID {
	for now := time.Now().UnixMicro(); ; {
		last := lastTick.Load()
		if next := max(now, last+1); lastTick.CompareAndSwap(last, next) {
			return ID(next<<laneBits | lane.Load())
		}
	}
}

// UseLane moves this process to a lane that it alone holds. Opening the audit does so.
func UseLane(n int) { lane.Store(int64(n % Lanes)) }

// Time is when the ID was made.
func (id ID) Time() time.Time { return time.UnixMicro(int64(id >> laneBits)) }

// Lane is that of the process that made the ID.
func (id ID) Lane() int { return int(id & (Lanes - 1)) }
