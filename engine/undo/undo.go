// Package undo records what each call does to files, and takes it back.
//
// Start with [Store.Begin]. The store keeps a copy of each project, called a tree, with each piece of content stored once.
// Bringing that copy up to date before a call is the call's checkpoint. Bringing it up to date afterwards finds the call's
// changes, which are kept with their old and new content. [Store.Undo] writes the old content back.
//
// Everything is in one SQLite file, and each step is a transaction, so several processes may share a store and any may be killed.
package undo

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

// ErrDisabled is why no checkpoint is taken when the configuration says so.
var ErrDisabled = errors.New("undo is turned off in the configuration")

// Settings are what a Store takes from the policy in force.
type Settings struct {
	config.Undo
	Protected *protect.Set
	// Mask hides the secrets in a text.
	Mask func(string) string
}

// Options configure a Store.
type Options struct {
	// Dir is the store's own directory. It is made when the first checkpoint is taken.
	Dir      string
	Settings func() Settings
	// Alive reports whether the process that made a call's id still runs.
	Alive func(record.ID) bool
	// Changed, if set, is called when a call's changes have been recorded. It must not block.
	Changed func()
	// TookBack, if set, stands in for [Reach.TookBack] where a call's host has died.
	TookBack func(TakenBack)
}

// A Store is safe for concurrent use.
type Store struct {
	options Options
	// Queries have a connection of their own, so that a large checkpoint does not hold up the console.
	writer, reader *connection
	ctx            context.Context // ends when the store closes
	cancel         context.CancelFunc
	background     sync.WaitGroup
	maintaining    sync.Once
	// undoing is held while an undo changes files.
	undoing sync.Mutex
	// keepFrom, if not zero, is the first call that an undo is taking back. Making room must spare it.
	keepFrom atomic.Int64

	mu    sync.Mutex
	trees map[string]*tree // by root
	open  map[record.ID]*Checkpoint
	// unrecorded are this process's calls that have ended, but whose changes could not be recorded then.
	unrecorded map[record.ID]bool
}

// Open returns a store. It touches no file yet.
func Open(options Options) *Store {
	s := &Store{options: options, trees: map[string]*tree{}, open: map[record.ID]*Checkpoint{}, unrecorded: map[record.ID]bool{}}
	s.writer = &connection{dir: options.Dir, writes: true}
	s.reader = &connection{dir: options.Dir}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Prepare starts a project's first checkpoint in the background, so that its first call finds little left to do.
func (s *Store) Prepare(project string) {
	if s.options.Settings().Enabled {
		// A call that needs the checkpoint meets the same error, and reports it.
		s.inBackground(func() { _, _ = s.updateProjects(s.ctx, Reach{Projects: []string{project}, History: true}) })
	}
}

// Maintain looks after the store in the background until it closes: at once, and then every hour. Later calls do nothing.
// Closing waits for it, so a process that is soon over should call it only if it takes a checkpoint.
func (s *Store) Maintain() { s.maintaining.Do(s.maintain) }

func (s *Store) maintain() {
	s.inBackground(func() {
		hourly := time.NewTicker(time.Hour)
		defer hourly.Stop()
		for s.ctx.Err() == nil {
			s.closeIdleTrees()
			if s.reader.exists() {
				_ = errors.Join(s.settleInterrupted(), s.guardInterrupted(), s.trim(0)) // The next checkpoint meets the same errors.
			}
			select {
			case <-hourly.C:
			case <-s.ctx.Done():
			}
		}
	})
}

func (s *Store) inBackground(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.background.Go(work)
	}
}

// Close records the changes of the calls that have not ended, and releases the store.
func (s *Store) Close() {
	s.mu.Lock()
	s.cancel()
	var unfinished []*Checkpoint
	for _, checkpoint := range s.open {
		if !checkpoint.isUndo { // An undo ends its own.
			unfinished = append(unfinished, checkpoint)
		}
	}
	s.mu.Unlock()
	s.background.Wait()
	for _, checkpoint := range unfinished {
		_ = checkpoint.End() // The next process to open the store completes the record.
	}
	s.undoing.Lock()
	defer s.undoing.Unlock()
	s.mu.Lock()
	for _, t := range s.trees {
		s.forget(t)
	}
	s.mu.Unlock()
	s.reader.close()
	s.writer.close()
}

func (s *Store) changed() {
	if s.options.Changed != nil {
		s.options.Changed()
	}
}
