package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Activity describes how much each thread of a process and of its descendants has run. If two results are equal, none of them has
// run in between. It is empty if the kernel does not tell.
func Activity(pid int) string {
	var all strings.Builder
	for _, member := range treeOf(pid) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", member)) // The pattern is valid.
		for _, thread := range threads {
			counters, err := os.ReadFile(thread)
			if err != nil || strings.HasSuffix(string(counters), " 0\n") { // Without scheduler statistics, the counters stay at zero.
				return ""
			}
			all.WriteString(thread + string(counters))
		}
	}
	return all.String()
}
