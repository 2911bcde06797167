package upstream

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"mcpconsole/engine/proc"
	"mcpconsole/engine/wire"
)

// ExitError reports that the process ended.
type ExitError struct{ Exit proc.Exit }

func (e *ExitError) Error() string { return "it ended with " + e.Exit.String() }

// LaunchError reports a program that could not be started, which trying again would not cure.
type LaunchError struct{ error }

func (e *LaunchError) Unwrap() error { return e.error }

// A Child is a server's process with all that it starts. Its methods are those of [proc.Child].
type Child interface {
	PID() int
	Done() <-chan struct{}
	Exit() proc.Exit
	Stop(grace time.Duration)
}

// process is the stdio transport.
type process struct {
	child                 Child
	stdin, stdout, stderr *os.File
	outbox                *wire.Outbox
}

func (l *Link) launch() (err error) {
	server := l.options.Server
	cmd, err := proc.Command(server.Command, server.Args, proc.Environment(server.Env), server.Cwd)
	if err != nil {
		return &LaunchError{err}
	}
	p := &process{}
	var in, out, log *os.File
	var failures [3]error
	in, p.stdin, failures[0] = os.Pipe()
	p.stdout, out, failures[1] = os.Pipe()
	p.stderr, log, failures[2] = os.Pipe()
	defer closeAll(in, out, log)
	if err = errors.Join(failures[:]...); err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, log
		if start := l.options.Start; start != nil {
			p.child, err = start(cmd)
		} else {
			p.child, err = proc.Start(cmd)
		}
	}
	if err != nil {
		closeAll(p.stdin, p.stdout, p.stderr)
		return &LaunchError{err}
	}
	p.outbox = wire.NewOutbox(p.stdin)
	l.transport, l.PID = p, p.child.PID()
	go p.watch(l)
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// watch reads both outputs, and ends the link when the process ends.
func (p *process) watch(l *Link) {
	var reading sync.WaitGroup
	stdoutClosed, drained := make(chan struct{}), make(chan struct{})
	reading.Go(func() {
		log := l.options.Observer.Stderr()
		defer log.Close()
		_, _ = io.Copy(log, p.stderr) // The copy ends when the pipe is closed.
	})
	reading.Go(func() {
		defer close(stdoutClosed)
		p.read(l)
	})
	go func() {
		reading.Wait()
		close(drained)
	}()

	select {
	case <-p.child.Done():
	case <-stdoutClosed:
		if !within(time.Second, p.child.Done()) {
			l.lost(errors.New("it closed its stdout"))
			return
		}
	}
	// The last output may still be in the pipes. The wait is bounded, because a grandchild may hold them open.
	within(200*time.Millisecond, drained)
	l.lost(&ExitError{p.child.Exit()})
}

func (p *process) read(l *Link) {
	for lines := wire.NewReader(p.stdout); ; {
		line, err := lines.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			l.refuseReply(tooLarge.ID, err)
		} else if err != nil {
			return
		} else {
			l.receive(line, 0)
		}
	}
}

// within reports whether done is closed before the limit passes.
func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// send ignores a write that fails on a closed pipe, because the process's exit explains that better.
func (p *process) send(line []byte, _ *wire.Frame, request *Request) error {
	const busy = 4
	send := p.outbox.Send
	if request != nil && request.ahead >= busy {
		send = p.outbox.SendSoon
	}
	if err := send(line); errors.Is(err, wire.ErrNotReading) {
		return err
	}
	return nil
}

// close stops the server as the specification says: first by closing its stdin, then by signals.
func (p *process) close() {
	p.stdin.Close()
	within(250*time.Millisecond, p.child.Done())
	p.child.Stop(time.Second)
	closeAll(p.stdout, p.stderr)
}
