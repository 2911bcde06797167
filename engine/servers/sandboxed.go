package servers

// This file runs a server in a sandbox of its own.

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcpconsole/engine/config"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/servers/access"
	"mcpconsole/engine/tempdir"
	"mcpconsole/engine/upstream"
)

const scratchPrefix = "mcpconsole-server-"

// A serverSandbox is the sandbox of one run of an instance.
type serverSandbox struct {
	instance *Instance
	sandbox  *sandbox.Sandbox
	plan     access.Plan
	close    func()
	// program is the latest process. A handshake may take more than one.
	program atomic.Pointer[sandbox.Program]
	// link is nil until the server has shaken hands.
	link atomic.Pointer[upstream.Link]
}

// sandboxed is the Backend of a process in a sandbox.
type sandboxed struct {
	*hosted
	box *serverSandbox
}

func (i *Instance) startSandboxed(ctx context.Context, settings config.Server) (Backend, error) {
	box, err := i.makeSandbox(settings)
	if err != nil {
		return nil, err
	}
	backend, err := i.startHosted(ctx, upstream.Options{Server: settings, Observer: sandboxObserver{i, box}, Start: box.start})
	if err != nil {
		box.close()
		return nil, err
	}
	box.link.Store(backend.Link)
	return &sandboxed{backend, box}, nil
}

func (i *Instance) makeSandbox(settings config.Server) (*serverSandbox, error) {
	if works, why := sandbox.Status(); !works {
		return nil, fmt.Errorf("it is to run in a sandbox, and this system cannot make one: %s; see `mcpconsole doctor`", why)
	}
	cmd, err := proc.Command(settings.Command, settings.Args, proc.Environment(settings.Env), settings.Cwd)
	if err != nil {
		return nil, err
	}
	p := i.host.Policy()
	i.host.clearing.Do(func() { tempdir.RemoveAbandoned(i.host.tempDirectory(), scratchPrefix) })
	scratch := tempdir.New(protect.Resolve(i.host.tempDirectory()), scratchPrefix)
	if err := scratch.Make(); err != nil {
		return nil, fmt.Errorf("cannot make its sandbox: %w", err)
	}
	own := protect.Resolve(i.server.sandboxDirectory)
	box := &serverSandbox{instance: i, sandbox: sandbox.New(sandbox.Options{
		Environ: append(slices.Clone(p.Source.Environ), "PATH="+config.Source{Environ: cmd.Env}.Getenv("PATH")),
		Getenv: func(name string) string {
			return cmp.Or(settings.Env[name], settings.Env[strings.ToLower(name)], p.Source.Getenv(name))
		},
		Project: own, Home: filepath.Join(own, "home"), Scratch: scratch.Path,
	})}
	box.close = sync.OnceFunc(func() {
		box.sandbox.Close()
		_ = scratch.Remove() // The next host tries again.
	})
	launch := access.Launch{Policy: p, Server: settings, Program: cmd.Path, Env: cmd.Env}
	if settings.Roots && i.Owner() != nil {
		launch.Root = i.project
	}
	if launch.Resolve, err = box.sandbox.Resolver(); err == nil {
		box.plan, err = access.For(launch)
	}
	if err == nil {
		err = box.sandbox.FreezeLinks(&box.plan.Files, nil)
	}
	if err != nil {
		box.close()
		return nil, err
	}
	i.server.sandboxLog.started(box.plan)
	i.Problem("sandbox", strings.Join(box.plan.Notes, " "))
	return box, nil
}

// start starts the server's process.
func (b *serverSandbox) start(cmd *exec.Cmd) (upstream.Child, error) {
	command := sandbox.Command{Path: cmd.Path, Args: cmd.Args, Env: b.plan.Env, Access: b.plan.Files, Connect: b.connect}
	command.Dir = protect.Resolve(cmd.Dir)
	command.Stdin, _ = cmd.Stdin.(*os.File)
	command.Stdout, _ = cmd.Stdout.(*os.File)
	command.Stderr, _ = cmd.Stderr.(*os.File)
	program, err := b.sandbox.Start(command)
	if err != nil {
		return nil, fmt.Errorf("cannot start %s in its sandbox: %w", cmd.Path, err)
	}
	b.program.Store(program)
	return program, nil
}

func (s *sandboxed) Send(request *Request) {
	request.Caller = &sandboxCaller{Caller: explainingCaller{request.Caller, request, s.hosted}, request: request, box: s.box}
	s.Link.Send(&request.Request)
}

func (s *sandboxed) Close(cause error) {
	s.hosted.Close(cause)
	s.box.close()
}

// A sandboxObserver also looks for denied paths in what the server writes to stderr.
type sandboxObserver struct {
	*Instance
	box *serverSandbox
}

func (o sandboxObserver) Stderr() io.WriteCloser {
	return &denialFinder{WriteCloser: o.Instance.Stderr(), box: o.box}
}
