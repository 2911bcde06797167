package servers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

const (
	// rereadDelay lets a burst of announced changes lead to one reading.
	rereadDelay  = 10 * time.Millisecond
	maxListRetry = 5 * time.Minute
)

// A listing is an instance's copy of one of its server's lists.
type listing struct {
	list atomic.Pointer[catalog.List]
	// shown is what clients were last told to read: the list, or nil while the instance is down.
	shown atomic.Pointer[catalog.List]
	// hint is nil unless the server said how long the copy stays fresh.
	hint atomic.Pointer[ttlHint]
	// The copy is stale while announced, the number of changes so far, is ahead of read, the number that the copy includes.
	announced, read atomic.Int64
	// queued is true while a reading is scheduled, and began is the start of the one that is under way.
	queued atomic.Bool
	began  atomic.Pointer[time.Time]
	// unchanged counts the readings in a row that found the list as it was. The delay before the next doubles with each.
	unchanged atomic.Int32

	reading sync.Mutex
	retry   time.Duration // the delay after the last failed reading
}

func (l *listing) markStale() { l.announced.Add(1) }

// List is the instance's latest copy of one of its lists.
func (i *Instance) List(kind wire.ListKind) *catalog.List { return i.lists[kind].list.Load() }

// hasAllLists reports whether every list has been read since the backend started, or is not worth waiting for.
func (i *Instance) hasAllLists() bool {
	for kind := range i.lists {
		if i.Stale(wire.ListKind(kind)) {
			return false
		}
	}
	return true
}

// invalidate has a list read again. However often a server announces a change, at most one reading is scheduled.
func (i *Instance) invalidate(kind wire.ListKind) {
	l := &i.lists[kind]
	l.markStale()
	if l.queued.Swap(true) {
		return
	}
	time.AfterFunc(rereadDelay<<min(l.unchanged.Load(), 11), func() {
		l.reading.Lock()
		l.queued.Store(false)
		l.reading.Unlock()
		i.catchUp(kind)
	})
}

// catchUp returns once the copy includes the last change that was announced.
func (i *Instance) catchUp(kind wire.ListKind) {
	if backend := i.Backend(); backend != nil {
		i.refresh(i.host.ctx, backend, kind)
	}
}

func (i *Instance) refresh(ctx context.Context, backend Backend, kind wire.ListKind) {
	l := &i.lists[kind]
	l.reading.Lock()
	defer l.reading.Unlock()
	announced := l.announced.Load()
	if announced == l.read.Load() {
		return
	}
	l.began.Store(new(time.Now()))
	defer l.began.Store(nil)
	ctx, cancel := i.server.WithTimeLimit(ctx)
	defer cancel()
	read, err := backend.List(ctx, kind)
	if backend.Err() != nil || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	words := ""
	if err != nil {
		words = fmt.Sprintf("Its %s failed: %v.", wire.Lists[kind].Method, err)
	}
	i.Problem(wire.Lists[kind].Method, words)
	if err == nil || errors.Is(err, upstream.ErrEndless) {
		l.retry = 0
		i.setList(kind, read.Entries)
		l.hint.Store(hintFor(read.Expires))
		i.remember(backend, kind, i.List(kind))
	} else {
		// The last good list stays in force, and calls do not wait for the next try.
		l.retry = min(max(2*l.retry, time.Second), maxListRetry)
		time.AfterFunc(l.retry, func() {
			if backend.Err() == nil {
				i.invalidate(kind)
			}
		})
	}
	l.read.Store(announced)
}

// setList puts a list in force.
func (i *Instance) setList(kind wire.ListKind, definitions [][]byte) {
	l := &i.lists[kind]
	old := i.List(kind)
	list := catalog.Build(kind, i.server.Settings().Prefix, definitions)
	if i.server.kind != operator.ShellServer {
		i.server.examine(kind, list, old)
	}
	i.server.diagnose(kind, list)
	l.list.Store(list)
	i.host.Changes.Soon()
	if list.Same(old) {
		l.unchanged.Add(1)
		return
	}
	l.unchanged.Store(0)
	if i.Backend() != nil {
		i.announceList(kind)
	}
}

// announceList tells clients to read a list again, if what they would be shown of it has changed.
func (i *Instance) announceList(kind wire.ListKind) {
	var visible *catalog.List
	if i.status().listed() {
		visible = i.List(kind)
	}
	if old := i.lists[kind].shown.Swap(visible); !visible.Same(old) {
		i.host.ListChanged(i, kind)
	}
}

func (i *Instance) announceLists() {
	for kind := range wire.Lists {
		i.announceList(wire.ListKind(kind))
	}
}

// Definitions are the entries of one kind that a client of these instances is shown.
func Definitions(instances []*Instance, kind wire.ListKind, ownNames, modern bool) (definitions [][]byte) {
	// Only the URIs of Apps are ever renamed, so two servers may list the same one. The first is shown.
	uris := map[string]bool{}
	for _, i := range instances {
		if !i.status().listed() {
			continue
		}
		settings := i.server.Settings()
		for _, entry := range i.List(kind).Entries() {
			uri := i.exposedURI(instances, entry.Name)
			if entry.Withheld != "" || kind == wire.Tools && settings.Denies(entry) || uris[uri] {
				continue
			}
			if kind == wire.Resources || kind == wire.Templates {
				uris[uri] = true
			}
			definitions = append(definitions, i.withExposedApp(instances, kind, entry, entry.Shown(ownNames, modern)))
		}
	}
	return definitions
}
