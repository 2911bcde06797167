package mcpsession

// An MCP App calls its server's tools by the server's own names, and the client passes those calls on as they are.
// Such a call is routed to its server, and from there on is judged and recorded like any other call of that tool.

import (
	"slices"
	"strings"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// serverForApp finds the server whose App calls a tool by this name. It returns nil if there is none.
// If several could be meant, it is the one whose App the session has opened. It never guesses between two.
func (r *Request) serverForApp(name string) (*servers.Server, error) {
	var candidates []*servers.Server
	for _, i := range r.visibleInstances() {
		if i.OffersToApps(name) {
			candidates = append(candidates, i.Server())
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	opened := slices.DeleteFunc(slices.Clone(candidates), func(server *servers.Server) bool {
		_, isOpen := r.session.openedApps.Load(server)
		return !isOpen
	})
	switch {
	case len(candidates) == 1:
		return candidates[0], nil
	case len(opened) == 1:
		return opened[0], nil
	}
	const words = "the Apps of the servers %s and %s both have a tool called %.200q, so it is unknown which is meant; " +
		"give one of them an entry of its own in the client, with `mcpconsole connect --server NAME`"
	return nil, wire.Errorf(wire.CodeInvalidParams, words, candidates[0].Name(), candidates[1].Name(), name)
}

// noteApp remembers that the client may now show one of the server's Apps, if the call is for such a page or its tool.
func (c *Call) noteApp() {
	readsApp := c.frame.Method == wire.MethodRead && strings.HasPrefix(c.frame.Body.Text("uri"), servers.AppScheme)
	if readsApp || c.callsTool() && c.target.entry.App != "" {
		c.session.openedApps.Store(c.target.server(), true)
	}
}

// ownURI is the server's URI for the resource that the call reads, if the client knows it by another. Otherwise it is empty.
func (c *Call) ownURI() string {
	if c.frame.Method != wire.MethodRead || c.serverFilter != "" {
		return ""
	}
	exposed := c.frame.Body.Text("uri")
	if own := c.target.instance.OwnURI(exposed); own != exposed {
		return own
	}
	return ""
}

// withExposedURI gives the contents of a resource the URI that the client asked for.
func (c *Call) withExposedURI(result wire.Object) wire.Object {
	own := c.ownURI()
	if own == "" {
		return result
	}
	contents := wire.Elements(result.Get("contents"))
	for at, raw := range contents {
		if content := wire.Members(raw); content.Text("uri") == own {
			contents[at] = content.With("uri", c.frame.Body.Get("uri")).JSON()
		}
	}
	return result.With("contents", wire.Array(contents))
}
