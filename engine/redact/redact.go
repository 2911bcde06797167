// Package redact takes what a call writes to a secret file out of the text that is stored about the call.
// The values there can have any name and shape, so they are found by their place in the call. Start with [Arguments].
//
// Text that a call writes to an ordinary file gets only the usual masking, even if a later call renames that file to a secret one.
package redact

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/threat"
)

var (
	placeKeys    = strings.Fields("source destination target dir directory cwd uri url name repo owner branch session_id")
	placeEndings = strings.Fields("path paths file files filename file_name")
)

// isPlace reports whether a member says where a call acts. One in capitals, such as KEY_PATH, is a variable that is being written.
func isPlace(key string) bool {
	lowered := strings.ToLower(key)
	endsWith := func(ending string) bool { return strings.HasSuffix(lowered, ending) }
	return key != strings.ToUpper(key) && (slices.Contains(placeKeys, lowered) || slices.ContainsFunc(placeEndings, endsWith))
}

// isCommand reports whether a member holds a shell line.
func isCommand(key string) bool { return key == "command" || key == "cmd" }

// Arguments masks the strings in the JSON arguments of a call that writes to a secret file. It keeps the members' names, the
// places, and the shape of a shell line. Values are the texts that it took out of such a line, which other messages may quote.
func Arguments(arguments []byte) (masked []byte, values []string) {
	copied := 0
	eachString(arguments, func(key string, from, to int) {
		if isPlace(key) {
			return
		}
		text := threat.Masked
		if isCommand(key) {
			var taken []string
			text, taken = maskLine(decode(arguments[from:to]))
			values = append(values, taken...)
		}
		masked = append(append(masked, arguments[copied:from]...), encode(text)...)
		copied = to
	})
	return append(masked, arguments[copied:]...), values
}

// MayWriteSecrets guesses from names alone whether a call writes to a secret file. It is for calls whose paths are not all known.
func MayWriteSecrets(arguments []byte) (may bool) {
	eachString(arguments, func(key string, from, to int) {
		if isCommand(key) {
			may = may || SpellsWrite(decode(arguments[from:to]))
		} else if isPlace(key) {
			may = may || isSecretPath(decode(arguments[from:to]))
		}
	})
	return may
}

func isSecretPath(path string) bool { return protect.IsSecretName(filepath.Base(path)) }

// eachString visits the string values of JSON text, quotes included, each with the last key before it.
func eachString(text []byte, visit func(key string, from, to int)) {
	key := ""
	for at := 0; at < len(text); at++ {
		if text[at] != '"' {
			continue
		}
		from := at
		for at++; at < len(text) && text[at] != '"'; at++ {
			if text[at] == '\\' {
				at++
			}
		}
		to := min(at+1, len(text))
		next := to
		for next < len(text) && text[next] <= ' ' {
			next++
		}
		if next < len(text) && text[next] == ':' {
			key = decode(text[from:to])
		} else {
			visit(key, from, to)
		}
	}
}

func decode(literal []byte) (text string) {
	_ = json.Unmarshal(literal, &text) // A broken string counts as empty, so none of it is kept.
	return text
}

// encode leaves > and & as they are, so that a search of the audit finds them.
func encode(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}
