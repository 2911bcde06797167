//go:build unix

package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// A Home is a scratch user, whose programs start in Work.
type Home struct {
	T      testing.TB
	Binary string
	// Root holds User, which is HOME, and Work.
	Root, User, Work string
	Env              []string
}

// NewHome makes a user with this config.toml.
func NewHome(t testing.TB, config string) *Home {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &Home{T: t, Binary: Binary(t), Root: root, User: filepath.Join(root, "user"), Work: filepath.Join(root, "work")}
	h.Env = []string{
		"HOME=" + h.User, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8",
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(root, "race"),
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "MCP_INSPECTOR_SECRET_STORE=memory",
	}
	h.Write(filepath.Join(h.Work, "notes.txt"), "first note\n")
	h.Configure(config)
	t.Cleanup(func() {
		reports, _ := filepath.Glob(filepath.Join(root, "race.*"))
		for _, report := range reports {
			t.Errorf("the race detector reports:\n%s", h.Read(report))
		}
	})
	return h
}

// ConfigFile is where the configuration is by default.
func (h *Home) ConfigFile() string { return filepath.Join(h.User, ".config/mcpconsole/config.toml") }

// State is where the state is by default.
func (h *Home) State() string { return filepath.Join(h.User, ".local/state/mcpconsole") }

// Configure saves config.toml, with @ROOT standing for Root.
func (h *Home) Configure(config string) {
	h.Write(h.ConfigFile(), strings.ReplaceAll(config, "@ROOT", h.Root))
}

// Path makes a path under Root absolute.
func (h *Home) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Root, path)
}

// Write saves a file, and returns its absolute path.
func (h *Home) Write(path, content string) string {
	h.T.Helper()
	path = h.Path(path)
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Read returns a file, or "" if there is none.
func (h *Home) Read(path string) string {
	content, _ := os.ReadFile(h.Path(path))
	return string(content)
}

func (h *Home) must(err error) {
	h.T.Helper()
	if err != nil {
		h.T.Fatal(err)
	}
}

// Table is an [mcp.NAME] table, to which more keys may be appended.
func Table(name, command string, args ...string) string {
	list, _ := json.Marshal(append([]string{}, args...))
	return fmt.Sprintf("\n[mcp.%q]\ncommand = %q\nargs = %s\n", name, command, list)
}

// Puppet is the table for a test server with these flags.
func Puppet(t testing.TB, name string, flags ...string) string {
	return Table(name, Build(t, "plain", "mcpconsole/cmd/mcpconsole/internal/puppet"), flags...)
}

// Program prepares any program to run as this user.
func (h *Home) Program(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = h.Work, h.Env
	return cmd
}

// Command prepares mcpconsole.
func (h *Home) Command(args ...string) *exec.Cmd { return h.Program(h.Binary, args...) }

// Try runs mcpconsole to its end.
func (h *Home) Try(args ...string) (stdout, stderr string, ok bool) {
	h.T.Helper()
	p := h.Start(h.Command(args...))
	ok = p.Wait() == 0
	return p.Stdout.String(), p.Stderr.String(), ok
}

// Run runs mcpconsole, which must succeed, and returns its stdout.
func (h *Home) Run(args ...string) string {
	h.T.Helper()
	stdout, stderr, ok := h.Try(args...)
	if !ok {
		h.T.Fatalf("mcpconsole %q failed: %s%s", args, stdout, stderr)
	}
	return stdout
}

// Rows runs a command with --json.
func (h *Home) Rows(args ...string) (rows []gjson.Result) {
	h.T.Helper()
	for line := range strings.Lines(h.Run(append(args, "--json")...)) {
		rows = append(rows, gjson.Parse(line))
	}
	return rows
}

// AwaitRows runs a command with --json until it prints a row.
func (h *Home) AwaitRows(args ...string) (rows []gjson.Result) {
	h.T.Helper()
	Eventually(h.T, fmt.Sprint("rows from ", args), func() bool {
		rows = h.Rows(args...)
		return len(rows) > 0
	})
	return rows
}

// Server waits until a server's row of `servers` has the text in a field, and returns the row.
func (h *Home) Server(name, field, text string) (row gjson.Result) {
	h.T.Helper()
	if !wait(func() bool {
		for _, candidate := range h.Rows("servers") {
			if candidate.Get("name").Str == name {
				row = candidate
			}
		}
		return strings.Contains(row.Get(field).String(), text)
	}) {
		h.T.Fatalf("the %s of %s never had %q: %s", field, name, text, row.Raw)
	}
	return row
}

// Pending waits until exactly n requests wait, and returns them.
func (h *Home) Pending(n int) (rows []gjson.Result) {
	h.T.Helper()
	if !wait(func() bool {
		rows = h.Rows("pending")
		return len(rows) == n
	}) {
		h.T.Fatalf("%d requests wait, want %d: %v", len(rows), n, rows)
	}
	return rows
}

// Approve allows the one request that waits.
func (h *Home) Approve(scope string) {
	h.T.Helper()
	h.Run("approve", h.Pending(1)[0].Get("id").Str, "--for", scope)
}

// Deny denies the one request that waits.
func (h *Home) Deny(reason string) {
	h.T.Helper()
	h.Run("deny", h.Pending(1)[0].Get("id").Str, "--reason", reason)
}

// Serve starts a host with no screen.
func (h *Home) Serve() *Process {
	h.T.Helper()
	p := h.Start(h.Command("serve"))
	p.Says("serving;")
	return p
}

// A Buffer may be read while a process writes to it.
type Buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(data)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// A Process is a program that a test started. It is stopped when the test ends, at the latest.
type Process struct {
	*os.Process
	Stdout, Stderr Buffer

	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
}

// Start collects the outputs that cmd does not already send somewhere.
func (h *Home) Start(cmd *exec.Cmd) *Process {
	h.T.Helper()
	p := &Process{t: h.T, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Stderr
	}
	h.must(cmd.Start())
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // Process.Wait reports the exit code.
		close(p.ended)
	}()
	h.T.Cleanup(func() {
		defer func() { _ = p.Kill() }() // This matters only if Stop gives up.
		p.Stop(syscall.SIGTERM)
		if h.T.Failed() && p.Stderr.String() != "" {
			h.T.Logf("%q wrote:\n%.6000s", cmd.Args[1:], p.Stderr.String())
		}
	})
	return p
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, fmt.Sprintf("%q to end", p.cmd.Args), p.Ended)
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends a signal, and waits.
func (p *Process) Stop(signal syscall.Signal) int {
	p.t.Helper()
	_ = p.Signal(signal) // The process may have ended already.
	return p.Wait()
}

// Says waits for text on stderr, and returns the rest of its line.
func (p *Process) Says(text string) string {
	p.t.Helper()
	wait(func() bool { return p.Ended() || strings.Contains(p.Stderr.String(), text) })
	_, after, found := strings.Cut(p.Stderr.String(), text)
	if !found {
		p.t.Fatalf("it never said %q:\n%s", text, p.Stderr.String())
	}
	rest, _, _ := strings.Cut(after, "\n")
	return rest
}

// Alive reports whether a process runs. A zombie does not.
func Alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !bytes.Contains(stat, []byte(") Z "))
	}
	return syscall.Kill(pid, 0) == nil
}

// Glob lists the files that match.
func (h *Home) Glob(pattern string) []string {
	paths, _ := filepath.Glob(h.Path(pattern))
	return paths
}

// A MemoryKind is a field of /proc/PID/status.
type MemoryKind string

const (
	// PrivateMemory is the resident memory that belongs to the process alone. It leaves out the
	// pages of the binary, which all its processes share and the system can drop at any time.
	PrivateMemory MemoryKind = "RssAnon"
	// PeakResident is the most that has ever been resident, the binary's pages included.
	PeakResident MemoryKind = "VmHWM"
)

// Memory returns a measure of the process's memory. It needs Linux.
func (p *Process) Memory(kind MemoryKind) (bytes int) {
	p.t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	_, value, _ := strings.Cut(string(status), string(kind)+":")
	if _, err := fmt.Sscan(value, &bytes); err != nil {
		p.t.Fatalf("the memory cannot be read from /proc: %v", err)
	}
	return bytes << 10
}

// Output runs another program, which must succeed, and returns its stdout.
func (h *Home) Output(program string, args ...string) string {
	h.T.Helper()
	out, err := h.Program(program, args...).Output()
	h.must(err)
	return string(out)
}
