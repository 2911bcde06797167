package powershell

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/wire"
)

const maxPathLength = 4096

// paths lists the paths that PowerShell would take the call's strings for, where they differ from the strings themselves.
// PowerShell accepts either slash, provider prefixes, the Temp: drive, backtick escapes and wildcards in any case, and starts
// from the session's location.
func (call invocation) paths() json.RawMessage {
	var paths []string
	if call.location != "" {
		paths = append(paths, call.location)
	}
	var visit func(value any)
	visit = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visit(value[key])
			}
		case string:
			if value != "" && len(value) <= maxPathLength {
				paths = append(paths, pathInterpretations(value, call.location)...)
			}
		}
	}
	for _, a := range call.arguments {
		visit(a.value)
	}
	if paths == nil {
		return nil
	}
	return wire.Encode(paths)
}

func pathInterpretations(written, location string) []string {
	path := strings.ReplaceAll(strings.ReplaceAll(written, `\`, "/"), "`", "")
	if _, rest, qualified := strings.Cut(path, "::"); qualified {
		path = rest
	}
	if drive, rest, ok := strings.Cut(path, ":"); ok && strings.EqualFold(drive, "Temp") {
		path = filepath.Join(os.TempDir(), rest)
	}
	spellings := []string{path}
	if wildcard := strings.IndexAny(path, "*?["); wildcard >= 0 {
		part := strings.LastIndexByte(path[:wildcard], '/') + 1
		spellings = append(spellings, path[:part]+strings.ToLower(path[part:]))
	}
	if location != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		for i := range spellings {
			spellings[i] = location + "/" + spellings[i]
		}
	}
	return slices.DeleteFunc(slices.Compact(spellings), func(spelling string) bool { return spelling == written })
}
