package proc

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// TrimWhenIdle returns to the system the free heap that start-up or a burst of work has left, each time
// that the process falls idle, until ctx ends. The runtime alone would keep that memory for minutes.
func TrimWhenIdle(ctx context.Context) {
	const (
		interval = time.Second
		// The process is idle if it allocates less than maxIdle bytes in an interval, and trimming is worth it after minGarbage.
		maxIdle    = 1 << 20
		minGarbage = 2 << 20
	)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastTrim uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-atLastTick < maxIdle && allocated-atLastTrim > minGarbage {
			debug.FreeOSMemory()
			atLastTrim = allocated
		}
		atLastTick = allocated
	}
}
