package approvals

// A Store keeps the saved rules. Other processes may change them too.
type Store interface {
	// Load is called for every look at the rules, so it must be cheap when nothing has changed.
	Load() ([]Grant, error)
	Save(rules []Grant) error
}

// rules fails closed: what cannot be read grants nothing, and is not overwritten.
type rules struct {
	store Store
	list  []Grant
	err   error
}

func (r *rules) load() error {
	if r.list, r.err = r.store.Load(); r.err != nil {
		r.list = nil
	}
	return r.err
}

func (r *rules) current() []Grant {
	_ = r.load() // save reports it
	return r.list
}

func (r *rules) save(list []Grant) error {
	if r.err != nil {
		return r.err
	}
	return r.store.Save(list)
}
