package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/chans"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/sandbox/hardlinks"
	"mcpconsole/engine/sandbox/network"
)

// A Sandbox starts programs that share a private home, /tmp and network. It is safe for concurrent use.
type Sandbox struct {
	options Options
	links   hardlinks.Separator
	// userPlaces returns the user's home, and the caches and private files that no program changes wherever they lie.
	userPlaces func() (home string, kept []string)

	mu      sync.Mutex
	closed  bool
	store   *store
	machine *machine
	init    *initProcess
}

// New makes a sandbox. It starts nothing and writes nothing until the first program.
func New(options Options) *Sandbox {
	return &Sandbox{options: options, userPlaces: sync.OnceValues(environment(options.Environ).userPlaces)}
}

// Start starts a program.
func (s *Sandbox) Start(command Command) (*Program, error) {
	init, machine, err := s.ready(command.Access)
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox: %w", err)
	}
	// A cache is a mount of its own, so uv cannot make hard links into it, and would warn of that at each install.
	// The usual directory for the sockets of screen, /run/screen, is absent.
	command.Env = append([]string{"UV_LINK_MODE=copy", "SCREENDIR=/tmp/.screen"}, command.Env...)
	return init.start(command, machine.layoutFor(command.Access))
}

// Resolver returns a function that resolves an absolute path, and has the sandbox show the links on the way. That function returns ""
// at a link that a sandboxed program could have planted. It must not be called while a program is being started.
func (s *Sandbox) Resolver() (func(path string) string, error) {
	_, machine, err := s.ready(Access{})
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox: %w", err)
	}
	return machine.follow, nil
}

// ready starts init unless it runs.
func (s *Sandbox) ready(access Access) (init *initProcess, m *machine, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errEnded
	}
	if s.init != nil && (s.init.hasExited() || isMissing(s.store.tmp)) { // A cleaner of temporary files may have been at work.
		s.end()
	}
	if s.init == nil {
		if s.store, err = openStore(s.options); err == nil {
			s.init, err = startInit(s.options)
		}
		if err != nil {
			s.end()
			return nil, nil, err
		}
	}
	// A session's own temporary directory is new each time, and nothing that the user has set up lies in it.
	s.store.noteWritable(slices.DeleteFunc(slices.Clone(access.Write), s.isTemporary))
	if s.machine == nil {
		s.machine = findMachine(s.options, s.store)
	}
	return s.init, s.machine, nil
}

func (s *Sandbox) isTemporary(dir string) bool {
	return dir == environment(s.options.Environ).get("TMPDIR") || dir == TmpIn(s.options.Scratch)
}

// Activity is [proc.Activity] for all the sandbox's processes. It is empty if there are none.
func (s *Sandbox) Activity() string {
	s.mu.Lock()
	init := s.init
	s.mu.Unlock()
	if init == nil {
		return ""
	}
	return proc.Activity(init.child.PID())
}

// Close ends every process of the sandbox at once, and waits for that.
func (s *Sandbox) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.links.Close()
	s.end()
}

func (s *Sandbox) end() {
	if s.init != nil {
		s.init.close()
		s.init = nil
	}
	if s.store != nil {
		s.store.close()
		s.store = nil
	}
	s.machine = nil
}

// An initProcess is the host's handle on a sandbox's init.
type initProcess struct {
	child   *proc.Child
	control link
	network *network.Network
}

func startInit(options Options) (*initProcess, error) {
	control, other, err := newLink()
	if err != nil {
		return nil, err
	}
	// Init ends when the control socket closes, so it dies with the host however the host ends.
	child, err := proc.Start(&exec.Cmd{
		Path: "/proc/self/exe", Args: []string{initName, strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())},
		Env: []string{"GOMAXPROCS=2"}, Dir: "/", ExtraFiles: []*os.File{other},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNET,
			// These hold only in the new namespaces. An overlay keeps those for files from the process that mounted it.
			AmbientCaps: []uintptr{
				unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SETPCAP, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW,
				unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID,
			},
		},
	})
	other.Close()
	if err != nil {
		control.Close()
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		return nil, fmt.Errorf("cannot make namespaces: %w", err)
	}
	p := &initProcess{child: child, control: control}
	if _, err = p.ask(request{Op: opSetUp}); err == nil {
		p.network, err = network.New(p, network.Options{Getenv: options.Getenv})
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *initProcess) hasExited() bool { return chans.IsClosed(p.child.Done()) }

func (p *initProcess) close() {
	p.control.Close()
	p.child.Kill()
	select {
	case <-p.child.Done():
	case <-time.After(stopTimeout):
	}
	p.child.Stop(0)
	if p.network != nil {
		p.network.Close()
	}
}

// connect opens a link for one request.
func (p *initProcess) connect() (link, error) {
	l, other, err := newLink()
	if err != nil {
		return link{}, err
	}
	defer other.Close()
	if p.control.send(struct{}{}, other) != nil {
		l.Close()
		return link{}, errEnded
	}
	return l, nil
}

func (p *initProcess) ask(r request) (*os.File, error) {
	l, err := p.connect()
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return l.ask(r)
}

// Socket implements [network.Namespace].
func (p *initProcess) Socket(domain, typ, protocol int) (*os.File, error) {
	return p.ask(request{Op: opSocket, Domain: domain, Type: typ, Protocol: protocol})
}
