package hooks

// This file has the host run a line for an agent. The agent is given a command that presents a ticket, and shows the line's output.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/chans"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/local"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

const (
	// startTimeout is how long a command may take to start after the agent has reported that it runs in the background.
	startTimeout = 30 * time.Second
	// statusNotRun is the exit status that bash gives a command which it cannot run.
	statusNotRun = 126
)

// A ticket is good for one run of the line that was allowed.
type ticket struct {
	code string
	// presented takes the process that has come with the code, and used is set from then on.
	presented chan *presenter
	used      atomic.Bool
	// finished is closed when the line's foreground has ended, in the directory dir.
	finished chan struct{}
	dir      string
}

func newTicket() *ticket {
	return &ticket{code: rand.Text(), presented: make(chan *presenter), finished: make(chan struct{})}
}

// A presenter is the process that the agent has started in the place of a line. Its context ends when it does.
type presenter struct {
	request
	ctx context.Context
	// status takes the line's exit status.
	status chan int

	mu  sync.Mutex
	out *json.Encoder
}

func (p *presenter) send(part output) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Encode(part)
}

// A stream is the presenter's stdout or stderr.
type stream func(data []byte) error

func (s stream) Write(data []byte) (int, error) { return len(data), s(data) }

func (p *presenter) streams() (stdout, stderr io.Writer) {
	stdout = stream(func(data []byte) error { return p.send(output{Stdout: data}) })
	if p.OneStream {
		return stdout, nil
	}
	return stdout, stream(func(data []byte) error { return p.send(output{Stderr: data}) })
}

func (h *Host) serveTicket(ctx context.Context, asked request, out *json.Encoder) {
	p := &presenter{request: asked, ctx: ctx, status: make(chan int, 1), out: out}
	status, err := h.redeem(p)
	last := output{Status: &status}
	if err != nil {
		last.Stderr = fmt.Appendf(nil, "mcpconsole: this command did not run, because %v.\n", err)
	}
	_ = p.send(last) // The agent has killed a process that does not hear this.
}

func (h *Host) redeem(p *presenter) (status int, err error) {
	calls := h.InFlight()
	at := slices.IndexFunc(calls, func(c *Call) bool { return chans.IsClosed(c.allowed) && c.ticket != nil && c.ticket.code == p.Ticket })
	if p.AsksDirectory {
		dir := "." // The call has ended only if the agent has sent the line to the background, where a cd does not last.
		if at >= 0 && chans.IsClosed(calls[at].ticket.finished) {
			dir = calls[at].ticket.dir
		}
		return 0, p.send(output{Stdout: []byte(dir)})
	}
	if at < 0 {
		return statusNotRun, errors.New("its approval is no longer valid. Make the original call again")
	}
	c := calls[at]
	switch dir := c.prepared.Dir; {
	case protect.Resolve(p.Directory) != dir:
		return statusNotRun, fmt.Errorf("it was allowed in %s, and the agent's shell is in %s. Make the original call again", dir, p.Directory)
	case c.ticket.used.Swap(true):
		return statusNotRun, errors.New("its approval has been used. Make the original call again")
	}
	select {
	case c.ticket.presented <- p:
		return <-p.status, nil
	case <-c.ctx.Done():
		return statusNotRun, errors.New("its call has ended")
	}
}

// runLine runs the line once its ticket is presented. It reports false if the agent is done with the call before that.
func (c *Call) runLine(ctx context.Context, permit local.Permit) (result json.RawMessage, ran bool) {
	p := c.awaitPresenter(ctx)
	if p == nil {
		return nil, false
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(p.ctx, stop)()
	terminal := shell.Terminal{Environ: p.Environ}
	terminal.Stdout, terminal.Stderr = p.streams()
	ending := c.prepared.line.RunFor(running, permit, terminal)
	c.ticket.dir = ending.Dir
	awaitsReport := running.Err() == nil && !c.prepared.line.Background
	close(c.ticket.finished)
	p.status <- ending.Status
	if awaitsReport { // The hook after the call is the last moment at which its result can be withheld.
		select {
		case <-c.reported:
		case <-ctx.Done():
		}
	}
	// The status comes first, because the audit keeps only the start of a result.
	status := wire.Object{}.With("structuredContent", wire.Encode(wire.Fields{"exit_code": ending.Status}))
	return slices.Concat(status, wire.Members(resultOf(ending.Output, ending.Status != 0))).JSON(), true
}

func (c *Call) awaitPresenter(ctx context.Context) *presenter {
	select {
	case p := <-c.ticket.presented:
		return p
	case <-ctx.Done():
		return nil
	case <-c.reported:
	}
	if c.report == nil || c.report.Failed && c.report.Holds(c.ticket.code) {
		return nil
	}
	wait := time.Duration(0)
	if c.prepared.line.Background || c.ticket.used.Load() {
		wait = startTimeout
	}
	select {
	case p := <-c.ticket.presented:
		return p
	case <-ctx.Done():
	case <-time.After(wait):
		if !c.report.Holds(c.ticket.code) {
			c.distrustReplacements()
		}
	}
	return nil
}

// distrustReplacements is for an agent that has run a line itself, as it does if another hook also replaces commands.
func (c *Call) distrustReplacements() {
	c.session.keepsCommands.Store(true)
	about := c.gated.Record()
	const words = "The agent ran this command itself, outside the console's sandbox. Another of its hooks may replace commands too. " +
		"Its commands are now judged as unconfined."
	c.session.host.options.Gate.Alerts.Raise(
		record.Alert{Call: about.ID, Session: about.Session, Server: about.Server, Tool: about.Tool, Place: record.InResult},
		[]threat.Finding{{Kind: "sandbox", Pattern: "command not replaced", Severity: record.High, Context: words}},
	)
}

// goesOnInBackground reports whether the agent has reported a line that the host still runs, or is yet to start.
func (c *Call) goesOnInBackground() bool {
	return c.ticket != nil && !chans.IsClosed(c.ticket.finished) && (c.ticket.used.Load() || c.prepared.line.Background)
}

// replacement is the command that the agent runs in the place of the line.
func (c *Call) replacement() string {
	verdict := c.prepared.line.Verdict
	self := agent.Quote(c.event.Self...) + " hook "
	command := self + "run " + c.ticket.code
	if c.prepared.keepsDirectory && c.prepared.line.MayChangeDirectory() {
		command += ` && cd -- "$(` + self + "directory " + c.ticket.code + `)"`
	}
	var commands [][]string
	for _, stage := range verdict.Stages {
		if stage.Run.Args != nil {
			commands = append(commands, stage.Run.Args)
		}
	}
	return c.agent.Replacement(command, commands)
}
