package engine

// failLater corrects a call's record, in the audit and in the console, when its background job fails after the call was answered.
func (c *call) failLater(sentence string) {
	amended, finished := c.gated.FailLater(sentence)
	if !finished {
		return
	}
	for _, log := range c.engine.trafficLogs() {
		log.Amend(amended)
	}
	c.engine.changes.Soon()
}
