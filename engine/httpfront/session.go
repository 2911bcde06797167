package httpfront

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"time"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/record"
	"mcpconsole/engine/tokens"
)

// maxSessions bounds the sessions left behind by clients that never send DELETE. Past it, the least recently used one ends.
const maxSessions = 1024

// sessionKey ties a session to its token and endpoint. A stateless session has only the token.
type sessionKey struct{ token, server, id string }

type session struct {
	*mcpsession.Session
	stateless bool

	// These are guarded by front.mu.
	requests int // in progress
	lastUsed time.Time

	mu sync.Mutex
	// pushed holds the messages that belong to no request, until a GET stream sends them.
	pushed *mailbox
}

func (s *session) push(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pushed.Send(line)
}

// listen returns the mailbox for a new GET stream. It ends any earlier stream, and takes over its unsent messages.
func (s *session) listen() *mailbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.pushed
	s.pushed = newMailbox()
	for _, line := range old.take().lines {
		s.pushed.Send(line)
	}
	old.Finish(nil)
	return s.pushed
}

// withSession serves a request of a legacy session.
func (x *exchange) withSession(requestID []byte, serve func(*session)) {
	id := x.header(mcphttp.HeaderSession)
	if id == "" {
		x.refuse(http.StatusBadRequest, requestID, "send initialize first, and then its Mcp-Session-Id with each request")
		return
	}
	x.use(sessionKey{x.token.Key(), x.server, id}, false, requestID, serve)
}

func (x *exchange) withNewSession(requestID []byte, serve func(*session)) {
	id := rand.Text()
	x.ResponseWriter.Header().Set(mcphttp.HeaderSession, id)
	x.use(sessionKey{x.token.Key(), x.server, id}, true, requestID, serve)
}

func (x *exchange) withStatelessSession(requestID []byte, serve func(*session)) {
	x.use(sessionKey{token: x.token.Key()}, true, requestID, serve)
}

// use serves a request in the session with the given key, which does not expire meanwhile.
func (x *exchange) use(key sessionKey, create bool, requestID []byte, serve func(*session)) {
	f := x.front
	s, err := f.acquire(key, x.token, x.secret, create)
	switch {
	case err != nil:
		x.fail(http.StatusServiceUnavailable, requestID, err)
	case s == nil:
		x.refuse(http.StatusNotFound, requestID, "this session has ended; send initialize to start another")
	default:
		serve(s)
		f.mu.Lock()
		defer f.mu.Unlock()
		s.requests--
		s.lastUsed = time.Now()
	}
}

// acquire finds or creates a session, and counts a request in it. It returns nil if there is none and create is false.
func (f *front) acquire(key sessionKey, token tokens.Token, secret string, create bool) (s *session, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s = f.sessions[key]; s == nil || s.Ended() {
		if !create {
			return nil, nil
		}
		s = &session{stateless: key.id == "", pushed: newMailbox()}
		options := mcpsession.SessionOptions{Transport: record.ViaHTTP, Servers: catalog.Select(key.server), Stateless: s.stateless, Push: s.push}
		if key.server == "" {
			options.Servers = token.Servers
		}
		options.Place, err = f.host.Locate(bridge.Start{Project: token.Project})
		if err == nil && options.Place.Root != token.Project {
			err = fmt.Errorf("its project %s has become a link to %s", token.Project, options.Place.Root)
		}
		if err != nil {
			return nil, fmt.Errorf("the token %s cannot be used: %w; restore that directory, or replace the token", token.Name, err)
		}
		s.Session, err = f.host.Open(options)
		if err != nil {
			return nil, err
		}
		f.makeRoom()
		f.sessions[key] = s
		go f.expire(key, secret, s)
	}
	s.requests++
	return s, nil
}

// makeRoom closes the least recently used idle session if the table is full. The caller holds f.mu.
func (f *front) makeRoom() {
	if len(f.sessions) < maxSessions {
		return
	}
	var oldest sessionKey
	for key, s := range f.sessions {
		if best := f.sessions[oldest]; s.requests == 0 && (best == nil || s.lastUsed.Before(best.lastUsed)) {
			oldest = key
		}
	}
	if s := f.sessions[oldest]; s != nil {
		delete(f.sessions, oldest)
		go s.Close()
	}
}

// expire closes a session once it has gone unused or its token is revoked, and then removes it from the table.
func (f *front) expire(key sessionKey, secret string, s *session) {
	// Grants expire after session_timeout in any case. This limit only frees the memory of a client that has vanished.
	limit := max(f.host.IdleTimeout(), time.Hour)
	for !s.Ended() {
		select {
		case <-s.Done():
		case <-time.After(keepAlive):
		}
		f.mu.Lock()
		unused := s.requests == 0 && time.Since(s.lastUsed) > limit
		f.mu.Unlock()
		if _, known := f.tokens.Check(secret); unused || !known {
			s.Close()
		}
	}
	s.listen() // This ends the session's GET stream.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sessions[key] == s {
		delete(f.sessions, key)
	}
}
