package main

import (
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestWaitingRequestsCostAtMostThreeTimesTheirSize(t *testing.T) {
	const size = 25 << 20
	h := rig.NewHome(t, scripted+rig.Puppet(t, "p"))
	h.Binary = rig.PlainBinary(t)
	host := h.Serve()
	c := h.Connect()
	c.Call("p__echo", object{})
	before := host.Memory(rig.PeakResident)
	line := "func main() { fmt.Println(\"hello\") }\n"
	for n := range 4 {
		c.BeginCall("p__write", object{"path": n, "text": strings.Repeat(line, size/(len(line)+3))})
	}
	h.Pending(4)
	if cost := host.Memory(rig.PeakResident) - before; cost > 3*4*size {
		t.Errorf("100 MiB of requests took %d MiB", cost>>20)
	} else {
		t.Logf("100 MiB of requests took %d MiB", cost>>20)
	}
	c.Fails(c.BeginCall("p__write", object{"text": strings.Repeat("x", 2*size)}), "128 MiB for one session")
}
