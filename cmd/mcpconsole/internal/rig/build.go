//go:build unix

// Package rig runs the built binary as a user would: in a scratch home, with real processes, sockets and terminals.
// Under -short, a test that builds or looks for a program is skipped.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Timeout is how long a test waits for any one thing. Only a failing test waits that long.
const Timeout = 90 * time.Second

var (
	binDir string
	builds sync.Map
)

// builtVariable names the directory of programs that a parent test process has built.
const builtVariable = "MCPCONSOLE_TEST_BUILT"

// BuiltEnv is the environment entry with which another test process uses the programs that this one has built.
func BuiltEnv() string { return builtVariable + "=" + binDir }

// Main runs a package's tests, and then removes what they built.
func Main(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // Under nohup, the programs that the tests start would ignore it too.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	if binDir = os.Getenv(builtVariable); binDir != "" {
		m.Run()
		return
	}
	var err error
	if binDir, err = os.MkdirTemp("", "mcpconsole-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("end-to-end tests do not run under -short")
	}
}

// Build compiles a program once, into a directory called label, and returns its path.
func Build(t testing.TB, label, pkg string, flags ...string) string {
	t.Helper()
	skipIfShort(t)
	path := filepath.Join(binDir, label, filepath.Base(pkg))
	build, _ := builds.LoadOrStore(path, sync.OnceValue(func() error {
		if os.Getenv(builtVariable) != "" {
			_, err := os.Stat(path)
			return err
		}
		if out, err := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{pkg})...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatalf("building %s: %v", pkg, err)
	}
	return path
}

// Binary is mcpconsole, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build(t, "race", "mcpconsole/cmd/mcpconsole", "-race")
	}
	return PlainBinary(t)
}

// PlainBinary is mcpconsole as users have it, for tests of memory and volume.
func PlainBinary(t testing.TB) string { return Build(t, "plain", "mcpconsole/cmd/mcpconsole") }

// Program finds an outside program that scripts/test installs.
func Program(t testing.TB, name string) string {
	t.Helper()
	skipIfShort(t)
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; run the tests with scripts/test, which installs it", err)
	}
	return path
}

// Toolchains returns the directory in which scripts/test installs the development tools that are kept off PATH.
func Toolchains(t testing.TB) string {
	t.Helper()
	return Installed(t, "toolchains/bin")
}

// Installed finds a file or directory that scripts/test installs under .tools.
func Installed(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(filepath.Dir(filepath.Dir(Program(t, "pwsh"))), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run the tests with scripts/test, which installs it", err)
	}
	return path
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !wait(holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func wait(holds func() bool) bool {
	deadline := time.Now().Add(Timeout)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
