package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settleDelay lets an editor finish the several steps of one save.
const settleDelay = 150 * time.Millisecond

// Watch returns once it is watching the files, which need not exist. Until ctx
// ends it then calls changed, from one goroutine, soon after any of them is saved.
func Watch(ctx context.Context, files []string, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch the configuration: %w", err)
	}
	w := &watch{Watcher: watcher, files: files}
	if err := w.addWatches(); err != nil {
		watcher.Close()
		return fmt.Errorf("cannot watch the configuration: %w", err)
	}
	go w.run(ctx, changed)
	return nil
}

// A watch follows the files' directories, because editors often replace a file instead of writing to it.
type watch struct {
	*fsnotify.Watcher
	files []string
	// relevant holds the paths whose events count: each file, or the first missing directory above it, and every link on the way.
	relevant map[string]bool
}

func (w *watch) run(ctx context.Context, changed func()) {
	defer w.Close()
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.Events:
			if w.relevant[event.Name] {
				settled = time.After(settleDelay)
			}
		case <-w.Errors: // Events were lost, and one may have been relevant.
			settled = time.After(settleDelay)
		case <-settled:
			// If a directory has become unreadable, loading the file will say so.
			_ = w.addWatches()
			changed()
		}
	}
}

// addWatches watches the directories that the files' paths lead through at present.
func (w *watch) addWatches() error {
	// The paths are traced again after the watches are set, in case they changed meanwhile.
	for traced := []string(nil); ; {
		var paths []string
		for _, file := range w.files {
			paths = append(paths, trace(file, 0)...)
		}
		if slices.Equal(paths, traced) {
			return nil
		}
		traced = paths
		w.relevant = map[string]bool{}
		var failure error
		for _, path := range paths {
			w.relevant[path] = true
			w.relevant[filepath.Dir(path)] = true
			// A directory that cannot be listed, such as one above the home, cannot be watched either.
			if err := w.Add(filepath.Dir(path)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				failure = err
			}
		}
		if failure != nil {
			return failure
		}
	}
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
