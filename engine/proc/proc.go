// Package proc starts child processes that leave nothing behind.
//
// Start with [Start] and [Child.Stop]. A host also calls [Adopt] when it starts
// and [StopAll] when it quits. Everything here may be called from any goroutine.
//
// How far a tree is followed depends on the system. On Linux, Stop finds every
// descendant, and a host that is killed takes each child's process group with
// it. On Windows a job object does both for every descendant. On macOS, Stop
// finds the child's session and whatever still descends from it.
package proc

import (
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"mcpconsole/engine/chans"
)

const (
	// quitGrace is how long StopAll lets processes clean up.
	quitGrace = time.Second
	// killTimeout bounds the wait for a process that cannot be killed, because
	// it is stuck in the kernel or now belongs to another user.
	killTimeout = 5 * time.Second
)

// A Child is a started process and all that descends from it.
type Child struct {
	pid  int
	tree *tree
	done chan struct{}
	exit Exit
}

// Exit says how a process ended.
type Exit struct {
	Code   int    // after a signal, 128 plus its number, as shells report it
	Signal string // such as "SIGKILL", or empty
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "signal " + e.Signal
	}
	return "exit code " + strconv.Itoa(e.Code)
}

// registry holds the children whose trees may still have members. It stays
// locked during a fork, so whoever holds it never sees a child half started.
var registry struct {
	sync.Mutex
	children map[*Child]struct{}
}

// Start starts cmd in a session of its own, with no controlling terminal. It
// forks on the calling thread, and passes the child no extra descriptor or variable.
//
// The Child calls cmd.Wait, so give cmd files from os.Pipe: Wait closes the pipes
// of cmd.StdoutPipe while they may hold data, and waits for copying to other writers.
func Start(cmd *exec.Cmd) (*Child, error) { return StartLimited(cmd, Limits{}) }

// StartLimited is [Start] with limits.
func StartLimited(cmd *exec.Cmd, limits Limits) (*Child, error) {
	registry.Lock()
	defer registry.Unlock()
	tree, err := startTree(cmd, limits)
	if err != nil {
		return nil, err
	}
	c := &Child{pid: cmd.Process.Pid, tree: tree, done: make(chan struct{})}
	if registry.children == nil {
		registry.children = map[*Child]struct{}{}
	}
	registry.children[c] = struct{}{}
	go c.wait(cmd, limits)
	return c, nil
}

func (c *Child) wait(cmd *exec.Cmd, limits Limits) {
	c.tree.finishStart(c.pid, limits)
	_ = cmd.Wait() // ProcessState has all that matters.
	c.exit = Exit{Code: -1}
	if cmd.ProcessState != nil {
		c.exit = exitOf(cmd.ProcessState)
	}
	close(c.done)
	if !c.hasMembers() {
		c.unregister()
	}
}

// PID is the id of the process that Start started.
func (c *Child) PID() int { return c.pid }

// Done is closed once that process has exited, whatever its descendants do.
func (c *Child) Done() <-chan struct{} { return c.done }

// Exit waits for Done, and says how the process ended.
func (c *Child) Exit() Exit {
	<-c.done
	return c.exit
}

// Stop asks the whole tree to end, kills what is left after grace, and returns
// when it is gone. It may be called again, and after the child has exited.
func (c *Child) Stop(grace time.Duration) {
	c.stop(grace)
	c.await(killTimeout)
	c.unregister()
}

// StopAll ends every process that Start started, with their descendants, and returns when they are gone.
func StopAll() {
	var stopping sync.WaitGroup
	for _, c := range registered() {
		stopping.Go(func() { c.Stop(quitGrace) })
	}
	stopping.Wait()
	stopOrphans(quitGrace)
}

func registered() []*Child {
	registry.Lock()
	defer registry.Unlock()
	return slices.Collect(maps.Keys(registry.children))
}

func (c *Child) unregister() {
	c.tree.close()
	registry.Lock()
	defer registry.Unlock()
	delete(registry.children, c)
}

func (c *Child) exited() bool { return chans.IsClosed(c.done) }

func (c *Child) await(limit time.Duration) {
	if c.exited() {
		return
	}
	select {
	case <-c.done:
	case <-time.After(limit):
	}
}

// poll calls done, at growing intervals, until it returns true or limit has passed.
// No system offers a wait for processes that are not one's own children.
func poll(limit time.Duration, done func() bool) {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done() && time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
