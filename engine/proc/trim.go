package proc

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

var allocatedAtTrim atomic.Uint64

// Trim gives back the memory that start-up or a burst of work has left resident. Call it on falling idle.
func Trim() {
	const worthCollecting = 2 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	if metrics.Read(allocated); allocated[0].Value.Uint64()-allocatedAtTrim.Load() > worthCollecting {
		allocatedAtTrim.Store(allocated[0].Value.Uint64())
		debug.FreeOSMemory()
	}
	unmapIdleCode()
}
