package tui

import (
	"slices"
	"strings"

	"mcpconsole/engine/operator"
)

// changedNote says that a server runs an older version of its scripts, or returns "". It is safe to draw.
func changedNote(server operator.Server) string {
	if len(server.Changed) == 0 {
		return ""
	}
	return label(server.Changed[0]) + onlyIf(len(server.Changed) > 1, " and more") + " changed; " + keyRestart.short() + " restarts"
}

// changedLines returns what a server's row says of that.
func changedLines(server operator.Server, width int) []string {
	if len(server.Changed) == 0 {
		return nil
	}
	return wrapHanging(yellow.render("  ↻ "), "    ", yellow.render(changedNote(server)), width)
}

// watchFacts returns what a server's page says of its files.
func watchFacts(server operator.Server, userHome string, width int) []string {
	var watched []string
	for _, path := range server.Watch {
		watched = append(watched, projectPath(path, userHome))
	}
	changed := label(strings.Join(server.Changed, ", ")) + ", since the server started. Press " + keyRestart.short() + " to restart it."
	return slices.Concat(
		fact("Changed", onlyIf(len(server.Changed) > 0, yellow.render(changed)), width),
		fact("Watches", strings.Join(watched, ", "), width),
	)
}
