package powershell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// mostSessions bounds the workers of one server, each of which is a whole pwsh.
const mostSessions = 16

var (
	errClosed  = errors.New("the PowerShell server has stopped")
	errCrowded = fmt.Errorf("all %d PowerShell workers are busy with other sessions; repeat this call later", mostSessions)
	errReset   = errors.New("this session's PowerShell has been replaced since its last call, so its variables, environment and location " +
		"are as at the start. Nothing was run: repeat this call if it does not depend on them")
)

// A pool gives each session a worker of its own: environment variables and .NET's
// statics belong to a process, so runspaces would not keep sessions apart. One
// spare is kept warm for the next session, or the next replacement.
type pool struct {
	prepare func(context.Context) (*worker, error)
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	spare    *slot
	sessions map[string]*session
}

// A slot holds a worker from the moment that it is ordered.
type slot struct {
	ready   chan struct{} // closed once worker or err is set
	worker  *worker
	err     error
	release context.CancelFunc // ends the worker
	ended   chan struct{}
}

// A session's fields other than turn are guarded by the pool's lock.
type session struct {
	turn     chan struct{} // holds a token while a call runs
	slot     *slot
	callers  int
	lastUsed time.Time
	reset    bool // its worker went between calls, and it has not been told
}

func newPool(prepare func(context.Context) (*worker, error)) *pool {
	p := &pool{prepare: prepare, sessions: map[string]*session{}}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// warm returns the spare, which it orders if there is none. The caller holds the lock.
func (p *pool) warm() (*slot, error) {
	if p.life.Err() != nil {
		return nil, errClosed
	}
	if p.spare != nil && !p.spare.dead() {
		return p.spare, nil
	}
	if p.spare != nil {
		p.spare.release()
	}
	ctx, release := context.WithCancel(p.life)
	s := &slot{ready: make(chan struct{}), release: release, ended: make(chan struct{})}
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
	s, err := p.warm()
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

// use runs do on the session's worker, after that session's earlier calls.
// If do reports that the worker is spoilt, it has gone when use returns.
func (p *pool) use(ctx context.Context, id string, do func(*worker) (spoilt bool)) error {
	se := p.enter(id)
	defer p.leave(se)
	select {
	case se.turn <- struct{}{}:
		defer func() { <-se.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s, err := p.assign(id, se)
	if err != nil {
		return err
	}
	w, err := s.await(ctx)
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil || do(w) {
		p.mu.Lock()
		se.slot = nil
		p.mu.Unlock()
		s.stop()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		_, _ = p.warm() // Only now, so that its start does not slow a session's first call.
	}
	return err
}

func (p *pool) enter(id string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	se := p.sessions[id]
	if se == nil {
		se = &session{turn: make(chan struct{}, 1)}
		p.sessions[id] = se
	}
	se.callers++
	return se
}

func (p *pool) leave(se *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	se.callers--
	se.lastUsed = time.Now()
}

func (p *pool) assign(id string, se *session) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, errClosed
	}
	if p.sessions[id] != se {
		return nil, errors.New("the session has ended")
	}
	if se.slot != nil && se.slot.dead() {
		se.evict()
	}
	// A relative path would now mean another file, so the call must not simply run.
	if se.reset {
		se.reset = false
		return nil, errReset
	}
	if se.slot != nil {
		return se.slot, nil
	}
	if err := p.makeRoom(); err != nil {
		return nil, err
	}
	var err error
	se.slot, err = p.warm()
	p.spare = nil
	return se.slot, err
}

// makeRoom takes the worker of the longest idle session, if the pool is full.
func (p *pool) makeRoom() error {
	var idlest *session
	workers := 0
	for _, se := range p.sessions {
		if se.slot == nil {
			continue
		}
		workers++
		if se.callers == 0 && (idlest == nil || se.lastUsed.Before(idlest.lastUsed)) {
			idlest = se
		}
	}
	if workers < mostSessions {
		return nil
	}
	if idlest == nil {
		return errCrowded
	}
	idlest.evict()
	return nil
}

func (se *session) evict() {
	se.slot.release()
	se.slot, se.reset = nil, true
}

// location is where the session's calls have moved its worker to, if anywhere.
func (p *pool) location(id string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if se := p.sessions[id]; se != nil && se.slot.running() {
		return se.slot.worker.movedTo()
	}
	return ""
}

func (p *pool) pids() (pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	add := func(s *slot) {
		if s.running() {
			pids = append(pids, s.worker.child.PID())
		}
	}
	for _, se := range p.sessions {
		add(se.slot)
	}
	slices.Sort(pids)
	add(p.spare)
	return pids
}

func (p *pool) forget(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if se := p.sessions[id]; se != nil && se.slot != nil {
		se.slot.release()
	}
	delete(p.sessions, id)
}

func (p *pool) close() {
	p.mu.Lock()
	p.end()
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

func (s *slot) started() bool { return closed(s.ready) }

func (s *slot) running() bool { return s != nil && s.started() && !s.dead() }

func (s *slot) dead() bool { return s.started() && (s.err != nil || closed(s.worker.child.Done())) }

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (s *slot) stop() {
	s.release()
	<-s.ended
}
