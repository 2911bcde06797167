package engine

// This file carries out the operator's own changes to the configuration file.

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/manage"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Edit implements [operator.Editor].
func (e *Engine) Edit(edit operator.Edit) (operator.EditResult, error) {
	apply := func(source config.Source) (*manage.Draft, error) { return manage.Apply(source, edit) }
	var draft *manage.Draft
	var err error
	if edit.Preview {
		draft, err = apply(e.Policy().Source)
	} else {
		draft, err = e.editConfig(apply)
	}
	if err != nil {
		return operator.EditResult{}, errors.New(e.mask(err.Error()))
	}
	if draft.Changed && !edit.Preview {
		// The record names the change, and holds none of its text.
		words := slices.Concat([]string{string(edit.Kind)}, edit.Tools, strings.Fields(string(edit.Rule)))
		for _, server := range draft.Servers {
			e.audit.Event(record.Event{Time: time.Now(), Server: server, Kind: "operator", Message: e.Policy().Label(strings.Join(words, " "))})
		}
	}
	return draft.EditResult, nil
}

// editConfig has save change the configuration file, and puts that change in force without asking. If the file had other changes
// that the operator has not accepted, it is treated as any saved file is, so that none of those slips in with the operator's.
func (e *Engine) editConfig(save func(config.Source) (*manage.Draft, error)) (*manage.Draft, error) {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if err := e.ctx.Err(); err != nil {
		return nil, errors.New("the host is shutting down")
	}
	running := e.Policy()
	draft, err := save(running.Source)
	switch {
	case err != nil:
		return nil, err
	case !reflect.DeepEqual(draft.Before, running.Config), e.enablesUnseen(draft.After):
		e.offer(running, draft.After)
		draft.Waits = e.reload.Load().waiting != nil
	case draft.Changed:
		e.putInForce(running.Next(draft.After))
	}
	return draft, nil
}
