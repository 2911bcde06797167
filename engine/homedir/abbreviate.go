package homedir

import (
	"path/filepath"
	"strings"
)

const separator = string(filepath.Separator)

// Abbreviate returns a path with ~ for the home directory.
func Abbreviate(path, home string) string {
	if rest, ok := strings.CutPrefix(path, home); ok && isAbbreviated(home) && (rest == "" || strings.HasPrefix(rest, separator)) {
		return "~" + rest
	}
	return path
}

// AbbreviateAll does the same for each path in a message that starts a word and lies under the home directory.
func AbbreviateAll(message, home string) string {
	if !isAbbreviated(home) {
		return message
	}
	var pairs []string
	for _, before := range []string{" ", "\n", `"`, "'", "`", "("} {
		pairs = append(pairs, before+home+separator, before+"~"+separator)
	}
	return strings.NewReplacer(pairs...).Replace(" " + message)[1:]
}

// isAbbreviated is false if there is no home directory, or if it is the root.
func isAbbreviated(home string) bool { return home != "" && filepath.Dir(home) != home }
