package confine

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// TestMain doubles as the confined program, which tries one thing and says how it went.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "attempt" {
		attempt(os.Args[2], os.Args[3:])
		return
	}
	if len(os.Args) != 4 || os.Args[1] != "try" {
		os.Exit(m.Run())
	}
	var err error
	switch action, target := os.Args[2], os.Args[3]; action {
	case "read":
		_, err = os.ReadFile(target)
	case "write":
		err = os.WriteFile(target, nil, 0o600)
	case "chmod":
		err = os.Chmod(target, 0o644)
	case "truncate":
		err = os.Truncate(target, 0)
	default:
		_, err = net.Dial(action, target)
	}
	fmt.Print(err == nil)
}

func TestRulesHoldOnEveryVersionOfLandlock(t *testing.T) {
	if on, description := Status(); !on {
		t.Fatal(description)
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	root, _ := filepath.EvalSymlinks(t.TempDir())
	in := func(name string) string { return filepath.Join(root, name) }
	for _, name := range []string{"open/file", "open/closed/file", "open/sub/file", "outside/file"} {
		_ = os.MkdirAll(filepath.Dir(in(name)), 0o700)
		if err := os.WriteFile(in(name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return listener.Addr().String()
	}
	port, socket := listen("tcp", "127.0.0.1:0"), listen("unix", in("open/closed/s"))
	self, _ := os.Executable()
	closed := []string{in("open/closed")}
	reader := Rules{Read: []string{self, in("open")}, Closed: closed}
	writer := Rules{Read: []string{self}, Write: []string{in("open")}, Closed: closed, Changes: true}
	online := Rules{Read: []string{self, in("open")}, Closed: closed, Network: true}

	newest := abi()
	defer func() { abi = func() int { return newest } }()
	for _, version := range []int{1, min(3, newest), min(6, newest), newest} {
		abi = func() int { return version }
		pool := &Pool{}
		for _, c := range []struct {
			rules          Rules
			action, target string
			want           bool
		}{
			{reader, "read", in("open/file"), true},
			{reader, "read", in("open/closed/file"), false},
			{reader, "read", in("outside/file"), false},
			{reader, "read", fmt.Sprintf("/proc/%d/environ", os.Getpid()), false},
			{reader, "read", "/proc/THREAD/environ", false},
			{reader, "write", in("open/sub/new"), false},
			{reader, "chmod", in("open/file"), false},
			{reader, "truncate", in("open/file"), false},
			{reader, "tcp", port, false},
			{reader, "udp", port, false},
			{writer, "write", in("open/sub/new"), true},
			{writer, "chmod", in("open/file"), true},
			{writer, "write", in("open/closed/new"), false},
			{writer, "write", in("outside/file"), false},
			{writer, "unix", socket, false},
			{online, "unix", socket, false},
			{online, "tcp", port, true},
		} {
			var out []byte
			var err error
			if poolErr := pool.Do(c.rules, func() {
				out, err = exec.Command(self, "try", c.action, strings.Replace(c.target, "THREAD", fmt.Sprint(unix.Gettid()), 1)).Output()
			}); poolErr != nil || err != nil || string(out) != fmt.Sprint(c.want) {
				t.Errorf("version %d: %s %s with %+v: got %q, %v, %v", version, c.action, c.target, c.rules, out, err, poolErr)
			}
		}
		pool.Close()
		if _, description := Status(); strings.Contains(description, "truncate") != (version < abiTruncate) {
			t.Errorf("version %d is described as %q", version, description)
		}
	}
	if _, err := os.ReadFile(in("outside/file")); err != nil {
		t.Errorf("the host itself was confined: %v", err)
	}
	abi = func() int { return 0 }
	if on, _ := Status(); on {
		t.Error("confinement is claimed without Landlock")
	}
}

func TestADirectoryMadeAnewIsStillAllowed(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	pool := &Pool{}
	defer pool.Close()
	for range 2 {
		_ = os.Remove(dir)
		_ = os.Mkdir(dir, 0o700)
		var err error
		if poolErr := pool.Do(Rules{Read: []string{dir}}, func() { _, err = os.ReadDir(dir) }); poolErr != nil || err != nil {
			t.Fatal(poolErr, err)
		}
	}
}

func TestOnePoolServesSeveralPolicies(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	check := func(t *testing.T, read []string) {
		pool := &Pool{}
		defer pool.Close()
		for _, closed := range [][]string{nil, {file}, nil, {file}} {
			var err error
			if err := pool.Do(Rules{Read: read, Closed: closed}, func() { _, err = os.ReadFile(file) }); err != nil {
				t.Fatal(err)
			}
			if (err == nil) != (closed == nil) {
				t.Errorf("with %q closed, reading gave %v", closed, err)
			}
		}
	}
	t.Run("in a permitted directory", func(t *testing.T) { check(t, []string{dir}) })
	t.Run("in a system directory", func(t *testing.T) {
		defer func(real []string) { systemReadable = real }(systemReadable)
		systemReadable = []string{dir}
		check(t, nil)
	})
}
