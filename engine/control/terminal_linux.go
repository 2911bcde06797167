package control

import (
	"bytes"
	"fmt"
	"os"
)

// hasTerminal reports whether a process has a controlling terminal.
func hasTerminal(pid int) bool {
	const terminal = 4 // counted from the field after the name, which may itself hold brackets
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return err == nil && len(fields) > terminal && string(fields[terminal]) != "0"
}
