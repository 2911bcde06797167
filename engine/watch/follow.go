package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// SettleDelay lets an editor finish the several steps of one save.
	SettleDelay = 150 * time.Millisecond
	// maxDelay keeps a file that is written all the time from hiding the changes to others.
	maxDelay = 2 * time.Second
)

// A Target is what [Follow] watches.
type Target struct {
	// Paths are absolute, and need not exist.
	Paths []string
	// Dirs, if set, returns further directories, and Counts says which of their entries matter. Dirs is called after each change.
	Dirs   func() []string
	Counts func(path string) bool
	// Failed, if set, is told after each change whether everything is still watched.
	Failed func(error)
}

// Follow returns once it is watching, which it can on every system. Until ctx ends it then calls changed,
// from one goroutine, soon after each burst of changes.
func Follow(ctx context.Context, target Target, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	f := &follower{Watcher: watcher, Target: target}
	if err := f.addWatches(); err != nil {
		watcher.Close()
		return err
	}
	go f.run(ctx, changed)
	return nil
}

// A follower watches directories, because editors often replace a file instead of writing to it.
type follower struct {
	*fsnotify.Watcher
	Target
	// relevant holds the paths whose events count: each file, or the first missing directory above it, and every link on the way.
	relevant map[string]bool
}

func (f *follower) run(ctx context.Context, changed func()) {
	defer f.Close()
	var settled <-chan time.Time
	var deadline time.Time
	postpone := func() {
		if settled == nil {
			deadline = time.Now().Add(maxDelay)
		}
		settled = time.After(min(SettleDelay, time.Until(deadline)))
	}
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-f.Events:
			if f.relevant[event.Name] || f.Counts != nil && f.Counts(event.Name) {
				postpone()
			}
		case <-f.Errors: // Events were lost, and one may have been relevant.
			postpone()
		case <-settled:
			settled = nil
			err := f.addWatches()
			if f.Failed != nil {
				f.Failed(err)
			}
			changed()
		}
	}
}

// addWatches watches the directories that the paths lead through at present.
func (f *follower) addWatches() error {
	// They are found again after the watches are set, in case they changed meanwhile. If they keep changing, an event is on its way.
	const maxRounds = 5
	var watched []string
	for range maxRounds {
		var dirs []string
		f.relevant = map[string]bool{}
		for _, file := range f.Paths {
			for _, path := range trace(file, 0) {
				f.relevant[path] = true
				f.relevant[filepath.Dir(path)] = true
				dirs = append(dirs, filepath.Dir(path))
			}
		}
		if f.Dirs != nil {
			dirs = append(dirs, f.Dirs()...)
		}
		if slices.Equal(dirs, watched) {
			break
		}
		watched = dirs
		var failure error
		for _, dir := range dirs {
			// A directory that cannot be listed, such as one above the home, cannot be watched either.
			if err := f.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				failure = err
			}
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

// trace returns the links that opening path goes through, and last the file
// itself or the first name on the way to it that is missing.
func trace(path string, links int) []string {
	const maxLinks = 40
	parent := filepath.Dir(path)
	if parent == path {
		return []string{path}
	}
	steps := trace(parent, links)
	last := len(steps) - 1
	if info, err := os.Stat(steps[last]); err != nil || !info.IsDir() {
		return steps
	}
	dir := steps[last]
	steps[last] = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(steps[last])
	if err != nil || links >= maxLinks {
		return steps
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return append(steps, trace(target, links+1)...)
}
