package gate

import (
	"context"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// ConnectServer is [Connections.Connect] for the sandboxed server that is working on the call. Listed is true if the configuration
// allows the host for that server.
func (c *Call) ConnectServer(
	ctx context.Context, hostPort string, listed bool,
) (done func(sent, received int64, err error), refusal error) {
	need := c.serverNeed(hostPort)
	verdict := connectionVerdict{outcome: record.ConnectionAllowed, by: approvals.ByConfiguration}
	if !listed {
		verdict = c.connectionsOfServer().decide(ctx, need)
	}
	return c.recordConnection(need, verdict), verdict.refusal
}

// DecideForServer decides as [Call.ConnectServer] does on a connection that may belong to another call, and so does not record it.
func (c *Call) DecideForServer(ctx context.Context, hostPort string) (refusal error) {
	return c.connectionsOfServer().decide(ctx, c.serverNeed(hostPort)).refusal
}

// serverNeed names the server by its table, so that a grant to the server git is none to the program git.
func (c *Call) serverNeed(hostPort string) approvals.Need {
	return approvals.Need{Kind: approvals.Host, Subject: hostPort, Program: "mcp." + c.Server()}
}

func (c *Call) connectionsOfServer() *Connections {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serverConnections == nil {
		c.serverConnections = &Connections{call: c, ofServer: true}
	}
	return c.serverConnections
}
