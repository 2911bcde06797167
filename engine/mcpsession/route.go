package mcpsession

import (
	"errors"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// A target is where a call goes.
type target struct {
	instance *servers.Instance
	backend  servers.Backend
	entry    *catalog.Entry // the tool or the prompt; nil for a resource
}

func (t target) server() *servers.Server { return t.instance.Server() }

func (t target) digest() string {
	if t.entry == nil {
		return ""
	}
	return t.entry.Digest
}

// subject is what a request is about: the name of a tool or a prompt, or else a URI.
func (r *Request) subject() (kind wire.ListKind, name string) {
	params := r.frame.Body
	ofPrompt := r.frame.Method == wire.MethodGetPrompt
	if r.frame.Method == wire.MethodComplete {
		params = params.Object("ref")
		ofPrompt = params.Text("type") == "ref/prompt"
	}
	switch {
	case r.callsTool():
		return wire.Tools, params.Text("name")
	case ofPrompt:
		return wire.Prompts, params.Text("name")
	default:
		return wire.Resources, params.Text("uri")
	}
}

// Route finds the running server that the call is for, and the tool or the prompt that it names.
func (c *Call) Route(mayWait bool) (err error) {
	c.target, err = c.findTarget(mayWait)
	return err
}

// Identify notes whom a call is for that waits before it is routed. It starts no server, and reads only the lists at hand.
func (c *Call) Identify() {
	kind, name := c.subject()
	server := c.expectedServer()
	if server == nil {
		c.gated.Describe("", name)
		return
	}
	if listed := server.Listing(c.session.asClient(c.client)).List(kind).Find(name, c.usesOwnName(server, name)); listed != nil {
		name = listed.Name
	}
	c.describe(server, name)
}

// usesOwnName reports whether a name is the server's own. One that lacks its server's prefix has come from that server's App.
func (c *Call) usesOwnName(server *servers.Server, name string) bool {
	return c.serverFilter != "" || !catalog.Claims(server.Settings().Prefix, name)
}

// Reroute finds the target again, after the call has waited, and fails unless that is still the same tool.
func (c *Call) Reroute() error {
	was := c.target
	if now, _ := c.session.host.Servers.Find(was.server().Name()); now != was.server() {
		return errors.New("the server was removed or replaced while the call waited, so the call did not run")
	}
	now, err := c.findTarget(true)
	if err != nil {
		return err
	}
	if now.server() != was.server() || now.digest() != was.digest() {
		return errors.New("the tool changed while the call waited, so it did not run; call it again")
	}
	c.target = now
	return nil
}

func (c *Call) findTarget(mayWait bool) (to target, err error) {
	kind, name := c.subject()
	var server *servers.Server
	switch {
	case kind == wire.Resources && !mayWait:
		return to, ErrMustWait
	case kind == wire.Resources:
		server, err = c.awaitServerOf(name)
	default:
		server, err = c.serverNaming(kind, name)
	}
	if err != nil {
		c.gated.Describe("", name)
		return to, err
	}

	ownName := c.usesOwnName(server, name)
	client := c.session.asClient(c.client)
	to.instance, to.backend, _ = server.Assign(client) // Await reports the error.
	if to.backend == nil || to.backend.Err() != nil || to.instance.Stale(kind) {
		if !mayWait {
			return to, ErrMustWait
		}
		c.describe(server, name)
		if listed := to.instance.List(kind).Find(name, ownName); listed != nil && kind != wire.Resources {
			c.describe(server, listed.Name)
		}
		if to.instance, to.backend, err = server.Await(c.ctx, client); err != nil {
			return to, err
		}
		servers.AwaitLists(c.ctx, []*servers.Instance{to.instance}, kind)
	}
	if kind == wire.Resources {
		c.describe(server, name)
		return to, nil
	}

	to.entry = to.instance.List(kind).Find(name, ownName)
	if to.entry == nil {
		c.describe(server, name)
		if faults := server.LoadErrors(); faults != "" && server.Name() != config.ShellServer {
			return to, wire.Errorf(wire.CodeInvalidParams, "unknown tool %.200q; its server could not load everything: %s", name, faults)
		}
		return to, unknown(kind, name)
	}
	c.describe(server, to.entry.Name)
	if to.entry.Withheld != "" {
		return to, wire.Errorf(wire.CodeInvalidParams, "%.200q is withheld: %s", name, to.entry.Withheld)
	}
	return to, nil
}

// describe notes whom the call is for.
func (c *Call) describe(server *servers.Server, name string) {
	c.gated.Describe(server.Name(), name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = &server.Traffic
}

// expectedServer is the server that a tool call is for. It is nil for any other call, whose order does not matter.
func (c *Call) expectedServer() *servers.Server {
	if !c.callsTool() {
		return nil
	}
	server, _ := c.serverNaming(c.subject()) // Routing reports the error.
	return server
}

// serverNaming finds whose tool or prompt a name is.
func (r *Request) serverNaming(kind wire.ListKind, name string) (*servers.Server, error) {
	if r.serverFilter != "" {
		return r.filteredServer()
	}
	server := r.session.host.Servers.Offering(kind, name)
	if server != nil && !r.sees(server) {
		server = nil
	}
	// A name that is listed comes first, so that no server can take a call from the shell or from another server.
	if kind == wire.Tools && (server == nil || isUnknownToShell(server, name)) {
		if ofApp, err := r.serverForApp(name); ofApp != nil || err != nil {
			return ofApp, err
		}
	}
	if server != nil {
		return server, nil
	}
	return nil, unknown(kind, name)
}

func isUnknownToShell(server *servers.Server, name string) bool {
	if server.Name() != config.ShellServer {
		return false
	}
	tools := server.Main().List(wire.Tools)
	return tools != nil && tools.Find(name, true) == nil
}

// awaitServerOf waits for the servers' lists only if none of those at hand has the URI.
func (r *Request) awaitServerOf(uri string) (*servers.Server, error) {
	server, err := r.serverOf(uri)
	if err == nil && server.Listing(r.session.asClient(r.client)).List(wire.Resources).Find(uri, true) != nil {
		return server, nil
	}
	r.awaitLists(wire.Resources, wire.Templates)
	if _, err := r.serverOf(uri); err != nil {
		// It may be the resource of a server that is starting, of which only the last known lists are at hand.
		r.awaitStarts(r.visibleInstances())
		r.awaitLists(wire.Resources, wire.Templates)
	}
	return r.serverOf(uri)
}

// serverOf finds whose resource a URI is. Only those of Apps are ever renamed, because results link to the others.
func (r *Request) serverOf(uri string) (*servers.Server, error) {
	if r.serverFilter != "" {
		return r.filteredServer()
	}
	instances := r.visibleInstances()
	if i := servers.FindApp(instances, uri); i != nil {
		return i.Server(), nil
	}
	last := r.session.lastResources.Load()
	var closest *servers.Server
	var offering []*servers.Server
	bestAffinity := 0
	for _, i := range instances {
		resources := i.List(wire.Resources)
		templates := i.List(wire.Templates)
		if resources.Find(uri, true) != nil || templates.Find(uri, true) != nil {
			return i.Server(), nil
		}
		affinity := max(resources.Affinity(uri), templates.Affinity(uri))
		if affinity > bestAffinity || affinity == bestAffinity && affinity > 0 && i.Server() == last {
			closest = i.Server()
			bestAffinity = affinity
		}
		if info := i.Info(); info != nil && offersResources(info) {
			offering = append(offering, i.Server())
		}
	}
	switch {
	case closest != nil:
		return closest, nil
	case len(offering) == 1:
		return offering[0], nil
	case last != nil:
		return last, nil
	}
	return nil, wire.NotFound(uri)
}

func offersResources(info *servers.Info) bool {
	return info.Capabilities.Get("resources") != nil
}

func unknown(kind wire.ListKind, name string) error {
	noun := "tool"
	if kind == wire.Prompts {
		noun = "prompt"
	}
	return wire.Errorf(wire.CodeInvalidParams, "unknown %s %.200q", noun, name)
}
