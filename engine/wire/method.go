package wire

// The methods that more than one package names. Those that list things are in [Lists].
const (
	MethodInitialize  = "initialize"
	MethodDiscover    = "server/discover"
	MethodPing        = "ping"
	MethodSetLogLevel = "logging/setLevel"
	MethodCallTool    = "tools/call"
	MethodGetPrompt   = "prompts/get"
	MethodRead        = "resources/read"
	MethodComplete    = "completion/complete"
	MethodSubscribe   = "resources/subscribe"
	MethodUnsubscribe = "resources/unsubscribe"
	MethodListen      = "subscriptions/listen"

	NotifyProgress     = "notifications/progress"
	NotifyCancelled    = "notifications/cancelled"
	NotifyLog          = "notifications/message"
	NotifyRootsChanged = "notifications/roots/list_changed"
	NotifyAcknowledged = "notifications/subscriptions/acknowledged"
)

// A Purpose is what a client's request is for. It decides who answers the request.
type Purpose int

// The purposes.
const (
	// Unserved is that of any method which mcpconsole does not serve in the client's era.
	Unserved Purpose = iota
	// Greet opens a connection: initialize or server/discover.
	Greet
	Ping
	SetLogLevel
	// ListEntries asks for one of the [Lists].
	ListEntries
	// CallServer has one server do some work: a tool, a prompt, a resource or a completion.
	CallServer
	Subscribe
	Unsubscribe
	// Listen opens a stream of notifications, and stays open until it is cancelled.
	Listen
	// ManageTask reads, answers or cancels one of the session's tasks, or lists them.
	ManageTask
)

// PurposeOf is the one table of the requests that a client may send, in the modern era or the legacy one.
func PurposeOf(method string, modern bool) Purpose {
	switch method {
	case MethodCallTool, MethodGetPrompt, MethodRead, MethodComplete:
		return CallServer
	case MethodDiscover:
		return Greet
	case MethodGetTask, MethodCancelTask:
		return ManageTask
	}
	if _, isList := ListKindOf(method); isList {
		return ListEntries
	}
	if modern {
		return modernOnly[method]
	}
	return legacyOnly[method]
}

var (
	modernOnly = map[string]Purpose{MethodListen: Listen, MethodUpdateTask: ManageTask}
	legacyOnly = map[string]Purpose{
		MethodInitialize: Greet, MethodPing: Ping, MethodSetLogLevel: SetLogLevel,
		MethodSubscribe: Subscribe, MethodUnsubscribe: Unsubscribe, MethodTaskResult: ManageTask, MethodListTasks: ManageTask,
	}
)
