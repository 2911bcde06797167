// Package homedir expands the ~ that stands for the user's home directory in a path.
package homedir

import (
	"os"
	"strings"
)

// Expand replaces a leading ~ with home, if the ~ is the whole path or a separator follows it.
// It returns any other path unchanged, ~user included, and so it does when home is empty.
func Expand(path, home string) string {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || home == "" || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return home + rest
}
