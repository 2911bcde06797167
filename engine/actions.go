package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Do implements [operator.Host].
func (e *Engine) Do(ctx context.Context, command operator.Command) (string, error) {
	defer e.changes.Now()
	// A script answers a saved configuration as it does a request.
	if command.Action == operator.Decide && e.reload.Load().waitsFor(command.ID) {
		command.Action = operator.RejectReload
		if command.Decision.Allow {
			command.Action = operator.AcceptReload
		}
	}
	// Decisions and calls have records of their own.
	if command.Action == operator.Decide || makesCall(command.Action) {
		return e.do(ctx, command)
	}
	message := e.Policy().Label(command.Action.Done(e.objectOf(command)))
	result, err := e.do(ctx, command)
	if err == nil {
		e.audit.Event(record.Event{Time: time.Now(), Server: command.Server, Kind: operator.KindOperator, Message: message})
	}
	return result, err
}

func (e *Engine) do(ctx context.Context, command operator.Command) (string, error) {
	switch command.Action {
	case operator.Decide:
		return "", e.gate.Queue.Decide(command.ID, command.Decision)
	case operator.Preview:
		return e.gate.Queue.Preview(ctx, command.ID)
	case operator.Revoke:
		return "", e.gate.Revoke(command.ID)
	case operator.Mute, operator.Unmute:
		return "", e.gate.Alerts.SetMuted(command.Server, command.Pattern, command.Action == operator.Mute)
	case operator.RestartServer, operator.StopServer, operator.AcceptTool:
		return "", e.doToServer(command)
	case operator.SandboxOn, operator.SandboxOff, operator.SandboxGrant:
		return "", e.changeSandbox(command)
	case operator.PauseSession, operator.ResumeSession, operator.EndSession:
		return "", e.doToSession(command)
	case operator.KillJob:
		return "", e.killJob(command.Job)
	case operator.CancelCall:
		return "", e.cancelCall(command.Call)
	case operator.CallTool, operator.ReadResource, operator.GetPrompt:
		return e.callByHand(ctx, command)
	case operator.Replay, operator.RestartReplay:
		return e.replay(ctx, command)
	case operator.AcceptReload, operator.RejectReload:
		return "", e.decideReload(command.ID, command.Action == operator.AcceptReload)
	}
	return "", fmt.Errorf("unknown action %q", command.Action)
}

func (e *Engine) doToServer(command operator.Command) error {
	server, err := e.servers.Find(command.Server)
	if err != nil {
		return err
	}
	switch command.Action {
	case operator.RestartServer:
		server.Restart()
	case operator.StopServer:
		server.Stop()
	default:
		if err := server.AcceptChange(command.Tool, command.Change); err != nil {
			return err
		}
		e.gate.Alerts.DismissChange(command.Server, e.Policy().Label(command.Tool))
	}
	return nil
}

// An openSession is one over MCP, or one of an agent's hooks.
type openSession interface {
	End(by approvals.Decider)
	SetPaused(bool)
}

// findSession prefers the side over MCP, whose end is also that of the hooks which share the session.
func (e *Engine) findSession(id string) (openSession, error) {
	session, err := e.Sessions.Find(id)
	if err == nil {
		return session, nil
	}
	for _, hooked := range e.Hooks.Sessions() {
		if hooked.ID() == id {
			return hooked, nil
		}
	}
	return nil, err
}

func (e *Engine) doToSession(command operator.Command) error {
	session, err := e.findSession(command.ID)
	if err != nil {
		return err
	}
	if command.Action == operator.EndSession {
		session.End(approvals.ByDismissal)
	} else {
		session.SetPaused(command.Action == operator.PauseSession)
	}
	return nil
}

func (e *Engine) killJob(id string) error {
	shell := e.servers.Shell()
	if shell == nil {
		return errors.New("the shell is not running")
	}
	return shell.KillJob(id)
}

func (e *Engine) cancelCall(id record.ID) error {
	request := e.requestInFlight(id)
	if request == nil {
		return errors.New("that call is no longer in flight")
	}
	request.Fail(record.Cancelled, errors.New("The operator cancelled this call."))
	return nil
}
