package gate

import "mcpconsole/engine/record"

// FlagResult records how a finished call's result breaks the protocol or its schema, and returns the new record.
// A call that failed keeps its outcome.
func (c *Call) FlagResult(violation string) record.Call {
	violation = c.storedText(c.gate.options.Policy(), violation)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readsSecrets || c.record.Outcome == record.Withheld { // The words may quote the result.
		violation = "The result breaks the protocol or its outputSchema."
	}
	c.record.Violation = violation
	if c.record.Outcome == record.OK {
		c.record.Outcome = record.Invalid
	}
	c.gate.options.Audit.Call(c.record)
	return c.record
}
