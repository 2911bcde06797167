package agents

import (
	"net"
	"os"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestAClientIsRefusedWhereItCouldReachANetwork(t *testing.T) {
	loopback := net.Interface{Name: "lo", Flags: net.FlagLoopback}
	t.Setenv(isolatedVariable, "")
	if checkIsolation([]net.Interface{loopback}) == nil {
		t.Error("a client may start outside the namespaces")
	}
	t.Setenv(isolatedVariable, "1")
	if checkIsolation([]net.Interface{loopback, {Name: "eth0"}}) == nil {
		t.Error("a client may start beside another interface")
	}
	must(t, checkIsolation([]net.Interface{loopback}))
}

func TestAnIsolatedTestHasOnlyLoopbackAndAWorkingSandbox(t *testing.T) {
	if os.Getenv(isolatedVariable) == "" {
		t.Setenv("MARKER", "from outside")
	}
	Isolate(t, func() {
		interfaces, err := net.Interfaces()
		must(t, err)
		must(t, checkIsolation(interfaces))
		if os.Getenv("MARKER") != "" || os.Getuid() != nobody || os.Getppid() != 1 {
			t.Errorf("the test runs as user %d under process %d, with %q", os.Getuid(), os.Getppid(), os.Environ())
		}
		if report, _, _ := rig.NewHome(t, "").Try("doctor"); !strings.Contains(report, "ok    sandbox") {
			t.Errorf("the sandbox does not work:\n%s", report)
		}
	})
}
