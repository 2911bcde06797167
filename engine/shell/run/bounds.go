package run

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/proc"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
)

const (
	// maxUse bounds the memory of a line that only reads, and separately the temporary space of its session.
	maxUse = 1 << 30
	// firstCheckDelay spares a quick line any measuring. No program comes near the limit so soon.
	firstCheckDelay = 10 * time.Millisecond
	minCheckDelay   = 2 * time.Millisecond
	// fastestGrowth is more than programs take in a second, in bytes.
	fastestGrowth = 16 << 30
)

var (
	errMemoryLimit = fmt.Errorf("it reached the limit of %d GiB of memory for a read; give it less input at a time", maxUse>>30)
	errSpaceLimit  = fmt.Errorf("it reached the limit of %d GiB of temporary space for this session; "+
		"give it less input at a time, or remove files from $TMPDIR", maxUse>>30)
)

// bounds hold a line to [maxUse]. No system lets an ordinary user set a limit on what several processes really use, so the line is
// measured while it runs, and more often as it nears the limit.
type bounds struct {
	// limit is 0 for a line that has no bounds.
	limit int64

	mu       sync.Mutex
	programs map[program]struct{}
}

// isBounded reports whether a line changes nothing outside its TMPDIR. Stopping any other line could leave a write half done.
func isBounded(line judge.Line, tmp string) bool {
	changes := slices.DeleteFunc(slices.Clone(line.Paths), func(use judge.Use) bool { return !use.Mode.Changes() })
	outside := func(use judge.Use) bool { return !isWithin(tmp, use.Path) }
	return line.Category == record.VerdictRead ||
		line.Category == record.VerdictWrite && len(changes) > 0 && !slices.ContainsFunc(changes, outside)
}

// stopAt is the use at which a line is asked to end. The margin covers what it takes until it has ended.
func (b *bounds) stopAt() int64 { return b.limit - b.limit/8 }

// killAt is the use at which programs are no longer given time to clean up.
func (b *bounds) killAt() int64 { return b.limit - b.limit/16 }

// add includes a program in the measurements, until remove is called.
func (b *bounds) add(started program) (remove func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.programs == nil {
		b.programs = map[program]struct{}{}
	}
	b.programs[started] = struct{}{}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.programs, started)
	}
}

func (b *bounds) running() []program {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.programs))
}

// systemLimits are what the system is asked to hold each program to, in case the host is too busy to measure in time.
func (r *Run) systemLimits() proc.Limits {
	// With this advice, several sorts in one pipeline fit in memory, and keep the rest of their input in files.
	limits := proc.Limits{Memory: r.bounds.limit, AdvisedMemory: r.bounds.limit / 4}
	if r.Line.Category == record.VerdictRead {
		limits.FileSize = r.bounds.limit
	}
	return limits
}

// watchUse starts the measurements. They go on until the line is done, and cancel spares a quick line the first.
func (r *Run) watchUse() (cancel func() bool) {
	if r.bounds.limit == 0 {
		return func() bool { return false }
	}
	return time.AfterFunc(firstCheckDelay, func() {
		// A directory with many files is slow to measure, which must not hold up the checks of memory.
		go r.watch(r.spaceGauge(), errSpaceLimit)
		r.watch(r.memoryGauge, errMemoryLimit)
	}).Stop
}

// A gauge returns the bytes in use, and whether the line is to blame if they are too many.
type gauge func() (bytes int64, toBlame bool)

func (r *Run) watch(measure gauge, cause error) {
	for {
		began := time.Now()
		used, toBlame := measure()
		if toBlame && used >= r.bounds.stopAt() {
			r.stop(cause)
		}
		if toBlame && used >= r.bounds.killAt() {
			for _, program := range r.bounds.running() {
				program.Kill()
			}
		}
		untilFull := time.Duration(float64(r.bounds.stopAt()-used) / fastestGrowth * float64(time.Second))
		select {
		case <-r.done:
			return
		case <-time.After(max(untilFull, minCheckDelay, time.Since(began))):
		}
	}
}

func (r *Run) memoryGauge() (bytes int64, toBlame bool) {
	bytes = int64(r.memory.held())
	for _, program := range r.bounds.running() {
		bytes += program.Memory()
	}
	return bytes, true
}

func isUseLimit(cause error) bool {
	return errors.Is(cause, errMemoryLimit) || errors.Is(cause, errSpaceLimit)
}
