package sandbox

import (
	"strings"

	"mcpconsole/engine/environ"
)

// SystemAndToolchains returns the usual places of the system and of toolchains, which every sandboxed program may read.
// Links are not followed, since a program could have planted one.
func SystemAndToolchains(env []string) (paths []string) {
	for entry := range strings.FieldsSeq(systemPaths + " " + toolchainPaths) {
		if path := environment(env).expand(entry); path != "" {
			paths = append(paths, path)
		}
	}
	return append(paths, environ.Certificates(env)...)
}
