package confine

import (
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// threadTTL bounds how long a replaced system file, such as resolv.conf, can stay unreadable.
	threadTTL  = 20 * time.Second
	maxThreads = 16
)

type threads struct {
	mu      sync.Mutex
	byRules map[string]*thread
}

type thread struct {
	work   chan func()
	expiry *time.Timer
}

// Do calls start on a thread that is confined by rules. Calls run one at a time.
func (p *Pool) Do(rules Rules, start func()) error {
	pathRules := rules.pathRules()
	key := keyOf(rules, pathRules)
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.byRules[key]
	if t == nil {
		var err error
		if t, err = p.add(key, rules, pathRules); err != nil {
			return fmt.Errorf("cannot confine the program, so it was not started: %w", err)
		}
	}
	done := make(chan struct{})
	t.work <- func() {
		defer close(done)
		start()
	}
	<-done
	return nil
}

// keyOf identifies rules by their files and not their paths, because a Landlock rule does not apply to a directory that was
// made anew.
func keyOf(rules Rules, pathRules []pathRule) string {
	key := strconv.AppendBool(strconv.AppendBool(make([]byte, 0, 4096), rules.Changes), rules.Network)
	for _, rule := range pathRules {
		for _, number := range [...]uint64{rule.device, rule.inode, rule.access} {
			key = append(strconv.AppendUint(key, number, 36), ' ')
		}
	}
	// The system directories are not among the path rules, and what is closed in them differs between policies.
	for _, path := range rules.Closed {
		key = append(append(key, 0), path...)
	}
	return string(key)
}

func (p *Pool) add(key string, rules Rules, pathRules []pathRule) (*thread, error) {
	ruleset, err := compile(rules, pathRules)
	if err != nil {
		return nil, err
	}
	defer ruleset.Close()
	t := &thread{work: make(chan func())}
	ready := make(chan error)
	go onDisposableThread(func() {
		err := ruleset.RestrictThread()
		ready <- err
		if err == nil {
			for start := range t.work {
				start()
			}
		}
	})
	if err := <-ready; err != nil {
		return nil, err
	}
	for other := range p.byRules {
		if len(p.byRules) >= maxThreads {
			p.drop(other)
		}
	}
	if p.byRules == nil {
		p.byRules = map[string]*thread{}
	}
	p.byRules[key] = t
	t.expiry = time.AfterFunc(threadTTL, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.byRules[key] == t {
			p.drop(key)
		}
	})
	return t, nil
}

func (p *Pool) drop(key string) {
	p.byRules[key].expiry.Stop()
	close(p.byRules[key].work)
	delete(p.byRules, key)
}

// Close ends the threads. Programs that they started stay confined.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.byRules {
		p.drop(key)
	}
}

// onDisposableThread runs work on a thread that ends when work does. It avoids the main thread, which never ends.
func onDisposableThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		work()
		return
	}
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onDisposableThread(func() {
		close(moved)
		work()
	})
	<-moved
}
