package main

import (
	"os"
	"runtime/debug"
)

// collectLessOften lets the heap grow to five times the live data between collections, unless the user has set GOGC.
// A host's live heap is only a few megabytes. At Go's default of twice the live data, the collector
// runs so often under load that it costs a tenth of the calls. An idle host gives the extra memory back.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}
