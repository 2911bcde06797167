package servers

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/wire"
)

// A Watcher hears of updates to resources. Updated must not block.
type Watcher interface {
	Updated(notification wire.Frame)
}

// watchers are those of one instance, by URI. They outlive its backends.
type watchers struct {
	mu    sync.Mutex
	byURI map[string]map[Watcher]struct{}
}

// Watch passes a resource's updates to w, also after a restart. The backend is asked once, however many watch.
func (i *Instance) Watch(ctx context.Context, backend Backend, uri string, w Watcher) error {
	if first := i.watchers.add(uri, w); !first {
		return nil
	}
	ctx, cancel := i.server.WithTimeLimit(ctx)
	defer cancel()
	err := backend.Watch(ctx, uri)
	if err != nil {
		i.Unwatch(uri, w)
	}
	return err
}

// Unwatch undoes Watch. It does not block.
func (i *Instance) Unwatch(uri string, w Watcher) {
	last := i.watchers.remove(uri, w)
	if backend := i.Backend(); last && backend != nil {
		backend.Unwatch(uri)
	}
}

func (ws *watchers) add(uri string, w Watcher) (first bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byURI == nil {
		ws.byURI = map[string]map[Watcher]struct{}{}
	}
	first = ws.byURI[uri] == nil
	if first {
		ws.byURI[uri] = map[Watcher]struct{}{}
	}
	ws.byURI[uri][w] = struct{}{}
	return first
}

func (ws *watchers) remove(uri string, w Watcher) (last bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.byURI[uri], w)
	last = len(ws.byURI[uri]) == 0
	if last {
		delete(ws.byURI, uri)
	}
	return last
}

func (ws *watchers) uris() []string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.byURI))
}

// notify tells those who watch the updated resource, or one that it is part of.
func (ws *watchers) notify(notification wire.Frame) {
	uri := notification.Body.Text("uri")
	concerned := map[Watcher]struct{}{}
	ws.mu.Lock()
	for watched, all := range ws.byURI {
		if uri == watched || strings.HasPrefix(uri, strings.TrimSuffix(watched, "/")+"/") {
			maps.Copy(concerned, all)
		}
	}
	ws.mu.Unlock()
	if meta := notification.Body.Object("_meta"); meta != nil {
		notification.Body = notification.Body.With("_meta", meta.Without(wire.MetaSubscription).JSON())
	}
	for w := range concerned {
		w.Updated(notification)
	}
}
