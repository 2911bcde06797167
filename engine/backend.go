package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/local"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/powershell"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A backend is one run of a server: either a link or a local server.
type backend struct {
	link  *upstream.Link
	local local.Server
	wire.ServerInfo
	started time.Time
	// useful is set once it has answered a call.
	useful atomic.Bool
	// running is held for reading by each call of a local server.
	running sync.RWMutex
	// successor is the shell that took this one's place, and ends with it.
	successor atomic.Pointer[backend]
}

// ended is never ready for a local server, which replaces its own processes.
func (b *backend) ended() <-chan struct{} {
	if b.link == nil {
		return nil
	}
	return b.link.Done()
}

func (b *backend) alive() bool { return b.link == nil || b.link.Err() == nil }

func (b *backend) close(cause error) {
	if b.link != nil {
		b.link.Close(cause)
	} else {
		b.local.Close()
	}
	if next := b.successor.Load(); next != nil {
		next.close(cause)
	}
}

// launch starts a backend and reads its tools.
func (i *instance) launch(ctx context.Context) (*backend, error) {
	s := i.server
	if !s.isShell() {
		time.Sleep(s.engine.options.HeadStart - time.Since(s.engine.started))
	}
	switch settings := s.settings.Load(); {
	case settings.Fault != "":
		return nil, errors.New(settings.Fault)
	case s.isShell():
		return i.launchLocal(ctx, i.newShell())
	case settings.PowerShell != nil:
		return i.launchLocal(ctx, powershell.New(powershell.Options{Server: *settings, Log: i.Stderr()}))
	default:
		return i.launchLink(ctx)
	}
}

func (i *instance) newShell() local.Server {
	options := i.server.engine.policy.Load().shell
	options.Log = func(line string) { i.Log(record.Stderr, line) }
	return shell.New(options)
}

// renewShell gives later calls a shell with the present policy. The old one is closed when its calls have ended.
func (i *instance) renewShell() {
	old := i.serving.Load()
	if old == nil {
		if i.status().State != operator.Stopped {
			i.restart()
		}
		return
	}
	next, err := i.launchLocal(i.server.engine.ctx, i.newShell())
	if err != nil || !i.serving.CompareAndSwap(old, next) {
		i.restart()
		return
	}
	old.successor.Store(next)
	go func() {
		old.running.Lock()
		defer old.running.Unlock()
		old.local.Close()
	}()
}

func (i *instance) launchLocal(ctx context.Context, server local.Server) (*backend, error) {
	info, err := server.Start(ctx)
	if err != nil {
		server.Close()
		return nil, err
	}
	for at, words := range info.Problems {
		i.Problem(fmt.Sprint("start ", at), words)
	}
	definitions := make([][]byte, len(info.Tools))
	for at, tool := range info.Tools {
		definitions[at] = tool
	}
	i.adopt(wire.Tools, definitions)
	return &backend{local: server, started: time.Now(), ServerInfo: wire.ServerInfo{
		Identity:     wire.Fields{"name": cmp.Or(info.Name, i.server.name), "version": cmp.Or(info.Version, i.server.engine.options.Version)}.Object(),
		Capabilities: wire.Fields{"tools": wire.Fields{}}.Object(),
	}}, nil
}

// open shakes hands. The main instance remembers how, if finding out was costly.
func (i *instance) open(ctx context.Context) (*upstream.Link, error) {
	s := i.server
	options := upstream.Options{
		Server: *s.settings.Load(), Home: s.engine.options.Source.Home, Version: s.engine.options.Version,
		Handshake: i.opening, Observer: i,
		// A shared server is told all that some session may be able to do.
		Capabilities: wire.Fields{"sampling": wire.Fields{}, "elicitation": wire.Fields{"form": wire.Fields{}, "url": wire.Fields{}}}.Object(),
	}
	if i.owner != nil {
		options.Capabilities = s.passable(i.owner.client.Load().capabilities)
	}
	if i != s.main {
		return upstream.Open(ctx, options)
	}

	launch := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(append([]string{options.Server.URL, options.Server.Command}, options.Server.Args...), "\x00"))))
	if learned, _ := s.opening.Load(); learned.Launch == launch { // unreadable, it is found out again
		options.Handshake = learned.Opening
	}
	if i.exitedAtStart && options.Handshake == upstream.Probe {
		// Probing a server that exits at once would start it twice each time.
		options.Handshake = upstream.Initialize
		return upstream.Open(ctx, options)
	}
	link, err := upstream.Open(ctx, options)
	learned := upstream.Probe
	if err == nil {
		learned = link.Learned
	}
	if learned != options.Handshake && ctx.Err() == nil && (err == nil || errors.Is(err, upstream.ErrNoHandshake)) {
		_ = s.opening.Save(learnedOpening{launch, learned}) // it only saves time
	}
	return link, err
}

func (i *instance) launchLink(ctx context.Context) (*backend, error) {
	started := time.Now()
	link, err := i.open(ctx)
	if err != nil {
		return nil, err
	}
	for kind := range i.lists {
		i.lists[kind].changed.Add(1)
	}
	slow := time.AfterFunc(listPatience, func() { i.Problem("tools/list", "It has shaken hands, but has not answered tools/list yet.") })
	defer slow.Stop()
	if i.refresh(ctx, link, wire.Tools); link.Err() != nil || ctx.Err() != nil {
		link.Close(errStopped)
		return nil, link.Err()
	}
	return &backend{link: link, ServerInfo: link.ServerInfo, started: started}, nil
}

// passable leaves out of a client's capabilities what this server is not to use.
func (s *server) passable(capabilities wire.Object) wire.Object {
	if !s.settings.Load().Roots {
		capabilities = capabilities.Without("roots")
	}
	return withoutTasks(capabilities)
}

// withoutTasks keeps both sides from using tasks, whose results would come back round the scanner.
func withoutTasks(capabilities wire.Object) wire.Object {
	if extensions := capabilities.Object("extensions"); extensions != nil {
		capabilities = capabilities.With("extensions", extensions.Without("io.modelcontextprotocol/tasks").JSON())
	}
	return capabilities.Without("tasks")
}
