package catalog

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Selection names the servers that a client sees. An empty one stands for all of them.
type Selection []string

// Select returns the selection of these servers, without repeats or empty names.
func Select(names ...string) (selection Selection) {
	for _, name := range names {
		if name != "" && !slices.Contains(selection, name) {
			selection = append(selection, name)
		}
	}
	return selection
}

// leftOut marks a server that the client does not see. No server's name holds a slash.
const leftOut = "/"

// Except returns the selection without these servers.
func (s Selection) Except(names ...string) Selection {
	s = slices.Clip(s)
	for _, name := range names {
		s = append(s, leftOut+name)
	}
	return s
}

// Named returns the servers that were selected by name.
func (s Selection) Named() []string {
	return slices.DeleteFunc(slices.Clone(s), func(name string) bool { return strings.HasPrefix(name, leftOut) })
}

// Has reports whether the client sees a server.
func (s Selection) Has(server string) bool {
	return len(s) == 0 || !slices.Contains(s, leftOut+server) && (len(s.Named()) == 0 || slices.Contains(s, server))
}

// Only returns the server's name if exactly one is selected. The client then sees that server's own names.
func (s Selection) Only() string {
	if len(s) != 1 || strings.HasPrefix(s[0], leftOut) {
		return ""
	}
	return s[0]
}

// Or returns the selection, or that of one server if none is selected.
func (s Selection) Or(server string) Selection {
	if len(s) == 0 {
		return Select(server)
	}
	return s
}

func (s Selection) String() string { return strings.ReplaceAll(strings.Join(s, ", "), leftOut, "not ") }

// MarshalJSON writes one name as a string and several as an array. A bridge and its host may be of different releases,
// and a host that knows only the string then refuses the bridge, and does not show it every server.
func (s Selection) MarshalJSON() ([]byte, error) {
	if len(s) == 1 {
		return json.Marshal(s[0])
	}
	return json.Marshal([]string(s))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Selection) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*s = Select(one)
		return nil
	}
	return json.Unmarshal(data, (*[]string)(s))
}
