package powershell

import (
	"bufio"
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
	// installHint follows the news that pwsh is missing.
	installHint = "Install PowerShell 7 (https://aka.ms/powershell; `brew install powershell`, `winget install Microsoft.PowerShell`, " +
		"or conda-forge's `powershell`), or name its program in this server's table."
)

// A worker is one pwsh running worker.ps1. One goroutine at a time talks to it.
type worker struct {
	child    *proc.Child
	requests *os.File
	replies  chan reply // closed when the worker has gone
	output   *output
	stop     func()
	// tools are the listed commands as this worker found them.
	tools      []*tool
	problems   []string
	rehearsing bool
	location   atomic.Value // a string; see movedTo
}

// A reply is one line from the worker.
type reply struct {
	Progress *progressRecord
	Command  *commandFacts
	Errors   []fault
	Failed   bool   // by a terminating error
	Finished bool   // the pipeline reached its end
	Output   string // JSON values, one after another
	Omitted  int    // objects that came after the budget was spent
	Cut      bool
	MovedTo  string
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
	cmd, err := proc.Command(server.PowerShell.Program, []string{"-NoLogo", "-NoProfile", "-NonInteractive", "-Command"}, environment(server.Env), server.Cwd)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%w. %s", err, installHint)
	} else if err != nil {
		return nil, err
	}

	requestsIn, requests, err1 := os.Pipe()
	replies, repliesOut, err2 := os.Pipe()
	printed, printedOut, err3 := os.Pipe()
	defer closeAll(requestsIn, repliesOut, printedOut)
	handles, err4 := pass(cmd, requestsIn, repliesOut)
	// The script comes on stdin, which is therefore at its end for whatever a call starts.
	cmd.Args = append(cmd.Args, "if ($PSVersionTable.PSVersion.Major -lt 7) { throw 'PowerShell 7 or later is needed.' } "+
		"& ([scriptblock]::Create([Console]::In.ReadToEnd())) "+handles)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(workerScript), printedOut, printedOut
	w := &worker{requests: requests, replies: make(chan reply)}
	if err = errors.Join(err1, err2, err3, err4); err == nil {
		w.child, err = proc.Start(cmd)
	}
	if err != nil {
		closeAll(requests, replies, printed)
		return nil, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	w.output = follow(printed, log)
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
func (w *worker) send(ctx context.Context, fields ...string) {
	// A worker that does not read would block the write for good.
	defer context.AfterFunc(ctx, w.stop)()
	if _, err := w.requests.WriteString(strings.Join(fields, "\x00") + "\n"); err != nil {
		w.stop()
	}
}

// call asks for a listed command to be run. The marker, if any, is printed before and after it.
func (w *worker) call(ctx context.Context, command string, arguments map[string]any, marker string) {
	w.send(ctx, "call", command, strconv.Itoa(resultBudget), marker, string(wire.Encode(arguments)))
}

// rehearse has the worker run a call of its own, so that the first real one finds its code compiled.
func (w *worker) rehearse(ctx context.Context) {
	w.rehearsing = true
	w.call(ctx, "", map[string]any{"a": []any{"b", 1}}, "")
}

// settle waits for the end of the rehearsal, which any request would interrupt.
func (w *worker) settle(ctx context.Context) (err error) {
	if w.rehearsing {
		_, err = w.receive(ctx, nil)
		w.rehearsing = false
	}
	return err
}

// receive returns the next reply that is not progress.
func (w *worker) receive(ctx context.Context, progress func(progressRecord)) (reply, error) {
	for {
		select {
		case r, ok := <-w.replies:
			switch {
			case !ok:
				return reply{}, w.obituary()
			case r.Progress == nil:
				w.location.Store(r.MovedTo)
				return r, nil
			case progress != nil:
				progress(*r.Progress)
			}
		case <-ctx.Done():
			return reply{}, context.Cause(ctx)
		}
	}
}

func (w *worker) obituary() error {
	select {
	case <-w.child.Done():
	case <-time.After(stopGrace):
	}
	w.stop()
	return fmt.Errorf("PowerShell ended with %v", w.child.Exit())
}

// interrupt stops the running call, and reports whether the worker is still fit for use.
func (w *worker) interrupt() bool {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	w.send(ctx, "stop")
	_, err := w.receive(ctx, nil)
	return err == nil
}

// movedTo is the location that calls have left the worker in, or empty if it is where it was loaded.
func (w *worker) movedTo() string {
	location, _ := w.location.Load().(string)
	return location
}
