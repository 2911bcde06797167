package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

const (
	// listPatience is how long a list waits for servers. Some clients give up after 5 s.
	listPatience = 3 * time.Second
	// hopeless is the time since its start from which a server is no longer waited for.
	hopeless = 15 * time.Second
)

// visible are the servers that a request can reach.
func (c *call) visible() []*server {
	if c.only == "" {
		return c.engine.allServers()
	}
	if s, err := c.engine.server(c.only); err == nil {
		return []*server{s}
	}
	return nil
}

// gather waits, for a short while, until each visible server has started and its lists are fresh.
func (c *call) gather(kinds ...wire.ListKind) (instances []*instance) {
	ctx, cancel := context.WithTimeout(c.ctx, listPatience)
	defer cancel()
	var waiting sync.WaitGroup
	for _, s := range c.visible() {
		i := s.instanceFor(c.session, c.client, false)
		instances = append(instances, i)
		now, stale := i.status(), false
		starting := !now.lasting() && now.Reason == "" && time.Since(now.Since) < hopeless
		for _, kind := range kinds {
			stale = stale || i.stale(kind)
			starting = starting && !c.session.listed[kind].Load()
		}
		if starting || stale && i.serving.Load() != nil {
			waiting.Go(func() {
				if i.awaitFirstRun(ctx) {
					for _, kind := range kinds {
						i.catchUp(kind)
					}
				}
			})
		}
	}
	waitFor(ctx, waiting.Wait)
	return instances
}

// waitFor returns when work does, or sooner when ctx ends.
func waitFor(ctx context.Context, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// awaitFirstRun reports whether the instance came to serve without failing first.
func (i *instance) awaitFirstRun(ctx context.Context) bool {
	i.mu.Lock()
	tried := i.tried
	i.mu.Unlock()
	select {
	case <-tried:
	case <-ctx.Done():
	}
	return i.serving.Load() != nil
}

func (c *call) list(kind wire.ListKind) {
	list := wire.Lists[kind]
	if c.request.Body.Text("cursor") != "" {
		c.fail(record.Error, wire.Errorf(wire.CodeInvalidParams, "the cursor is not valid: every list comes in one page"))
		return
	}
	// Tools are served as they were pinned.
	if kind != wire.Tools {
		for _, s := range c.visible() {
			s.instanceFor(c.session, c.client, false).doubtUnannounced(kind)
		}
	}
	instances := c.gather(kind)
	c.session.listed[kind].Store(true)
	c.succeed(wire.Object{}.With(list.Field, wire.Array(shown(instances, kind, c.only != "", c.client.modern))))
}

// shown are the definitions that a client is given.
func shown(instances []*instance, kind wire.ListKind, ownNames, modern bool) (definitions [][]byte) {
	byURI := map[string]bool{}
	for _, i := range instances {
		if !i.status().listed() {
			continue
		}
		for _, entry := range i.list(kind).Entries() {
			if entry.Withheld != "" || kind == wire.Tools && i.server.rule(entry) == config.Deny || byURI[entry.Name] {
				continue
			}
			if kind == wire.Resources || kind == wire.Templates {
				byURI[entry.Name] = true
			}
			definitions = append(definitions, entry.Shown(ownNames, modern))
		}
	}
	return definitions
}

// greet answers initialize or server/discover: as the gateway or, for one server, as that server.
func (c *call) greet(result func(wire.ServerInfo) wire.Object) {
	greeting := wire.GatewayInfo(c.engine.options.Version)
	if c.only == "" {
		var instructions []string
		for _, s := range c.visible() {
			if b := s.main.serving.Load(); b != nil && b.Instructions != "" {
				instructions = append(instructions, "For the tools that begin with "+s.prefix+":\n"+b.Instructions)
			}
		}
		greeting.Instructions = strings.Join(instructions, "\n\n")
		c.succeed(result(greeting))
		return
	}
	go func() {
		for _, i := range c.gather() {
			if b := i.server.main.serving.Load(); b != nil {
				greeting = b.greetingOver(greeting)
			}
		}
		c.succeed(result(greeting))
	}()
}

// greetingOver is the server's own greeting. Its lists can change whatever it says, since it may be restarted.
func (b *backend) greetingOver(gateway wire.ServerInfo) wire.ServerInfo {
	own := b.ServerInfo
	if own.Identity.Text("name") == "" {
		own.Identity = gateway.Identity
	}
	own.Identity = own.Identity.Default("version", wire.Quote(""))
	own.Capabilities = withoutTasks(own.Capabilities).Default("tools", []byte("{}"))
	for _, list := range wire.Lists {
		if offered := own.Capabilities.Object(list.Capability); offered != nil {
			own.Capabilities = own.Capabilities.With(list.Capability, offered.With("listChanged", []byte("true")).JSON())
		}
	}
	return own
}

// announce tells the sessions that use an instance that one of its lists changed.
func (e *Engine) announce(i *instance, kind wire.ListKind) {
	for _, session := range e.allSessions() {
		if i.owner == nil || i.owner == session {
			session.announce(i.server.name, kind)
		}
	}
	if kind == wire.Tools && i == i.server.main && !e.options.Guest {
		go e.saveTools(i)
	}
}

// saveTools leaves a server's tools where a bridge finds them when no host runs.
func (e *Engine) saveTools(i *instance) {
	e.saving.Lock()
	defer e.saving.Unlock()
	if e.ctx.Err() != nil {
		return
	}
	masked := func(ownNames bool) []byte {
		return []byte(e.mask(string(wire.Array(shown([]*instance{i}, wire.Tools, ownNames, false)))))
	}
	known := bridge.KnownTools{Server: i.server.name, Own: masked(true), Exposed: masked(false)}
	if err := known.Save(e.options.Source.Home); err != nil {
		e.report("%s: its tools could not be saved for when no host runs: %v", i.server.name, err)
	}
}
