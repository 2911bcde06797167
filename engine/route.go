package engine

import (
	"context"
	"errors"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/wire"
)

// errNotYet says that routing would have to wait.
var errNotYet = errors.New("not yet")

// A target is where a call goes.
type target struct {
	instance *instance
	backend  *backend
	entry    *catalog.Entry // the tool or the prompt; nil for a resource
}

// subject is what a call is about: the name of a tool or a prompt, or else a URI.
func (c *call) subject() (kind wire.ListKind, name string) {
	params, ofPrompt := c.request.Body, c.request.Method == "prompts/get"
	if c.request.Method == "completion/complete" {
		params = params.Object("ref")
		ofPrompt = params.Text("type") == "ref/prompt"
	}
	switch {
	case c.isTool():
		return wire.Tools, params.Text("name")
	case ofPrompt:
		return wire.Prompts, params.Text("name")
	default:
		return wire.Resources, params.Text("uri")
	}
}

// route finds the target. Unless it may wait, it returns errNotYet where it would.
func (c *call) route(mayWait bool) (to target, err error) {
	kind, name := c.subject()
	var s *server
	switch {
	case kind != wire.Resources:
		s, err = c.serverNaming(kind, name)
	case mayWait:
		s, err = c.awaitServerOf(name)
	default:
		err = errNotYet
	}
	if err != nil {
		return to, err
	}

	to.instance = s.instanceFor(c.session, c.client, true)
	to.backend = to.instance.serving.Load()
	if to.backend == nil || !to.backend.alive() || to.instance.stale(kind) {
		if !mayWait {
			return to, errNotYet
		}
		c.describe(s, name)
		if to.instance, to.backend, err = c.awaitServer(s); err != nil {
			return to, err
		}
		if i := to.instance; i.stale(kind) {
			ctx, cancel := context.WithTimeout(c.ctx, listPatience)
			defer cancel()
			waitFor(ctx, func() { i.catchUp(kind) })
		}
	}
	if kind == wire.Resources {
		if c.describe(s, name); to.backend.link == nil {
			return to, notFound(name)
		}
		return to, nil
	}

	to.entry = to.instance.list(kind).Find(name, c.only != "")
	if to.entry == nil {
		c.describe(s, name)
		return to, unknown(kind, name)
	}
	c.describe(s, to.entry.Name)
	if to.entry.Withheld != "" {
		return to, wire.Errorf(wire.CodeInvalidParams, "%.200q is withheld: %s", name, to.entry.Withheld)
	}
	return to, nil
}

func (c *call) awaitServer(s *server) (*instance, *backend, error) {
	ctx, cancel := s.withTimeLimit(c.ctx)
	defer cancel()
	// A URL that is down is tried ever more rarely, but a call is reason to try now.
	if now := s.main.status(); now.State == operator.Failed && s.kind() == "remote" && time.Since(now.Since) > time.Second {
		s.main.restart()
	}
	// Who serves a session can change with each step: main says whether another is needed, and that may fail.
	for i := s.instanceFor(c.session, c.client, true); ; {
		b, err := i.await(ctx)
		next := s.instanceFor(c.session, c.client, true)
		if next == i {
			return i, b, err
		} else if ctx.Err() != nil {
			return next, nil, next.status().explain(s.name)
		}
		i = next
	}
}

func (c *call) serverNaming(kind wire.ListKind, name string) (*server, error) {
	if c.only != "" {
		return c.engine.server(c.only)
	}
	for _, s := range c.engine.allServers() {
		if !s.isShell() && catalog.Claims(s.prefix, name) {
			return s, nil
		}
	}
	if shell, err := c.engine.server(config.ShellServer); err == nil && kind == wire.Tools {
		return shell, nil
	}
	return nil, unknown(kind, name)
}

// awaitServerOf waits for the servers' lists only if none of those at hand has the URI.
func (c *call) awaitServerOf(uri string) (*server, error) {
	s, err := c.serverOf(uri)
	if err != nil || s.main.list(wire.Resources).Find(uri, true) == nil {
		c.gather(wire.Resources, wire.Templates)
		return c.serverOf(uri)
	}
	return s, nil
}

// serverOf finds whose resource a URI is. URIs are not renamed, since results link to them.
func (c *call) serverOf(uri string) (*server, error) {
	if c.only != "" {
		return c.engine.server(c.only)
	}
	c.session.mu.Lock()
	last := c.session.lastResources
	c.session.mu.Unlock()
	var best *server
	var offering []*server
	closest := 0
	for _, s := range c.visible() {
		i := s.instanceFor(c.session, c.client, false)
		resources, templates := i.list(wire.Resources), i.list(wire.Templates)
		if resources.Find(uri, true) != nil || templates.Find(uri, true) != nil {
			return s, nil
		}
		if affinity := max(resources.Affinity(uri), templates.Affinity(uri)); affinity > closest || affinity == closest && affinity > 0 && s == last {
			best, closest = s, affinity
		}
		if b := i.serving.Load(); b != nil && b.Capabilities.Get("resources") != nil {
			offering = append(offering, s)
		}
	}
	switch {
	case best != nil:
		return best, nil
	case len(offering) == 1:
		return offering[0], nil
	case last != nil:
		return last, nil
	}
	return nil, notFound(uri)
}

func unknown(kind wire.ListKind, name string) error {
	noun := map[wire.ListKind]string{wire.Tools: "tool", wire.Prompts: "prompt"}[kind]
	return wire.Errorf(wire.CodeInvalidParams, "unknown %s %.200q", noun, name)
}

func notFound(uri string) error {
	return &wire.Error{Code: wire.CodeLegacyNotFound, Message: "no server has this resource", Data: wire.Fields{"uri": uri}}
}
