package approvals

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Store keeps the saved rules. Other processes may change them too.
type Store interface {
	// Load is called for every look at the rules, so it must be cheap when nothing has changed.
	Load() (Rules, error)
	// Update replaces the rules with what change makes of them, and loses no change by another process.
	Update(change func(Rules) (Rules, error)) error
}

// Grants holds what each session has been given, and the saved rules, which the sessions of a project hold.
// It is safe for concurrent use.
type Grants struct {
	store   Store
	changed func()

	mu       sync.Mutex
	sessions map[string]*sessionGrants
}

type sessionGrants struct {
	project string
	lasting []Grant
	passes  []Pass
}

// OpenGrants checks that the saved rules can be read. Grants calls changed, which must not block, after every change.
func OpenGrants(store Store, changed func()) (*Grants, error) {
	_, err := store.Load()
	return &Grants{store: store, changed: changed, sessions: map[string]*sessionGrants{}}, err
}

// OpenSession starts a session with no grants.
func (g *Grants) OpenSession(session string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions[session] = &sessionGrants{}
}

// CloseSession ends a session's grants for good.
func (g *Grants) CloseSession(session string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.sessions, session)
}

// ExpireGrants takes back all that a session was given. The session can be given more.
func (g *Grants) ExpireGrants(session string) {
	g.alter(session, func(held *sessionGrants) { *held = sessionGrants{project: held.project} })
}

// SetProject says which rules apply to a session. Until it is called, the session has no project.
func (g *Grants) SetProject(session, project string) {
	g.alter(session, func(held *sessionGrants) { held.project = project })
}

// alter calls change with the session's grants, and reports whether the session is open.
func (g *Grants) alter(session string, change func(*sessionGrants)) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := g.sessions[session]
	if held != nil {
		change(held)
	}
	return held != nil
}

// Held returns the lasting rights of a session, those of its project's rules included.
func (g *Grants) Held(session string) (rights []Need) {
	g.alter(session, func(held *sessionGrants) {
		for _, grant := range held.lasting {
			rights = append(rights, grant.Need)
		}
	})
	return append(rights, g.rulesOf(session).Rights()...)
}

// List returns all that one session holds: its lasting grants, and then its passes.
func (g *Grants) List(session string) (grants []Grant) {
	g.alter(session, func(held *sessionGrants) {
		held.dropExpiredPasses()
		grants = held.list()
	})
	return grants
}

func (s *sessionGrants) list() []Grant {
	grants := slices.Clone(s.lasting)
	for _, pass := range s.passes {
		grants = append(grants, pass.listed)
	}
	return grants
}

// Revoke takes back a grant, a pass or a saved rule, and returns it.
func (g *Grants) Revoke(id string) (Grant, error) {
	defer g.changed()
	if grant, found := g.revokeFromSession(id); found {
		return grant, nil
	}
	var revoked Grant
	err := g.store.Update(func(rules Rules) (Rules, error) {
		at := slices.IndexFunc(rules, hasID(id))
		if at < 0 {
			return nil, fmt.Errorf("no grant has the id %q", id)
		}
		revoked = rules[at]
		return slices.Delete(rules, at, at+1), nil
	})
	return revoked, err
}

func hasID(id string) func(Grant) bool {
	return func(grant Grant) bool { return grant.ID == id }
}

func (g *Grants) revokeFromSession(id string) (Grant, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, held := range g.sessions {
		all := held.list()
		if at := slices.IndexFunc(all, hasID(id)); at >= 0 {
			held.lasting = slices.DeleteFunc(held.lasting, hasID(id))
			held.passes = slices.DeleteFunc(held.passes, func(pass Pass) bool { return pass.listed.ID == id })
			return all[at], true
		}
	}
	return Grant{}, false
}

// add keeps what an answer leaves behind, and returns the new grants and rules. Origin names the call.
func (g *Grants) add(request Request, decision Decision, origin string) ([]Grant, error) {
	forSession, saved := request.Grants(decision.Scope)
	if !decision.Allow {
		forSession = nil
		saved = request.Refusals()
	}
	var grants, rules []Grant
	for _, need := range forSession {
		grants = append(grants, Grant{ID: NewID(), Session: request.Session, Need: need, Granted: time.Now()})
	}
	for _, need := range saved {
		rules = append(rules, Grant{
			ID: NewID(), Need: need, Granted: time.Now(), Deny: !decision.Allow, Project: cmp.Or(request.Project, NoProject), Origin: origin,
		})
	}
	if len(rules) > 0 {
		if err := g.store.Update(func(old Rules) (Rules, error) { return append(old, rules...), nil }); err != nil {
			return nil, err
		}
	}
	g.alter(request.Session, func(held *sessionGrants) { held.lasting = append(held.lasting, grants...) })
	return append(grants, rules...), nil
}
