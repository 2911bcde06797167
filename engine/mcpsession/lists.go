package mcpsession

import (
	"fmt"

	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// sees reports whether a server is offered to the session. The operator's own calls reach the servers of every project.
func (s *Session) sees(server *servers.Server) bool {
	place := s.Place()
	byOperator := s.options.Transport == record.ViaConsole
	return s.options.Servers.Has(server.Name()) && (byOperator || server.Settings().Scope.Covers(place.Root, place.Dir))
}

// filteredServer returns the one server that the request can reach.
func (r *Request) filteredServer() (*servers.Server, error) {
	server, err := r.session.host.Servers.Find(r.serverFilter)
	switch {
	case err != nil:
		return nil, fmt.Errorf("no server is called %q any longer", r.serverFilter) // The client is not told of the others.
	case !r.sees(server):
		return nil, fmt.Errorf("%s is not offered in this session's project; see its projects and except_projects", server.Name())
	}
	return server, nil
}

// sees reports whether the request can reach a server.
func (r *Request) sees(server *servers.Server) bool {
	return r.session.sees(server) && (r.serverFilter == "" || r.serverFilter == server.Name())
}

// visibleInstances are those whose lists the request's client sees, one for each server that the request can reach.
func (r *Request) visibleInstances() (instances []*servers.Instance) {
	client := r.session.asClient(r.client)
	for _, server := range r.session.host.Servers.All() {
		if r.sees(server) {
			instances = append(instances, server.Listing(client))
		}
	}
	return instances
}

// awaitLists returns the visible instances, once those that have never been seen have started, and the lists are fresh.
func (r *Request) awaitLists(kinds ...wire.ListKind) []*servers.Instance {
	r.awaitStarts(r.unseen(kinds...))
	instances := r.visibleInstances()
	servers.AwaitLists(r.ctx, instances, kinds...)
	return instances
}

func (r *Request) list() {
	kind, _ := wire.ListKindOf(r.frame.Method)
	if r.frame.Body.Text("cursor") != "" {
		r.Fail(record.Error, wire.Errorf(wire.CodeInvalidParams, "the cursor is not valid: every list comes in one page"))
		return
	}
	for _, i := range r.visibleInstances() {
		i.Expire(kind)
	}
	r.awaitHandshakes(kind)
	instances := r.awaitLists(kind)
	r.session.listed[kind].Store(true)
	definitions := servers.Definitions(instances, kind, r.serverFilter != "", r.client.modern)
	p := r.session.host.Policy()
	for at := range definitions {
		definitions[at] = p.WithoutCredentials(definitions[at])
	}
	result := wire.Object{}.With(wire.Lists[kind].Field, wire.Array(definitions))
	if r.client.modern {
		// The scope is always private, because what a client is shown depends on who it is.
		result = result.With("ttlMs", wire.Encode(servers.FreshFor(instances, kind).Milliseconds()))
	}
	r.succeed(result)
}

// greet answers initialize or server/discover: as the gateway or, for a client that sees one server, as that server.
func (r *Request) greet() {
	result := wire.ServerInfo.Discovered
	if r.frame.Method == wire.MethodInitialize {
		params := wire.Members(r.frame.Body.JSON()) // This is a copy, which the session may keep.
		revision := wire.Negotiate(params)
		r.session.introduce(&client{info: params.Get("clientInfo"), revision: revision, capabilities: params.Object("capabilities")})
		result = func(info wire.ServerInfo) wire.Object { return info.Initialized(revision) }
	}
	answer := func() {
		info := servers.Greeting(wire.GatewayInfo(r.session.host.Version), r.visibleInstances(), r.serverFilter != "")
		r.succeed(r.session.withoutCredentials(result(info)))
	}
	unseen := r.unseen(wire.Tools)
	if len(unseen) == 0 {
		answer()
		return
	}
	go func() {
		r.awaitStarts(unseen)
		answer()
	}()
}

func (r *Request) setLogLevel() {
	next := *r.client
	next.logLevel = r.frame.Body.Text("level")
	if err := checkLogLevel(next.logLevel); err != nil {
		r.Fail(record.Error, err)
		return
	}
	r.session.client.Store(&next)
	r.succeed(nil)
}

// announce tells the client that a list has changed, because of one server or, if server is empty, of any.
func (s *Session) announce(server string, kind wire.ListKind) {
	if server != "" && !s.options.Servers.Has(server) {
		return
	}
	list := wire.Lists[kind]
	concerns := func(filter string) bool { return filter == "" || server == "" || filter == server }
	changed := wire.Frame{Method: list.Changed()}
	if !s.client.Load().modern && s.listed[kind].Load() {
		s.push(changed)
	}
	for _, sub := range s.allSubscriptions() {
		if sub.lists.True(list.Subscription()) && concerns(sub.serverFilter) {
			sub.send(changed)
		}
	}
}
