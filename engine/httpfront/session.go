package httpfront

import (
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"mcpconsole/engine"
	"mcpconsole/engine/mcphttp"
)

// mostSessions bounds what clients that never send DELETE leave behind. Past it, the one unused for longest ends.
const mostSessions = 1024

// sessionKey ties a session to its token and endpoint. A stateless session has only the token.
type sessionKey struct{ token, server, id string }

type session struct {
	*engine.Session
	stateless bool

	// These are guarded by front.mu.
	visits int
	used   time.Time

	mu sync.Mutex
	// pushed holds what belongs to no request, until a GET takes it.
	pushed *mailbox
}

func (s *session) push(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pushed.Send(line)
}

// listen ends any earlier GET stream, and takes over what that has not sent.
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
func (v *visit) withSession(requestID []byte, serve func(*session)) {
	id := v.header(mcphttp.HeaderSession)
	if id == "" {
		v.refuse(http.StatusBadRequest, requestID, "send initialize first, and then its Mcp-Session-Id with each request")
		return
	}
	v.use(sessionKey{v.token.Key(), v.server, id}, false, requestID, serve)
}

func (v *visit) withNewSession(requestID []byte, serve func(*session)) {
	id := rand.Text()
	v.ResponseWriter.Header().Set(mcphttp.HeaderSession, id)
	v.use(sessionKey{v.token.Key(), v.server, id}, true, requestID, serve)
}

func (v *visit) withStatelessSession(requestID []byte, serve func(*session)) {
	v.use(sessionKey{token: v.token.Key()}, true, requestID, serve)
}

func (v *visit) use(key sessionKey, create bool, requestID []byte, serve func(*session)) {
	f := v.front
	s, err := f.acquire(key, v.secret, create)
	switch {
	case err != nil:
		v.fail(http.StatusServiceUnavailable, requestID, err)
	case s == nil:
		v.refuse(http.StatusNotFound, requestID, "this session has ended; send initialize to start another")
	default:
		serve(s)
		f.mu.Lock()
		defer f.mu.Unlock()
		s.visits--
		s.used = time.Now()
	}
}

func (f *front) acquire(key sessionKey, secret string, create bool) (s *session, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s = f.sessions[key]; s == nil || s.Ended() {
		if !create {
			return nil, nil
		}
		s = &session{stateless: key.id == "", pushed: newMailbox()}
		s.Session, err = f.engine.Open(engine.SessionOptions{Transport: "http", Server: key.server, Stateless: s.stateless, Push: s.push})
		if err != nil {
			return nil, err
		}
		f.makeRoom()
		f.sessions[key] = s
		go f.outlive(key, secret, s)
	}
	s.visits++
	return s, nil
}

func (f *front) makeRoom() {
	if len(f.sessions) < mostSessions {
		return
	}
	var stalest sessionKey
	for key, s := range f.sessions {
		if best := f.sessions[stalest]; s.visits == 0 && (best == nil || s.used.Before(best.used)) {
			stalest = key
		}
	}
	if s := f.sessions[stalest]; s != nil {
		delete(f.sessions, stalest)
		go s.Close()
	}
}

// outlive ends a session that has gone unused or whose token is revoked, and forgets one that has ended.
func (f *front) outlive(key sessionKey, secret string, s *session) {
	// Its grants lapse by session_timeout. This only frees what a vanished client held.
	limit := max(f.engine.Config().Security.SessionTimeout, time.Hour)
	for !s.Ended() {
		select {
		case <-s.Done():
		case <-time.After(keepAlive):
		}
		f.mu.Lock()
		unused := s.visits == 0 && time.Since(s.used) > limit
		f.mu.Unlock()
		if _, known := f.tokens.Check(secret); unused || !known {
			s.Close()
		}
	}
	s.listen()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sessions[key] == s {
		delete(f.sessions, key)
	}
}
