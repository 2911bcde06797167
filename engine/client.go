package engine

import (
	"bytes"
	"slices"

	"mcpconsole/engine/wire"
)

// A client is what the other side says of itself: once in the legacy era, and
// with each request in the modern one. None of it confers a right. It does not change.
type client struct {
	name         string
	info         []byte
	revision     string
	modern       bool
	capabilities wire.Object
	logLevel     string
	// rawCapabilities lets a request that says the same as the last reuse this value.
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
	if notification.Method != "notifications/message" {
		return !c.modern
	}
	if c.logLevel == "" {
		return !c.modern
	}
	return slices.Index(logLevels, notification.Body.Text("level")) >= slices.Index(logLevels, c.logLevel)
}

// label bounds and masks a name that a client or a server chose.
func (e *Engine) label(name string) string {
	const longest = 200
	return e.policy.Load().scanner.Preview([]byte(name), longest)
}

// introduce makes next the session's client.
func (s *Session) introduce(next *client) {
	next.name = s.engine.label(wire.Members(next.info).Text("name"))
	if old := s.client.Swap(next); old.name != next.name || old.revision != next.revision {
		s.engine.audit.Session(s.record())
		s.engine.report("session %s (%s) speaks %s over %s", s.id, next.name, next.revision, s.options.Transport)
		s.engine.changes.note()
	}
}

// clientOf works out who sent a request with this _meta.
func (s *Session) clientOf(method string, meta wire.Object) (*client, error) {
	known := s.client.Load()
	revision := meta.Text(wire.MetaRevision)
	if !s.options.Stateless && method != "server/discover" && (revision == "" || wire.IsLegacy(revision)) {
		if known.modern {
			return &client{name: known.name, info: known.info}, nil
		}
		return known, nil
	}

	info, capabilities, level := meta.Get(wire.MetaClient), meta.Get(wire.MetaCapabilities), meta.Text(wire.MetaLogLevel)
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
		next.name = known.name // a legacy session stays one
	}
	return next, nil
}

// mayAsk says why a server's request must not reach a client, if that is so.
func (s *server) mayAsk(c *client, request *wire.Frame) error {
	method := request.Method
	capability := map[string]string{"sampling/createMessage": "sampling", "elicitation/create": "elicitation", "roots/list": "roots"}[method]
	switch {
	case capability == "":
		return wire.Errorf(wire.CodeMethodNotFound, "mcpconsole does not pass on %.80q", method)
	case capability == "roots" && !s.settings.Load().Roots:
		return wire.Errorf(wire.CodeMethodNotFound, "mcpconsole passes on a client's roots only with roots = true for this server")
	case !c.can(capability):
		return wire.Errorf(wire.CodeMethodNotFound, "the client does not support %s", capability)
	case request.Body.Text("mode") == "url" && c.capabilities.Object(capability).Get("url") == nil:
		return wire.Errorf(wire.CodeInvalidParams, "the client does not support elicitation by URL")
	}
	return nil
}
