package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/socket"
)

// Role is what a peer connects as. The host decides what each may do.
type Role string

// The roles.
const (
	// Console may do everything, and must be on a terminal.
	Console Role = "console"
	// Script may read, deny, and ask what an undo would do. It may allow, undo or edit only with approvals.scripted.
	Script Role = "script"
	// roleGuest may send no requests. The host sends requests to it.
	roleGuest Role = "guest"
)

// Serve admits peers until ctx ends or the listener is closed, and then disconnects them.
func (h *Hub) Serve(ctx context.Context, listener net.Listener) error {
	var peers sync.WaitGroup
	defer peers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { listener.Close() })
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			peers.Go(func() { h.servePeer(newCodec(ctx, conn)) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			time.Sleep(100 * time.Millisecond) // The likely cause is a shortage of file descriptors, which passes.
		}
	}
}

// servePeer reads a peer's hello and, unless the peer is refused, serves it until it disconnects.
func (h *Hub) servePeer(codec *codec) {
	defer codec.close()
	var peer hello
	if codec.receiveHandshake(&peer) != nil {
		return
	}
	pid, _ := socket.PeerPID(codec.conn)
	if err := h.refusal(peer, pid); err != nil {
		// This is written directly, because closing the connection could overtake codec.send.
		_ = json.NewEncoder(codec.conn).Encode(welcome{Refusal: err.Error()})
		return
	}
	if codec.send(codec.ctx, welcome{}) != nil {
		return
	}
	if peer.Role == roleGuest {
		h.serveGuest(codec, pid, peer.Shape == shape())
	} else {
		serveHost(codec, h.As(peer.Role))
	}
}

// refusal returns the reason why a peer may not connect, or nil.
func (h *Hub) refusal(peer hello, pid int) error {
	switch {
	case peer.Role == roleGuest:
		return nil
	case peer.Shape != shape():
		state, _ := h.own.State() // The state only adds detail to the message.
		return fmt.Errorf("the running host (version %s, pid %d) is another version of mcpconsole; "+
			"restart it with this binary, or use the one that it runs", state.Host.Version, state.Host.PID)
	case peer.Role != Console && peer.Role != Script:
		return fmt.Errorf("unknown role %.40q", peer.Role)
	case h.startedByGuest(pid):
		return errors.New("a process that `mcpconsole stdio` started cannot use the operator's socket; run this from a terminal of your own")
	}
	return h.checkProcess(pid, peer.Role)
}

// startedByGuest reports whether a process descends from a guest. Such a process could otherwise answer its own prompts.
func (h *Hub) startedByGuest(pid int) bool {
	for pid, _ = proc.ParentAndTerminal(pid); pid > 0; pid, _ = proc.ParentAndTerminal(pid) {
		if h.findGuest(func(g *guest) bool { return g.pid == pid }) != nil {
			return true
		}
	}
	return false
}

// checkProcess refuses a peer by what the system says about its process.
func checkProcess(pid int, role Role) error {
	switch _, onTerminal := proc.ParentAndTerminal(pid); {
	case pid == 0:
		return errors.New("the host cannot tell which process is connecting; run this in the same container or system as the host")
	case proc.StartedByUs(pid):
		return errors.New("a process that the host started cannot use the operator's socket; run this from a terminal of your own")
	case role == Console && !onTerminal:
		return errors.New("a console must run on a terminal (over SSH, use `ssh -t`); " +
			"scripts can use `mcpconsole pending`, `approve` and `deny`")
	}
	return nil
}

// As returns the hub as a console or a script may use it.
func (h *Hub) As(role Role) Engine { return restricted{h, role} }

type restricted struct {
	*Hub
	role Role
}

// errScriptedUndo refuses an undo that no person has confirmed.
var errScriptedUndo = errors.New("a script may not undo; run `mcpconsole undo` on a terminal without --yes, or use the console, " +
	"or set approvals.scripted = true if no agent has a shell of its own here")

// mayAllow reports whether the peer may approve a request or confirm an undo.
func (r restricted) mayAllow() bool {
	return r.role == Console || r.options.Scripted != nil && r.options.Scripted()
}

func (r restricted) State() (operator.State, error) {
	if r.role == Console {
		return r.Hub.State()
	}
	return r.ScriptState()
}

func (r restricted) Do(ctx context.Context, command operator.Command) (string, error) {
	switch {
	case r.role == Console:
	case command.Action == operator.Revoke:
		if err := r.checkRevocation(command.ID); err != nil {
			return "", err
		}
	case command.Action != operator.Decide:
		return "", fmt.Errorf("a script may only read, approve and deny; use the console for %.40q", command.Action)
	case command.Decision.Allow && !r.mayAllow():
		return "", errors.New("a script may not approve; answer in the console, " +
			"or set approvals.scripted = true if no agent has a shell of its own here")
	}
	command.Decision.By = approvals.Decider(r.role)
	return r.route(ctx, command)
}

// ErrScriptedRevocation refuses to let a script take back a rule that refuses.
var ErrScriptedRevocation = errors.New("a script may not revoke a refusal; revoke it in the console, " +
	"or set approvals.scripted = true if no agent has a shell of its own here")

// checkRevocation lets a script revoke a saved rule, unless that would allow more and the script may not.
func (r restricted) checkRevocation(id string) error {
	state, err := r.own.State()
	if err != nil {
		return err
	}
	switch at := slices.IndexFunc(state.Rules, func(rule approvals.Grant) bool { return rule.ID == id }); {
	case at < 0:
		return fmt.Errorf("a script may revoke only a saved rule, and none has the id %.80q", id)
	case state.Rules[at].Deny && !r.mayAllow():
		return ErrScriptedRevocation
	}
	return nil
}

func (r restricted) Undo(ctx context.Context, request operator.UndoRequest) (operator.UndoPlan, error) {
	if request.Confirm != "" && !r.mayAllow() {
		return operator.UndoPlan{}, errScriptedUndo
	}
	return r.Hub.Undo(ctx, request)
}

// Visit is for consoles only. A script could otherwise hide changes from what the next console points out.
func (r restricted) Visit() (time.Time, error) {
	if r.role != Console {
		return time.Time{}, errors.New("only a console may note that it was opened")
	}
	return r.Hub.Visit()
}
