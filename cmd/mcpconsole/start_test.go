//go:build unix

package main

import (
	"regexp"
	"strconv"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// Every hook and every bridge pays for what a package does before main. Its allocations show that, and do not vary as time does.
func TestNoPackageDoesMuchWorkAtStartUp(t *testing.T) {
	const maxBytes = 32 << 10
	h := rig.NewHome(t, "")
	cmd := h.Program(rig.PlainBinary(t), "--version")
	cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	packages := regexp.MustCompile(`(?m)^init (mcpconsole/\S+|main) .* (\d+) bytes`).FindAllStringSubmatch(string(trace), -1)
	if err != nil || packages == nil {
		t.Fatalf("%v: %s", err, trace)
	}
	for _, match := range packages {
		if bytes, _ := strconv.Atoi(match[2]); bytes > maxBytes {
			t.Errorf("%s allocates %d bytes before main; build its patterns and tables at first use, with sync.OnceValue", match[1], bytes)
		}
	}
}
