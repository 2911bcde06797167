package sandbox

// This file is the sandbox's first process.

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/proc"
	"mcpconsole/engine/sandbox/network"
)

const (
	// initName is the name under which this program is a sandbox's init. Its arguments are the user and the group.
	initName = "mcpconsole-sandbox"
	// controlFD is where init finds the control socket.
	controlFD = 3
	// orphanGrace is how long what a program has left behind may clean up before it is killed.
	orphanGrace = 300 * time.Millisecond
)

// init acts as the sandbox's init. Being here, it works in any program that imports the package, before other work. It also keeps
// the main thread to itself, so every other thread can be changed and thrown away.
func init() {
	if len(os.Args) == 3 && os.Args[0] == initName && os.Getpid() == 1 {
		serve()
		os.Exit(0) // The kernel kills every other process of the sandbox.
	}
}

// serve answers the host until it has gone.
func serve() {
	control, err := linkOn(os.NewFile(controlFD, "control"))
	if err != nil {
		return
	}
	// The kernel gives init only the signals that it handles, but Go handles nearly all, and would exit on some.
	signal.Notify(make(chan os.Signal, 1))
	views := &views{}
	for {
		files, err := control.receive(&request{})
		if err != nil {
			return
		}
		for _, file := range files {
			go handle(file, views)
		}
	}
}

func handle(socket *os.File, views *views) {
	l, err := linkOn(socket)
	if err != nil {
		return
	}
	defer l.Close()
	var r request
	files, err := l.receive(&r)
	if err != nil {
		return
	}
	switch r.Op {
	case opSetUp:
		l.answer(setUp(os.Args[1], os.Args[2]))
	case opSocket:
		fd, err := unix.Socket(r.Domain, r.Type|unix.SOCK_CLOEXEC, r.Protocol)
		l.answer(err, os.NewFile(uintptr(fd), "socket"))
	case opReopen:
		file, err := reopenReadOnly(string(r.Path))
		l.answer(err, file)
	case opStart:
		var unsent []*os.File
		child, err := start(r, files, views, func(listener *os.File) {
			if r.Mediated { // The program cannot start until the host has the listener.
				l.answer(nil, listener)
			} else {
				unsent = append(unsent, listener)
			}
		})
		awaited := identifyAwaited(files, r.Awaited)
		closeAll(files...)
		l.answer(err, unsent...)
		if err == nil {
			attend(l, child, r.KeepLeftovers, awaited)
		}
	default:
		l.answer(errors.ErrUnsupported)
	}
}

func setUp(user, group string) error {
	// The host cannot write these for its child, because the host is undumpable.
	for _, file := range [][2]string{{"setgroups", "deny"}, {"uid_map", user + " " + user + " 1"}, {"gid_map", group + " " + group + " 1"}} {
		if err := os.WriteFile("/proc/self/"+file[0], []byte(file[1]), 0); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := makeStage(); err != nil {
		return err
	}
	if err := network.SetUp(); err != nil {
		return fmt.Errorf("cannot set up the network: %w", err)
	}
	proc.Adopt()
	return nil
}

// start starts a program in the view for its layout. A request with no arguments only tries whether that would work.
func start(r request, streams []*os.File, views *views, trapped func(listener *os.File)) (child *proc.Child, err error) {
	if len(streams) != 3 {
		return nil, errors.New("the sandbox has run out of descriptors")
	}
	trap := network.Trap
	if r.Mediated {
		trap = network.TrapMediated
	}
	err = views.enter(r.Layout, func() error {
		listener, err := trap()
		if err != nil {
			return fmt.Errorf("cannot watch the program's connections: %w", err)
		}
		trapped(listener)
		if len(r.Args) == 0 {
			return errNothingToStart
		}
		cmd := &exec.Cmd{Path: string(r.Path), Dir: string(r.Dir), Args: convert[string](r.Args), Env: convert[string](r.Env)}
		if cmd.Path == "" {
			found, err := proc.Command(cmd.Args[0], nil, cmd.Env, cmd.Dir)
			if err != nil {
				return ErrNotFound
			}
			cmd.Path = found.Path
		}
		// For a stream that is left unset, Go opens the view's null device. The host's would let root change its mode.
		if !isNull(streams[0]) {
			cmd.Stdin = streams[0]
		}
		if !isNull(streams[1]) {
			cmd.Stdout = streams[1]
		}
		if !isNull(streams[2]) {
			cmd.Stderr = streams[2]
		}
		child, err = proc.StartLimited(cmd, r.Limits)
		return err
	})
	return child, err
}

var errNothingToStart = errors.New("there is no program to start")

func isNull(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 3)
}

// attend does what the host asks for a program, and reports its exit once all its descendants are gone too.
func attend(l link, child *proc.Child, keepLeftovers bool, awaited []os.FileInfo) {
	var sending sync.Mutex
	send := func(r reply) {
		sending.Lock()
		defer sending.Unlock()
		_ = l.send(r) // The host may have gone.
	}
	go func() {
		var r request
		for _, err := l.receive(&r); err == nil; _, err = l.receive(&r) {
			switch r.Op {
			case opMeasure:
				send(reply{Usage: &usage{Memory: child.Memory(), Files: child.OpenFiles()}})
			case opKill:
				child.Kill()
			default:
				go child.Stop(r.Grace)
			}
		}
	}()
	exit := child.Exit()
	if keepLeftovers {
		if leftovers := findLeftovers(child, awaited); leftovers != NoLeftovers {
			send(reply{Exit: &exit, Leftovers: leftovers})
			waitUntil(0, func() bool { return len(child.PIDs()) == 0 })
		}
	}
	child.Stop(orphanGrace)
	send(reply{Exit: &exit})
}
