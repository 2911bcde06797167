package engine

// This file makes the operator's own calls: of a tool, a resource or a prompt, and replays of earlier ones.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

// methodOf returns the method that an action calls by hand, or "".
func methodOf(action operator.Action) string {
	switch action {
	case operator.CallTool:
		return wire.MethodCallTool
	case operator.ReadResource:
		return wire.MethodRead
	case operator.GetPrompt:
		return wire.MethodGetPrompt
	}
	return ""
}

func makesCall(action operator.Action) bool {
	return methodOf(action) != "" || action == operator.Replay || action == operator.RestartReplay
}

func (e *Engine) callByHand(ctx context.Context, command operator.Command) (string, error) {
	request, err := newRequest(methodOf(command.Action), command.Tool, command.Arguments)
	if err != nil {
		return "", err
	}
	p := e.Policy()
	return e.sendByHand(ctx, project.Around(p.Shell.Directory, p.Source.UserHome), command.Server, request)
}

func newRequest(method, name, arguments string) (wire.Frame, error) {
	return wire.NewRequest(method, name, []byte(cmp.Or(strings.TrimSpace(arguments), "{}")))
}

// sendByHand returns the call's id when it has ended, and its result has been checked.
func (e *Engine) sendByHand(ctx context.Context, place project.Place, server string, request wire.Frame) (string, error) {
	id, err := e.Sessions.CallByHand(ctx, place, server, request)
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(int64(id), 10), nil
}

func (e *Engine) replay(ctx context.Context, command operator.Command) (string, error) {
	past, err := e.Call(command.Call)
	if err != nil {
		return "", err
	}
	if !past.CanReplay() {
		return "", errors.New("only a call that reached a tool, a resource or a prompt can be replayed")
	}
	if e.Policy().For(past.Server) == nil && slices.Contains(agent.Names(), past.Server) {
		return "", errors.New("only the agent can call its own tools, so this call cannot be replayed")
	}
	arguments, err := e.argumentsToReplay(past.Call, command.Arguments)
	if err != nil {
		return "", err
	}
	// A replay does not ask, so it must not start anywhere but where the call did.
	place := project.Place{Root: past.Project, Dir: past.Origin.Directory}
	if place.Root == "" {
		place.Dir = ""
	} else if place.Dir == "" {
		return "", errors.New("the record of that call's session is gone, so it is unknown where the call ran")
	}
	server, err := e.servers.Find(past.Server)
	if err == nil && command.Action == operator.RestartReplay {
		err = server.RestartFor(ctx, place.Root, past.Call)
	}
	if err != nil {
		return "", err
	}
	request, err := newRequest(past.Method, server.OwnName(past.Call), arguments)
	if err != nil {
		return "", err
	}
	return e.sendByHand(ctx, place, past.Server, request)
}

// argumentsToReplay returns a call's real arguments. The audit has only a masked preview, which must not be sent in their place.
func (e *Engine) argumentsToReplay(past record.Call, edited string) (string, error) {
	stored := past.ReplayArguments("")
	original := stored
	if exchange := e.exchange(past.ID); exchange != nil {
		original = past.ReplayArguments(string(exchange.Request))
	}
	edited = cmp.Or(edited, original)
	if strings.Contains(edited, threat.Masked) && (original == stored || !strings.Contains(original, threat.Masked)) {
		return "", errors.New("the arguments hold a masked secret; edit the call and put the real value in its place")
	}
	if edited == stored && wire.Members([]byte(edited)) == nil {
		return "", errors.New("only the start of this call's arguments was kept; edit the call to replay it")
	}
	return edited, nil
}
