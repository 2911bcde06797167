package servers

// This file restarts a server when the paths in its `watch` change.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/watch"
)

const (
	maxWatched = 10_000
	watchTopic = "watch"
	// maxDrain is how long a restart waits for the calls in flight.
	maxDrain = 10 * time.Second
	// jobReview is longer than the host takes to take back what a background job has changed.
	jobReview = 3 * time.Second
	pollDelay = 50 * time.Millisecond
)

// A Writer is an agent's work that may have changed a watched file. The later ones hold up a restart for longer.
type Writer int

// The writers.
const (
	NoWriter      Writer = iota
	BackgroundJob        // its changes are taken back within about a second
	RunningCall          // its changes are taken back when it ends
)

// A reloader watches the paths of one server.
type reloader struct {
	server   *Server
	paths    []string
	patterns watch.Patterns
	ctx      context.Context
	stop     context.CancelFunc
	// active is when a process of the server last started, ended or answered, in Unix nanoseconds.
	active atomic.Int64

	mu sync.Mutex
	// seen are the files as they were when it last looked at them, or restarted the server.
	seen watch.Snapshot
	own  ownFiles
}

// applyWatch watches the paths that the settings in force name.
func (s *Server) applyWatch() {
	paths := s.Settings().Watch
	if !s.host.Watch || s.Settings().Disabled {
		paths = nil
	}
	if old := s.reloader.Load(); old != nil && slices.Equal(old.paths, paths) {
		return
	} else if old != nil {
		old.stop()
		s.reloader.Store(nil)
		s.setProblem(watchTopic, "")
	}
	if len(paths) == 0 {
		return
	}
	r := &reloader{server: s, paths: paths, own: newOwnFiles()}
	r.ctx, r.stop = context.WithCancel(s.host.ctx)
	target := watch.Target{Dirs: r.dirs, Failed: r.diagnose}
	for _, pattern := range watch.Parse(paths...) {
		target.Paths = append(target.Paths, pattern.Root)
		r.patterns = append(r.patterns, pattern)
	}
	// The system may report a change under the name that a link leads to.
	spellings := slices.Clone(r.patterns)
	for _, pattern := range r.patterns {
		spellings = append(spellings, pattern.At(protect.Resolve(pattern.Root)))
	}
	target.Counts = func(path string) bool { return spellings.Match(path) || spellings.MayHold(path) }
	r.mu.Lock()
	defer r.mu.Unlock()
	s.reloader.Store(r)
	r.diagnose(watch.Follow(r.ctx, target, r.changed))
	r.seen = r.look()
}

func (r *reloader) dirs() []string {
	_, dirs, _ := r.patterns.Walk(maxWatched)
	return dirs
}

// look is called with r.mu held.
func (r *reloader) look() watch.Snapshot {
	files, _, _ := r.patterns.Walk(maxWatched)
	return watch.Take(files, r.seen)
}

// diagnose says why some changes would go unnoticed. Failure is that of setting the watches.
func (r *reloader) diagnose(failure error) {
	words := ""
	if _, _, complete := r.patterns.Walk(maxWatched); !complete {
		words = fmt.Sprintf("Its `watch` covers more than %d files, and the rest are not watched. Name fewer directories.", maxWatched)
	} else if failure != nil {
		words = fmt.Sprintf("Its `watch` does not work: %v.", failure)
	} else if at := slices.IndexFunc(r.patterns, func(p watch.Pattern) bool { return !exists(p.Root) }); at >= 0 {
		words = fmt.Sprintf("%s is in its `watch`, but does not exist.", r.patterns[at].Root)
	}
	r.server.setProblem(watchTopic, words)
}

// noteRestart says that the server is being restarted for another reason, and so will run the files as they are.
func (r *reloader) noteRestart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = r.look()
	r.own = newOwnFiles()
}

// noteActivity says that the server may just have written files of its own.
func (s *Server) noteActivity() {
	if r := s.reloader.Load(); r != nil {
		r.active.Store(time.Now().UnixNano())
	}
}

// changed restarts the server if someone else has changed a file, once that cuts no call short and nobody would take the change back.
func (r *reloader) changed() {
	s := r.server
	edited, files := r.findEdits()
	if len(edited) == 0 {
		return
	}
	began := time.Now()
	for unchangedSince, told := began, false; ; {
		writer := r.writerOf(edited)
		reviewed := writer == NoWriter || writer == BackgroundJob && time.Since(unchangedSince) > jobReview
		ready := reviewed && (s.host.Running(s.name) == 0 || time.Since(began) > maxDrain)
		if ready || writer == BackgroundJob {
			earlier := files
			if edited, files = r.findEdits(); len(edited) == 0 {
				return
			} else if len(files.Changed(earlier)) > 0 {
				unchangedSince = time.Now()
				ready = ready && r.writerOf(edited) == NoWriter
			}
		}
		if ready {
			r.restart(edited, files)
			return
		}
		if !told && time.Since(began) > time.Second {
			told = true
			s.Main().Log(record.Host, s.nameFiles(edited)+" changed; the restart waits for calls in flight")
		}
		select {
		case <-r.ctx.Done():
			return
		case <-time.After(pollDelay):
		}
	}
}

func (r *reloader) writerOf(paths []string) (writer Writer) {
	for _, path := range paths {
		writer = max(writer, r.server.host.MayTakeBack(protect.Resolve(path)))
	}
	return writer
}

// findEdits returns the files that differ from those which the server runs, but for its own output, and all the files as they are.
func (r *reloader) findEdits() (edited []string, files watch.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	files = r.look()
	seen := maps.Clone(files)
	for _, path := range files.Changed(r.seen) {
		if r.isOwn(path, files[path].Modified) {
			continue
		}
		edited = append(edited, path)
		if seen[path] = r.seen[path]; seen[path] == (watch.Stamp{}) {
			delete(seen, path)
		}
	}
	r.seen = seen
	return edited, files
}

// restart leaves a server alone that the operator has stopped.
func (r *reloader) restart(edited []string, files watch.Snapshot) {
	s := r.server
	r.mu.Lock()
	r.seen = files
	edited = r.withoutLoops(edited, files)
	r.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(edited) > 0 && r.ctx.Err() == nil && s.Main().status().State != operator.Stopped {
		s.Main().Log(record.Host, "restarting, because "+s.nameFiles(edited)+" changed")
		s.restart()
	}
}

// nameFiles names the first few of some files, from the server's directory.
func (s *Server) nameFiles(paths []string) string {
	const maxNamed = 3
	var names []string
	for _, path := range paths[:min(len(paths), maxNamed)] {
		names = append(names, s.shortPath(path))
	}
	if len(paths) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-maxNamed)
	}
	return strings.Join(names, ", ")
}
