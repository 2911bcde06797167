package proc

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// unmapIdleCode drops this process's hold on the binary's pages. The kernel maps them in
// large runs, so start-up leaves nearly all counted as resident. Those in use come straight back.
func unmapIdleCode() {
	for _, span := range cleanSpans() {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, span[0], span[1]-span[0], unix.MADV_DONTNEED) // it is only advice
	}
}

// cleanSpans are the binary's read-only mappings that no relocation or breakpoint has changed.
var cleanSpans = sync.OnceValue(func() (spans [][2]uintptr) {
	binary, err := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it there is nothing to do
	var span [2]uintptr
	for line := range strings.Lines(string(mappings)) {
		var mode string
		if err == nil && strings.HasSuffix(line, " "+binary+"\n") {
			if _, err := fmt.Sscanf(line, "%x-%x %s", &span[0], &span[1], &mode); err != nil || mode[1] == 'w' {
				span = [2]uintptr{}
			}
		} else if changed, found := strings.CutPrefix(line, "Anonymous:"); found {
			if span[1] != 0 && strings.TrimSpace(changed) == "0 kB" {
				spans = append(spans, span)
			}
			span = [2]uintptr{}
		}
	}
	return spans
})
