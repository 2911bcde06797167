package mcpsession

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// questions are the requests that a legacy client has been sent, and has not answered yet. The zero value is ready to use.
type questions struct {
	mu   sync.Mutex
	last int64
	byID map[string]chan wire.Frame
}

// add returns the id for a new request, and the channel on which its reply will come.
func (q *questions) add(session string) (id []byte, replied <-chan wire.Frame) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byID == nil {
		q.byID = map[string]chan wire.Frame{}
	}
	q.last++
	// The session is in the id, so that a late reply from before a reconnection matches nothing.
	id = wire.Quote(fmt.Sprint(session, "-", q.last))
	reply := make(chan wire.Frame, 1)
	q.byID[string(id)] = reply
	return id, reply
}

// remove returns nil unless a request with this id was waiting.
func (q *questions) remove(id []byte) chan<- wire.Frame {
	q.mu.Lock()
	defer q.mu.Unlock()
	reply := q.byID[string(id)]
	delete(q.byID, string(id))
	return reply
}

func (q *questions) answer(reply *wire.Frame) {
	if waiting := q.remove(reply.ID); waiting != nil {
		waiting <- *reply
	}
}

// askLegacyClient sends a request, and waits for its reply.
func (s *Session) askLegacyClient(ctx context.Context, send func(line []byte), request wire.Frame) wire.Frame {
	id, replied := s.questions.add(s.ID())
	defer s.questions.remove(id)
	request.ID = id
	send(request.Line())
	select {
	case reply := <-replied:
		return reply
	case <-s.Done():
		return wire.Failure(nil, errors.New("the client has gone"))
	case <-ctx.Done():
		send(wire.Frame{Method: wire.NotifyCancelled, Body: wire.Object{}.With("requestId", id)}.Line())
		return wire.Failure(nil, errors.New("the call has ended"))
	}
}

// AskClient implements [servers.Session].
func (s *Session) AskClient(ctx context.Context, from *servers.Server, request wire.Frame) wire.Frame {
	c := s.client.Load()
	if err := c.mayBeAsked(from, &request); err != nil {
		return wire.Failure(nil, err)
	}
	if roots := s.impliedRoots(); c.modern && request.Method == "roots/list" && roots != nil {
		return wire.Frame{Body: roots}
	}
	if c.modern {
		return wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest, "%v", errOutsideCall))
	}
	request.Body = s.withoutCredentials(request.Body)
	return s.askForServer(ctx, from, s.options.Push, request)
}
