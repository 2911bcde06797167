package hooks

// This file is the program that an agent's hook runs. Agents run the tool if their hook fails, so every failure here is a denial.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/socket"
)

const (
	// Timeout is the limit that `install` gives a hook. The hook gives up before it, since an agent may run the tool once it has passed.
	Timeout     = 24 * time.Hour
	waitTimeout = Timeout - 10*time.Minute
	// noticeTimeout bounds an event for which nobody is asked, so that a stopped host does not hold the agent up.
	noticeTimeout = 5 * time.Second
)

const startTheConsole = "Ask the user to start the console with `mcpconsole`, then repeat the call."

// Options say for which agent a hook runs, and where.
type Options struct {
	Agent string
	// Source has the hook's variables and directory, and says where the host and its configuration are.
	Source config.Source
	// Project is the absolute path that --project names, if it was given.
	Project string
	// Self is the command line that runs this program on the same home.
	Self []string
}

// Run answers one event. If it returns an error, the caller must exit with status 2, at which every agent stops the call.
func Run(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	caller, err := agent.Find(options.Agent)
	if err != nil {
		return err
	}
	input, err := io.ReadAll(io.LimitReader(in, maxInput+1))
	if err == nil && len(input) > maxInput {
		err = fmt.Errorf("its input is larger than %d MiB", maxInput>>20)
	}
	var event *agent.Event
	if err == nil {
		event, err = caller.Read(input, options.Source.Environ)
	}
	if err != nil {
		return fmt.Errorf("the hook stopped this call, because %w. Start the console with `mcpconsole`, and run `mcpconsole doctor`", err)
	}
	printed, err := caller.Write(event, answerTo(ctx, options, caller, event))
	if err == nil {
		_, err = out.Write(printed)
	}
	return err
}

func answerTo(ctx context.Context, options Options, caller agent.Agent, event *agent.Event) agent.Answer {
	if event.Kind == "" {
		return agent.Answer{}
	}
	if event.Tool != "" {
		if action, _ := caller.ActionOf(event); action.Kind == agent.Ungated { // The host reports an error, and records it.
			return agent.Answer{}
		}
	}
	event.Self = options.Self
	asked := request{Agent: caller.Name, Event: event, Project: options.Project, Directory: options.Source.Directory}
	answer, err := ask(ctx, options.Source.Home, asked)
	switch {
	case err == nil:
		return answer
	case event.Kind == agent.SessionStart:
		return agent.Answer{Warning: "mcpconsole is not running, so this agent can only read its project. Start the console with `mcpconsole`."}
	case !event.Gates():
		return agent.Answer{}
	case errors.Is(err, socket.ErrNoHost):
		return answerWithoutHost(options.Source, caller, asked)
	case ctx.Err() != nil:
		return deny(notRun + "it was withdrawn before the operator had decided.")
	}
	return deny(fmt.Sprintf("%smcpconsole stopped before it had decided (%v). %s", notRun, err, startTheConsole))
}

func ask(ctx context.Context, home config.Home, asked request) (answer agent.Answer, err error) {
	conn, err := socket.DialHooks(home)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	timeout := noticeTimeout
	if asked.Event.Tool != "" {
		timeout = waitTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := json.NewEncoder(conn).Encode(asked); err != nil {
		return answer, err
	}
	return answer, json.NewDecoder(conn).Decode(&answer)
}
