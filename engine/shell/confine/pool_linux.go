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
	// threadLife bounds how long a replaced system file, such as resolv.conf, can stay unreadable.
	threadLife  = 20 * time.Second
	mostThreads = 16
)

type threads struct {
	mu     sync.Mutex
	byRule map[string]*thread
}

type thread struct {
	work   chan func()
	expiry *time.Timer
}

// Do calls start on a thread that is confined by rules. Calls take turns.
func (p *Pool) Do(rules Rules, start func()) error {
	grants := rules.grants()
	key := keyOf(rules, grants)
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.byRule[key]
	if t == nil {
		var err error
		if t, err = p.add(key, rules, grants); err != nil {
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

// keyOf names rules by their files, not their paths: Landlock does not follow a directory that is made anew.
func keyOf(rules Rules, grants []grant) string {
	key := strconv.AppendBool(strconv.AppendBool(make([]byte, 0, 4096), rules.Changes), rules.Network)
	for _, g := range grants {
		for _, number := range [...]uint64{g.device, g.inode, g.access} {
			key = append(strconv.AppendUint(key, number, 36), ' ')
		}
	}
	// The system directories are not among the grants, and what is closed in them differs between policies.
	for _, path := range rules.Closed {
		key = append(append(key, 0), path...)
	}
	return string(key)
}

func (p *Pool) add(key string, rules Rules, grants []grant) (*thread, error) {
	ruleset, err := newRuleset(rules, append(systemGrants(rules.Closed), grants...))
	if err != nil {
		return nil, err
	}
	defer unix.Close(ruleset)
	t := &thread{work: make(chan func())}
	ready := make(chan error)
	go onSpareThread(func() {
		err := restrictThread(ruleset, rules)
		if ready <- err; err == nil {
			for start := range t.work {
				start()
			}
		}
	})
	if err := <-ready; err != nil {
		return nil, err
	}
	for other := range p.byRule {
		if len(p.byRule) >= mostThreads {
			p.drop(other)
		}
	}
	if p.byRule == nil {
		p.byRule = map[string]*thread{}
	}
	p.byRule[key] = t
	t.expiry = time.AfterFunc(threadLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.byRule[key] == t {
			p.drop(key)
		}
	})
	return t, nil
}

func (p *Pool) drop(key string) {
	p.byRule[key].expiry.Stop()
	close(p.byRule[key].work)
	delete(p.byRule, key)
}

// Close ends the threads. Programs that they started stay confined.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.byRule {
		p.drop(key)
	}
}

// onSpareThread runs work on a thread that ends with it. The main thread never ends, so it is passed over.
func onSpareThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		work()
		return
	}
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onSpareThread(func() {
		close(moved)
		work()
	})
	<-moved
}
