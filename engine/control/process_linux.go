package control

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// inspect returns a process's parent, or 0, and whether it has a controlling terminal.
func inspect(pid int) (parent int, onTerminal bool) {
	const parentField, terminalField = 1, 4 // counted from after the name, which may itself hold brackets
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) <= terminalField {
		return 0, false
	}
	parent, _ = strconv.Atoi(string(fields[parentField]))
	return parent, string(fields[terminalField]) != "0"
}
