package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// A subscription is a legacy client's for one resource, or a modern client's subscriptions/listen.
type subscription struct {
	only string // the one server whose list changes it hears, if not all
	// lists holds the filter's fields for list changes.
	lists wire.Object
	send  func(wire.Frame)
	uri   string // of a legacy one

	mu        sync.Mutex
	resources map[string]*instance // nil once ended
}

func (s *Session) announce(server string, kind wire.ListKind) {
	list := wire.Lists[kind]
	concerns := func(only string) bool { return only == "" || server == "" || only == server }
	changed := wire.Frame{Method: list.Changed()}
	if !s.client.Load().modern && s.listed[kind].Load() && concerns(s.options.Server) {
		s.push(changed)
	}
	for _, sub := range s.allSubscriptions() {
		if sub.lists.True(list.Subscription()) && concerns(sub.only) {
			sub.send(changed)
		}
	}
}

func (s *Session) allSubscriptions() []*subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.subscriptions))
}

// keep adds a subscription, or ends it if the session has ended meanwhile.
func (s *Session) keep(sub *subscription) {
	s.mu.Lock()
	s.subscriptions[sub] = struct{}{}
	ended := s.calls == nil
	s.mu.Unlock()
	if ended {
		s.unsubscribe(sub)
	}
}

func (s *Session) unsubscribe(sub *subscription) {
	s.mu.Lock()
	delete(s.subscriptions, sub)
	s.mu.Unlock()
	sub.mu.Lock()
	resources := sub.resources
	sub.resources = nil
	sub.mu.Unlock()
	for uri, i := range resources {
		i.unwatch(uri, sub)
	}
}

// watch adds a resource to a subscription that is not yet kept.
func (c *call) watch(sub *subscription, uri string) error {
	s, err := c.awaitServerOf(uri)
	if err != nil {
		return err
	}
	i, b, err := c.awaitServer(s)
	if err != nil {
		return err
	} else if b.link == nil {
		return wire.Errorf(wire.CodeMethodNotFound, "server %s has no resources", s.name)
	}
	i.mu.Lock()
	first := i.watchers[uri] == nil
	if first {
		i.watchers[uri] = map[*subscription]struct{}{}
	}
	i.watchers[uri][sub] = struct{}{}
	i.mu.Unlock()
	if first {
		ctx, cancel := s.withTimeLimit(c.ctx)
		defer cancel()
		if err := b.link.Watch(ctx, uri); err != nil {
			i.unwatch(uri, sub)
			return err
		}
	}
	sub.resources[uri] = i
	return nil
}

func (i *instance) unwatch(uri string, sub *subscription) {
	i.mu.Lock()
	delete(i.watchers[uri], sub)
	last := len(i.watchers[uri]) == 0
	if last {
		delete(i.watchers, uri)
	}
	i.mu.Unlock()
	if b := i.serving.Load(); last && b != nil {
		b.link.Unwatch(uri)
	}
}

func (i *instance) watched() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Collect(maps.Keys(i.watchers))
}

// updated tells those who watch the resource, or one that it is part of.
func (i *instance) updated(frame wire.Frame) {
	uri, concerned := frame.Body.Text("uri"), map[*subscription]struct{}{}
	i.mu.Lock()
	for watched, subs := range i.watchers {
		if uri == watched || strings.HasPrefix(uri, strings.TrimSuffix(watched, "/")+"/") {
			maps.Copy(concerned, subs)
		}
	}
	i.mu.Unlock()
	if meta := frame.Body.Object("_meta"); meta != nil {
		frame.Body = frame.Body.With("_meta", meta.Without(wire.MetaSubscription).JSON())
	}
	for sub := range concerned {
		sub.send(frame)
	}
}

func (c *call) subscribe() {
	s, uri := c.session, c.request.Body.Text("uri")
	if !slices.ContainsFunc(s.allSubscriptions(), func(sub *subscription) bool { return sub.uri == uri }) {
		sub := &subscription{uri: uri, send: s.push, resources: map[string]*instance{}}
		if err := c.watch(sub, uri); err != nil {
			c.fail(record.Error, err)
			return
		}
		s.keep(sub)
	}
	c.succeed(nil)
}

func (c *call) unsubscribe() {
	for _, sub := range c.session.allSubscriptions() {
		if sub.uri != "" && sub.uri == c.request.Body.Text("uri") {
			c.session.unsubscribe(sub)
		}
	}
	c.succeed(nil)
}

func (c *call) listening() bool { return c.request.Method == "subscriptions/listen" }

// listen serves subscriptions/listen until it is cancelled.
func (c *call) listen() {
	filter := c.request.Body.Object("notifications")
	tagged := func(frame wire.Frame) wire.Frame {
		frame.Body = frame.Body.With("_meta", frame.Body.Object("_meta").With(wire.MetaSubscription, c.request.ID).JSON())
		return frame
	}
	// Nothing may come before the acknowledgement, so what does is kept until then.
	var mu sync.Mutex
	early := []wire.Frame{}
	sub := &subscription{only: c.only, resources: map[string]*instance{}, send: func(frame wire.Frame) {
		mu.Lock()
		defer mu.Unlock()
		if early != nil {
			early = append(early, frame)
		} else {
			c.send(tagged(frame))
		}
	}}
	for _, list := range wire.Lists {
		if filter.True(list.Subscription()) {
			sub.lists = sub.lists.With(list.Subscription(), []byte("true"))
		}
	}
	honoured := sub.lists
	var uris [][]byte
	for _, uri := range wire.Elements(filter.Get("resourceSubscriptions")) {
		if c.watch(sub, wire.Text(uri)) == nil {
			uris = append(uris, uri)
		}
	}
	if uris != nil {
		honoured = honoured.With("resourceSubscriptions", wire.Array(uris))
	}
	c.session.keep(sub)

	mu.Lock()
	c.send(tagged(wire.Frame{Method: "notifications/subscriptions/acknowledged", Body: wire.Object{}.With("notifications", honoured.JSON())}))
	for _, frame := range early {
		c.send(tagged(frame))
	}
	early = nil
	mu.Unlock()
	context.AfterFunc(c.ctx, func() { c.session.unsubscribe(sub) })
}
