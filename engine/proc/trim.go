package proc

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

var allocatedAtTrim atomic.Uint64

// Trim returns to the system the free heap that start-up or a burst of work has left. Call it when the process falls idle.
func Trim() {
	const worthCollecting = 2 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	if allocated[0].Value.Uint64()-allocatedAtTrim.Load() > worthCollecting {
		allocatedAtTrim.Store(allocated[0].Value.Uint64())
		debug.FreeOSMemory()
	}
}
