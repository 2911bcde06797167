package sandbox

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/tempdir"
)

// A fixture is a user with a project in their home, and a sandbox for it.
type fixture struct {
	*testing.T
	*Sandbox
	root, home, project string
	access              Access
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	if works, why := Status(); !works {
		t.Fatal("these tests need a sandbox: " + why)
	}
	root := protect.Resolve(t.TempDir())
	t.Cleanup(func() { _ = tempdir.RemoveAll(root) })
	f := &fixture{T: t, root: root, home: root + "/home", project: root + "/home/code/app"}
	f.write("home/code/app/README", "project\n")
	f.write("home/.ssh/key", "MARKER\n")
	f.write("outside/marker", "MARKER\n")
	f.access = Access{Write: []string{f.project}, Closed: protect.New(protect.Options{UserHome: f.home}).Paths()}
	f.open()
	return f
}

// open gives the fixture a new sandbox, as for another session. The earlier one goes on.
func (f *fixture) open(env ...string) {
	scratch, err := os.MkdirTemp(f.root, "scratch-")
	f.must(err)
	f.Sandbox = New(Options{Environ: append([]string{"HOME=" + f.home, "PATH=/usr/bin:/bin"}, env...), Project: f.project, Scratch: scratch})
	f.Cleanup(f.Close)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(path, content string) string {
	f.Helper()
	path = filepath.Join(f.root, path)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.must(os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (f *fixture) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(f.root, path))
	return string(text)
}

func (f *fixture) command(script string) Command {
	return Command{
		Path: "/bin/bash", Args: []string{"bash", "-c", script}, Dir: f.project, Access: f.access,
		Env: append([]string{"ROOT=" + f.root}, f.options.Environ...),
	}
}

func (f *fixture) start(script string) *Program {
	f.Helper()
	program, err := f.Start(f.command(script))
	f.must(err)
	return program
}

// finish runs a command, and returns both its outputs.
func (f *fixture) finish(command Command) (output string, program *Program) {
	f.Helper()
	reader, writer, err := os.Pipe()
	f.must(err)
	defer reader.Close()
	command.Stdout, command.Stderr = writer, writer
	program, err = f.Start(command)
	writer.Close()
	f.must(err)
	text, _ := io.ReadAll(reader)
	<-program.Done()
	return string(text), program
}

// prints runs a script, which must succeed and print exactly that, but for a final newline.
func (f *fixture) prints(script, want string) {
	f.Helper()
	if output, program := f.finish(f.command(script)); strings.TrimSuffix(output, "\n") != want || program.Exit().Code != 0 {
		f.Errorf("%s: got %q and %v, want %q", script, output, program.Exit(), want)
	}
}

// fails runs scripts, each of which must fail for another reason than a missing program, and must not show a marker.
func (f *fixture) fails(scripts ...string) {
	f.Helper()
	for _, script := range scripts {
		output, program := f.finish(f.command(script))
		if code := program.Exit().Code; code == 0 || code == 127 || strings.Contains(output, "MARKER") {
			f.Errorf("%s: got %q and %v", script, output, program.Exit())
		}
	}
}

// TestAsTheOtherKindOfUser runs all the other tests again: as an ordinary user if this is root, or else as root of a user namespace.
func TestAsTheOtherKindOfUser(t *testing.T) {
	const nobody = 65534
	if testing.Short() {
		t.Skip("it runs all tests again")
	}
	cmd := exec.Command("/proc/self/exe", "-test.short")
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if os.Geteuid() != 0 {
		cmd = exec.Command("unshare", "--map-root-user", os.Args[0], "-test.short")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
