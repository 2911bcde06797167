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

// paths returns the call's arguments with each string as written, and also as PowerShell would take it for a path. What
// -Recurse, -Include and -Filter make of the call's paths stands among them as wildcards.
func (call invocation) paths() json.RawMessage {
	named := map[string][]string{}
	var visit func(name string, value any)
	visit = func(name string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(name, item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visit("key", key)
				visit(strings.ToLower(key), value[key])
			}
		case string:
			named[name] = append(named[name], value)
			if path := asPath(value); path != value {
				named[name] = append(named[name], path)
			}
		}
	}
	recurses := false
	for _, a := range call.arguments {
		name := strings.ToLower(a.name)
		visit(name, a.value)
		recurses = recurses || name == "recurse" && a.value != false || name == "depth"
	}
	roots := slices.Concat(named["path"], named["literalpath"])
	// Other commands have a -Filter or a -Depth that is not about files.
	if len(roots) == 0 && strings.EqualFold(strings.ReplaceAll(call.tool.name, "-", ""), "GetChildItem") {
		roots = []string{"."}
	}
	if len(roots) > 0 {
		named["path"] = selection(roots, named["include"], named["filter"], recurses)
		delete(named, "literalpath")
		delete(named, "include")
		delete(named, "filter")
	}
	// A location is named too, unless the user chose it.
	if call.location != "" && (call.location != call.start.Dir || call.start.Claimed) {
		named["location"] = append(named["location"], call.location)
	}
	return wire.Encode(named)
}

// asPath reads a string as PowerShell reads a path: with either slash, provider prefixes, the Temp: drive and backtick escapes.
func asPath(written string) string {
	if len(written) > maxPathLength {
		return written
	}
	path := strings.ReplaceAll(strings.ReplaceAll(written, `\`, "/"), "`", "")
	if provider, rest, ok := strings.Cut(path, "::"); ok && strings.HasSuffix(strings.ToLower(provider), "filesystem") {
		path = rest
	}
	if drive, rest, ok := strings.Cut(path, ":"); ok && strings.EqualFold(drive, "Temp") {
		path = filepath.Join(os.TempDir(), rest)
	}
	return path
}

// filterWildcards widens a -Filter, which the file system matches by the rules of DOS: ? may match nothing, and so may a final .*.
var filterWildcards = strings.NewReplacer(".*", "*", "?", "*", "<", "*", ">", "*", `"`, "*")

// selection returns patterns that cover the files which a command picks under its paths.
func selection(roots, includes, filters []string, recurses bool) (patterns []string) {
	names := slices.Clone(includes)
	if len(names) == 0 { // A file must match both, so either one covers it.
		for _, filter := range filters {
			names = append(names, strings.ReplaceAll(filterWildcards.Replace(filter), "**", "*"))
		}
	}
	for _, root := range roots {
		slash := strings.LastIndexByte(root, '/') + 1
		dir, leaf := root[:slash], root[slash:]
		if leaf != "*" || len(names) == 0 {
			patterns = append(patterns, root)
		}
		if recurses { // The last name of the path is looked for at every depth, unless it is a directory's.
			if strings.ContainsAny(leaf, "*?[") && (leaf != "*" || len(names) == 0) {
				patterns = append(patterns, dir+"**/"+leaf)
			}
			if len(names) == 0 {
				patterns = append(patterns, root+"/**")
			}
		}
		for _, name := range names {
			if leaf == "*" {
				patterns = append(patterns, dir+name)
			}
			if recurses {
				patterns = append(patterns, root+"/**/"+name)
			} else if leaf != "*" {
				patterns = append(patterns, root+"/"+name)
			}
		}
	}
	return patterns
}
