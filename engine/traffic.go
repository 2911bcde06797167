package engine

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

const (
	// trafficBudget is the memory for one server's frames.
	trafficBudget = 4 << 20
	// A frame up to wholeFrame is kept as it is, and of a larger one only cutFrame.
	wholeFrame = 1 << 20
	cutFrame   = 64 << 10
	// exchangeOverhead is about what an exchange takes beside its text.
	exchangeOverhead = 320
	latencySamples   = 512
)

// An exchange is a call with its frames, which are masked only when they are shown.
type exchange struct {
	record.Call
	request, reply []byte
}

func (x *exchange) size() int {
	return exchangeOverhead + cap(x.request) + cap(x.reply) + len(x.Arguments) + len(x.Result)
}

// traffic is the recent exchanges of one server, and its figures.
type traffic struct {
	mu            sync.Mutex
	exchanges     []*exchange // by id
	size          int
	calls, errors int64
	latencies     []time.Duration // oldest first
}

func (t *traffic) add(x *exchange) {
	for _, frame := range [...]*[]byte{&x.request, &x.reply} {
		if len(*frame) > wholeFrame {
			*frame = bytes.Clone((*frame)[:cutFrame])
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	at := len(t.exchanges)
	for at > 0 && t.exchanges[at-1].ID > x.ID {
		at--
	}
	t.size += x.size()
	for ; t.size > trafficBudget && len(t.exchanges) > 0; at = max(at-1, 0) {
		t.size -= t.exchanges[0].size()
		t.exchanges[0], t.exchanges = nil, t.exchanges[1:]
	}
	t.exchanges = slices.Insert(t.exchanges, at, x)
}

// count adds a tool call to the figures. Its latency starts when it ran, if it did, so that the operator's time is not the server's.
func (t *traffic) count(outcome record.Outcome, ran time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls++; outcome == record.Error {
		t.errors++
	}
	if !ran.IsZero() {
		t.latencies = append(t.latencies[max(0, len(t.latencies)+1-latencySamples):], time.Since(ran))
	}
}

func (t *traffic) search(id record.ID) (int, bool) {
	return slices.BinarySearchFunc(t.exchanges, id, func(x *exchange, id record.ID) int { return cmp.Compare(x.ID, id) })
}

func (t *traffic) find(id record.ID) *exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at, found := t.search(id); found {
		return t.exchanges[at]
	}
	return nil
}

func matches(query *operator.CallQuery, call *record.Call) bool {
	inWindow := query.Forward && call.ID > query.After || !query.Forward && (query.Before == 0 || call.ID < query.Before)
	return inWindow && (query.Frames || call.Method == "tools/call") && query.Filter.Match(call)
}

// window appends the matches that are nearest to the query's position.
func (t *traffic) window(calls []record.Call, query *operator.CallQuery) []record.Call {
	t.mu.Lock()
	defer t.mu.Unlock()
	at, step := len(t.exchanges)-1, -1
	if query.Forward {
		at, _ = t.search(query.After)
		step = 1
	} else if query.Before != 0 {
		at, _ = t.search(query.Before)
		at--
	}
	for end := len(calls) + query.Limit; 0 <= at && at < len(t.exchanges) && len(calls) < end; at += step {
		if call := &t.exchanges[at].Call; matches(query, call) {
			calls = append(calls, *call)
		}
	}
	return calls
}

func (t *traffic) counts() (calls, errors int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.calls, t.errors
}

// recent returns the latest durations, oldest first.
func (t *traffic) recent() []time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.latencies)
}

func (e *Engine) allTraffic() []*traffic {
	all := []*traffic{&e.unrouted}
	for _, s := range e.allServers() {
		all = append(all, &s.traffic)
	}
	return all
}

func (e *Engine) inFlight() (calls []*call) {
	for _, session := range e.allSessions() {
		calls = append(calls, session.inFlight()...)
	}
	return calls
}

// live is a call in flight as the traffic shows it.
func (c *call) live() record.Call {
	shown := c.snapshot()
	if shown.Outcome == record.Running || shown.Outcome == record.Waiting {
		shown.Duration = time.Since(shown.Time)
	}
	if shown.Arguments == "" && c.audited() {
		shown.Arguments = c.engine.policy.Load().scanner.Preview(c.arguments(), readArgumentsKept)
	}
	return shown
}

// Calls implements operator.Host.
func (e *Engine) Calls(query operator.CallQuery) (calls []record.Call, err error) {
	if query.Audit {
		return e.audit.Calls(query)
	}
	if query.Limit <= 0 {
		query.Limit = 100
	}
	// A call that ends meanwhile is seen twice, and its later state is kept.
	for _, c := range e.inFlight() {
		if shown := c.live(); matches(&query, &shown) {
			calls = append(calls, shown)
		}
	}
	for _, t := range e.allTraffic() {
		calls = t.window(calls, &query)
	}
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b record.Call) int { return cmp.Compare(a.ID, b.ID) })
	calls = slices.CompactFunc(calls, func(a, b record.Call) bool { return a.ID == b.ID })
	if query.Forward {
		return calls[:min(len(calls), query.Limit)], nil
	}
	return calls[max(0, len(calls)-query.Limit):], nil
}

func (e *Engine) callInFlight(id record.ID) *call {
	for _, c := range e.inFlight() {
		if c.snapshot().ID == id {
			return c
		}
	}
	return nil
}

func (e *Engine) exchange(id record.ID) *exchange {
	if c := e.callInFlight(id); c != nil {
		return &exchange{Call: c.live(), request: c.request.Raw}
	}
	for _, t := range e.allTraffic() {
		if x := t.find(id); x != nil {
			return x
		}
	}
	return nil
}

// Call implements operator.Host.
func (e *Engine) Call(id record.ID) (record.Detail, error) {
	detail, err := e.audit.Detail(id)
	if x := e.exchange(id); x != nil {
		detail.Call, detail.Request, detail.Reply = x.Call, e.showFrame(x.request, x.RequestSize), e.showFrame(x.reply, x.ReplySize)
		if c := e.callInFlight(id); c != nil {
			c.mu.Lock()
			detail.Decisions, detail.Alerts = slices.Clone(c.decisions), slices.Clone(c.alerts)
			c.mu.Unlock()
		}
	} else if err != nil {
		return detail, err
	}
	// Stderr has a pipe of its own, so its lines may be read a little after the reply.
	const slack, mostLines = 100 * time.Millisecond, 200
	if detail.Server != "" {
		detail.Stderr = e.logs.Between(detail.Server, detail.Time, detail.Time.Add(detail.Duration+slack), mostLines)
	}
	return detail, nil
}

func (e *Engine) showFrame(frame []byte, size int) string {
	scanner := e.policy.Load().scanner
	if size > wholeFrame {
		// Well short of where it was cut, so that no half of a secret shows.
		return scanner.Preview(frame, cutFrame*3/4)
	}
	return scanner.Mask(string(bytes.TrimSpace(frame)))
}
