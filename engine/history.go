package engine

// This file finds calls for the console: among those in flight, in the servers' recent traffic, and in the audit.

import (
	"time"

	"mcpconsole/engine/gate"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/traffic"
)

// Calls implements [operator.Host].
func (e *Engine) Calls(query operator.CallQuery) ([]record.Call, error) {
	calls, err := e.findCalls(query)
	_ = e.undo.Count(calls) // The calls are worth showing without their counts, and the Changes view reports the fault.
	return calls, err
}

func (e *Engine) findCalls(query operator.CallQuery) ([]record.Call, error) {
	if query.Audit {
		return e.audit.Calls(query)
	}
	var inFlight []record.Call
	for _, request := range e.inFlight() {
		inFlight = append(inFlight, request.Exchange().Call)
	}
	return traffic.Window(query, inFlight, e.trafficLogs()), nil
}

// Call implements [operator.Host].
func (e *Engine) Call(id record.ID) (record.Detail, error) {
	detail, err := e.audit.Detail(id)
	if exchange := e.exchange(id); exchange != nil {
		detail.Call = exchange.Call
		detail.Request, detail.Reply = exchange.Show(e.Policy().Scanner)
	} else if err != nil {
		return detail, err
	}
	if request := e.requestInFlight(id); request != nil && request.Gated() != nil {
		detail.Decisions, detail.Alerts = request.Gated().History()
	}
	counted := []record.Call{detail.Call}
	_ = e.undo.Count(counted) // As in Calls.
	detail.Call = counted[0]
	// Stderr has a pipe of its own, so its lines may be read a little after the reply.
	const slack = 100 * time.Millisecond
	const maxLines = 200
	if detail.Server != "" {
		detail.Stderr = e.logs.Between(detail.Server, detail.Time, detail.End().Add(slack), maxLines)
	}
	return detail, nil
}

// exchange returns nil unless the call's frames are still in memory.
func (e *Engine) exchange(id record.ID) *traffic.Exchange {
	if request := e.requestInFlight(id); request != nil {
		return request.Exchange()
	}
	for _, log := range e.trafficLogs() {
		if exchange := log.Find(id); exchange != nil {
			return exchange
		}
	}
	return nil
}

// An openRequest has not ended yet. Its Gated is nil if it does not pass the gate.
type openRequest interface {
	ID() record.ID
	Gated() *gate.Call
	Exchange() *traffic.Exchange
	Fail(record.Outcome, error)
}

func (e *Engine) inFlight() (requests []openRequest) {
	for _, request := range e.Sessions.InFlight() {
		requests = append(requests, request)
	}
	for _, call := range e.Hooks.InFlight() {
		requests = append(requests, call)
	}
	return requests
}

func (e *Engine) requestInFlight(id record.ID) openRequest {
	for _, request := range e.inFlight() {
		if request.ID() == id {
			return request
		}
	}
	return nil
}

func (e *Engine) trafficLogs() []*traffic.Log {
	logs := []*traffic.Log{&e.Sessions.Unrouted, &e.Hooks.Traffic}
	for _, server := range e.servers.All() {
		logs = append(logs, &server.Traffic)
	}
	return logs
}
