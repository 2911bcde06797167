package servers

// This file checks results against the protocol and their tool's outputSchema, after the client has got them.

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/wire"
)

const (
	// maxQuickCheck is the size up to which checking a result costs less than handing it to another goroutine.
	maxQuickCheck = 2 << 10
	// A result is passed over while those that wait for their check have reached either limit.
	maxWaitingBytes, maxWaitingResults = 32 << 20, 1024
	resultTopic                        = "output "
)

// A Result is a server's answer to a call.
type Result struct {
	// Method and Name are the call's. Entry is nil for a resource.
	Method, Name string
	Entry        *catalog.Entry
	// Body is what the client got, after Repairs, and Outline is the same without its long texts. They are nil for an error of the protocol.
	Body, Outline wire.Object
	Size          int
	Repairs       []string
	Modern        bool
	// Sent is when the call went to the server.
	Sent time.Time
	// Flag, if set, is called if the result breaks the protocol or its schema.
	Flag func(violation string)
}

// resultChecks is a queue with at most one worker, so that checks never take more than one core from calls.
type resultChecks struct {
	mu      sync.Mutex
	waiting []*Result
	bytes   int
	// idle is nil unless a worker runs, and is closed when it ends.
	idle chan struct{}
}

// CheckResult does not block.
func (s *Server) CheckResult(result *Result) {
	s.problems.outdate(result.Sent)
	if result.Size <= maxQuickCheck && !result.Entry.HasOutputSchema() {
		s.check(result)
		return
	}
	c := &s.checks
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes >= maxWaitingBytes || len(c.waiting) >= maxWaitingResults {
		return
	}
	c.waiting = append(c.waiting, result)
	c.bytes += result.Size
	if c.idle == nil {
		c.idle = make(chan struct{})
		go func() {
			for result := c.next(); result != nil; result = c.next() {
				s.check(result)
			}
		}()
	}
}

// next returns nil when the worker is to end.
func (c *resultChecks) next() *Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		close(c.idle)
		c.idle = nil
		return nil
	}
	result := c.waiting[0]
	c.waiting[0] = nil
	c.waiting = c.waiting[1:]
	c.bytes -= result.Size
	return result
}

// AwaitChecks returns once the results so far have been checked, or after a second.
func (s *Server) AwaitChecks() {
	s.checks.mu.Lock()
	idle := s.checks.idle
	s.checks.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(time.Second):
		}
	}
}

// check keeps one diagnosis for each tool or prompt, which is that of its latest result. Resources share one.
func (s *Server) check(result *Result) {
	var faults []string
	if result.Body != nil {
		if violations := catalog.Violations(result.Method, result.Outline, result.Modern); violations != nil {
			faults = append(faults, "breaks the protocol: "+strings.Join(violations, "; "))
		}
		if err := result.Entry.CheckOutput(result.Body); err != nil {
			faults = append(faults, fmt.Sprintf("breaks its outputSchema: %.500v", err))
		}
	}
	if result.Repairs != nil {
		faults = append(faults, "was repaired, since a strict client would refuse it: "+strings.Join(result.Repairs, "; "))
	}
	if faults == nil && !s.problems.mayPass.Load() {
		return
	}
	topic := resultTopic + result.Method
	if result.Entry != nil {
		topic += " " + result.Name
	}
	if faults == nil {
		s.setProblem(topic, "")
		return
	}
	words := strings.Join(faults, ". It also ") + "."
	s.setProblem(topic, fmt.Sprintf("A result of %.80q %s", result.Name, words))
	if result.Flag != nil {
		result.Flag("The result " + words)
	}
}
