package hooks

import (
	"slices"

	"mcpconsole/engine/wire"
)

// subjectFirst returns a call's arguments with its command or its file at their start. The model chooses their order, and only their
// start is stored and listed.
func subjectFirst(arguments []byte) []byte {
	members := wire.Members(arguments)
	at := slices.IndexFunc(members, func(m wire.Member) bool {
		return slices.Contains([]string{"command", "file_path", "notebook_path"}, string(m.Key))
	})
	if at <= 0 {
		return arguments
	}
	return slices.Concat(members[at:at+1], members[:at], members[at+1:]).JSON()
}
