// Package traffic keeps recent requests and replies in memory, for the console's pages and for replay.
// Each server has a [Log], and [Window] merges several.
package traffic

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

const (
	// maxLogSize is the memory for one server's frames.
	maxLogSize = 4 << 20
	// A frame up to maxWholeFrame is kept as it is. Of a larger one, only the first cutFrameSize bytes are.
	maxWholeFrame = 1 << 20
	cutFrameSize  = 64 << 10
	// exchangeOverhead is about what an exchange takes beside its text.
	exchangeOverhead = 320
	maxLatencies     = 512
	defaultLimit     = 100
)

// An Exchange is a call with its frames. The frames are not masked until they are shown.
type Exchange struct {
	record.Call
	Request, Reply []byte
}

func (x *Exchange) size() int {
	return exchangeOverhead + cap(x.Request) + cap(x.Reply) + len(x.Arguments) + len(x.Result)
}

// Show returns the two frames with their secrets masked.
func (x *Exchange) Show(scanner *threat.Scanner) (request, reply string) {
	show := func(frame []byte, size int) string {
		if size > maxWholeFrame {
			// This stops well short of where the frame was cut, so that no half of a secret shows.
			return scanner.Preview(frame, cutFrameSize*3/4)
		}
		return scanner.Mask(string(bytes.TrimSpace(frame)))
	}
	return show(x.Request, x.RequestSize), show(x.Reply, x.ReplySize)
}

// A Log is the recent exchanges of one server, and its figures. The zero value is empty, and it is safe for concurrent use.
type Log struct {
	mu            sync.Mutex
	exchanges     []*Exchange // in order of id
	size          int
	calls, errors int64
	latencies     []time.Duration // oldest first
}

// Add takes over an exchange, and drops the oldest to make room.
func (l *Log) Add(x *Exchange) {
	for _, frame := range [...]*[]byte{&x.Request, &x.Reply} {
		if len(*frame) > maxWholeFrame {
			*frame = bytes.Clone((*frame)[:cutFrameSize])
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.size += x.size()
	for l.size > maxLogSize && len(l.exchanges) > 0 {
		l.size -= l.exchanges[0].size()
		l.exchanges[0] = nil
		l.exchanges = l.exchanges[1:]
	}
	at := len(l.exchanges)
	for at > 0 && l.exchanges[at-1].ID > x.ID {
		at--
	}
	l.exchanges = slices.Insert(l.exchanges, at, x)
}

// Amend replaces the record of a call that is still in memory.
func (l *Log) Amend(call record.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, found := l.search(call.ID); found {
		// Readers may hold the old exchange, so it is not changed.
		amended := *l.exchanges[at]
		amended.Call = call
		l.size += amended.size() - l.exchanges[at].size()
		l.exchanges[at] = &amended
	}
}

// Count adds a tool call to the figures. Its latency counts from when it began to run, if it did, and is at most the time for
// which it worked. The time that the operator took, before the call or over its result, is thus not blamed on the server.
func (l *Log) Count(outcome record.Outcome, ran time.Time, worked time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls++
	if outcome == record.Error {
		l.errors++
	}
	if !ran.IsZero() {
		l.latencies = append(l.latencies[max(0, len(l.latencies)+1-maxLatencies):], min(time.Since(ran), worked))
	}
}

// Counts returns how many tool calls there have been, and how many of them failed.
func (l *Log) Counts() (calls, errors int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls, l.errors
}

// Latencies returns the durations of the latest tool calls, oldest first.
func (l *Log) Latencies() []time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.latencies)
}

// Find returns nil unless the exchange is still in memory.
func (l *Log) Find(id record.ID) *Exchange {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, found := l.search(id); found {
		return l.exchanges[at]
	}
	return nil
}

func (l *Log) search(id record.ID) (int, bool) {
	return slices.BinarySearchFunc(l.exchanges, id, func(x *Exchange, id record.ID) int { return cmp.Compare(x.ID, id) })
}

// Window answers a query from the calls in flight and the logs, oldest first. Take the calls in flight
// before calling it: one that ends meanwhile is then seen twice, and its later state is kept.
func Window(query operator.CallQuery, inFlight []record.Call, logs []*Log) []record.Call {
	if query.Limit <= 0 {
		query.Limit = defaultLimit
	}
	calls := slices.DeleteFunc(inFlight, func(call record.Call) bool { return !matches(&query, &call) })
	for _, log := range logs {
		calls = log.appendNearest(calls, &query)
	}
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b record.Call) int { return cmp.Compare(a.ID, b.ID) })
	calls = slices.CompactFunc(calls, func(a, b record.Call) bool { return a.ID == b.ID })
	if query.Forward {
		return calls[:min(len(calls), query.Limit)]
	}
	return calls[max(0, len(calls)-query.Limit):]
}

func matches(query *operator.CallQuery, call *record.Call) bool {
	inWindow := query.Before == 0 || call.ID < query.Before
	if query.Forward {
		inWindow = call.ID > query.After
	}
	return inWindow && (query.Frames || call.Method == wire.MethodCallTool) && query.Filter.Match(call)
}

// appendNearest appends the matches that are nearest to the query's position.
func (l *Log) appendNearest(calls []record.Call, query *operator.CallQuery) []record.Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := len(l.exchanges) - 1
	step := -1
	if query.Forward {
		at, _ = l.search(query.After)
		step = 1
	} else if query.Before != 0 {
		at, _ = l.search(query.Before)
		at--
	}
	for end := len(calls) + query.Limit; 0 <= at && at < len(l.exchanges) && len(calls) < end; at += step {
		if call := &l.exchanges[at].Call; matches(query, call) {
			calls = append(calls, *call)
		}
	}
	return calls
}
