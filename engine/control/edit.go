package control

import (
	"context"
	"errors"

	"mcpconsole/engine/operator"
)

// Edit implements [operator.Editor]. It has no timeout, because a server that is removed may be slow to stop.
func (c *Client) Edit(edit operator.Edit) (operator.EditResult, error) {
	got, err := c.call(context.Background(), request{Method: methodEdit, Edit: edit}, nil)
	return got.Edited, err
}

// Edit implements [operator.Editor], for the host's own configuration.
func (h *Hub) Edit(edit operator.Edit) (operator.EditResult, error) { return h.own.Edit(edit) }

// Edit refuses a script that may not approve, and also its previews. The host would otherwise read and write
// the file on behalf of a program whose own sandbox keeps it from that.
func (r restricted) Edit(edit operator.Edit) (operator.EditResult, error) {
	if !r.mayAllow() {
		return operator.EditResult{}, errors.New("a script may not have the host change its configuration; use the console, " +
			"or set approvals.scripted = true if no agent has a shell of its own here")
	}
	return r.Hub.Edit(edit)
}
