package gate

import (
	"net"
	"strconv"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// maxConnectionRecords is how many hosts a call's record names for each outcome. The limit is for each, so that a flood of
// refused connections cannot hide one that was allowed.
const maxConnectionRecords = 256

// connectionKey is what the connections of one record have in common.
type connectionKey struct {
	program, hostPort string
	outcome           record.ConnectionOutcome
}

// connectionRecords are those of one call, and are guarded by its lock.
type connectionRecords struct {
	byKey      map[connectionKey]*record.Connection
	perOutcome map[record.ConnectionOutcome]int
}

// recordConnection counts a connection in the call's record. Done adds how it went.
func (c *Call) recordConnection(need approvals.Need, verdict connectionVerdict) (done func(sent, received int64, err error)) {
	key := connectionKey{need.Program, need.Subject, verdict.outcome}
	update := func(err error, change func(*record.Connection)) {
		reason := ""
		if err != nil {
			reason = c.storedText(c.gate.options.Policy(), err.Error())
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		connection := c.connectionRecord(key, verdict.by)
		change(connection)
		if err != nil {
			connection.Reason = reason
		}
		c.gate.options.Audit.Connection(*connection)
		c.gate.options.Changes.Soon()
	}
	update(verdict.refusal, func(connection *record.Connection) { connection.Count++ })
	if verdict.refusal != nil {
		return nil
	}
	return func(sent, received int64, err error) {
		update(err, func(connection *record.Connection) {
			connection.Sent += sent
			connection.Received += received
			if err != nil {
				connection.Failed++
			}
		})
	}
}

// connectionRecord finds or starts the record for a key. The caller holds the lock.
func (c *Call) connectionRecord(key connectionKey, by approvals.Decider) *record.Connection {
	if c.connections.byKey == nil {
		c.connections = connectionRecords{map[connectionKey]*record.Connection{}, map[record.ConnectionOutcome]int{}}
	}
	records := &c.connections
	if records.byKey[key] == nil && records.perOutcome[key.outcome] >= maxConnectionRecords {
		key = connectionKey{outcome: key.outcome}
	}
	if records.byKey[key] == nil {
		p := c.gate.options.Policy()
		host, digits, _ := net.SplitHostPort(key.hostPort)
		port, _ := strconv.Atoi(digits)
		records.perOutcome[key.outcome]++
		records.byKey[key] = &record.Connection{
			ID: record.NewID(), Time: time.Now(), Call: c.record.ID, Program: p.Label(key.program), Host: c.storedText(p, host), Port: port,
			Outcome: key.outcome, By: by,
		}
	}
	return records.byKey[key]
}
