package engine

import (
	"context"

	"mcpconsole/approvals"
	"mcpconsole/engine/effects"
)

// hostedEffects says what a call of a hosted server's tool would do to files.
func (c *call) hostedEffects(ctx context.Context) []approvals.Effect {
	place := c.gated.Session().Place()
	server := c.policy.For(c.action.Server).InProject(place.Root)
	tool := effects.Tool{Server: server, Name: c.action.Tool.Name, Arguments: c.action.Arguments}
	if server.Roots && c.ClientHasRoots() {
		tool.Root = place.Dir
	}
	return effects.OfTool(ctx, effects.NewSetting(c.policy, place.Root), tool)
}
