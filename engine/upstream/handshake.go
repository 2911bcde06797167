package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/remote"
	"mcpconsole/engine/wire"
)

const (
	// discoverTimeout is how long a server may ignore server/discover before it is also sent initialize.
	discoverTimeout = time.Second
	// slowHandshake is how long a handshake takes before it is reported as a problem. A first `npx` download can take longer.
	slowHandshake = 5 * time.Second
	// MinHandshakeTimeout lets a server start even if its calls have a short time limit.
	MinHandshakeTimeout = 10 * time.Second
)

// errAmbiguous reports a slow server that accepted both handshakes, so that it is unknown which era it now speaks.
var errAmbiguous = errors.New("it answered both server/discover and initialize")

// ErrNoHandshake reports a server that never answered.
var ErrNoHandshake = errors.New("no handshake")

// A HandshakeMode says how a handshake begins.
type HandshakeMode string

// The ways to begin a handshake.
const (
	Probe      HandshakeMode = "" // server/discover, and then initialize if need be
	Initialize HandshakeMode = "initialize"
	Discover   HandshakeMode = "discover"
)

// Open starts or dials the server and shakes hands, within the server's time limit.
func Open(ctx context.Context, options Options) (*Link, error) {
	link, err := open(ctx, options, options.Handshake)
	_, exited := errors.AsType[*ExitError](err)
	_, refused := errors.AsType[*wire.Error](err)
	switch {
	case errors.Is(err, errAmbiguous):
		return open(ctx, options, Discover)
	case options.Handshake == Probe && exited:
		options.Observer.Log(record.Host, err.Error()+" before it answered server/discover; trying initialize")
		return open(ctx, options, Initialize)
	case options.Handshake != Probe && refused:
		return open(ctx, options, Probe)
	}
	return link, err
}

func open(ctx context.Context, options Options, with HandshakeMode) (*Link, error) {
	l := &Link{
		options: options, Learned: with, pending: map[int64]*Request{}, abandoned: map[int64]time.Time{},
		asks: map[string]context.CancelFunc{}, asking: map[string]int{}, watches: map[string]context.CancelFunc{},
	}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.alarm = time.AfterFunc(time.Hour, l.expire)
	if options.Server.URL != "" {
		l.dial()
	} else if err := l.launch(); err != nil {
		l.lost(err)
		return nil, err
	}

	limit := options.Server.StartLimit(MinHandshakeTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("%w within %s; check that it is an MCP server, and that it is not waiting for input", ErrNoHandshake, limit))
	defer cancel()
	slow := time.AfterFunc(slowHandshake, func() {
		options.Observer.Problem("handshake", "No handshake yet. It may be downloading, waiting for input, or not an MCP server on stdio.")
	})
	err := l.shakeHands(ctx, with)
	slow.Stop()
	options.Observer.Problem("handshake", "")
	if err != nil {
		l.Close(err)
		return nil, err
	}
	return l, nil
}

// shakeHands finds out which era the server speaks, and begins a session in it.
func (l *Link) shakeHands(ctx context.Context, with HandshakeMode) (err error) {
	// A modern server that wants a login may answer initialize in any way, and that must not hide the cause.
	var discoverFailure error
	defer func() {
		if err != nil && errors.Is(discoverFailure, remote.ErrLoginNeeded) {
			err = discoverFailure
		}
	}()
	var discovered, initialized <-chan outcome
	var discoverTimedOut <-chan time.Time
	mayInitialize := with != Discover
	initialize := func() {
		if mayInitialize {
			mayInitialize = false
			initialized = l.start(wire.MethodInitialize, l.initializeParams(), nil).done
		}
	}
	if with != Initialize {
		discovered = l.start(wire.MethodDiscover, nil, l.modernMeta()).done
		if l.options.Server.URL == "" {
			discoverTimedOut = time.After(discoverTimeout)
		}
	} else {
		initialize()
	}

	var modern wire.Object
	var failure error
	for discovered != nil || initialized != nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-discoverTimedOut:
			initialize()
		case got := <-discovered:
			discovered, discoverTimedOut = nil, nil
			failure = got.err
			discoverFailure = got.err
			modern = got.modern()
			if modern == nil && l.Err() == nil {
				initialize()
			}
		case got := <-initialized:
			initialized = nil
			failure = got.err
			if failure != nil {
				continue
			}
			if discovered != nil {
				// A server that was only slow to start answers both at about the same time.
				select {
				case late := <-discovered:
					modern = late.modern()
				case <-time.After(discoverTimeout / 10):
					l.Learned = Initialize
				}
			}
			if modern != nil {
				return errAmbiguous
			}
			return l.beginLegacy(ctx, got.result)
		}
	}
	if modern != nil && l.Err() == nil {
		l.beginModern(modern)
		return nil
	}
	if refusal, ok := errors.AsType[*wire.Error](failure); ok {
		return fmt.Errorf("it refused the handshake: %w", refusal)
	} else if failure == nil {
		return fmt.Errorf("it speaks none of the protocol revisions %v", wire.Revisions)
	}
	return failure
}

// modern returns the result of server/discover if it offers the modern era.
func (o outcome) modern() wire.Object {
	if o.err != nil || !slices.Contains(revisionsOf(o.result), wire.Modern) {
		return nil
	}
	return o.result
}

func revisionsOf(discovered wire.Object) (revisions []string) {
	for _, revision := range wire.Elements(discovered.Get("supportedVersions")) {
		revisions = append(revisions, wire.Text(revision))
	}
	return revisions
}

func (l *Link) identity() []byte {
	return wire.Encode(wire.Fields{"name": "mcpconsole", "version": l.options.Version})
}

func (l *Link) initializeParams() wire.Object {
	return wire.Object{}.With("protocolVersion", wire.Quote(wire.LatestLegacy)).
		With("capabilities", l.options.Capabilities.JSON()).With("clientInfo", l.identity())
}

func (l *Link) modernMeta() wire.Object {
	return wire.Object{}.With(wire.MetaRevision, wire.Quote(wire.Modern)).
		With(wire.MetaClient, l.identity()).With(wire.MetaCapabilities, l.options.Capabilities.JSON())
}

// setServerInfo keeps the outcome of a handshake.
func (l *Link) setServerInfo(revision string, identity, result wire.Object) {
	l.ServerInfo = wire.ServerInfo{Identity: identity, Capabilities: result.Object("capabilities"), Instructions: result.Text("instructions")}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revision = revision
}

func (l *Link) beginLegacy(ctx context.Context, result wire.Object) error {
	revision := result.Text("protocolVersion")
	if !wire.IsLegacy(revision) {
		return fmt.Errorf("it answered initialize with the protocol revision %.40q, which is none of %v", revision, wire.Revisions[1:])
	}
	l.setServerInfo(revision, result.Object("serverInfo"), result)
	l.post(wire.Frame{Method: "notifications/initialized"})
	if l.Capabilities.Get("logging") != nil {
		// The log pane shows every message. Each session is sent only those of its own level.
		ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
		defer cancel()
		_, _ = l.call(ctx, wire.MethodSetLogLevel, wire.Fields{"level": "debug"}.Object()) // A server that refuses is still usable.
	}
	return l.Err()
}

func (l *Link) beginModern(result wire.Object) {
	l.setServerInfo(wire.Modern, result.Object("_meta").Object(wire.MetaServer), result)
	l.AlsoLegacy = slices.ContainsFunc(revisionsOf(result), wire.IsLegacy)
	changes := wire.Fields{}
	for _, list := range wire.Lists {
		if l.Capabilities.Object(list.Capability).True("listChanged") {
			changes[list.Subscription()] = true
		}
	}
	if len(changes) > 0 {
		go l.keepListening(l.ctx, l.listen(changes), changes)
	}
}
