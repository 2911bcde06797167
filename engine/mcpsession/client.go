package mcpsession

import (
	"bytes"
	"slices"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// A client is what the other side says of itself: once in the legacy era, and with each
// request in the modern one. None of it confers a right. A value never changes once it is in use.
type client struct {
	name         string
	info         []byte
	revision     string
	modern       bool
	capabilities wire.Object
	// declaresMore is as in [servers.Client].
	declaresMore bool
	logLevel     string
	// rawCapabilities lets a request that says the same as the last one reuse this value.
	rawCapabilities []byte
}

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func checkLogLevel(level string) error {
	if !slices.Contains(logLevels, level) {
		return wire.Errorf(wire.CodeInvalidParams, "the log level must be one of %v", logLevels)
	}
	return nil
}

func (c *client) can(capability string) bool { return wire.IsObject(c.capabilities.Get(capability)) }

// wants reports whether a server's notification should be sent on.
func (c *client) wants(notification *wire.Frame) bool {
	if notification.Method != wire.NotifyLog || c.logLevel == "" {
		return !c.modern
	}
	return slices.Index(logLevels, notification.Body.Text("level")) >= slices.Index(logLevels, c.logLevel)
}

// mayBeAsked says why a server's request must not reach the client, if that is so.
func (c *client) mayBeAsked(by *servers.Server, request *wire.Frame) error {
	capabilities := map[string]string{"sampling/createMessage": "sampling", "elicitation/create": "elicitation", "roots/list": "roots"}
	for _, method := range clientTaskMethods {
		capabilities[method] = "tasks"
	}
	switch capability := capabilities[request.Method]; {
	case capability == "":
		return wire.Errorf(wire.CodeMethodNotFound, "mcpconsole does not pass on %.80q", request.Method)
	case capability == "roots" && !by.Settings().Roots:
		return wire.Errorf(wire.CodeMethodNotFound, "mcpconsole passes on a client's roots only with roots = true for this server")
	case !c.can(capability):
		return wire.Errorf(wire.CodeMethodNotFound, "the client does not support %s", capability)
	case request.Body.Text("mode") == "url" && c.capabilities.Object(capability).Get("url") == nil:
		return wire.Errorf(wire.CodeInvalidParams, "the client does not support elicitation by URL")
	}
	return nil
}

// Capabilities implements [servers.Session].
func (s *Session) Capabilities() wire.Object { return s.client.Load().capabilities }

// asClient is what the servers need to know to choose an instance for c.
func (s *Session) asClient(c *client) servers.Client {
	return servers.Client{
		Session: s, Modern: c.modern, HasRoots: c.can("roots"), GivesInput: c.can("elicitation") || c.can("sampling"),
		DeclaresMore: c.declaresMore,
	}
}

// introduce makes next the session's client.
func (s *Session) introduce(next *client) {
	next.name = s.host.Policy().Label(wire.Members(next.info).Text("name"))
	next.declaresMore = servers.ExceedsAssumed(next.capabilities)
	s.client.Store(next)
	s.gated.Introduce(next.name, next.revision)
}

// clientOf works out who sent a request with this _meta.
func (s *Session) clientOf(method string, meta wire.Object) (*client, error) {
	known := s.client.Load()
	revision := meta.Text(wire.MetaRevision)
	if !s.options.Stateless && method != wire.MethodDiscover && (revision == "" || wire.IsLegacy(revision)) {
		if known.modern {
			return &client{name: known.name, info: known.info}, nil
		}
		return known, nil
	}

	info := meta.Get(wire.MetaClient)
	capabilities := meta.Get(wire.MetaCapabilities)
	level := meta.Text(wire.MetaLogLevel)
	switch {
	case revision != "" && revision != wire.Modern:
		return nil, wire.Unsupported(revision)
	case revision == "" || !wire.IsObject(capabilities):
		return nil, wire.Errorf(wire.CodeInvalidParams, "params._meta must have %s and %s", wire.MetaRevision, wire.MetaCapabilities)
	case known.modern && bytes.Equal(known.info, info) && bytes.Equal(known.rawCapabilities, capabilities) && known.logLevel == level:
		return known, nil
	case meta.Get(wire.MetaLogLevel) != nil && checkLogLevel(level) != nil:
		return nil, checkLogLevel(level)
	}
	capabilities = bytes.Clone(capabilities)
	next := &client{
		info: bytes.Clone(info), revision: revision, modern: true, logLevel: level,
		capabilities: wire.Members(capabilities), rawCapabilities: capabilities,
	}
	if known.modern || known.revision == "" {
		s.introduce(next)
	} else {
		next.name = known.name // A legacy session stays one.
	}
	return next, nil
}

// ClientHasRoots reports whether the client that made a request can list its roots.
func (r *Request) ClientHasRoots() bool { return r.client.can("roots") }
