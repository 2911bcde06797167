package engine

import (
	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/threat"
)

// ScriptState is State for a script, which an agent may run. A prompt and a reload's diff show the operator a
// configured secret wherever it could be a command or a path, and this hides it there too.
func (e *Engine) ScriptState() (operator.State, error) {
	reload := e.reload.Load()
	state, err := e.State()
	p := e.Policy()
	// The diff must belong to the configuration whose secrets are masked, even if the file was just saved again.
	state.Reload = reload.waiting
	if reload.waiting != nil {
		p = p.Next(reload.saved)
	}
	mask := p.Scanner.MaskConfigured
	maskNeed := func(need approvals.Need) approvals.Need {
		need.Subject = mask(need.Subject)
		need.Why = mask(need.Why)
		return need
	}
	maskGrant := func(grant approvals.Grant) approvals.Grant {
		grant.Need = maskNeed(grant.Need)
		return grant
	}
	state.Pending = mapped(state.Pending, func(request approvals.Request) approvals.Request {
		request.Command = mask(request.Command)
		request.Arguments = threat.MaskBytes(mask, request.Arguments)
		request.Needs = mapped(request.Needs, maskNeed)
		request.Effects = mapped(request.Effects, func(effect approvals.Effect) approvals.Effect {
			effect.Words = mask(effect.Words)
			effect.Details = mapped(effect.Details, mask)
			effect.Diff = mask(effect.Diff)
			return effect
		})
		return request
	})
	for i := range state.Sessions {
		state.Sessions[i].Grants = mapped(state.Sessions[i].Grants, maskGrant)
	}
	state.Rules = mapped(state.Rules, maskGrant)
	state.Notices = mapped(state.Notices, mask)
	if state.Reload != nil {
		state.Reload = &operator.Reload{ID: state.Reload.ID, Diff: mapped(state.Reload.Diff, mask)}
	}
	return state, err
}

// mapped returns a changed copy of items, which other goroutines may be reading.
func mapped[T any](items []T, change func(T) T) []T {
	changed := items[:0:0]
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
