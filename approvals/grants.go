package approvals

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Store keeps the saved rules. Other processes may change them too.
type Store interface {
	// Load is called for every look at the rules, so it must be cheap when nothing has changed.
	Load() ([]Grant, error)
	// Update replaces the rules with what change makes of them, and loses no change by another process.
	Update(change func([]Grant) ([]Grant, error)) error
}

// Grants holds what each session has been given, and the saved rules, which every session holds.
// It is safe for concurrent use.
type Grants struct {
	store   Store
	changed func()

	mu       sync.Mutex
	sessions map[string]*sessionGrants
}

type sessionGrants struct {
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
	g.alter(session, func(held *sessionGrants) { *held = sessionGrants{} })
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

// Rules lists what is granted always. Rules that cannot be read grant nothing.
func (g *Grants) Rules() []Grant {
	rules, err := g.store.Load()
	if err != nil {
		return nil
	}
	return slices.Clone(rules)
}

// Held returns the lasting rights of a session, saved rules included.
func (g *Grants) Held(session string) []Need {
	var own []Need
	if !g.alter(session, func(held *sessionGrants) { own = Rights(held.lasting) }) {
		return nil
	}
	return append(own, Rights(g.Rules())...)
}

// Rights returns what the grants allow. It leaves out any that no approval could have made, as an edited file may hold.
func Rights(grants []Grant) (rights []Need) {
	for _, grant := range grants {
		if grant.Need.Lasts(Always) {
			rights = append(rights, grant.Need)
		}
	}
	return rights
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
	err := g.store.Update(func(rules []Grant) ([]Grant, error) {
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

// add keeps those of an approved call's needs that outlast the call, and returns the new grants.
func (g *Grants) add(session string, needs []Need, scope Scope) ([]Grant, error) {
	var forSession, rules []Grant
	for _, need := range Uncovered(needs, g.Held(session)) {
		if !need.Lasts(scope) {
			continue
		}
		need.Why = ""
		grant := Grant{ID: NewID(), Need: need, Granted: time.Now()}
		// A client can claim any name, so a saved rule could not say whom to admit.
		if scope == Always && need.Kind != Admission {
			rules = append(rules, grant)
		} else {
			grant.Session = session
			forSession = append(forSession, grant)
		}
	}
	if len(rules) > 0 {
		err := g.store.Update(func(saved []Grant) ([]Grant, error) { return append(saved, rules...), nil })
		if err != nil {
			return nil, err
		}
	}
	g.alter(session, func(held *sessionGrants) { held.lasting = append(held.lasting, forSession...) })
	return append(forSession, rules...), nil
}
