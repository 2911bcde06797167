package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/engine/config"
)

const (
	// claimTimeout is how long a new host waits for one that is starting, stopping or restoring its files.
	claimTimeout = 3 * time.Second
	claimPause   = 10 * time.Millisecond
)

// Claimed holds the lock that makes a process the one host of a state directory. Its listeners
// accept only this user's connections, each as a *net.UnixConn.
type Claimed struct {
	Clients, Hooks, Operator net.Listener

	home      config.Home
	listeners []*listener

	mu     sync.Mutex
	lock   *flock.Flock // nil once the claim is given up
	unmark func()
}

// Claim makes this process the host. The system releases the claim if the process dies.
func Claim(home config.Home) (*Claimed, error) {
	// A host whose directory has just been deleted is about to make its lock again.
	for deadline := time.Now().Add(claimTimeout); isMarked(home) && time.Now().Before(deadline); time.Sleep(claimPause) {
		if hostAnswers(home) {
			return nil, ErrHostRunning
		}
	}
	c := &Claimed{home: home, unmark: func() {}}
	if err := c.takeLock(); err != nil {
		return nil, err
	}
	for _, name := range []string{clientsFile, hooksFile, operatorFile} {
		l := &listener{home: home, name: name}
		if err := l.listen(); err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.listeners = append(c.listeners, l)
	}
	c.Clients, c.Hooks, c.Operator = c.listeners[0], c.listeners[1], c.listeners[2]
	return c, nil
}

func hostAnswers(home config.Home) bool {
	conn, err := DialOperator(home)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// takeLock waits while another host is starting or stopping. So after ErrHostRunning, there is a host to attach to.
func (c *Claimed) takeLock() error {
	for deadline := time.Now().Add(claimTimeout); time.Now().Before(deadline); time.Sleep(claimPause) {
		if locked, err := c.tryLock(); locked || err != nil {
			return err
		}
		if hostAnswers(c.home) {
			break
		}
	}
	return ErrHostRunning
}

// tryLock locks the file that is at the lock's path now, in place of any that the claim held before.
func (c *Claimed) tryLock() (bool, error) {
	if err := makePrivateDirectory(c.home); err != nil {
		return false, fmt.Errorf("cannot make a private state directory: %w", err)
	}
	lock := flock.New(c.home.Path(lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return false, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	} else if !locked {
		return false, nil
	}
	if c.lock != nil {
		c.lock.Close()
	}
	c.lock = lock
	c.unmark()
	c.unmark = mark(c.home)
	return true, nil
}

func makePrivateDirectory(home config.Home) error {
	if err := os.MkdirAll(home.State, 0o700); err != nil {
		return err
	}
	return makePrivate(home.State)
}

// Keep makes the lock and the sockets again if they were deleted, moved or replaced, and reports whether it did.
// A host calls it more often than claimTimeout. After [ErrReplaced] the host must stop; any other error may pass.
func (c *Claimed) Keep() (restored bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return false, nil
	}
	held, err := c.lock.Stat()
	if err != nil {
		return false, err
	}
	if restored, err = isLost(held, c.lock.Path(), os.Stat); err != nil {
		return false, err
	} else if restored {
		if locked, err := c.tryLock(); err != nil {
			return false, err
		} else if !locked {
			return false, ErrReplaced
		}
	}
	for _, l := range c.listeners {
		again, err := l.keep()
		if err != nil {
			return false, err
		}
		restored = restored || again
	}
	return restored, nil
}

// isLost reports whether path names no file, or another than the given one.
func isLost(file fs.FileInfo, path string, stat func(string) (fs.FileInfo, error)) (bool, error) {
	now, err := stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return !os.SameFile(file, now), nil
}

// Close stops listening and gives up the claim. Accepted connections stay open.
func (c *Claimed) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return nil
	}
	var errs []error
	for _, l := range c.listeners {
		errs = append(errs, l.Close())
	}
	// The lock's file is left in place, because removing it would let two hosts lock different files.
	errs = append(errs, c.lock.Unlock())
	c.lock = nil
	c.unmark()
	return errors.Join(errs...)
}
