package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/proc"
	"mcpconsole/engine/sandbox/network"
)

// stopTimeout bounds the wait for a program that cannot be killed, because it is stuck in the kernel.
const stopTimeout = 10 * time.Second

// A Program is a program in a sandbox, with all that it starts. Its methods are those of [proc.Child], except that it is done only
// when its descendants are gone too.
type Program struct {
	init   *proc.Child
	link   link
	layout layout
	dir    string
	done   chan struct{}
	// exited is closed once exit and leftovers are set.
	exited    chan struct{}
	exit      proc.Exit
	leftovers Leftovers

	measuring sync.Mutex
	usage     chan usage
}

func (p *initProcess) start(command Command, l layout) (*Program, error) {
	encoded, err := json.Marshal(l)
	if err != nil {
		return nil, err
	}
	stdin, returnInput, err := p.lendInput(command.Stdin)
	if err != nil {
		return nil, fmt.Errorf("cannot give the program its input: %w", err)
	}
	program := &Program{init: p.child, layout: l, dir: command.Dir, done: make(chan struct{}), usage: make(chan usage, 1)}
	program.exited = make(chan struct{})
	listener, err := program.ask(p, request{
		Op: opStart, Path: verbatim(command.Path), Dir: verbatim(command.Dir), Args: convert[verbatim](command.Args),
		Env: convert[verbatim](command.Env), Limits: command.Limits, Layout: encoded, Mediated: command.Mediator != nil,
		KeepLeftovers: command.KeepLeftovers, Awaited: command.Awaited,
	}, stdin, command.Stdout, command.Stderr)
	if err != nil {
		returnInput()
		return nil, err
	}
	p.network.Supervise(listener, network.Owner{Connect: command.Connect, Listening: command.Listening, Mediator: command.Mediator})
	if command.Mediator != nil {
		if _, err := program.link.awaitAnswer(); err != nil {
			program.link.Close()
			returnInput()
			return nil, err
		}
	}
	go func() {
		defer close(program.done)
		defer program.link.Close()
		program.exit, program.leftovers = program.await()
		returnInput()
		close(program.exited)
		if program.leftovers != NoLeftovers {
			program.await()
		}
	}()
	return program, nil
}

var null = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// ask has init start the program, and returns the listener for its connections.
func (p *Program) ask(init *initProcess, r request, streams ...*os.File) (listener *os.File, err error) {
	for i := range streams {
		if streams[i] == nil {
			if streams[i], err = null(); err != nil {
				return nil, err
			}
		}
	}
	if p.link, err = init.connect(); err != nil {
		return nil, err
	}
	if listener, err = p.link.ask(r, streams...); err != nil {
		p.link.Close()
	}
	return listener, err
}

// lendInput returns what a program gets in place of its input. The host's own descriptor of a file would let it change the file's
// mode, and that of a directory would lead it out of the sandbox. GiveBack moves the original past what the program has read.
func (p *initProcess) lendInput(input *os.File) (lent *os.File, giveBack func(), err error) {
	if input == nil {
		return nil, func() {}, nil
	}
	info, err := input.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, unix.EISDIR
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 || isNull(input):
		return input, func() {}, nil
	}
	path, _ := os.Readlink(pathOf(int(input.Fd())))
	if lent, err = p.ask(request{Op: opReopen, Path: verbatim(path)}); err == nil {
		if reopened, err := lent.Stat(); err == nil && os.SameFile(info, reopened) && unix.SetNonblock(int(lent.Fd()), false) == nil {
			copyOffset(lent, input)
			return lent, func() {
				copyOffset(input, lent)
				lent.Close()
			}, nil
		}
		lent.Close()
	}
	// The file has lost its name, so its content goes through a pipe.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		defer writer.Close()
		_, _ = io.Copy(writer, input) // The program need not read it all.
	}()
	return reader, func() { reader.Close() }, nil
}

func copyOffset(to, from *os.File) {
	if offset, err := from.Seek(0, io.SeekCurrent); err == nil {
		_, _ = to.Seek(offset, io.SeekStart) // A device has none.
	}
}

// await returns the next exit that init reports.
func (p *Program) await() (proc.Exit, Leftovers) {
	for {
		var r reply
		if _, err := p.link.receive(&r); err != nil { // Init has gone, and the kernel has killed the rest.
			return proc.Exit{Code: 128 + int(unix.SIGKILL), Signal: unix.SignalName(unix.SIGKILL)}, NoLeftovers
		} else if r.Exit != nil {
			return *r.Exit, r.Leftovers
		} else if r.Usage != nil {
			p.usage <- *r.Usage
		}
	}
}

// PID is that of the sandbox's init, from which the program descends. The program's own means nothing outside the sandbox.
func (p *Program) PID() int { return p.init.PID() }

// Done is closed once the program and its descendants are gone.
func (p *Program) Done() <-chan struct{} { return p.done }

// Exited is closed once the program itself has exited, and it is known what it has left.
func (p *Program) Exited() <-chan struct{} { return p.exited }

// Exit waits for Exited, and says how the program ended.
func (p *Program) Exit() proc.Exit {
	<-p.exited
	return p.exit
}

// Leftovers waits for Exited, and says what the program has left.
func (p *Program) Leftovers() Leftovers {
	<-p.exited
	return p.leftovers
}

// Stop asks the program and its descendants to end, kills what is left after grace, and returns when they are gone.
func (p *Program) Stop(grace time.Duration) {
	select {
	case <-p.exited:
		if p.leftovers == NoLeftovers {
			return
		}
	default:
	}
	_ = p.link.send(request{Op: opStop, Grace: grace}) // It may have just ended.
	select {
	case <-p.done:
	case <-time.After(grace + stopTimeout):
	}
}

// Kill kills the program's process group without waiting.
func (p *Program) Kill() { _ = p.link.send(request{Op: opKill}) }

// Memory returns the bytes that the program and its descendants hold in memory or swap.
func (p *Program) Memory() int64 { return p.measure().Memory }

// OpenFiles lists the files that the program and its descendants hold open.
func (p *Program) OpenFiles() []proc.OpenFile { return p.measure().Files }

func (p *Program) measure() (measured usage) {
	p.measuring.Lock()
	defer p.measuring.Unlock()
	_ = p.link.send(request{Op: opMeasure}) // If that fails, the program is done.
	select {
	case measured = <-p.usage:
	case <-p.done:
	}
	return measured
}
