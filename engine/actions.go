package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

// byHand is the transport of the session in which the operator calls a tool.
const byHand = "console"

// Do implements operator.Host.
func (e *Engine) Do(ctx context.Context, command operator.Command) (string, error) {
	defer e.changes.urgent()
	if command.Action == operator.Decide && e.reloadWaits(command.ID) {
		// A script answers it as it does a request.
		command.Action = map[bool]operator.Action{true: operator.AcceptReload, false: operator.RejectReload}[command.Decision.Allow]
	}
	result, err := e.do(ctx, command)
	// Decisions and calls have records of their own.
	if action := command.Action; err == nil && action != operator.Decide && action != operator.CallTool && action != operator.Replay {
		words := strings.Fields(fmt.Sprint(action, " ", command.ID, " ", command.Tool, " ", command.Pattern, " ", command.Job))
		e.audit.Event(record.Event{Time: time.Now(), Server: command.Server, Kind: "operator", Message: e.label(strings.Join(words, " "))})
	}
	return result, err
}

func (e *Engine) do(ctx context.Context, command operator.Command) (string, error) {
	switch action := command.Action; action {
	case operator.Decide:
		return "", e.desk.Decide(command.ID, command.Decision)
	case operator.Preview:
		return e.desk.Preview(ctx, command.ID)
	case operator.RestartServer, operator.StopServer, operator.AcceptTool:
		return "", e.doToServer(command)
	case operator.PauseSession, operator.ResumeSession, operator.EndSession:
		session, err := e.session(command.ID)
		if err == nil && action == operator.EndSession {
			session.end(dismissal)
		} else if err == nil {
			session.pause(action == operator.PauseSession)
		}
		return "", err
	case operator.KillJob:
		if sh := e.shell(); sh != nil {
			return "", sh.KillJob(command.Job)
		}
		return "", errors.New("the shell is not running")
	case operator.Revoke:
		return "", e.revoke(command.ID)
	case operator.CancelCall:
		c := e.callInFlight(command.Call)
		if c == nil {
			return "", errors.New("that call is no longer in flight")
		}
		c.fail(record.Cancelled, errors.New("The operator cancelled this call."))
		return "", nil
	case operator.CallTool:
		return e.callByHand(ctx, command.Server, command.Tool, command.Arguments)
	case operator.Replay:
		return e.replay(ctx, command.Call, command.Arguments)
	case operator.Mute, operator.Unmute:
		return "", e.alerts.mute(command.Server, command.Pattern, action == operator.Mute)
	case operator.AcceptReload, operator.RejectReload:
		return "", e.decideReload(command.ID, action == operator.AcceptReload)
	}
	return "", fmt.Errorf("unknown action %q", command.Action)
}

func (e *Engine) doToServer(command operator.Command) error {
	s, err := e.server(command.Server)
	switch {
	case err != nil:
		return err
	case command.Action == operator.RestartServer:
		s.restart()
	case command.Action == operator.StopServer:
		s.stop()
	default:
		return s.accept(command.Tool, command.Change)
	}
	return nil
}

// accept pins only the change that the operator saw.
func (s *server) accept(name, change string) error {
	for _, i := range s.instances() {
		tool := i.list(wire.Tools).Find(name, true)
		if tool == nil || change == "" || tool.Change() != change {
			continue
		}
		if err := s.pins.Accept(tool); err != nil {
			return err
		}
		s.engine.alerts.dismissChange(s.name, s.engine.label(name))
		s.engine.logs.Add(s.name, record.Host, fmt.Sprintf("the change to %q was accepted", name))
		var failures []error
		for _, i := range s.instances() {
			if tools := i.list(wire.Tools); tools != nil {
				failures = append(failures, s.pins.Check(tools))
			}
		}
		return errors.Join(failures...)
	}
	return fmt.Errorf("that change to %q is not waiting: it was accepted, or the tool has changed again", name)
}

// revoke also forgets the rounds that were let through on the strength of the grant.
func (e *Engine) revoke(id string) error {
	grant, err := e.desk.Revoke(id)
	if err != nil {
		return err
	}
	for _, s := range e.allSessions() {
		if grant.Session == "" || grant.Session == s.id {
			s.forgetRounds()
		}
	}
	e.report("the grant to %s was revoked", grant.Need)
	return nil
}

type discard struct{}

func (discard) Send([]byte)   {}
func (discard) Finish([]byte) {}

// callByHand makes one call, in a session of its own, and returns its id when it has ended.
func (e *Engine) callByHand(ctx context.Context, server, tool, arguments string) (string, error) {
	if strings.TrimSpace(arguments) == "" {
		arguments = "{}"
	}
	request, err := wire.ToolCall(tool, []byte(arguments))
	if err != nil {
		return "", err
	}
	session, err := e.Open(SessionOptions{Transport: byHand, Server: server})
	if err != nil {
		return "", err
	}
	defer session.Close()
	session.introduce(&client{info: wire.Encode(wire.Fields{"name": "operator", "version": e.options.Version}), revision: wire.LatestLegacy})
	c := session.begin(Inbound{Frame: request, Stream: discard{}})
	if c == nil {
		return "", errors.New("the call could not be started")
	}
	select {
	case <-c.ctx.Done():
		return strconv.FormatInt(int64(c.snapshot().ID), 10), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// replay repeats a call's real arguments. The audit has only a masked preview, which must not be sent in their place.
func (e *Engine) replay(ctx context.Context, id record.ID, edited string) (string, error) {
	past, err := e.Call(id)
	if err != nil {
		return "", err
	}
	if past.Method != "tools/call" || past.Server == "" {
		return "", errors.New("only a call that reached a tool can be replayed")
	}
	original := past.Arguments
	if x := e.exchange(id); x != nil {
		if frame, err := wire.Parse(x.request); err == nil {
			original = string(frame.Body.Get("arguments"))
		}
	}
	if edited == "" {
		edited = original
	}
	if strings.Count(edited, threat.Masked) > 0 && (original == past.Arguments || !strings.Contains(original, threat.Masked)) {
		return "", errors.New("the arguments hold a masked secret; edit the call and put the real value in its place")
	}
	if edited == past.Arguments && wire.Members([]byte(edited)) == nil {
		return "", errors.New("only the start of this call's arguments was kept; edit the call to replay it")
	}
	return e.callByHand(ctx, past.Server, past.Tool, edited)
}
