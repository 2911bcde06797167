package traffic

import (
	"slices"
	"testing"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

func call(id record.ID, outcome record.Outcome) record.Call {
	return record.Call{ID: id, Method: wire.MethodCallTool, Outcome: outcome}
}

func TestAWindowMergesLogsAndCallsInFlight(t *testing.T) {
	var odd, even Log
	for _, id := range []record.ID{1, 5, 3} {
		odd.Add(&Exchange{Call: call(id, record.OK)})
		even.Add(&Exchange{Call: call(id+1, record.OK)})
	}
	for _, c := range []struct {
		query operator.CallQuery
		want  []record.Call
	}{
		{operator.CallQuery{Limit: 3}, []record.Call{call(5, record.OK), call(6, record.OK), call(7, record.Running)}},
		{operator.CallQuery{Limit: 2, Before: 4}, []record.Call{call(2, record.OK), call(3, record.OK)}},
		{operator.CallQuery{Limit: 2, After: 2, Forward: true}, []record.Call{call(3, record.OK), call(4, record.OK)}},
	} {
		// Call 6 ended after the calls in flight were taken.
		inFlight := []record.Call{call(6, record.Running), call(7, record.Running)}
		if got := Window(c.query, inFlight, []*Log{&odd, &even}); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %+v", c.query, got)
		}
	}
}

func TestALogStaysWithinItsSize(t *testing.T) {
	var log Log
	for id := range record.ID(100) {
		log.Add(&Exchange{Call: call(id, record.OK), Request: make([]byte, maxWholeFrame/2), Reply: make([]byte, 2*maxWholeFrame)})
	}
	if last := log.Find(99); log.size > maxLogSize || log.Find(0) != nil || len(last.Reply) != cutFrameSize {
		t.Errorf("the log takes %d bytes, and keeps %d of a large reply", log.size, len(last.Reply))
	}
}

func TestAHeldResultIsNotTheServersLatency(t *testing.T) {
	var l Log
	l.Count(record.Withheld, time.Now().Add(-time.Minute), time.Millisecond)
	l.Count(record.Denied, time.Time{}, time.Second)
	if got := l.Latencies(); len(got) != 1 || got[0] != time.Millisecond {
		t.Errorf("the latencies are %v", got)
	}
}
