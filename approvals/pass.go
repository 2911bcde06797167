package approvals

import (
	"slices"
	"time"
)

// AnyCall is the Key of a pass that any call of the session may use.
const AnyCall = ""

// maxPasses bounds the passes of one session. Past it the oldest is dropped, so its call asks again.
const maxPasses = 4096

// A Pass lets one later call go ahead. A session gets one when the operator approves a call whose caller has
// stopped waiting, when the assistant asks ahead for one use, and when a server interrupts a call to ask for input.
type Pass struct {
	// Key names the call that may use the pass.
	Key   string
	Needs []Need
	// Answer is recorded as the decision on the call that uses the pass.
	Answer Answer
	// Words tell the operator what the pass allows.
	Words string
	// Expires is zero for a pass that lasts as long as the session's grants do.
	Expires time.Time

	listed Grant
}

// GrantOnce gives a session a pass. The pass leaves out what the session's lasting rights cover,
// so that it does not stand in for one of them that is revoked later.
func (g *Grants) GrantOnce(session string, pass Pass) {
	pass.Needs = Uncovered(pass.Needs, g.Held(session))
	if len(pass.Needs) == 0 {
		return
	}
	shown := Need{Kind: EachTime, Subject: pass.Words}
	if pass.Words == "" {
		shown = pass.Needs[0]
	}
	shown.Why = "for one call"
	pass.listed = Grant{ID: NewID(), Session: session, Need: shown, Granted: time.Now()}
	g.alter(session, func(held *sessionGrants) {
		held.dropExpiredPasses()
		held.passes = append(held.passes[max(0, len(held.passes)+1-maxPasses):], pass)
	})
	g.changed()
}

// UseOnce uses up the passes with one of the keys that cover the needs, if together they cover them all.
// Earlier keys are tried first, and the answer is that of the first pass used.
func (g *Grants) UseOnce(session string, needs []Need, keys ...string) (answer Answer, ok bool) {
	g.alter(session, func(held *sessionGrants) {
		held.dropExpiredPasses()
		var used []string
		for _, key := range keys {
			for _, pass := range held.passes {
				left := Uncovered(needs, pass.Needs)
				if pass.Key != key || len(left) == len(needs) {
					continue
				}
				if used == nil {
					answer = pass.Answer
				}
				used = append(used, pass.listed.ID)
				needs = left
			}
		}
		ok = used != nil && len(needs) == 0
		if ok {
			held.passes = slices.DeleteFunc(held.passes, func(pass Pass) bool { return slices.Contains(used, pass.listed.ID) })
		}
	})
	if !ok {
		return Answer{}, false
	}
	g.changed()
	return answer, true
}

func (s *sessionGrants) dropExpiredPasses() {
	now := time.Now()
	s.passes = slices.DeleteFunc(s.passes, func(pass Pass) bool { return !pass.Expires.IsZero() && now.After(pass.Expires) })
}
