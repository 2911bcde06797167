package mcpsession

import (
	"context"
	"maps"
	"slices"
	"sync"

	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// A subscription is a legacy client's for one resource, or a modern client's subscriptions/listen.
type subscription struct {
	uri string // of a legacy one
	// lists holds those fields of a modern one's filter that ask for list changes, and serverFilter limits them to one server.
	lists        wire.Object
	serverFilter string
	send         func(wire.Frame)

	mu        sync.Mutex
	resources map[string]*servers.Instance
	ended     bool
}

// Updated implements [servers.Watcher].
func (sub *subscription) Updated(notification wire.Frame) { sub.send(notification) }

// add notes that the subscription watches a resource, or stops watching it if the subscription has ended.
func (sub *subscription) add(uri string, i *servers.Instance) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	if sub.ended {
		i.Unwatch(uri, sub)
		return
	}
	if sub.resources == nil {
		sub.resources = map[string]*servers.Instance{}
	}
	sub.resources[uri] = i
}

func (sub *subscription) end() {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	for uri, i := range sub.resources {
		i.Unwatch(uri, sub)
	}
	sub.resources = nil
	sub.ended = true
}

func (s *Session) allSubscriptions() []*subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.subscriptions))
}

// subscriptionTo returns a legacy client's subscription to a resource, or nil if it has none.
func (s *Session) subscriptionTo(uri string) *subscription {
	for _, sub := range s.allSubscriptions() {
		if sub.uri == uri && uri != "" {
			return sub
		}
	}
	return nil
}

func (s *Session) addSubscription(sub *subscription) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscriptions[sub] = struct{}{}
}

func (s *Session) unsubscribe(sub *subscription) {
	s.mu.Lock()
	delete(s.subscriptions, sub)
	s.mu.Unlock()
	sub.end()
}

// subscribe serves resources/subscribe. It reaches a server, so it passes the gate as a call.
func (r *Request) subscribe() error {
	sub := &subscription{uri: r.frame.Body.Text("uri"), send: r.session.push}
	r.session.addSubscription(sub)
	err := (&Call{Request: r, subscription: sub}).start()
	if err != nil {
		r.session.unsubscribe(sub)
	}
	return err
}

// watch is how a call that adds to a subscription is sent.
func (c *Call) watch() {
	if !c.markRunning(nil) {
		return
	}
	uri := c.frame.Body.Text("uri")
	if err := c.target.instance.Watch(c.ctx, c.target.backend, uri, c.subscription); err != nil {
		c.Fail(record.Error, err)
		return
	}
	c.subscription.add(uri, c.target.instance)
	c.approved.Replied(wire.Frame{})
}

func (r *Request) unsubscribe() {
	if sub := r.session.subscriptionTo(r.frame.Body.Text("uri")); sub != nil {
		r.session.unsubscribe(sub)
	}
	r.succeed(nil)
}

// listen serves subscriptions/listen until it is cancelled.
func (r *Request) listen() {
	filter := r.frame.Body.Object("notifications")
	stream := &listenStream{request: r}
	sub := &subscription{serverFilter: r.serverFilter, send: stream.send}
	for _, list := range wire.Lists {
		if filter.True(list.Subscription()) {
			sub.lists = sub.lists.With(list.Subscription(), []byte("true"))
		}
	}
	r.session.addSubscription(sub)
	context.AfterFunc(r.ctx, func() { r.session.unsubscribe(sub) })

	var uris [][]byte
	for _, uri := range wire.Elements(filter.Get("resourceSubscriptions")) {
		outcome := record.Deferred
		// The client cannot be told to repeat this, so the host does while the operator has not decided.
		for outcome == record.Deferred {
			outcome = r.watchFor(sub, uri)
		}
		if outcome == record.OK {
			uris = append(uris, uri)
		}
	}
	honoured := sub.lists
	if uris != nil {
		honoured = honoured.With("resourceSubscriptions", wire.Array(uris))
	}
	stream.acknowledge(honoured)
}

// watchFor adds one resource to a modern subscription, by the same call that a legacy client would make.
func (r *Request) watchFor(sub *subscription, uri []byte) record.Outcome {
	frame := wire.Frame{Method: wire.MethodSubscribe, Body: wire.Object{}.With("uri", uri)}
	frame.Raw = frame.Line()
	in := Inbound{Frame: frame, Stream: discard{}, Server: r.serverFilter}
	c := &Call{Request: r.session.requestFrom(r.client, in, nil), subscription: sub}
	if r.ctx.Err() != nil || c.start() != nil {
		return record.Cancelled
	}
	select {
	case <-c.ctx.Done():
	case <-r.ctx.Done():
		c.Finish(record.Cancelled, nil)
	}
	return c.endedWith()
}

// A listenStream sends the notifications of subscriptions/listen. None may come before the acknowledgement, so those that do are kept.
type listenStream struct {
	request *Request

	mu           sync.Mutex
	acknowledged bool
	early        []wire.Frame
}

func (l *listenStream) send(notification wire.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.acknowledged {
		l.sendTagged(notification)
	} else {
		l.early = append(l.early, notification)
	}
}

func (l *listenStream) acknowledge(honoured wire.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendTagged(wire.Frame{Method: wire.NotifyAcknowledged, Body: wire.Object{}.With("notifications", honoured.JSON())})
	for _, notification := range l.early {
		l.sendTagged(notification)
	}
	l.early = nil
	l.acknowledged = true
}

func (l *listenStream) sendTagged(notification wire.Frame) {
	meta := notification.Body.Object("_meta").With(wire.MetaSubscription, l.request.frame.ID)
	notification.Body = notification.Body.With("_meta", meta.JSON())
	l.request.send(notification)
}
