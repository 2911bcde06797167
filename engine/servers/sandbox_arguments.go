package servers

// This file refuses a call that names a path in a sandbox's private home or /tmp. The server would report success there, although the
// user's file was neither read nor written.
// If a server's paths are those of another machine, listing /tmp in its sandbox's `read` lets such calls run.

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"mcpconsole/engine/local"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
)

// textKeys are the endings of the keys whose values are text to store or to search for, even if that text is a path.
const textKeys = "content text string body message query pattern observation thought description title comment note value"

// Prepare refuses a call that names a path for which the sandbox only stands in, and lists that path as denied.
func (s *sandboxed) Prepare(call local.Call) (local.Work, error) {
	path := s.box.findStandIn(call, call.Arguments)
	if path != "" { // Few calls get here, so only those pay for decoding their arguments.
		path = s.box.findStandIn(call, withoutText(call.Arguments))
	}
	if path == "" {
		return local.Work{}, nil
	}
	s.box.instance.server.deniedPath(sandbox.Denial{Path: path})
	return local.Work{}, errors.New(call.Policy.Scanner.MaskKeys("The call did not run. " +
		"This server runs in a sandbox, and cannot see " + path +
		": it has a private directory in that place, so it would not read or change the real file. " +
		"The operator can see this on the server's page in mcpconsole."))
}

// findStandIn returns the first path in the arguments for which the sandbox only stands in, or "".
func (b *serverSandbox) findStandIn(call local.Call, arguments []byte) string {
	named := protect.Call{Arguments: arguments}
	if b.plan.Base != "" {
		named.Bases = []string{b.plan.Base}
	}
	paths, _ := call.Policy.Protected.PathsIn(named)
	if at := slices.IndexFunc(paths, b.program.Load().StandsIn); at >= 0 {
		return paths[at]
	}
	return ""
}

// withoutText returns JSON without the strings under [textKeys]. JSON that cannot be decoded is returned whole.
func withoutText(arguments []byte) []byte {
	var decoded any
	if json.Unmarshal(arguments, &decoded) != nil {
		return arguments
	}
	encoded, _ := json.Marshal(dropText(decoded, false)) // What was decoded can be encoded.
	return encoded
}

func dropText(value any, isText bool) any {
	switch value := value.(type) {
	case string:
		if isText {
			return nil
		}
	case []any:
		for at, element := range value {
			value[at] = dropText(element, isText)
		}
	case map[string]any:
		for key, member := range value {
			value[key] = dropText(member, isTextKey(key))
		}
	}
	return value
}

func isTextKey(key string) bool {
	singular := strings.TrimSuffix(strings.ToLower(key), "s")
	return slices.ContainsFunc(strings.Fields(textKeys), func(ending string) bool { return strings.HasSuffix(singular, ending) })
}
