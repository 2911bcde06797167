package engine

// This file takes the calls of agents' own tools through the stages in call.go.

import (
	"cmp"
	"context"

	"mcpconsole/engine/gate"
	"mcpconsole/engine/hooks"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/wire"
)

// An agentCall is a [request] that has no server to find, and that comes in the order which its agent keeps.
type agentCall struct{ *hooks.Call }

func (agentCall) Identify()              {}
func (agentCall) FindProject(bool) error { return nil }
func (agentCall) Route(bool) error       { return nil }
func (agentCall) Reroute() error         { return nil }
func (agentCall) AwaitTurn(bool) error   { return nil }
func (agentCall) Round() string          { return "" }
func (agentCall) OnlyLooks() bool        { return false }
func (agentCall) ClientHasRoots() bool   { return false }

// Send lets the agent run the call, and takes its report for the reply.
func (c agentCall) Send(approved mcpsession.Approved) {
	go func() {
		result, err := approved.Work.Run(c.Context(), *approved.Permit)
		if err != nil {
			c.Fail(gate.OutcomeOf(err), cmp.Or(context.Cause(c.Context()), err))
			return
		}
		approved.Replied(wire.Frame{Body: wire.Members(result), Raw: result})
	}()
}
