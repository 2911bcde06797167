package gate

import (
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// FailLater records that work which went on after the call's answer has failed. Sentence says how, and goes before the stored
// result. It returns the new record. If the call has not finished yet, that is false, and [Call.Finish] adds the failure.
func (c *Call) FailLater(sentence string) (amended record.Call, finished bool) {
	sentence = c.storedText(c.gate.options.Policy(), sentence)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.laterFailure = sentence
	if c.finished {
		c.addLaterFailure()
		c.gate.options.Audit.Call(c.record)
	}
	return c.record, c.finished
}

// addLaterFailure changes the record of a finished call, if its work has failed. The caller holds the lock.
func (c *Call) addLaterFailure() {
	if c.laterFailure == "" || c.record.Outcome != record.OK {
		return
	}
	c.record.Outcome = record.Error
	c.record.Result = `{"failure":` + string(wire.Quote(c.laterFailure)) + `,"result":` + c.record.Result + "}"
}
