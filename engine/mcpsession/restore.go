package mcpsession

import (
	"context"
	"encoding/json"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// restore repeats the requests with which the client set up an earlier session, before its bridge lost that host.
func (s *Session) restore(requests []json.RawMessage, out *lineStream) {
	if len(requests) == 0 {
		return
	}
	for _, request := range requests {
		frame, err := wire.ParseStrict(request)
		if err != nil {
			continue
		}
		in := Inbound{Frame: frame, Stream: &restoredStream{out: out, listening: s.announceAllLists}}
		if frame.Body.Get("uri") == nil && frame.Body.Object("notifications").Get("resourceSubscriptions") == nil {
			s.Handle(in)
			continue
		}
		// Nobody would hear if a subscription failed, so it waits for the servers that a new host is still starting.
		go func() {
			ctx, cancel := context.WithTimeout(s.ctx, servers.StartupGrace)
			defer cancel()
			for _, server := range s.host.Servers.All() {
				server.Main().AwaitStart(ctx)
			}
			s.Handle(in)
		}()
	}
	s.announceAllLists()
}

// announceAllLists has the client read every list again, since this host may offer other things than the last.
func (s *Session) announceAllLists() {
	for kind := range s.listed {
		s.listed[kind].Store(true)
		// One notification covers both resources and their templates.
		if wire.ListKind(kind) != wire.Templates {
			s.announce("", wire.ListKind(kind))
		}
	}
}

// restoredStream drops the reply and the acknowledgement, which the client has had already.
type restoredStream struct {
	out *lineStream
	// listening is called once a subscriptions/listen is open again.
	listening    func()
	acknowledged bool
}

func (r *restoredStream) Send(line []byte) {
	if r.acknowledged {
		r.out.Send(line)
		return
	}
	r.acknowledged = true
	go r.listening()
}

func (*restoredStream) Finish([]byte) {}
