package local

import (
	"math"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/policy"
)

// progressInterval is how often the client hears of new output.
const progressInterval = time.Second

// MaxTime is how long work may run, given its time limit, while it keeps showing signs of life.
func MaxTime(limit time.Duration) time.Duration {
	const factor = 10
	return min(limit, math.MaxInt64/factor) * factor
}

// ReportOutput gives the client progress with the work's last line of output, whenever there is new output, until stop is
// called. Latest returns the end of the output, and when that was written.
func (p Permit) ReportOutput(rules *policy.Policy, latest func() (string, time.Time)) (stop func()) {
	if p.Progress == nil {
		return func() {}
	}
	var mu sync.Mutex
	var timer *time.Timer
	var reported time.Time
	count := 0.0
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(progressInterval, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer == nil {
			return
		}
		if recent, at := latest(); at.After(reported) {
			reported = at
			count++
			p.Progress(count, 0, progressMessage(rules, p.ReadsSecrets, recent))
		}
		timer.Reset(progressInterval)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

// progressMessage returns the last whole line of recent, masked. Progress is neither scanned nor held for the operator, so it
// shows no output where the result might be.
func progressMessage(rules *policy.Policy, readsSecrets bool, recent string) string {
	const (
		maxLength = 200
		noLine    = "Still running, and writing output."
	)
	if readsSecrets || rules.Threats.Hold {
		return noLine
	}
	// An unfinished line could end in half a secret. The lines before are masked too, since a private key has many.
	recent = recent[:strings.LastIndexAny(recent, "\r\n")+1]
	masked := strings.TrimSpace(rules.Scanner.PreviewResult([]byte(recent), math.MaxInt32))
	line := masked[strings.LastIndexAny(masked, "\r\n")+1:]
	if line == "" || len(line) > maxLength {
		return noLine
	}
	return line
}
