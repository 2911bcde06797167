package upstream

import (
	"context"
	"errors"
	"time"

	"mcpconsole/engine/wire"
)

// ownRequest is a request that the host makes for itself.
type ownRequest struct {
	Request
	link    *Link
	started time.Time
	done    chan outcome
	// refusal is the error of its reply, as it was sent.
	refusal []byte
}

type outcome struct {
	result wire.Object
	err    error
}

func (l *Link) start(method string, params, meta wire.Object) *ownRequest {
	own := &ownRequest{link: l, started: time.Now(), done: make(chan outcome, 1)}
	own.Request = Request{Frame: wire.Frame{Method: method, Body: params}, Meta: meta, Caller: own}
	l.Send(&own.Request)
	return own
}

func (o *ownRequest) Reply(frame wire.Frame) {
	var err error
	if frame.Error != nil {
		err = wire.DecodeError(frame.Error)
		o.refusal = frame.Error
	}
	o.finish(frame.Raw, outcome{frame.Body, err})
}

func (o *ownRequest) Fail(err error) { o.finish(nil, outcome{err: err}) }

func (o *ownRequest) finish(reply []byte, got outcome) {
	sent := o.Frame
	sent.ID = wire.Encode(o.id)
	if o.Meta != nil {
		sent.Body = sent.Body.With("_meta", o.Meta.JSON())
	}
	o.link.options.Observer.Exchanged(sent.Method, sent.Line(), reply, o.started, got.err != nil)
	o.done <- got
}

func (*ownRequest) Notify(wire.Frame) {}

func (o *ownRequest) Ask(ctx context.Context, request wire.Frame) wire.Frame {
	return o.link.options.Observer.Asked(ctx, request)
}

func (l *Link) call(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
	var meta wire.Object
	if l.Modern() {
		meta = l.modernMeta()
	}
	return l.start(method, params, meta).await(ctx)
}

func (o *ownRequest) await(ctx context.Context) (wire.Object, error) {
	select {
	case got := <-o.done:
		return got.result, got.err
	case <-ctx.Done():
		o.link.Cancel(&o.Request, "no longer wanted")
		return nil, context.Cause(ctx)
	}
}

func (l *Link) listen(filter wire.Fields) *ownRequest {
	return l.start(wire.MethodListen, wire.Fields{"notifications": filter}.Object(), l.modernMeta())
}

// keepListening reopens a stream until ctx ends, since proxies on the way to a URL tend to cut it.
// After each gap it announces the lists as changed, because it may have missed a notification.
func (l *Link) keepListening(ctx context.Context, stream *ownRequest, filter wire.Fields) {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		_, err := stream.await(ctx)
		if _, refused := errors.AsType[*wire.Error](err); refused || within(pause, ctx.Done()) {
			return
		}
		stream = l.listen(filter)
		for _, list := range wire.Lists {
			if filter[list.Subscription()] != nil {
				l.options.Observer.Notified(wire.Frame{Method: list.Changed()}, "")
			}
		}
	}
}

// Watch asks for a resource's updates, which then reach the Observer.
func (l *Link) Watch(ctx context.Context, uri string) error {
	if !l.Modern() {
		_, err := l.call(ctx, wire.MethodSubscribe, wire.Fields{"uri": uri}.Object())
		return err
	}
	if !l.Capabilities.Object("resources").True("subscribe") {
		return wire.Errorf(wire.CodeMethodNotFound, "the server does not offer subscriptions to resources")
	}
	ctx, stop := context.WithCancel(l.ctx)
	l.swapWatch(uri, stop)
	filter := wire.Fields{"resourceSubscriptions": []string{uri}}
	go l.keepListening(ctx, l.listen(filter), filter)
	return nil
}

// Unwatch undoes Watch. It does not block.
func (l *Link) Unwatch(uri string) {
	if l.Modern() {
		l.swapWatch(uri, nil)
	} else {
		l.start(wire.MethodUnsubscribe, wire.Fields{"uri": uri}.Object(), nil)
	}
}

// swapWatch stops the stream that watches uri, and keeps stop, unless it is nil, for the stream that replaces it.
func (l *Link) swapWatch(uri string, stop context.CancelFunc) {
	l.mu.Lock()
	old := l.watches[uri]
	delete(l.watches, uri)
	if stop != nil {
		l.watches[uri] = stop
	}
	l.mu.Unlock()
	if old != nil {
		old()
	}
}

// RootsChanged tells a legacy server to ask for its client's roots again.
func (l *Link) RootsChanged() {
	if !l.Modern() {
		l.post(wire.Frame{Method: wire.NotifyRootsChanged})
	}
}
