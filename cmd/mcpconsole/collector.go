package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneCollector sets how much garbage may gather between collections, after each one, unless the user has set GOGC.
//
// Go's default is as much again as the live heap. A host's live heap is usually a few megabytes, and the collector would then
// run so often that it cost a tenth of the calls. While large requests wait, the default would double their cost in memory.
func tuneCollector() {
	const (
		wantedGarbage = 32 << 20
		minPercent    = 25
		maxPercent    = 400
	)
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * wantedGarbage / max(1, live[0].Value.Uint64())
	debug.SetGCPercent(int(min(max(percent, minPercent), maxPercent)))
	// Nothing refers to the new object, so the next collection runs its cleanup.
	runtime.AddCleanup(new(*int), func(struct{}) { tuneCollector() }, struct{}{})
}
