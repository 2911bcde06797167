package record

import (
	"time"

	"mcpconsole/approvals"
)

// ConnectionOutcome says whether a program was let through to a host.
type ConnectionOutcome string

// The outcomes of a connection.
const (
	ConnectionAllowed   ConnectionOutcome = "allowed"
	ConnectionDenied    ConnectionOutcome = "denied"    // the operator said no, or did not answer
	ConnectionRefused   ConnectionOutcome = "refused"   // without a prompt
	ConnectionCancelled ConnectionOutcome = "cancelled" // the program ended while the prompt waited
)

// A Connection stands for all of a call's connections that have the same program, host, port and outcome.
type Connection struct {
	ID   ID        `json:"id,string"`
	Time time.Time `json:"time"` // of the first
	Call ID        `json:"call,string"`
	// Program, Host and Port are empty in a record that sums up the connections past a call's limit.
	Program string            `json:"program"`
	Host    string            `json:"host"`
	Port    int               `json:"port"`
	Outcome ConnectionOutcome `json:"outcome"`
	// By is what decided on the first of them.
	By    approvals.Decider `json:"by,omitempty"`
	Count int64             `json:"count"`
	// Failed counts those that were allowed but did not reach the host.
	Failed int64 `json:"failed,omitempty"`
	// Reason says why the latest was not allowed, or failed.
	Reason string `json:"reason,omitempty"`
	// Sent and Received count the bytes of the connections that have closed.
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}
