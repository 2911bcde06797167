package powershell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/chans"
)

// maxSessions bounds the workers of one server, each of which is a whole pwsh.
const maxSessions = 16

var (
	errClosed  = errors.New("the PowerShell server has stopped")
	errAllBusy = fmt.Errorf("all %d PowerShell workers are busy with other sessions; repeat this call later", maxSessions)
	errReset   = errors.New("this session's PowerShell has been replaced since its last call, so its variables, environment and location " +
		"are as at the start. Nothing was run: repeat this call if it does not depend on them")
)

// A pool gives each session a worker of its own. Environment variables and .NET's static fields belong to a process, so
// runspaces would not isolate sessions. One spare worker is kept ready for the next session, or the next replacement.
type pool struct {
	prepare  func(context.Context) (*worker, error)
	lifetime context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	// oneSession is true if no other session will come, so that a spare is not worth its memory.
	oneSession bool

	mu       sync.Mutex
	spare    *slot
	sessions map[string]*session
}

// A slot holds a worker from the moment that it begins to start.
type slot struct {
	ready  chan struct{} // closed once worker or err is set
	worker *worker
	err    error
	cancel context.CancelFunc // ends the worker
	ended  chan struct{}
}

// A session's fields other than turn are guarded by the pool's lock.
type session struct {
	turn     chan struct{} // holds a token while a call or preview runs; a channel serves its senders in order
	slot     *slot
	callers  int
	lastUsed time.Time
	reset    bool // its worker ended between calls, and the session has not been told yet
	hasState bool // its worker has run a call
}

// A purpose says why a worker is used, and so who learns what becomes of it.
type purpose int

const (
	forCall    purpose = iota // the session gets the result
	forPreview                // only the operator does
)

func newPool(prepare func(context.Context) (*worker, error)) *pool {
	p := &pool{prepare: prepare, sessions: map[string]*session{}}
	p.lifetime, p.cancel = context.WithCancel(context.Background())
	return p
}

// ensureSpare returns the spare worker's slot, and starts one if there is none. The caller holds the lock.
func (p *pool) ensureSpare() (*slot, error) {
	if p.lifetime.Err() != nil {
		return nil, errClosed
	}
	if p.spare != nil && !p.spare.dead() {
		return p.spare, nil
	}
	if p.spare != nil {
		p.spare.cancel()
	}
	ctx, release := context.WithCancel(p.lifetime)
	s := &slot{ready: make(chan struct{}), cancel: release, ended: make(chan struct{})}
	p.running.Go(func() {
		defer close(s.ended)
		s.worker, s.err = p.prepare(ctx)
		close(s.ready)
		if s.err == nil {
			<-ctx.Done()
			s.worker.stop()
		}
	})
	p.spare = s
	return s, nil
}

// first starts the first spare, and waits for it.
func (p *pool) first(ctx context.Context) (*worker, error) {
	p.mu.Lock()
	s, err := p.ensureSpare()
	p.mu.Unlock()
	if err != nil {
		return nil, err
	}
	w, err := s.await(ctx)
	if err != nil {
		s.stop()
	}
	return w, err
}

// use calls do with the session's worker, after that session's earlier calls. If do reports that the worker is broken, the
// worker has ended by the time that use returns.
func (p *pool) use(ctx context.Context, id string, why purpose, do func(*worker) (broken bool)) error {
	sess := p.beginCall(id)
	defer p.endCall(sess)
	select {
	case sess.turn <- struct{}{}:
		defer func() { <-sess.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s, err := p.assign(id, sess, why)
	if err != nil {
		return err
	}
	w, err := s.await(ctx)
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil || do(w) {
		p.mu.Lock()
		sess.slot = nil
		// The error of a preview does not reach the session, and that of a call comes too late for the calls queued behind it.
		moved := err == nil && w.movedTo() != ""
		sess.reset = sess.reset || moved || why == forPreview && sess.hasState
		sess.hasState = false
		p.mu.Unlock()
		s.stop()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && !p.oneSession {
		_, _ = p.ensureSpare() // The spare starts only now, so that it does not slow a session's first call.
	}
	return err
}

func (p *pool) beginCall(id string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	sess := p.sessions[id]
	if sess == nil {
		sess = &session{turn: make(chan struct{}, 1)}
		p.sessions[id] = sess
	}
	sess.callers++
	return sess
}

func (p *pool) endCall(sess *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sess.callers--
	sess.lastUsed = time.Now()
}

// assign returns the session's slot, and gives it the spare if it has none.
func (p *pool) assign(id string, sess *session, why purpose) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lifetime.Err() != nil {
		return nil, errClosed
	}
	if p.sessions[id] != sess {
		return nil, errors.New("the session has ended")
	}
	if sess.slot != nil && sess.slot.dead() {
		sess.evict()
	}
	// A relative path would now mean another file, so the call must not simply run.
	if sess.reset && why == forCall {
		sess.reset = false
		return nil, errReset
	}
	sess.hasState = sess.hasState || why == forCall
	if sess.slot != nil {
		return sess.slot, nil
	}
	if err := p.makeRoom(); err != nil {
		return nil, err
	}
	var err error
	sess.slot, err = p.ensureSpare()
	p.spare = nil
	return sess.slot, err
}

// makeRoom ends the worker of the session that has been idle longest, if the pool is full.
func (p *pool) makeRoom() error {
	var idlest *session
	workers := 0
	for _, sess := range p.sessions {
		if sess.slot == nil {
			continue
		}
		workers++
		if sess.callers == 0 && (idlest == nil || sess.lastUsed.Before(idlest.lastUsed)) {
			idlest = sess
		}
	}
	if workers < maxSessions {
		return nil
	}
	if idlest == nil {
		return errAllBusy
	}
	idlest.evict()
	return nil
}

func (sess *session) evict() {
	sess.slot.cancel()
	sess.slot = nil
	sess.reset = true
	sess.hasState = false
}

// location is where the session's next call would run, if a new worker of the session begins at start.
func (p *pool) location(id, start string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sess := p.sessions[id]; sess != nil && sess.slot.running() {
		return sess.slot.worker.where(start)
	}
	return start
}

func (p *pool) pids() (pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	add := func(s *slot) {
		if s.running() {
			pids = append(pids, s.worker.child.PID())
		}
	}
	for _, sess := range p.sessions {
		add(sess.slot)
	}
	slices.Sort(pids)
	add(p.spare)
	return pids
}

func (p *pool) forget(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sess := p.sessions[id]; sess != nil && sess.slot != nil {
		sess.slot.cancel()
	}
	delete(p.sessions, id)
}

func (p *pool) close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
}

func (s *slot) await(ctx context.Context) (*worker, error) {
	select {
	case <-s.ready:
		return s.worker, s.err
	case <-ctx.Done():
		return nil, fmt.Errorf("PowerShell was still loading its modules and scripts: %w", context.Cause(ctx))
	}
}

func (s *slot) started() bool { return chans.IsClosed(s.ready) }

func (s *slot) running() bool { return s != nil && s.started() && !s.dead() }

func (s *slot) dead() bool {
	return s.started() && (s.err != nil || chans.IsClosed(s.worker.child.Done()))
}

func (s *slot) stop() {
	s.cancel()
	<-s.ended
}
