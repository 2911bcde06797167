package wire

import "slices"

// The protocol revisions that the code refers to. The modern revision is stateless. Every earlier
// one is called legacy, and opens a session with initialize.
const (
	Modern       = "2026-07-28"
	LatestLegacy = "2025-11-25"
	WithBatches  = "2025-03-26"
)

// Revisions are all those that mcpconsole speaks, newest first.
var Revisions = []string{Modern, LatestLegacy, "2025-06-18", WithBatches, "2024-11-05"}

// The keys of _meta that the relay reads or writes.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaProgress     = "progressToken"
	MetaTraceparent  = "traceparent"
)

// IsLegacy reports whether revision is a known one that opens with initialize.
func IsLegacy(revision string) bool { return slices.Contains(Revisions[1:], revision) }

// Unsupported returns the error for a revision that mcpconsole does not speak.
func Unsupported(requested string) error {
	return &Error{
		Code:    CodeUnsupportedRevision,
		Message: "unsupported protocol version",
		Data:    Fields{"supported": Revisions, "requested": requested},
	}
}

// A ServerInfo is what a server says of itself, in either era.
type ServerInfo struct {
	Identity     Object
	Capabilities Object
	Instructions string
}

// GatewayInfo describes mcpconsole itself. It claims every capability that a hosted server might come to offer.
func GatewayInfo(version string) ServerInfo {
	changing := Fields{"listChanged": true}
	return ServerInfo{
		Identity: Fields{"name": "mcpconsole", "version": version}.Object(),
		Capabilities: WithTasks(Fields{
			"tools": changing, "prompts": changing, "logging": Fields{}, "completions": Fields{},
			"resources": Fields{"listChanged": true, "subscribe": true},
		}.Object()),
	}
}

// Negotiate picks the revision for an initialize request's params.
func Negotiate(params Object) string {
	if wanted := params.Text("protocolVersion"); IsLegacy(wanted) {
		return wanted
	}
	return LatestLegacy
}

// Initialized is the result of initialize.
func (g ServerInfo) Initialized(revision string) Object {
	g.Capabilities = tasksForEra(g.Capabilities, false)
	return g.result().With("protocolVersion", Quote(revision)).With("serverInfo", g.Identity.JSON())
}

// Discovered is the result of server/discover.
func (g ServerInfo) Discovered() Object {
	g.Capabilities = tasksForEra(g.Capabilities, true)
	meta := Object{}.With(MetaServer, g.Identity.JSON())
	return g.result().With("supportedVersions", Encode(Revisions)).With("_meta", meta.JSON())
}

func (g ServerInfo) result() Object {
	result := Object{}.With("capabilities", g.Capabilities.JSON())
	if g.Instructions != "" {
		result = result.With("instructions", Quote(g.Instructions))
	}
	return result
}

// Modernise adds what the modern era requires of the result of a method.
func Modernise(method string, result Object) Object {
	result = result.Default("resultType", []byte(`"complete"`))
	_, isList := ListKindOf(method)
	cacheable := isList || method == MethodDiscover || method == MethodRead
	if cacheable && result.Text("resultType") == "complete" {
		result = result.Default("ttlMs", []byte("0")).Default("cacheScope", []byte(`"private"`))
	}
	return result
}

// A ListKind is one of the things that servers list.
type ListKind int

// The kinds of list.
const (
	Tools ListKind = iota
	Prompts
	Resources
	Templates
	ListKinds int = iota
)

// A List holds the protocol's names for one kind of list.
type List struct {
	Method     string
	Field      string // of the result
	Key        string // the field that names an entry
	Capability string
}

// Lists is indexed by ListKind.
var Lists = [ListKinds]List{
	Tools:     {"tools/list", "tools", "name", "tools"},
	Prompts:   {"prompts/list", "prompts", "name", "prompts"},
	Resources: {"resources/list", "resources", "uri", "resources"},
	Templates: {"resources/templates/list", "resourceTemplates", "uriTemplate", "resources"},
}

// Changed returns the method of the notification that the list has changed.
func (l List) Changed() string { return "notifications/" + l.Capability + "/list_changed" }

// Subscription is the field of a subscriptions/listen filter that asks for Changed.
func (l List) Subscription() string { return l.Capability + "ListChanged" }

// ListKindOf says what a method lists.
func ListKindOf(method string) (ListKind, bool) {
	at := slices.IndexFunc(Lists[:], func(list List) bool { return list.Method == method })
	return ListKind(at), at >= 0
}
