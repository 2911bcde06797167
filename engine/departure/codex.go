package departure

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// WatchCodexTerminals sees the last Codex in a directory end. Its hooks and MCP connections belong to a daemon, which outlives
// the terminal, and nothing says which terminal made a call. It finds no process on a system without /proc.
func WatchCodexTerminals(directory string) func() string {
	isGone := func(process string) bool { return !isCodexTerminal(process, directory) }
	processes, _ := filepath.Glob("/proc/[0-9]*")
	terminals := slices.DeleteFunc(processes, isGone)
	if len(terminals) == 0 {
		return nil // The call comes from an editor, or from a turn that was left to run in the background.
	}
	return func() string {
		terminals = slices.DeleteFunc(terminals, isGone)
		if len(terminals) > 0 {
			return ""
		}
		return "the user closed Codex"
	}
}

// isCodexTerminal takes a directory of /proc. A file that cannot be read there belongs to another user, or to a process that has ended.
func isCodexTerminal(process, directory string) bool {
	if cwd, _ := os.Readlink(process + "/cwd"); cwd != directory {
		return false
	}
	line, _ := os.ReadFile(process + "/cmdline")
	program, arguments, _ := strings.Cut(string(line), "\x00")
	return filepath.Base(program) == "codex" && !strings.HasPrefix(arguments, "app-server\x00")
}
