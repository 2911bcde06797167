package approvals

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Desk holds the queue and the grants. It is safe for concurrent use, and
// holds no lock while a person thinks.
type Desk struct {
	changed func()

	mu       sync.Mutex
	rules    *rules
	sessions map[string]*holdings
	queue    []*prompt
}

// holdings are what one session has been given.
type holdings struct {
	grants []Grant
	// loans each serve one call.
	loans []Grant
	// answers wait for the repeat of a call whose caller had left.
	answers []answer
	leaving bool
}

// Open reads the saved rules from store. The desk calls changed, which must not block, after every change.
func Open(store Store, changed func()) (*Desk, error) {
	saved := &rules{store: store}
	return &Desk{changed: changed, rules: saved, sessions: map[string]*holdings{}}, saved.load()
}

// NewID returns a short random name for a request, a grant or a session.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Enter starts a session with no grants.
func (d *Desk) Enter(session string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sessions[session] = &holdings{}
}

// Leave ends a session's grants, and withdraws its requests.
func (d *Desk) Leave(session, by string) {
	d.Withdraw(session, by)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.sessions, session)
}

// Withdraw denies a session's requests in the name of by, and lets it make no more.
func (d *Desk) Withdraw(session, by string) {
	d.mu.Lock()
	if held := d.sessions[session]; held != nil {
		held.leaving = true
	}
	d.mu.Unlock()
	for _, request := range d.Pending() {
		if request.Session == session {
			_ = d.Decide(request.ID, Decision{By: Decider(by)}) // it may just have been decided
		}
	}
}

// Lapse takes back all that a session was given.
func (d *Desk) Lapse(session string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if held := d.sessions[session]; held != nil {
		held.grants, held.loans, held.answers = nil, nil, nil
	}
}

// Granted returns the lasting rights of a session, saved rules included.
func (d *Desk) Granted(session string) (rights []Need) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, grant := range d.lasting(session) {
		rights = append(rights, grant.Need)
	}
	return rights
}

func (d *Desk) lasting(session string) []Grant {
	held := d.sessions[session]
	if held == nil {
		return nil
	}
	return slices.Concat(held.grants, d.rules.current())
}

// Missing returns the needs that the session's lasting rights do not cover.
func (d *Desk) Missing(session string, needs []Need) []Need {
	d.mu.Lock()
	defer d.mu.Unlock()
	return uncovered(needs, d.lasting(session))
}

func uncovered(needs []Need, grants []Grant) (missing []Need) {
	for _, need := range needs {
		if need.Kind == EachTime || !slices.ContainsFunc(grants, func(g Grant) bool { return g.Need.Covers(need) }) {
			missing = append(missing, need)
		}
	}
	return missing
}

// Lend lets one later call of the session have each of the needs.
func (d *Desk) Lend(session string, needs []Need) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if held := d.sessions[session]; held != nil {
		for _, need := range needs {
			need.Why = "for one call"
			held.loans = append(held.loans, Grant{ID: NewID(), Session: session, Need: need, Granted: time.Now()})
		}
		d.changed()
	}
}

// Borrow uses up the loans that cover the needs, if together they cover them all.
func (d *Desk) Borrow(session string, needs []Need) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	held := d.sessions[session]
	if held == nil || len(uncovered(needs, held.loans)) > 0 {
		return false
	}
	held.loans = slices.DeleteFunc(held.loans, func(loan Grant) bool {
		left := uncovered(needs, []Grant{loan})
		used := len(left) < len(needs)
		needs = left
		return used
	})
	return true
}

// Grants lists what one session holds.
func (d *Desk) Grants(session string) []Grant {
	d.mu.Lock()
	defer d.mu.Unlock()
	if held := d.sessions[session]; held != nil {
		return slices.Concat(held.grants, held.loans)
	}
	return nil
}

// Rules lists what is granted always.
func (d *Desk) Rules() []Grant {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.rules.current())
}

// Revoke takes back a grant or a saved rule, and returns it.
func (d *Desk) Revoke(id string) (Grant, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.changed()
	named := func(g Grant) bool { return g.ID == id }
	for _, held := range d.sessions {
		all := slices.Concat(held.grants, held.loans)
		if at := slices.IndexFunc(all, named); at >= 0 {
			held.grants, held.loans, held.answers = slices.DeleteFunc(held.grants, named), slices.DeleteFunc(held.loans, named), nil
			return all[at], nil
		}
	}
	saved := d.rules.current()
	at := slices.IndexFunc(saved, named)
	if at < 0 {
		return Grant{}, fmt.Errorf("no grant has the id %q", id)
	}
	return saved[at], d.rules.save(slices.Concat(saved[:at], saved[at+1:]))
}

// grant keeps the needs that outlast an approved call.
func (d *Desk) grant(request Request, scope Scope) error {
	held := d.sessions[request.Session]
	if held == nil || held.leaving {
		return fmt.Errorf("session %s has ended", request.Session)
	}
	var forSession, forGood []Grant
	for _, need := range uncovered(request.Needs, d.lasting(request.Session)) {
		if !need.Lasts(scope) {
			continue
		}
		need.Why = ""
		grant := Grant{ID: NewID(), Need: need, Granted: time.Now()}
		// A client can claim any name, so nothing could tell a saved admission whom to let in.
		if scope == Always && need.Kind != Admission {
			forGood = append(forGood, grant)
		} else {
			grant.Session = request.Session
			forSession = append(forSession, grant)
		}
	}
	if len(forGood) > 0 {
		if err := d.rules.save(slices.Concat(d.rules.current(), forGood)); err != nil {
			return err
		}
	}
	held.grants = append(held.grants, forSession...)
	return nil
}
