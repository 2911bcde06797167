package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A listing is an instance's copy of one of its server's lists.
type listing struct {
	list atomic.Pointer[catalog.List]
	// The copy is stale while changed is ahead of read.
	changed, read atomic.Int64
	reading       sync.Mutex
	retry         time.Duration             // since the last failure; guarded by reading
	began         atomic.Pointer[time.Time] // of the reading under way
	// needless counts the announced changes in a row that were none.
	needless atomic.Int32
	queued   atomic.Bool
}

func (i *instance) list(kind wire.ListKind) *catalog.List { return i.lists[kind].list.Load() }

// stale reports whether a fresher list is worth waiting for. One that is overdue is not.
func (i *instance) stale(kind wire.ListKind) bool {
	l := &i.lists[kind]
	began := l.began.Load()
	return l.changed.Load() != l.read.Load() && (began == nil || time.Since(*began) < listPatience)
}

// invalidate has a list read again. However often a server says so, one reading at most is queued.
func (i *instance) invalidate(kind wire.ListKind) {
	const gather = 10 * time.Millisecond
	l := &i.lists[kind]
	if l.changed.Add(1); !l.queued.Swap(true) {
		time.AfterFunc(gather<<min(l.needless.Load(), 11), func() {
			l.reading.Lock()
			l.queued.Store(false)
			l.reading.Unlock()
			i.catchUp(kind)
		})
	}
}

// doubtUnannounced marks a list as stale if its server does not announce changes to it.
func (i *instance) doubtUnannounced(kind wire.ListKind) {
	if b := i.serving.Load(); b != nil && b.link != nil {
		if offered := b.Capabilities.Object(wire.Lists[kind].Capability); offered != nil && !offered.True("listChanged") {
			i.lists[kind].changed.Add(1)
		}
	}
}

// catchUp returns once the copy is as new as the last change announced.
func (i *instance) catchUp(kind wire.ListKind) {
	if b := i.serving.Load(); b != nil && b.link != nil {
		i.refresh(i.server.engine.ctx, b.link, kind)
	}
}

func (i *instance) refresh(ctx context.Context, link *upstream.Link, kind wire.ListKind) {
	l := &i.lists[kind]
	l.reading.Lock()
	defer l.reading.Unlock()
	changed := l.changed.Load()
	if changed == l.read.Load() {
		return
	}
	l.began.Store(new(time.Now()))
	defer l.began.Store(nil)
	ctx, cancel := i.server.withTimeLimit(ctx)
	defer cancel()
	definitions, err := link.List(ctx, kind)
	if link.Err() != nil || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	words := ""
	if err != nil {
		words = fmt.Sprintf("Its %s failed: %v.", wire.Lists[kind].Method, err)
	}
	i.Problem(wire.Lists[kind].Method, words)
	if err == nil || errors.Is(err, upstream.ErrEndless) {
		l.retry = 0
		i.adopt(kind, definitions)
	} else {
		// The last good list stays. Calls do not wait for the next try.
		l.retry = min(max(2*l.retry, time.Second), 5*time.Minute)
		time.AfterFunc(l.retry, func() {
			if link.Err() == nil {
				i.invalidate(kind)
			}
		})
	}
	l.read.Store(changed)
}

// adopt puts a list in force.
func (i *instance) adopt(kind wire.ListKind, definitions [][]byte) {
	s, prefix := i.server, i.server.prefix
	if s.isShell() {
		prefix = ""
	}
	old, list := i.list(kind), catalog.Build(kind, prefix, definitions)
	if kind == wire.Tools && !s.isShell() {
		s.examine(list, old)
	}
	var withheld []string
	for _, entry := range list.Entries() {
		if entry.Withheld != "" {
			withheld = append(withheld, fmt.Sprintf("%.80q is withheld from its %s: %s.", entry.Name, wire.Lists[kind].Field, entry.Withheld))
		}
	}
	s.problem("withheld "+wire.Lists[kind].Field, strings.Join(withheld, " "))
	i.lists[kind].list.Store(list)
	if list.Same(old) {
		i.lists[kind].needless.Add(1)
	} else if i.lists[kind].needless.Store(0); i.serving.Load() != nil {
		s.engine.announce(i, kind)
	}
	s.engine.changes.note()
}

// examine checks the pins and the rules, and scans each definition that is new.
func (s *server) examine(tools, old *catalog.List) {
	words := ""
	if err := s.pins.Check(tools); err != nil {
		words = fmt.Sprintf("Its tools cannot be pinned: %v.", err)
	}
	s.problem("pins", words)
	s.checkRules(tools)
	scanner := s.engine.policy.Load().scanner
	for _, tool := range tools.Entries() {
		if seen := old.Find(tool.Name, true); tool.Digest == "" || seen != nil && seen.Digest == tool.Digest {
			continue
		}
		findings := scanner.Definition(tool.Definition)
		if change := tool.Change(); change != "" {
			findings = append(findings, threat.Finding{Kind: operator.KindToolChanged, Pattern: "pinned definition", Severity: record.High, Context: change})
		}
		s.engine.alerts.raise(record.Alert{Server: s.name, Tool: s.engine.label(tool.Name), Place: "definition"}, findings)
	}
}

// resume does what can wait until a backend serves.
func (i *instance) resume(b *backend) {
	i.announceAll()
	if b.link == nil {
		return
	}
	for _, uri := range i.watched() {
		_ = b.link.Watch(i.server.engine.ctx, uri) // nobody waits for the answer
	}
	for kind := range wire.Lists {
		i.catchUp(wire.ListKind(kind))
	}
}

func (i *instance) announceAll() {
	for kind := range wire.Lists {
		if len(i.list(wire.ListKind(kind)).Entries()) > 0 {
			i.server.engine.announce(i, wire.ListKind(kind))
		}
	}
}
