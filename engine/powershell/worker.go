package powershell

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/wire"
)

//go:embed worker.ps1
var workerScript string

const (
	// stopGrace is how long a stopped call has for its finally blocks.
	stopGrace = 500 * time.Millisecond
	// installHint is added to the error that pwsh is missing.
	installHint = "Install PowerShell 7 (https://aka.ms/powershell; `brew install powershell`, `winget install Microsoft.PowerShell`, " +
		"or conda-forge's `powershell`), or name its program in this server's table."
)

// A worker is one pwsh running worker.ps1. One goroutine at a time talks to it.
type worker struct {
	child    *proc.Child
	requests *os.File
	replies  chan reply // closed when the worker has gone
	output   *output
	activity activity
	stop     func()
	// tools are the listed commands as this worker found them.
	tools     []*tool
	problems  []string
	warmingUp bool
	location  atomic.Value           // holds a string; see movedTo
	start     atomic.Pointer[string] // nil until a session has begun to use the worker; see begin
}

// A requestKind is the first field of a request to the worker.
type requestKind string

const (
	importModule     requestKind = "import"
	sourceScript     requestKind = "source"
	describeCommands requestKind = "describe"
	callCommand      requestKind = "call"
	enterDirectory   requestKind = "enter"
	stopCall         requestKind = "stop"
)

// A reply is one line from the worker.
type reply struct {
	// Progress and Recent are signs of life, and come before a call's reply. Recent is its latest lines of output.
	Progress *progressRecord
	Recent   string
	Command  *commandFacts
	// Errors are the first and the last few of ErrorCount.
	Errors     []fault
	ErrorCount int
	Failed     bool // a terminating error ended the call
	Finished   bool // the pipeline reached its end
	// Exit is the status that the call gave to exit, if it did. ProgramExit is that of the last program that it ran.
	Exit        *int
	ProgramExit int
	Stderr      []string // the last lines that its programs wrote there
	// Output is JSON values, one after another. Omitted counts the objects that came once that had reached its limit, and
	// LastOutput holds the last of those, newest first.
	Output, LastOutput string
	Omitted            int
	OmittedRows        int // from the middle of formatted text
	Cut                bool
	MovedTo            string
}

// A fault is a PowerShell error.
type fault struct {
	Message, File string
	Line, Column  int
}

func (f fault) String() string {
	if f.File == "" {
		return f.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

func environment(configured map[string]string) []string {
	// These keep pwsh off the network, and from opening debugging sockets that a killed worker would leave behind.
	extra := map[string]string{
		"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off",
		"POWERSHELL_DIAGNOSTICS_OPTOUT": "1", "DOTNET_EnableDiagnostics": "0",
	}
	for _, name := range []string{"PSModulePath", "DOTNET_ROOT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"} {
		if value, ok := os.LookupEnv(name); ok {
			extra[name] = value
		}
	}
	maps.Copy(extra, configured)
	return proc.Environment(extra)
}

func startWorker(server config.Server, log io.Writer) (*worker, error) {
	args := []string{"-NoLogo", "-NoProfile", "-NonInteractive", "-Command"}
	cmd, err := proc.Command(server.PowerShell.Program, args, environment(server.Env), server.Cwd)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%w. %s", err, installHint)
	} else if err != nil {
		return nil, err
	}

	requestsIn, requests, err1 := os.Pipe()
	replies, repliesOut, err2 := os.Pipe()
	printed, printedOut, err3 := os.Pipe()
	defer closeAll(requestsIn, repliesOut, printedOut)
	handles, err4 := inheritPipes(cmd, requestsIn, repliesOut)
	// The script comes on stdin, so any program that a call starts finds stdin at its end.
	cmd.Args = append(cmd.Args, "if ($PSVersionTable.PSVersion.Major -lt 7) { throw 'PowerShell 7 or later is needed.' } "+
		"& ([scriptblock]::Create([Console]::In.ReadToEnd())) "+handles)
	cmd.Stdin = strings.NewReader(workerScript)
	cmd.Stdout, cmd.Stderr = printedOut, printedOut
	w := &worker{requests: requests, replies: make(chan reply)}
	if err = errors.Join(err1, err2, err3, err4); err == nil {
		w.child, err = proc.Start(cmd)
	}
	if err != nil {
		closeAll(requests, replies, printed)
		return nil, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	w.output = followOutput(printed, log, &w.activity)
	stopped := make(chan struct{})
	w.stop = sync.OnceFunc(func() {
		close(stopped)
		w.child.Stop(stopGrace)
		w.output.finish()
		closeAll(requests, replies, printed)
	})
	go w.read(replies, stopped)
	go func() {
		<-w.child.Done()
		w.stop()
	}()
	return w, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (w *worker) read(pipe io.Reader, stopped <-chan struct{}) {
	defer close(w.replies)
	decoder := json.NewDecoder(bufio.NewReader(pipe))
	for {
		var r reply
		if decoder.Decode(&r) != nil {
			return
		}
		select {
		case w.replies <- r:
		case <-stopped:
			return
		}
	}
}

// send writes a request, whose fields hold no NUL or line break. A worker that
// has gone is noticed by receive, which can say why.
func (w *worker) send(ctx context.Context, kind requestKind, fields ...string) {
	// A worker that does not read would block the write forever.
	defer context.AfterFunc(ctx, w.stop)()
	line := strings.Join(append([]string{string(kind)}, fields...), "\x00") + "\n"
	if _, err := w.requests.WriteString(line); err != nil {
		w.stop()
	}
}

// call asks for a listed command to be run. The marker, if any, is printed before and after it.
func (w *worker) call(ctx context.Context, command string, arguments map[string]any, marker string) {
	w.send(ctx, callCommand, command, strconv.Itoa(maxResultLength), marker, string(wire.Encode(arguments)))
}

// warmUp has the worker run a dummy call, so that its code is compiled before the first real one.
func (w *worker) warmUp(ctx context.Context) {
	w.warmingUp = true
	w.call(ctx, "", map[string]any{"a": []any{"b", 1}}, "")
}

// settle waits for the end of the warm-up call, which any request would interrupt.
func (w *worker) settle(ctx context.Context) (err error) {
	if w.warmingUp {
		ctx, cancel := context.WithTimeoutCause(ctx, minLoadTimeout, fmt.Errorf("PowerShell was not ready after %v", minLoadTimeout))
		defer cancel()
		_, err = w.receive(ctx, nil)
		w.warmingUp = false
	}
	return err
}

// receive returns the next reply that is not a sign of life. Those go to signOfLife, if it is set.
func (w *worker) receive(ctx context.Context, signOfLife func(reply)) (reply, error) {
	for {
		select {
		case r, ok := <-w.replies:
			switch {
			case !ok:
				return reply{}, w.exitError()
			case r.Progress == nil && r.Recent == "":
				w.location.Store(r.MovedTo)
				return r, nil
			case signOfLife != nil:
				signOfLife(r)
			}
		case <-ctx.Done():
			return reply{}, context.Cause(ctx)
		}
	}
}

// exitError stops a worker whose replies have ended, and returns an error that says how it exited.
func (w *worker) exitError() error {
	select {
	case <-w.child.Done():
	case <-time.After(stopGrace):
	}
	w.stop()
	return fmt.Errorf("PowerShell ended with %v", w.child.Exit())
}

// interrupt stops the running call, and returns what that has done so far. If the worker can still be used, stopped is true.
func (w *worker) interrupt() (partial reply, stopped bool) {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	w.send(ctx, stopCall)
	partial, err := w.receive(ctx, nil)
	return partial, err == nil
}

var errCannotBegin = errors.New("PowerShell cannot start in the session's directory")

// begin takes a new worker to the directory in which its session starts, if dir is not empty. It leaves a used worker where it is.
func (w *worker) begin(ctx context.Context, dir string) error {
	if w.start.Load() != nil {
		return nil
	}
	if dir != "" {
		ctx, cancel := context.WithTimeoutCause(ctx, minLoadTimeout, fmt.Errorf("PowerShell was not ready after %v", minLoadTimeout))
		defer cancel()
		w.send(ctx, enterDirectory, string(wire.Quote(dir)))
		r, err := w.receive(ctx, nil)
		if err != nil {
			return err
		}
		if len(r.Errors) > 0 {
			return fmt.Errorf("%w, %s: %s", errCannotBegin, dir, r.Errors[0].Message)
		}
	}
	w.start.Store(&dir)
	return nil
}

// where is the location in which the worker's next call runs, or empty if that is the server's own directory.
// A new worker will begin at start.
func (w *worker) where(start string) string {
	if began := w.start.Load(); began != nil {
		return cmp.Or(w.movedTo(), *began)
	}
	return start
}

// movedTo is the location that calls have left the worker in, or empty if it is where its session began.
func (w *worker) movedTo() string {
	location, _ := w.location.Load().(string)
	return location
}
