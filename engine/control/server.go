package control

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"mcpconsole/engine/operator"
)

// An Engine is a host that scripts may read too.
type Engine interface {
	operator.Host
	// ScriptState is State without the configuration's secrets, which a prompt shows to the operator where they could be a command.
	// An agent with a shell of its own could run the commands that read it.
	ScriptState() (operator.State, error)
}

// maxUnderWay bounds the requests in progress for one peer, so that a peer which does not read its replies cannot pile them up.
const maxUnderWay = 256

// serveHost answers the peer's requests from host until the connection ends, which cancels those in progress.
func serveHost(codec *codec, host Engine) {
	defer codec.close()
	var mu sync.Mutex
	underWay := map[int64]context.CancelFunc{}
	for {
		var r request
		if codec.receive(&r, maxPeerSize) != nil {
			return
		}
		mu.Lock()
		cancel, count := underWay[r.ID], len(underWay)
		mu.Unlock()
		switch {
		case cancel != nil && r.Method != methodCancel:
			return // A peer that repeats an ID is broken.
		case cancel != nil:
			cancel()
		case r.Method == methodCancel:
		case count >= maxUnderWay:
			sendReply(codec, r.ID, reply{}, fmt.Errorf("%d requests are already under way, which is the limit", count))
		default:
			ctx, cancel := context.WithCancel(codec.ctx)
			mu.Lock()
			underWay[r.ID] = cancel
			mu.Unlock()
			go func() {
				defer cancel()
				result, err := perform(ctx, codec, host, &r)
				sendReply(codec, r.ID, result, err)
				mu.Lock()
				defer mu.Unlock()
				delete(underWay, r.ID)
			}()
		}
	}
}

func sendReply(codec *codec, id int64, result reply, err error) {
	result.ID = id
	if err != nil {
		result.Error = err.Error()
	}
	if err := codec.send(codec.ctx, result); err != nil {
		// If this fails too, the peer has gone.
		_ = codec.send(codec.ctx, reply{ID: id, Error: "cannot encode the reply: " + err.Error()})
	}
}

// perform calls the method of host that a request names.
func perform(ctx context.Context, codec *codec, host Engine, r *request) (result reply, err error) {
	switch r.Method {
	case methodWatch:
		changes := host.Watch(ctx)
		for open := true; open && err == nil; _, open = <-changes {
			err = codec.send(ctx, reply{ID: r.ID, Signal: true})
		}
	case methodState:
		if result.State, err = host.State(); err == nil {
			err = sendPayloads(ctx, codec, r, &result.State)
		}
	case methodScriptState:
		if result.State, err = host.ScriptState(); err == nil {
			err = sendPayloads(ctx, codec, r, &result.State)
		}
	case methodServer:
		result.Server, err = host.Server(r.Server)
	case methodLogs:
		result.Lines, err = host.Logs(r.Logs)
	case methodCalls:
		result.Calls, err = host.Calls(r.Calls)
	case methodCall:
		result.Detail, err = host.Call(r.Call)
	case methodDo:
		result.Text, err = host.Do(ctx, r.Command)
	case methodEdit:
		result.Edited, err = host.Edit(r.Edit)
	case methodChangedSessions:
		result.ChangedSessions, err = host.ChangedSessions(r.ChangeQuery.Filter)
	case methodChangeSets:
		result.ChangeSets, err = host.ChangeSets(r.ChangeQuery)
	case methodChanges:
		result.Changes, err = host.Changes(r.Call, r.Offset, r.Limit)
	case methodDiff:
		result.Diff, err = host.Diff(r.Change)
	case methodUndo:
		result.Plan, err = host.Undo(ctx, r.Undo)
	case methodVisit:
		result.LastVisit, err = host.Visit()
	default:
		err = fmt.Errorf("unknown method %.40q", r.Method)
	}
	return result, err
}

// sendPayloads takes the prompts' payloads out of the state, and sends those that the caller has not cached ahead of it.
func sendPayloads(ctx context.Context, codec *codec, r *request, state *operator.State) error {
	slices.Sort(r.Held)
	state.Pending = slices.Clone(state.Pending)
	for i := range state.Pending {
		prompt := &state.Pending[i]
		command, arguments := prompt.Command, []byte(prompt.Arguments)
		prompt.Command, prompt.Arguments = "", nil
		_, cached := slices.BinarySearch(r.Held, prompt.ID)
		for !cached && len(command)+len(arguments) > 0 {
			next := &part{prompt.ID, []byte(command[:min(len(command), maxPartSize)]), arguments[:min(len(arguments), maxPartSize)]}
			if err := codec.send(ctx, reply{ID: r.ID, Part: next}); err != nil {
				return err
			}
			command, arguments = command[len(next.Command):], arguments[len(next.Arguments):]
		}
	}
	return nil
}
